// The figure: what is drawn where, and the animation of a round.

import { unpack } from "./api.js";
import { Camera } from "./camera.js";
import { $, calm, html } from "./dom.js";
import { BOX, colourOf, colouringOf, crossedOf, pointsOf } from "./frame.js";
import { paintCrosses, paintEdges, paintLine, paintMessages, paintNodes, paintOwnEdges, paintReach, paintRing } from "./paint.js";

const MOST_HANDLES = 200; // nodes that the keyboard can reach one by one; the search reaches any
const MOST_ANIMATED = 1500; // edges; a larger graph is also moved as a bitmap while it is panned
const MOST_GLIDING = 6000; // nodes of a projection
const ROUND_MS = 850;
const NO_EDGES = new Int32Array();

export const camera = new Camera();
const canvas = $("canvas");
const context = canvas.getContext("2d");
const layer = document.createElement("canvas"); // the edges, which no round changes

let view, points, edges, places, drawing, motion, lit, rubber, frame, settling, bitmap;

export const pointOf = (id) => [...points.slice(2 * places.get(id), 2 * places.get(id) + 2)];
export const isDrawn = (id) => places.has(id);
const isLarge = () => edges.length / 2 + places.size > MOST_ANIMATED;
export const size = () => [$("stage").clientWidth, $("stage").clientHeight];
const spaceOf = ({ state, look, picture }) => String([state.source, look, picture.whole || state.focus]);

function baseRadius() {
  const [width, height] = size();
  const most = view.look === "graph" ? Math.min(27, height / 13) : 11;
  return Math.min(most, Math.max(view.look === "graph" ? 1 : 1.5, Math.sqrt((width * height) / places.size) / (places.size > 300 ? 5.5 : 6.3)));
}

function motionFrom(previous, oldPoints) {
  if (!previous || calm() || spaceOf(previous) !== spaceOf(view) || oldPoints.length !== points.length) return null;
  const began = performance.now();
  if (view.look !== "graph") return places.size <= MOST_GLIDING ? { began, points: oldPoints } : null;
  const stepped = view.state.round === previous.state.round + 1 && view.picture === previous.picture;
  return stepped && !isLarge() ? { began, values: previous.values, range: previous.range } : null;
}

export function showFigure(next) {
  const [previous, oldPoints] = [view, points];
  view = next;
  const { picture, state } = view;
  if (picture !== previous?.picture) {
    places = new Map(picture.ids.map((id, i) => [id, i]));
    edges = unpack(picture.edges, Int32Array);
    if (JSON.stringify(picture.ids) !== JSON.stringify(previous?.picture.ids)) makeHandles();
  }
  points = pointsOf(view);
  const hasMoved = points.length !== oldPoints?.length || points.some((value, i) => value !== oldPoints[i]);
  if (hasMoved || picture !== previous.picture || view === previous) drawing = null;
  if (!previous || spaceOf(view) !== spaceOf(previous)) fit();
  if (hasMoved || state.round !== previous.state.round || picture !== previous.picture) motion = motionFrom(previous, oldPoints);
  const [{ spoken }, crossed] = [colouringOf(view), new Set(crossedOf(view))];
  [...$("handles").children].forEach((handle, i) => {
    handle.textContent = spoken(i);
    handle.setAttribute("aria-label", `Node ${picture.ids[i]}: ${spoken(i)}${crossed.has(i) ? "; a test node, predicted wrongly" : ""}`);
    handle.setAttribute("aria-pressed", view.chosen.includes(picture.ids[i]));
  });
  paint();
}

function makeHandles() {
  const ids = places.size <= MOST_HANDLES ? view.picture.ids : [];
  $("handles").replaceChildren(...ids.map((id) => html("button", { "data-id": id, "data-key": `node ${id}` })));
}

export function theme() {
  const style = getComputedStyle(canvas);
  return Object.fromEntries(["edge", "soft", "ink", "card", "first", "second", "accent"].map((name) => [name, style.getPropertyValue(`--${name}`)]));
}

/** Everything in pixels, for nodes at these points. */
function laidOut(where) {
  const [width, height] = size();
  const { ids, directed, weights } = view.picture;
  const isGraph = view.look === "graph";
  return {
    at: where.map((value, i) => (i % 2 ? camera.y : camera.x) + camera.scale * value),
    edges: isGraph || !isLarge() ? edges : NO_EDGES,
    weights: weights && unpack(weights, Float64Array),
    radius: Math.min(baseRadius() * camera.zoom ** (isGraph ? 0.6 : 0.25), 34),
    theme: theme(),
    scale: camera.scale,
    ids, directed, isGraph, width, height,
  };
}

function paintGround(target, shown) {
  target.fillStyle = shown.theme.card;
  target.fillRect(0, 0, shown.width, shown.height);
  paintEdges(target, shown);
}

function prepare(where) {
  drawing = laidOut(where);
  for (const each of [canvas, layer]) {
    [each.width, each.height] = size().map((pixels) => Math.max(Math.round(pixels * devicePixelRatio), 1));
    each.getContext("2d").scale(devicePixelRatio, devicePixelRatio);
  }
  paintGround(layer.getContext("2d"), drawing);
  [...$("handles").children].forEach((handle, i) => {
    const side = `${2 * Math.max(drawing.radius, 6)}px`;
    Object.assign(handle.style, { left: `${drawing.at[2 * i]}px`, top: `${drawing.at[2 * i + 1]}px`, width: side, height: side });
  });
}

/** The nodes, with the chosen one's edges and reach. In a crowd, all that does not reach it is veiled. */
function paintSubject(target, shown, values, paintBetween = () => {}) {
  const colouring = colouringOf(view, values);
  const reach = view.arithmetic?.reach;
  const reached = reach && { places: unpack(reach[1], Int32Array), weights: unpack(reach[2], Float32Array) };
  const veils = reached && isLarge();
  if (veils) {
    paintNodes(target, shown, colouring);
    Object.assign(target, { fillStyle: shown.theme.card, globalAlpha: 0.7 });
    target.fillRect(0, 0, shown.width, shown.height);
    target.globalAlpha = 1;
  }
  if (reached) paintReach(target, shown, reached);
  if (reached) paintOwnEdges(target, { ...shown, edges }, places.get(view.chosen[0]));
  paintBetween();
  paintNodes(target, shown, colouring, veils ? reached.places : null);
  paintCrosses(target, shown, crossedOf(view));
  view.chosen.forEach((id, i) => places.has(id) && paintRing(target, shown, places.get(id), i ? shown.theme.second : shown.theme.first));
}

/** The view as it is once all has come to rest, whatever is moving on the screen. */
export function paintStill(target) {
  const shown = laidOut(points);
  paintGround(target, shown);
  paintSubject(target, shown, view.values);
}

const eased = (t) => (t <= 0 ? 0 : t >= 1 ? 1 : t * t * (3 - 2 * t));

function paint() {
  cancelAnimationFrame(frame);
  clearTimeout(settling);
  if (bitmap) canvas.style.transform = bitmap = drawing = null;
  const time = motion ? (performance.now() - motion.began) / ROUND_MS : 1;
  if (motion?.points) prepare(points.map((value, i) => value + (motion.points[i] - value) * (1 - eased(2 * time))));
  if (!drawing) prepare(points);
  if (time >= (motion?.points ? 0.5 : 1)) motion = null;
  context.drawImage(layer, 0, 0, drawing.width, drawing.height);
  const from = colourOf(view) === "value" ? motion?.values : null;
  const blend = eased((time - 0.55) / 0.45);
  const values = from?.map((old, i) => (blend && Number.isNaN(old) ? view.values[i] : old + (view.values[i] - old) * blend));
  paintSubject(context, drawing, values ?? view.values, () => {
    if (from) paintMessages(context, drawing, from, motion.range, eased(time / 0.7));
    if (rubber) paintLine(context, camera.toScreen(...pointOf(rubber.id)), rubber.to, drawing.theme.accent);
  });
  if (places.has(lit)) paintRing(context, drawing, places.get(lit), drawing.theme.accent);
  if (motion) frame = requestAnimationFrame(paint);
}

/** Draw again after the camera or a node has moved. */
export function redraw() {
  if (!view) return;
  if (!isLarge() || !drawing) {
    drawing = null;
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(paint);
    return;
  }
  bitmap ??= { x: drawing.at[0], y: drawing.at[1], scale: drawing.scale };
  const [x, y] = camera.toScreen(points[0], points[1]);
  const factor = camera.scale / bitmap.scale;
  canvas.style.transform = `translate(${x - bitmap.x * factor}px, ${y - bitmap.y * factor}px) scale(${factor})`;
  clearTimeout(settling);
  settling = setTimeout(paint, 160);
}

function repaint() {
  drawing = null;
  redraw();
}

export function fit() {
  camera.fit(view.look === "graph" && places.size > 1 ? points : [...BOX, ...(view.look === "graph" ? points : [])], ...size(), baseRadius() + 6);
  repaint();
}

export function moveNode(id, x, y) {
  points.set([x, y], 2 * places.get(id));
  repaint();
}

/** Ring the node that a term of the arithmetic stands for. */
export function light(id) {
  lit = id;
  paint();
}

/** Show the edge that is being drawn from a node to a point of the screen; without arguments, no more. */
export function stretch(id, to) {
  rubber = id === undefined ? null : { id, to };
  paint();
}

/** Bring a node to the middle, and near enough to read. */
export function reveal(id) {
  const [x, y] = camera.toScreen(...pointOf(id));
  const [width, height] = size();
  if (isLarge() && camera.zoom < 3) camera.zoomAt(3 / camera.zoom, x, y);
  if (isLarge() || x < 0 || y < 0 || x > width || y > height) camera.pan(width / 2 - x, height / 2 - y);
  repaint();
}

/** The id of the node under a point of the screen. */
export function nodeAt(x, y) {
  if (!view) return undefined;
  let [found, nearest] = [undefined, Math.max((drawing?.radius ?? baseRadius()) + 2, 6)];
  const [px, py] = camera.toLayout(x, y);
  for (let i = 0; i < places.size; i++) {
    const distance = Math.hypot(points[2 * i] - px, points[2 * i + 1] - py) * camera.scale;
    if (distance < nearest) [found, nearest] = [view.picture.ids[i], distance];
  }
  return found;
}

/** The two ids of the edge under a point of the screen. */
export function edgeAt(x, y) {
  if (!view || isLarge() || view.look !== "graph") return undefined;
  for (let e = 0; e < edges.length; e += 2) {
    const ends = [edges[e], edges[e + 1]].map((place) => view.picture.ids[place]);
    const [[x1, y1], [x2, y2]] = ends.map((id) => camera.toScreen(...pointOf(id)));
    const along = Math.min(Math.max(((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2), 0), 1);
    if (Math.hypot(x1 + along * (x2 - x1) - x, y1 + along * (y2 - y1) - y) < 6) return ends;
  }
  return undefined;
}

/** A spot in view that is far from the nodes, in the layout's coordinates. */
export function freeSpot() {
  const [width, height] = size();
  const spots = Array.from({ length: 35 }, (_, i) => [width * (0.14 + (i % 7) * 0.12), height * (0.24 + Math.floor(i / 7) * 0.13)]);
  const room = ([x, y]) => view.picture.ids.reduce((least, _, i) => Math.min(least, Math.hypot(points[2 * i] - x, points[2 * i + 1] - y)), 9);
  return spots.map((spot) => camera.toLayout(...spot)).reduce((best, spot) => (room(spot) > room(best) ? spot : best));
}

/** The weight of an edge, or 0 if there is none. */
export function weightOf(from, to) {
  const [a, b, { directed, weights }] = [places.get(from), places.get(to), view.picture];
  const joins = (e, u, v) => edges[e] === u && edges[e + 1] === v;
  const e = edges.findIndex((_, i) => i % 2 === 0 && (joins(i, a, b) || (!directed && joins(i, b, a))));
  return e < 0 ? 0 : weights ? unpack(weights, Float64Array)[e / 2] : 1;
}

new ResizeObserver(() => {
  if (!view) return;
  if (camera.zoom === 1 && !$("stage").classList.contains("drawing")) fit();
  else repaint();
}).observe($("stage"));
