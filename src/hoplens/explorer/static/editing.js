// Changing values, nodes and edges. Each control names what it acts on.

import { $, field } from "./dom.js";
import { freeSpot, weightOf } from "./figure.js";
import { counted, known } from "./format.js";
import { view } from "./loader.js";
import { change, state } from "./state.js";
import { canRedo, canUndo, edit, inForce, redo, undo } from "./work.js";

export const isDrawing = () => $("draw").getAttribute("aria-pressed") === "true";

export function setDrawing(on) {
  $("draw").setAttribute("aria-pressed", on);
  $("stage").classList.toggle("drawing", on);
}

export function addNode(point) {
  const taken = new Set([...view().picture.ids, ...inForce(state()).flatMap((step) => step.slice(1, 3))]);
  let number = view().picture.nodes;
  while (taken.has(String(number))) number++;
  const id = String(number);
  edit(["add-node", id, ...point.map((value) => Number(value.toFixed(4)))], { chosen: [id] });
}

$("add-node").onclick = () => addNode(freeSpot());
$("draw").onclick = () => {
  setDrawing(!isDrawing());
  change({ view: "graph" });
};
$("remove-node").onclick = () => edit(["remove-node", view().chosen[0]], { chosen: [], focus: null });
$("link").onclick = () => edit([weightOf(...view().chosen) ? "remove-edge" : "add-edge", ...view().chosen]);
$("start-over").onclick = () => edit(["reset"], { chosen: [] });
$("undo").onclick = undo;
$("redo").onclick = redo;

const showName = field($("name"), (name, id) => name.trim() !== id && edit(["rename", id, name.trim()], { chosen: [name.trim()], focus: null }));
const showValue = field($("value"), (text, [id, column]) => edit(["value", id, text, column]));
const showLabel = field($("label"), (text, id) => edit(["label", id, text.trim()]));
const showWeight = field($("weight"), (text, ends) => edit(["weight", ...ends, text]));

addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.target.matches("input[type=text], input[type=search]") || $("files").open) return;
  if (event.key.toLowerCase() === "z") (event.shiftKey ? redo : undo)();
  if (event.key === "y") redo();
});

export function showEditing({ chosen, picture, tracks, look, state: shown }) {
  const [id, edits] = [chosen[0], inForce(shown).length];
  if (look !== "graph" || !picture.whole) setDrawing(false);
  $("undo").setAttribute("aria-disabled", !canUndo(shown));
  $("redo").setAttribute("aria-disabled", !canRedo(shown));
  $("add-node").disabled = !picture.whole || look !== "graph";
  $("draw").disabled = !picture.whole;
  $("edited").hidden = !edits;
  $("edit-count").textContent = counted(edits, "edit");
  $("node-tools").hidden = chosen.length !== 1;
  $("edge-tools").hidden = chosen.length !== 2;
  if (chosen.length === 1) {
    showName(id, id);
    showValue(known(tracks[0].track[0]) ? Number(tracks[0].track[0].toPrecision(10)) : "", [id, picture.column]);
    showLabel(tracks[0].label ?? "", id);
    $("label-field").hidden = "label" in shown.roles;
    $("value").setAttribute("aria-label", `Node ${id} starts at`);
    $("remove-node").textContent = `Remove node ${id}`;
  }
  if (chosen.length === 2) {
    const [weight, name] = [weightOf(...chosen), chosen.join(picture.directed ? " → " : " – ")];
    $("link").textContent = `${weight ? "Remove" : "Add"} edge ${name}`;
    $("weight-field").hidden = !weight;
    $("weight-name").textContent = `Weight of ${name}`;
    showWeight(weight, chosen);
  }
}
