// The buttons and menus around the figure, and the read-outs that they change.

import { isSaved } from "./api.js";
import { $, html, showError } from "./dom.js";
import { RAMP, counted, fixed, known, short } from "./format.js";
import { change, example, goToRound, start, state } from "./store.js";

let playing, columns;

function play(on) {
  clearInterval(playing);
  playing = on && setInterval(step, 950);
  $("play").textContent = on ? "Pause" : "Play";
  if (on) step();
}

function step() {
  if (state().round >= start.limits.rounds) play(false);
  else goToRound(state().round + 1);
}

const byHand = (round) => () => {
  play(false);
  goToRound(round());
};

$("pass").onclick = byHand(() => state().round + 1);
$("back").onclick = byHand(() => state().round - 1);
$("reset").onclick = byHand(() => 0);
$("slider").oninput = byHand(() => Number($("slider").value));
$("play").onclick = () => play(!playing);
$("source").onchange = () => change({ ...example($("source").value), lesson: 0 }, { undoable: true });
$("column").onchange = () => change({ column: $("column").selectedIndex });
$("aggregate").onchange = () => change({ aggregate: $("aggregate").value });
$("restart").oninput = () => change({ restart: Number($("restart").value) });
$("dismiss").onclick = () => showError("");
$("aggregate").append(...Object.keys(start.aggregates).map((name) => html("option", {}, name)));
$("ramp").style.background = RAMP;
for (const control of document.querySelectorAll(".live")) control.disabled = isSaved;

export function showSources(sources) {
  $("source").replaceChildren(...Object.entries(sources).map(([value, title]) => html("option", { value }, title)));
}

function showSettings({ overview }) {
  const { source, column, aggregate, restart, round } = state();
  if (columns !== JSON.stringify(overview.columns)) {
    columns = JSON.stringify(overview.columns);
    $("column").replaceChildren();
    for (const name of overview.columns) $("column").append(html("option", {}, name));
  }
  $("column-label").hidden = overview.columns.length < 2;
  $("column").selectedIndex = column;
  $("source").value = source;
  $("aggregate").value = aggregate;
  $("restart").value = restart;
  $("restart-value").value = short(restart, 2);
  $("slider").max = overview.variance.length - 1;
  $("slider").value = round;
  for (const id of ["back", "reset"]) $(id).setAttribute("aria-disabled", !round);
}

export function showControls(view) {
  const { overview, state: { round, source } } = view;
  showSettings(view);
  const remaining = overview.remaining[round];
  $("round").textContent = round;
  $("variance").textContent = fixed(overview.variance[round]);
  $("variance").classList.toggle("long", $("variance").textContent.length > 6);
  $("remaining").textContent = known(remaining) ? `${short(100 * remaining, 1)}%` : "–";
  $("live").textContent = `Round ${round}. Variance ${$("variance").textContent}. ${$("numbers").textContent}`;
  [$("low").textContent, $("high").textContent] = overview.range.map((value) => short(value, 2));
  $("caption").textContent = overview.whole
    ? overview.summary
    : `Too large to draw: this is a neighbourhood of ${counted(overview.ids.length, "node")}. The charts are of all ${overview.nodes.toLocaleString("en")}.`;
  $("report").hidden = source === overview.title;
  const notes = overview.notes.length ? overview.notes : ["nothing merged, skipped or assumed"];
  $("notes").replaceChildren(...[`${overview.title}: ${overview.summary}`, ...notes].map((note) => html("li", {}, note)));
}
