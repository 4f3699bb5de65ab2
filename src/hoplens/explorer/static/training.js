// Training a GCN on the graph on screen: its settings, its loss and predictions by epoch, its score, and why it fails.

import { isSaved, unpack } from "./api.js";
import { $, html, offer } from "./dom.js";
import { counted, fixed } from "./format.js";
import { guessOf, wrongOf } from "./frame.js";
import { Job } from "./job.js";
import { dataOf, trainingOf, view } from "./loader.js";
import { axes, extent } from "./plot.js";
import { MENUS, amend, change, onWish, start, state } from "./state.js";

const job = new Job($("training-job"), () => change({ trains: false, training: null }));

$("trainer").hidden = isSaved || !start.torch;
$("no-torch").hidden = isSaved || start.torch;
$("no-server").hidden = !isSaved;

const resultColour = () => ({ colour: state().view === "hidden" ? "class" : "prediction" });

for (const [name, choices] of Object.entries(MENUS)) {
  $(name).onchange = () => change({ [name]: choices[$(name).selectedIndex], ...(state().trains && resultColour()) });
}
$("train").onclick = () => {
  job.cancel();
  change({ trains: true, ...resultColour() });
};
$("epoch").oninput = () => change({ epoch: view().training.frames[$("epoch").value][0], view: "graph", colour: "prediction" });

// Other settings train again at once. Other data waits for the button.
let lastData;
onWish((changes) => {
  const before = lastData;
  lastData = state().edits && JSON.stringify(dataOf(state()));
  if (before && before !== lastData && state().trains && !("trains" in changes)) amend({ trains: false });
});

function follow({ state: shown, picture }) {
  const request = shown.trains && state().trains && !isSaved ? trainingOf(shown, picture) : null;
  if (JSON.stringify(request) === JSON.stringify(job.request)) return;
  if (!request) return job.cancel();
  const keep = (result) => state().trains && amend({ training: { ...result, job: request }, epoch: null });
  job.run("Training", request, keep, (result) => result.losses && keep(result));
}

function scoreOf(training) {
  const { metric, test, no_graph, no_edges, frames, kept } = training;
  const [tested, truth] = [unpack(training.tested, Int32Array), unpack(training.truth, Uint8Array)];
  if (!tested.length) return ["There are no test nodes, so there is no score."];
  const wrong = `${wrongOf(training, frames.find(([epoch]) => epoch === kept)).length} of ${counted(tested.length, "test node")} wrong`;
  if (tested.every((i) => truth[i] === truth[tested[0]])) return [`No score: the test has only one class (${wrong}).`];
  if (test === null) return [`No score (${wrong}).`];
  const control = no_edges === null ? [] : [" With the edges off: ", html("b", {}, fixed(no_edges)), "."];
  const baseline = no_graph === null || control.length ? [] : [` Two layers with no graph: ${fixed(no_graph)}.`];
  return [`Test ${metric} `, html("b", {}, fixed(test)), ` (${wrong}).`, ...control, ...baseline];
}

let told;

function showResult(training) {
  if (told === training) return; // a screen reader would say it again
  told = training;
  const cause = ([name, evidence]) => html("p", {}, html("b", {}, `${name[0].toUpperCase()}${name.slice(1)}:`), ` ${evidence}.`);
  $("gcn-score").replaceChildren(...scoreOf(training));
  $("causes").replaceChildren(...Object.entries(training.causes).map(cause));
}

export function showTraining(shown) {
  const { training } = shown;
  follow(shown);
  for (const [name, choices] of Object.entries(MENUS)) offer($(name), choices.map((choice) => [choice]), state()[name]);
  $("remedy-line").textContent = start.remedies[state().remedy];
  $("trained").hidden = !training;
  if (!training || $("training").hidden) return;
  const { losses, frames, states, epochs, kept } = training;
  const now = states ? guessOf(shown)[0] : losses.length;
  $("task").textContent = `It predicts ${training.task}. Each layer takes the mean.`;
  $("loss-title").textContent = `Training loss in epoch ${now}${now === kept ? ", the best on validation" : ""}: ${fixed(losses[now - 1])}`;
  axes($("loss"), { first: 1, last: epochs, unit: "epoch", range: [0, extent(losses)[1]] }).line(losses, now, "variance");
  $("finished").hidden = $("epoch-field").hidden = !states;
  if (!states) return;
  Object.assign($("epoch"), { max: frames.length - 1, value: frames.indexOf(guessOf(shown)) });
  showResult(training);
}
