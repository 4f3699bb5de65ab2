// The menus that say which graph, rule and view to show, and the figure's legend.

import { isSaved, post } from "./api.js";
import { valuePalette } from "./colours.js";
import { $, html, offer, showError } from "./dom.js";
import { setDrawing } from "./editing.js";
import { short } from "./format.js";
import { captionOf, colourChoices, colourOf, colouringOf, crossedOf } from "./frame.js";
import { change, open, start, state } from "./state.js";

const VIEWS = { graph: "graph", columns: "all columns", hidden: "hidden states" };
let { sources } = start;

/** Show a graph that Python has just taken in. */
export function openNew(answer) {
  ({ sources } = answer);
  setDrawing(false);
  open(answer.source);
}

$("source").onchange = () => openNew({ source: $("source").value, sources });
$("new").onclick = () => post("new", {}).then(openNew).then(() => setDrawing(true), (error) => showError(error.message));
for (const name of ["aggregate", "view", "colour"]) $(name).onchange = () => change({ [name]: $(name).value });
for (const name of ["include_self", "keep_known"]) $(name).onchange = () => change({ [name]: $(name).checked });
$("column").onchange = () => change({ column: $("column").value, colour: "value" });
$("restart").oninput = () => change({ restart: Number($("restart").value) });
$("as-layer").onchange = () => change({ matrix: $("as-layer").checked ? start.matrix : null });
$("dismiss").onclick = () => showError("");
for (const control of document.querySelectorAll(".live")) control.disabled = isSaved;

function showMenu(name, choices, chosen) {
  offer($(name), choices, chosen);
  $(name).parentElement.hidden = choices.length < 2;
}

function showLegend({ title, ends, entries }) {
  const ramp = () => html("i", { class: "ramp", style: { background: `linear-gradient(to right, ${valuePalette().slice(0, -1).map(({ fill }) => fill)})` } });
  const dot = ([name, background]) => html("span", {}, html("i", { class: "dot", style: { background } }), name);
  $("legend").replaceChildren(html("b", {}, title), ...(ends ? [html("span", {}, ends[0], ramp(), ends[1])] : entries.map(dot)));
}

export function showControls(view) {
  const { picture } = view;
  const wanted = state();
  offer($("source"), Object.entries(sources), wanted.source);
  offer($("aggregate"), Object.keys(start.aggregates).map((name) => [name]), wanted.aggregate);
  showMenu("column", picture.columns.map((name) => [name]), picture.column);
  showMenu("view", view.views.map((name) => [name, VIEWS[name]]), view.look);
  showMenu("colour", colourChoices(view).map((name) => [name]), colourOf(view));
  $("restart").value = wanted.restart;
  $("restart-value").value = short(wanted.restart, 2);
  for (const name of ["include_self", "keep_known"]) $(name).checked = wanted[name];
  $("as-layer").checked = Boolean(wanted.matrix);
  showLegend(colouringOf(view).legend);
  if (crossedOf(view).length) $("legend").append(html("span", {}, "✕ wrong in the test"));
  $("legend").hidden = !picture.nodes;
  $("caption").textContent = captionOf(view);
}
