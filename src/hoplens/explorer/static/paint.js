// Painting the graph on a canvas. `at` holds each node's x and y in pixels.

import { PALETTE, fill, inkOn, shade, short } from "./format.js";

export const LABELLED_RADIUS = 11; // from this size on, a node shows its number
const TURN = 2 * Math.PI;

function disc(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, TURN);
}

export function paintEdges(context, { at, edges, radius, directed, theme, width, height }) {
  const count = edges.length / 2;
  context.strokeStyle = context.fillStyle = theme.edge;
  context.lineWidth = radius > 12 ? 2 : 1 / devicePixelRatio;
  context.globalAlpha = Math.min(1, Math.max(0.12, (radius * 22) / Math.sqrt(count)));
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
}

/** A halo around each node that reaches the chosen one: the stronger, the more it weighs. */
export function paintReach(context, { at, radius, theme }, { places, weights }) {
  const most = weights.reduce((a, b) => Math.max(a, b), 0);
  context.fillStyle = theme.first;
  places.forEach((place, i) => {
    const strength = Math.sqrt(weights[i] / most);
    const [x, y, size] = [at[2 * place], at[2 * place + 1], radius + 1 + (3 + radius * 0.28) * strength];
    context.globalAlpha = 0.08 + 0.26 * strength;
    if (size < 5) return context.fillRect(x - size, y - size, 2 * size, 2 * size);
    disc(context, x, y, size);
    context.fill();
  });
  context.globalAlpha = 1;
}

/** The messages on their way, each with the sender's value. `progress` runs from 0 to 1. */
export function paintMessages(context, { at, edges, directed, radius, range }, values, progress) {
  const send = (from, to) => {
    if (Number.isNaN(values[from])) return;
    const [dx, dy] = [at[2 * to] - at[2 * from], at[2 * to + 1] - at[2 * from + 1]];
    const size = Math.max(radius * 0.42, 2);
    const aside = size / (Math.hypot(dx, dy) || 1); // two messages pass each other on one edge
    const [x, y] = [at[2 * from] + dx * progress - dy * aside, at[2 * from + 1] + dy * progress + dx * aside];
    context.fillStyle = fill(values[from], range);
    disc(context, x, y, size);
    context.fill();
    if (size < 9) return;
    context.fillStyle = inkOn(values[from], range);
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

export function paintNodes(context, picture, values) {
  const { at, radius, range, theme, width, height } = picture;
  const byShade = PALETTE.map(() => []);
  for (let i = 0; i < values.length; i++) {
    const [x, y] = [at[2 * i], at[2 * i + 1]];
    if (x > -radius && y > -radius && x < width + radius && y < height + radius) byShade[shade(values[i], range)].push(i);
  }
  byShade.unshift(byShade.pop()); // missing values lie underneath
  context.strokeStyle = theme.edge;
  context.lineWidth = 1;
  for (const nodes of byShade.filter((group) => group.length)) {
    context.fillStyle = fill(values[nodes[0]], range);
    for (const i of nodes) {
      if (radius < 2.5) {
        context.fillRect(at[2 * i] - radius, at[2 * i + 1] - radius, 2 * radius, 2 * radius);
        continue;
      }
      disc(context, at[2 * i], at[2 * i + 1], radius);
      context.fill();
      if (radius > 5) context.stroke();
      if (radius >= LABELLED_RADIUS) paintLabels(context, picture, i, values[i]);
    }
  }
}

function paintLabels(context, { at, ids, radius, range, theme }, i, value) {
  const [x, y] = [at[2 * i], at[2 * i + 1]];
  context.save();
  const decimals = radius > 22 ? 3 : radius > 14 ? 2 : 1;
  const text = short(Math.abs(value) < 10 ** -decimals && range[1] - range[0] > 0.1 ? 0 : value, decimals);
  setFont(context, radius * (text.length > 3 ? 0.56 : 0.74));
  context.fillStyle = inkOn(value, range);
  context.fillText(text, x, y + 1, 1.8 * radius);
  if (radius > 15) {
    const name = ids[i].length > 16 ? `${ids[i].slice(0, 15)}…` : ids[i];
    setFont(context, 11.5, 400);
    context.fillStyle = theme.soft;
    context.fillText(radius > 22 && name.length < 3 ? `node ${name}` : name, x, y + radius * 1.28 + 11);
  }
  context.restore();
}

export function paintRing(context, { at, radius }, place, colour) {
  context.strokeStyle = colour;
  context.lineWidth = 3;
  disc(context, at[2 * place], at[2 * place + 1], Math.max(radius + 3, 7));
  context.stroke();
}
