// Finding nodes, and changing values, nodes and edges.

import { $ } from "./dom.js";
import { freeSpot, hasEdge, reveal } from "./figure.js";
import { canUndo, change, edit, placing, state, undo } from "./store.js";

let view, sought;

$("search").onsubmit = (event) => {
  event.preventDefault();
  sought = $("wanted").value.trim();
  if (sought) change({ chosen: [sought], focus: view.overview.whole ? null : sought });
};

$("add-node").onclick = () => {
  const taken = new Set([...view.overview.ids, ...state().edits.map((step) => step[1])]);
  let number = view.overview.nodes;
  while (taken.has(String(number))) number++;
  const id = String(number);
  edit(["add-node", id], { moved: placing(id, ...freeSpot()), chosen: [id] });
};

$("remove-node").onclick = () => {
  edit(["remove-node", view.state.chosen[0]], { chosen: [], focus: null });
  $("stage").focus();
};

$("link").onclick = () => edit([hasEdge(...view.state.chosen) ? "remove-edge" : "add-edge", ...view.state.chosen]);

$("value").onchange = () => {
  const { value, validity } = $("value");
  if (validity.badInput) return $("value").reportValidity();
  edit(["value", view.state.chosen[0], value === "" ? null : Number(value), view.state.column]);
};

$("undo").onclick = undo;
addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "z" && !event.target.matches("input")) undo();
});

export function showEditing(next) {
  view = next;
  const { chosen } = view.state;
  $("undo").setAttribute("aria-disabled", !canUndo());
  $("add-node").disabled = !view.overview.whole;
  $("node-tools").hidden = !chosen.length;
  $("link").hidden = chosen.length < 2;
  if (chosen.length) $("value").value = view.tracks[0].start ?? "";
  if (chosen.length > 1) $("link").textContent = hasEdge(...chosen) ? "Remove edge" : "Add edge";
  if (sought && chosen[0] === sought) reveal(sought);
  sought = undefined;
}
