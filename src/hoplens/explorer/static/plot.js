// Axes and lines in an SVG element.

import { svg } from "./dom.js";
import { known, short } from "./format.js";

export const extent = (values) => values.filter(known).reduce(([a, b], v) => [Math.min(a ?? v, v), Math.max(b ?? v, v)], [null, null]);

/** Clear a chart, draw its axes, and return the means to draw in it. A `logarithmic` one is linear only near 0. */
export function axes(chart, { first = 0, last, range: [low, high], unit = "round", right = 12, logarithmic = false, tickClass = "", tickText }) {
  const { width, height } = chart.getBoundingClientRect();
  if (!(high > low)) [low, high] = [(low ?? 0) - 1, (low ?? 0) + 1];
  const [bend, unbend] = logarithmic ? [Math.asinh, Math.sinh] : [Number, Number];
  const middle = unbend((bend(low) + bend(high)) / 2);
  const ticks = [low, middle, high].map((value) => [value, tickText?.(value) ?? short(value, Math.abs(value) > 50 ? 0 : high - low > 0.2 ? 2 : 3)]);
  const left = 10 + 6.6 * Math.max(...ticks.map(([, text]) => text.length));
  const x = (k) => left + ((width - left - right) * (k - first)) / Math.max(last - first, 1);
  const y = (value) => 10 + (height - 44) * (1 - (bend(value) - bend(low)) / (bend(high) - bend(low)));
  const text = (px, py, content, anchor, more) => chart.append(svg("text", { x: px, y: py, "text-anchor": anchor, ...more }, content));
  const rule = (value, name, from = first) => chart.append(svg("path", { class: name, d: `M${x(from)},${y(value)}H${x(last)}` }));
  chart.replaceChildren();
  for (const [value, label] of ticks) {
    rule(value, "grid");
    text(left - 7, y(value) + 4, label, "end", { class: tickClass });
  }
  for (const k of new Set([0, 1, 2, 3, 4].map((i) => Math.max(Math.round((i * last) / 4), first)))) text(x(k), height - 18, k, "middle");
  text(x((first + last) / 2), height - 4, logarithmic ? `${unit} (values on a log scale)` : unit, "middle");

  /** A series from `first` on: solid up to `now`, faint beyond it. */
  function line(values, now, name, style = {}) {
    const step = (v, i, from) => `${i + first > from && known(values[i - 1]) ? "L" : "M"}${x(i + first)},${y(v)}`;
    const path = (from, to) => values.map((v, i) => (i + first < from || i + first > to || !known(v) ? "" : step(v, i, from))).join("");
    chart.append(svg("path", { class: `${name} future`, style, d: path(now, last) }), svg("path", { class: name, style, d: path(first, now) }));
    if (known(values[now - first])) chart.append(svg("circle", { class: name, style, cx: x(now), cy: y(values[now - first]), r: name === "thin" ? 2 : 3.5 }));
  }

  /** An upright line at one step, with a word beside it. */
  function mark(k, label) {
    const isLate = k > (first + last) / 2;
    chart.append(svg("path", { class: "limit", d: `M${x(k)},${y(high)}V${y(low)}` }));
    text(x(k) + (isLate ? -5 : 5), y(low) - 6, label, isLate ? "end" : "start", { class: "limit" });
  }
  return { x, y, text, rule, line, mark };
}
