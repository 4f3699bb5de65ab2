// The figure: what is drawn where, and the animation of a round.

import { unpack } from "./api.js";
import { Camera } from "./camera.js";
import { $, calm, html } from "./dom.js";
import { known, short } from "./format.js";
import { paintEdges, paintMessages, paintNodes, paintReach, paintRing } from "./paint.js";
import { choose } from "./store.js";

const MOST_HANDLES = 200; // nodes that the keyboard can reach one by one; the search reaches any
const MOST_ANIMATED = 1500; // edges; a larger graph is also moved as a bitmap while it is panned
const ROUND_MS = 850;

export const camera = new Camera();
const canvas = $("canvas");
const context = canvas.getContext("2d");
const layer = document.createElement("canvas"); // the edges, which no round changes

let view, points, edges, places, picture, motion, lit, frame, settling, bitmap;

export const pointOf = (id) => points.slice(2 * places.get(id), 2 * places.get(id) + 2);
const isLarge = () => edges.length / 2 + places.size > MOST_ANIMATED;
const size = () => [$("stage").clientWidth, $("stage").clientHeight];

function baseRadius() {
  const [width, height] = size();
  return Math.min(27, Math.max(1, Math.sqrt((width * height) / places.size) / (places.size > 300 ? 6 : 6.3)));
}

export function show(next) {
  const previous = view;
  view = next;
  const { overview, state } = view;
  if (overview !== previous?.overview || state.moved !== previous.state.moved) {
    places = new Map(overview.ids.map((id, i) => [id, i]));
    points = unpack(overview.points, Float32Array);
    edges = unpack(overview.edges, Int32Array);
    for (const [id, x, y] of state.moved) if (places.has(id)) points.set([x, y], 2 * places.get(id));
    if (String(overview.ids) !== String(previous?.overview.ids)) makeHandles();
    picture = null;
  }
  if (state.source !== previous?.state.source || (!overview.whole && state.focus !== previous.state.focus)) fit();
  if (state.round !== previous?.state.round || overview !== previous.overview) {
    const stepped = state.round === previous?.state.round + 1 && overview.points === previous.overview.points;
    motion = stepped && !calm() && !isLarge() ? { from: previous.values, began: performance.now() } : null;
  }
  [...$("handles").children].forEach((handle, i) => {
    const value = known(view.values[i]) ? short(view.values[i]) : "missing";
    handle.textContent = value;
    handle.setAttribute("aria-label", `Node ${overview.ids[i]}: ${value}`);
    handle.setAttribute("aria-pressed", state.chosen.includes(overview.ids[i]));
  });
  paint();
}

function makeHandles() {
  const ids = places.size <= MOST_HANDLES ? view.overview.ids : [];
  // A pointer's click is handled in gestures.js; `detail` is 0 for the keyboard's.
  const handle = (id) => html("button", { "data-id": id, onclick: (event) => event.detail || choose(id) });
  $("handles").replaceChildren(...ids.map(handle));
}

function prepare() {
  const [width, height] = size();
  const style = getComputedStyle(canvas);
  const names = ["edge", "soft", "card", "first", "second", "accent"];
  const theme = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  const at = points.map((value, i) => (i % 2 ? camera.y : camera.x) + camera.scale * value);
  const radius = Math.min(baseRadius() * camera.zoom ** 0.6, 34);
  const { ids, range, directed } = view.overview;
  picture = { at, edges, ids, range, directed, radius, theme, width, height, scale: camera.scale };
  for (const each of [canvas, layer]) {
    [each.width, each.height] = [width, height].map((pixels) => Math.max(Math.round(pixels * devicePixelRatio), 1));
    each.getContext("2d").scale(devicePixelRatio, devicePixelRatio);
  }
  const under = layer.getContext("2d");
  under.fillStyle = theme.card;
  under.fillRect(0, 0, width, height);
  paintEdges(under, picture);
  [...$("handles").children].forEach((handle, i) => {
    const side = `${2 * Math.max(radius, 6)}px`;
    Object.assign(handle.style, { left: `${at[2 * i]}px`, top: `${at[2 * i + 1]}px`, width: side, height: side });
  });
}

const eased = (t) => (t <= 0 ? 0 : t >= 1 ? 1 : t * t * (3 - 2 * t));

function paint() {
  cancelAnimationFrame(frame);
  clearTimeout(settling);
  if (bitmap) canvas.style.transform = bitmap = picture = null;
  if (!picture) prepare();
  context.drawImage(layer, 0, 0, picture.width, picture.height);
  const reach = view.arithmetic?.reach;
  if (reach) paintReach(context, picture, { places: unpack(reach[1], Int32Array), weights: unpack(reach[2], Float32Array) });
  let values = view.values;
  const time = motion ? (performance.now() - motion.began) / ROUND_MS : 1;
  if (time < 1) {
    const blend = eased((time - 0.55) / 0.45);
    paintMessages(context, picture, motion.from, eased(time / 0.7));
    values = motion.from.map((old, i) => (blend && Number.isNaN(old) ? values[i] : old + (values[i] - old) * blend));
    frame = requestAnimationFrame(paint);
  }
  paintNodes(context, picture, values);
  const { first, second, accent } = picture.theme;
  for (const [id, colour] of [[view.state.chosen[0], first], [view.state.chosen[1], second], [lit, accent]]) {
    if (places.has(id)) paintRing(context, picture, places.get(id), colour);
  }
}

/** Draw again after the camera or a node has moved. */
export function redraw() {
  if (!view) return;
  if (!isLarge() || !picture) {
    picture = null;
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(paint);
    return;
  }
  bitmap ??= { x: picture.at[0], y: picture.at[1], scale: picture.scale };
  const [x, y] = camera.toScreen(points[0], points[1]);
  const factor = camera.scale / bitmap.scale;
  canvas.style.transform = `translate(${x - bitmap.x * factor}px, ${y - bitmap.y * factor}px) scale(${factor})`;
  clearTimeout(settling);
  settling = setTimeout(paint, 160);
}

export function fit() {
  camera.fit(points, ...size(), baseRadius() + 6);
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

/** Bring a node to the middle, and near enough to read. */
export function reveal(id) {
  const [x, y] = camera.toScreen(...pointOf(id));
  const [width, height] = size();
  if (isLarge() && camera.zoom < 8) camera.zoomAt(8 / camera.zoom, x, y);
  if (isLarge() || x < 0 || y < 0 || x > width || y > height) camera.pan(width / 2 - x, height / 2 - y);
  redraw();
}

/** The id of the node under a point of the screen. */
export function nodeAt(x, y) {
  if (!picture) return undefined;
  let [found, nearest] = [undefined, Math.max(picture.radius + 2, 6)];
  const [px, py] = camera.toLayout(x, y);
  for (let i = 0; i < places.size; i++) {
    const distance = Math.hypot(points[2 * i] - px, points[2 * i + 1] - py) * camera.scale;
    if (distance < nearest) [found, nearest] = [view.overview.ids[i], distance];
  }
  return found;
}

/** A spot in view that is far from the nodes, in the layout's coordinates. */
export function freeSpot() {
  const [width, height] = size();
  const spots = Array.from({ length: 35 }, (_, i) => [width * (0.14 + (i % 7) * 0.12), height * (0.24 + Math.floor(i / 7) * 0.13)]);
  const room = ([x, y]) => view.overview.ids.reduce((least, _, i) => Math.min(least, Math.hypot(points[2 * i] - x, points[2 * i + 1] - y)), 9);
  return spots.map((spot) => camera.toLayout(...spot)).reduce((best, spot) => (room(spot) > room(best) ? spot : best));
}

export function hasEdge(from, to) {
  const [a, b] = [places.get(from), places.get(to)];
  const joins = (e, u, v) => edges[e] === u && edges[e + 1] === v;
  return edges.some((_, e) => e % 2 === 0 && (joins(e, a, b) || (!view.overview.directed && joins(e, b, a))));
}

export const snapshot = () => new Promise((resolve) => canvas.toBlob(resolve));

function repaint() {
  picture = null;
  redraw();
}

new ResizeObserver(() => {
  if (!view || String(size()) === String([picture?.width, picture?.height])) return;
  if (camera.zoom === 1) fit();
  else repaint();
}).observe($("stage"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
