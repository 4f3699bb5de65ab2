// The two charts: how the spread decays, and where each value goes.

import { $, svg } from "./dom.js";
import { fill, known, short } from "./format.js";

/** Clear a chart, draw its axes, and return the means to draw in it. */
function axes(chart, last, [low, high], rightMargin) {
  const { width, height } = chart.getBoundingClientRect();
  if (!(high > low)) [low, high] = [(low ?? 0) - 1, (low ?? 0) + 1];
  const ticks = [low, (low + high) / 2, high].map((value) => [value, short(value, high - low > 50 ? 0 : high - low > 0.2 ? 2 : 3)]);
  const left = 10 + 6.6 * Math.max(...ticks.map(([, text]) => text.length));
  const x = (k) => left + ((width - left - rightMargin) * k) / last;
  const y = (value) => 10 + (height - 44) * (1 - (value - low) / (high - low));
  const text = (px, py, content, anchor, more) => chart.append(svg("text", { x: px, y: py, "text-anchor": anchor, ...more }, content));
  const rule = (value, name, from = 0) => chart.append(svg("path", { class: name, d: `M${x(from)},${y(value)}H${x(last)}` }));
  chart.replaceChildren();
  for (const [value, label] of ticks) {
    rule(value, "grid");
    text(left - 7, y(value) + 4, label, "end", rightMargin > 20 ? { class: "variance" } : {});
  }
  for (let k = 0; k <= last; k += last / 4) text(x(k), height - 18, k, "middle");
  text(x(last / 2), height - 4, "round", "middle");

  /** A series: solid up to the present round, faint beyond it. */
  function line(values, now, name, style = {}) {
    const path = (from, to) => values.map((v, k) => (k < from || k > to || !known(v) ? "" : `${k > from && known(values[k - 1]) ? "L" : "M"}${x(k)},${y(v)}`)).join("");
    chart.append(svg("path", { class: `${name} future`, style, d: path(now, last) }), svg("path", { class: name, style, d: path(0, now) }));
    if (known(values[now])) chart.append(svg("circle", { class: name, style, cx: x(now), cy: y(values[now]), r: name === "thin" ? 2 : 3.5 }));
  }
  return { x, y, text, rule, line };
}

const extent = (values) => values.filter(known).reduce(([a, b], v) => [Math.min(a ?? v, v), Math.max(b ?? v, v)], [null, null]);

function drawDecay({ overview: { variance, remaining }, state }) {
  const last = variance.length - 1;
  const [top, most] = [extent(variance)[1] || 1, Math.max(extent(remaining)[1], 1)];
  const chart = axes($("decay"), last, [0, top], 42);
  if (remaining.some(known)) {
    chart.line(remaining.map((share) => (known(share) ? (share / most) * top : null)), state.round, "remaining");
    for (const part of [0, 0.5, 1]) {
      chart.text(chart.x(last) + 7, chart.y(part * top) + 4, `${Math.round(100 * part * most)}%`, "start", { class: "remaining" });
    }
  }
  chart.line(variance, state.round, "variance");
}

function drawTracks({ overview, state, tracks: chosen }) {
  const { tracks, limits, range, nodes } = overview;
  const last = overview.variance.length - 1;
  const chart = axes($("tracks"), last, extent([...tracks, limits, ...chosen.map(({ track }) => track)].flat()), 12);
  $("tracks-title").textContent = tracks.length < nodes ? `The values of ${tracks.length} of the nodes` : "Each node's value";
  for (const track of tracks) {
    chart.line(track, state.round, tracks.length > 12 || chosen.length ? "thin" : "", { color: `color-mix(in srgb, ${fill(track[0], range)} 78%, var(--ink))` });
  }
  chosen.forEach(({ track }, i) => chart.line(track, state.round, i ? "second" : "first"));
  const ends = [...new Map(limits.filter(known).map((value) => [short(value), value]))];
  for (const [label, value] of ends) {
    chart.rule(value, "limit", ends.length > 3 ? last * 0.9 : 0);
    if (ends.length <= 3) chart.text(chart.x(last), Math.max(chart.y(value) - 9, 9), `limit ${label}`, "end", { class: "limit" });
  }
  if (!ends.length) chart.text(chart.x(0) + 6, 24, "no limit was found", "start", { class: "limit" });
  if (ends.length > 3) $("tracks-title").append(", and their limits");
}

let shown;

export function drawCharts(view = shown) {
  shown = view;
  drawDecay(view);
  drawTracks(view);
}

new ResizeObserver(() => shown && drawCharts()).observe($("measures"));
