// Painting the graph on a canvas, or on what stands in for one (svg-context.js). `at` holds each node's x and y in pixels.

import { swatchOf } from "./colours.js";
import { short } from "./format.js";

const LABELLED_RADIUS = 11; // from this size on, a node shows its number
const TURN = 2 * Math.PI;

function disc(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, TURN);
}

export function paintEdges(context, { at, edges, weights, radius, directed, theme, width, height, isGraph }) {
  const count = edges.length / 2;
  context.strokeStyle = context.fillStyle = theme.edge;
  context.lineWidth = radius > 12 ? 2 : 1 / devicePixelRatio;
  context.globalAlpha = (isGraph ? 1 : 0.3) * Math.min(1, Math.max(0.12, (radius * 22) / Math.sqrt(count)));
  for (let e = 0; e < edges.length; e += 2) {
    const [x1, y1, x2, y2] = [at[2 * edges[e]], at[2 * edges[e] + 1], at[2 * edges[e + 1]], at[2 * edges[e + 1] + 1]];
    if (Math.max(x1, x2) < 0 || Math.min(x1, x2) > width || Math.max(y1, y2) < 0 || Math.min(y1, y2) > height) continue;
    context.beginPath();
    context.moveTo(x1, y1);
    context.lineTo(x2, y2);
    context.stroke();
    if (directed && radius > 5) {
      const angle = Math.atan2(y2 - y1, x2 - x1);
      context.beginPath();
      for (const [back, turn] of [[1, 0], [10, 0.16], [10, -0.16]]) {
        context.lineTo(x2 - (radius + back) * Math.cos(angle + turn), y2 - (radius + back) * Math.sin(angle + turn));
      }
      context.fill();
    }
  }
  context.globalAlpha = 1;
  if (!weights || !isGraph || radius < 15) return;
  setFont(context, 11.5);
  context.fillStyle = theme.soft;
  weights.forEach((weight, e) => {
    const [x1, y1, x2, y2] = [edges[2 * e], edges[2 * e + 1]].flatMap((end) => [at[2 * end], at[2 * end + 1]]);
    const aside = 11 / (Math.hypot(x2 - x1, y2 - y1) || 1);
    context.fillText(short(weight, 2), (x1 + x2) / 2 + (y2 - y1) * aside, (y1 + y2) / 2 - (x2 - x1) * aside);
  });
}

export function paintLine(context, [x1, y1], [x2, y2], colour, width = 2) {
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.beginPath();
  context.moveTo(x1, y1);
  context.lineTo(x2, y2);
  context.stroke();
}

/** The edges along which a node hears. */
export function paintOwnEdges(context, { at, edges, directed, radius, theme }, place) {
  const point = (i) => [at[2 * i], at[2 * i + 1]];
  for (let e = 0; e < edges.length; e += 2) {
    if (edges[e + 1] === place || (!directed && edges[e] === place)) paintLine(context, point(edges[e]), point(edges[e + 1]), theme.first, radius > 12 ? 2 : 1);
  }
}

/** A halo around each node that reaches the chosen one: the stronger, the more it weighs. */
export function paintReach(context, { at, radius, theme }, { places, weights }) {
  const most = weights.reduce((a, b) => Math.max(a, b), 0);
  context.fillStyle = theme.first;
  places.forEach((place, i) => {
    const strength = Math.sqrt(weights[i] / most);
    const [x, y, size] = [at[2 * place], at[2 * place + 1], radius + 1 + (3 + radius * 0.28) * strength];
    context.globalAlpha = radius < 6 ? 0.5 + 0.4 * strength : 0.08 + 0.26 * strength;
    if (size < 5) return context.fillRect(x - size, y - size, 2 * size, 2 * size);
    disc(context, x, y, size);
    context.fill();
  });
  context.globalAlpha = 1;
}

/** The messages on their way, each with the sender's value. `progress` runs from 0 to 1. */
export function paintMessages(context, { at, edges, directed, radius }, values, range, progress) {
  const send = (from, to) => {
    if (Number.isNaN(values[from])) return;
    const [dx, dy] = [at[2 * to] - at[2 * from], at[2 * to + 1] - at[2 * from + 1]];
    const size = Math.max(radius * 0.42, 2);
    const aside = size / (Math.hypot(dx, dy) || 1); // two messages pass each other on one edge
    const [x, y] = [at[2 * from] + dx * progress - dy * aside, at[2 * from + 1] + dy * progress + dx * aside];
    context.fillStyle = swatchOf(values[from], range).fill;
    disc(context, x, y, size);
    context.fill();
    if (size < 9) return;
    context.fillStyle = swatchOf(values[from], range).ink;
    context.fillText(short(values[from], 1), x, y + 0.5, 1.8 * size);
  };
  setFont(context, 10);
  for (let e = 0; e < edges.length; e += 2) {
    send(edges[e], edges[e + 1]);
    if (!directed) send(edges[e + 1], edges[e]);
  }
}

function setFont(context, size, weight = 600) {
  context.font = `${weight} ${size}px system-ui, sans-serif`;
  context.textAlign = "center";
  context.textBaseline = "middle";
}

/** With `only`, a set of places, the other nodes are left out. */
export function paintNodes(context, picture, colouring, only) {
  const { at, radius, theme, width, height } = picture;
  const { shades, palette } = colouring;
  const missing = palette.length - 1;
  const seen = [];
  for (const i of only ?? shades.keys()) {
    const [x, y] = [at[2 * i], at[2 * i + 1]];
    if (x > -radius && y > -radius && x < width + radius && y < height + radius) seen.push(i);
  }
  // Missing values lie underneath. Among values the high ones lie on top; among classes none may hide the others.
  const byShade = palette.map(() => []);
  for (const i of seen) byShade[colouring.legend.ends || shades[i] === missing ? shades[i] : 0].push(i);
  context.strokeStyle = theme.edge;
  context.lineWidth = 1;
  let inUse;
  for (const i of [byShade.pop(), ...byShade].flat()) {
    if (shades[i] !== inUse) context.fillStyle = palette[(inUse = shades[i])].fill;
    if (radius < 2.5) {
      context.fillRect(at[2 * i] - radius, at[2 * i + 1] - radius, 2 * radius, 2 * radius);
      continue;
    }
    disc(context, at[2 * i], at[2 * i + 1], radius);
    context.fill();
    if (radius > 5) context.stroke();
    if (radius >= LABELLED_RADIUS) paintLabels(context, picture, i, colouring);
  }
}

function paintLabels(context, { at, ids, radius, theme, isGraph }, i, { text, palette, shades }) {
  const [x, y] = [at[2 * i], at[2 * i + 1]];
  const name = ids[i].length > 16 ? `${ids[i].slice(0, 15)}…` : ids[i];
  const numbers = text(i, radius > 22 ? 3 : radius > 14 ? 2 : 1);
  const lines = numbers.length ? numbers : name.length < 4 ? [name] : [];
  context.save();
  context.fillStyle = palette[shades[i]].ink;
  lines.forEach((line, row) => {
    setFont(context, radius * (line.length > 3 || lines.length > 1 ? 0.56 : 0.74));
    context.fillText(line, x, y + 1 + (row - (lines.length - 1) / 2) * radius * 0.66, 1.8 * radius);
  });
  if (radius > 15 && isGraph && (numbers.length || !lines.length)) {
    setFont(context, 11.5, 400);
    context.fillStyle = theme.soft;
    context.fillText(radius > 22 && /^\d{1,2}$/.test(name) ? `node ${name}` : name, x, y + radius * 1.28 + 11);
  }
  context.restore();
}

/** A cross at the shoulder of each of these nodes. */
export function paintCrosses(context, { at, radius, theme }, places) {
  const arm = Math.min(Math.max(radius * 0.32, 2), 6);
  for (const place of places) {
    const [x, y] = [at[2 * place] + radius * 0.75, at[2 * place + 1] - radius * 0.75];
    for (const [colour, width] of [[theme.card, arm * 0.6 + 2], [theme.ink, arm * 0.6]]) {
      for (const way of [arm, -arm]) paintLine(context, [x - arm, y - way], [x + arm, y + way], colour, width);
    }
  }
}

export function paintRing(context, { at, radius }, place, colour) {
  context.strokeStyle = colour;
  context.lineWidth = 3;
  disc(context, at[2 * place], at[2 * place + 1], Math.max(radius + 3, 7));
  context.stroke();
}
