// Training a GCN on the graph on screen: its loss and predictions by epoch, and its hidden states by layer.

import { isSaved } from "./api.js";
import { $, offer } from "./dom.js";
import { fixed, percent } from "./format.js";
import { guessOf, layerOf } from "./frame.js";
import { Job } from "./job.js";
import { dataOf, ruleOf, view } from "./loader.js";
import { axes, extent } from "./plot.js";
import { amend, change, start, state } from "./state.js";

const job = new Job($("training-job"));
const LAST = 1000; // an epoch or layer beyond all

offer($("depth"), [1, 2, 4, 8, 16, start.limits.layers].map((layers) => [layers]), 2);
offer($("remedy"), start.remedies.map((name) => [name]), start.remedies[0]);
$("trainer").hidden = isSaved || !start.torch;
$("no-torch").hidden = isSaved || start.torch;
$("no-server").hidden = !isSaved;

function train() {
  const { state: shown, picture } = view();
  const [data, remedy] = [dataOf(shown), $("remedy").value];
  const scene = { ...data, ...ruleOf(start.plain), column: picture.column };
  const keep = (result) => ({ training: { ...result, remedy, data: JSON.stringify(data) }, epoch: LAST, layer: LAST });
  const done = (result) => amend({ ...keep(result), colour: state().view === "hidden" ? "class" : "prediction" });
  const soFar = (result) => result.losses && amend({ ...keep(result), colour: "prediction" });
  job.run("Training", { kind: "training", scene, layers: Number($("depth").value), remedy }, done, soFar);
}

$("train").onclick = train;
for (const id of ["depth", "remedy"]) $(id).onchange = () => view().training && train();
$("epoch").oninput = () => change({ epoch: Number($("epoch").value), view: "graph", colour: "prediction" });
$("hidden-layer").oninput = () => change({ layer: Number($("hidden-layer").value), view: "hidden", colour: "class" });
$("show-states").onclick = () => change({ layer: 0, view: "hidden", colour: "class" });

export function showTraining(shown) {
  const { training, state: { epoch } } = shown;
  if (job.request && JSON.stringify(dataOf(shown.state)) !== JSON.stringify(dataOf(job.request.scene))) job.cancel();
  $("trained").hidden = !training;
  if (!training || $("training").hidden) return;
  const { losses, frames, states, spreads, epochs } = training;
  const now = states && frames.length ? guessOf(shown)[0] : losses.length;
  $("task").textContent = `It predicts ${training.task}.`;
  $("loss-title").textContent = `Training loss in epoch ${now}: ${fixed(losses[now - 1])}`;
  axes($("loss"), { first: 1, last: epochs, unit: "epoch", range: [0, extent(losses)[1]] }).line(losses, now, "variance");
  $("finished").hidden = $("epoch").hidden = !states;
  if (!states) return;
  const layer = layerOf(shown);
  const baseline = training.no_graph === null ? "" : `; with no graph ${fixed(training.no_graph)}`;
  Object.assign($("epoch"), { max: frames.length - 1, value: epoch });
  Object.assign($("hidden-layer"), { max: states.length - 1, value: layer });
  $("gcn-score").textContent = training.test === null ? "" : `Test ${training.metric} ${fixed(training.test)}${baseline}.`;
  $("spread-title").textContent = `Differences between nodes after layer ${layer + 1}: ${percent(spreads[layer])} of the states' squared size`;
  axes($("spread"), { first: 1, last: states.length, unit: "layer", range: [0, 1] }).line(spreads, layer + 1, "remaining");
}
