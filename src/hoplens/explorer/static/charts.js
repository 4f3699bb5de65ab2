// The two charts: how the spread decays, and where each value goes.

import { swatchOf } from "./colours.js";
import { $, html } from "./dom.js";
import { known, percent, short } from "./format.js";
import { layerOf, view } from "./loader.js";
import { axes, extent } from "./plot.js";

const LABEL_HEIGHT = 13;

/** Values that grow without end would leave all but the last rounds flat on zero. */
const growsFast = ({ range, variance }) => !range && variance.at(-1) > 1000 * variance[0];

function drawDecay({ charts, state }) {
  const { variance, remaining } = charts;
  const last = variance.length - 1;
  const [top, most] = [extent(variance)[1] || 1, Math.max(extent(remaining)[1], 1)];
  const unit = state.matrix ? "layer" : "round";
  const chart = axes($("decay"), { last, unit, range: [0, top], right: 42, logarithmic: growsFast(charts), tickClass: "variance" });
  if (remaining.some(known)) {
    chart.line(remaining.map((share) => (known(share) ? (share / most) * top : null)), state.round, "remaining");
    for (const part of [0, 0.5, 1]) {
      chart.text(chart.x(last) + 7, chart.y(part * top) + 4, `${Math.round(100 * part * most)}%`, "start", { class: "remaining" });
    }
  }
  chart.line(variance, state.round, "variance");
}

function drawLimits(chart, limits, last) {
  const ends = [...new Map(limits.filter(known).map((value) => [short(value), value]))].sort((a, b) => a[1] - b[1]);
  const heights = ends.map(([, value]) => Math.max(chart.y(value) - 6, 9));
  const haveRoom = ends.length <= 3 && heights.every((height, i) => !i || heights[i - 1] - height >= LABEL_HEIGHT);
  ends.forEach(([label, value], i) => {
    chart.rule(value, "limit", ends.length > 3 ? last * 0.9 : 0);
    if (haveRoom) chart.text(chart.x(last), heights[i], `limit ${label}`, "end", { class: "limit" });
  });
  if (!ends.length) chart.text(chart.x(0) + 6, 24, "no limit was found", "start", { class: "limit" });
  if (!haveRoom) $("tracks-title").append(ends.length > 3 ? ", and their limits" : `; limits ${ends.map(([label]) => label).join(", ")}`);
}

function drawTracks({ charts, picture, state, tracks: chosen }) {
  const { tracks, limits } = charts;
  const last = charts.variance.length - 1;
  const range = extent([...tracks, limits, ...chosen.map(({ track }) => track)].flat());
  const chart = axes($("tracks"), { last, range, unit: state.matrix ? "layer" : "round", logarithmic: growsFast(charts) });
  const what = state.matrix ? "first value" : "value";
  $("tracks-title").textContent = tracks.length < picture.nodes ? `The ${what}s of ${tracks.length} of the nodes` : `Each node's ${what}`;
  const starts = charts.range ?? extent(tracks.map(([start]) => start));
  for (const track of tracks) {
    chart.line(track, state.round, tracks.length > 12 || chosen.length ? "thin" : "", { color: `color-mix(in srgb, ${swatchOf(track[0], starts).fill} 78%, var(--ink))` });
  }
  chosen.forEach(({ track }, i) => chart.line(track, state.round, i ? "second" : "first"));
  if (!state.matrix && picture.nodes) drawLimits(chart, limits, last);
}

function drawLayers(shown) {
  const [{ sizes, spreads, contrasts }, layer] = [shown.training, layerOf(shown)];
  const frame = { first: 1, last: sizes.length, unit: "layer" };
  const key = (name, text, shares) => html("span", { class: `key ${name}` }, `${text} `, html("b", {}, percent(shares[layer - 1])));
  $("tracks-title").replaceChildren("Share of the squared size that lies ", key("remaining", "between nodes", spreads), " ", key("variance", "between classes", contrasts));
  const powers = sizes.map((size) => (size ? Math.log10(size) : null));
  const [least, most] = extent([...powers, -3.5, 1.5]); // so that a size that holds looks flat
  const range = [2 * Math.floor(least / 2), 2 * Math.ceil(most / 2)];
  axes($("decay"), { ...frame, range, tickText: (power) => short(10 ** power) }).line(powers, layer, "variance");
  const chart = axes($("tracks"), { ...frame, range: [0, extent([...spreads, 0.01])[1]], tickText: percent });
  chart.line(spreads, layer, "remaining");
  chart.line(contrasts, layer, "variance");
}

const NAMES = {
  rounds: { decay: "Variance, and the share of the squared distance to the limit that remains, by round", tracks: "Each node's value by round, and its limit" },
  layers: { decay: "The states' size, by layer", tracks: "The differences between nodes and between classes, by layer" },
};

export function drawCharts(shown) {
  const inLayers = shown.look === "hidden";
  for (const [id, name] of Object.entries(NAMES[inLayers ? "layers" : "rounds"])) $(id).setAttribute("aria-label", name);
  [$("size-title").hidden, $("decay-title").hidden] = [!inLayers, inLayers];
  if (inLayers) return drawLayers(shown);
  drawDecay(shown);
  drawTracks(shown);
}

new ResizeObserver(() => view() && drawCharts(view())).observe($("decay"));
