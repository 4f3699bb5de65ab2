// Pointer and keyboard on the figure: choose, drag, draw, pan and zoom.

import { choose, letGo } from "./choosing.js";
import { $ } from "./dom.js";
import { addNode, isDrawing } from "./editing.js";
import { camera, edgeAt, fit, moveNode, nodeAt, pointOf, redraw, stretch } from "./figure.js";
import { view } from "./loader.js";
import { change } from "./state.js";
import { edit } from "./work.js";

const stage = $("stage");
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const pointers = new Map();
let drag;

function spot(event) {
  const box = stage.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

function zoom(factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2) {
  camera.zoomAt(factor, x, y);
  redraw();
}

const keepPlace = (id) => edit(["move", id, ...pointOf(id).map((value) => Number(value.toFixed(4)))]);
const canMove = (id) => id !== undefined && view().look === "graph";
const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

stage.addEventListener("pointerdown", (event) => {
  if (event.button || !view()) return;
  stage.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, spot(event));
  drag = pointers.size > 1 ? { moved: true } : { id: nodeAt(...spot(event)), from: spot(event) };
});

stage.addEventListener("pointermove", (event) => {
  const [now, before] = [spot(event), pointers.get(event.pointerId)];
  if (!before) {
    const id = nodeAt(...now);
    stage.title = id === undefined ? "" : `node ${id}`;
    return;
  }
  drag.moved ||= apart(now, drag.from) > 4;
  if (!drag.moved) return;
  const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
  pointers.set(event.pointerId, now);
  if (other) zoom(apart(now, other) / (apart(before, other) || 1), ...other);
  else if (canMove(drag.id) && isDrawing()) stretch(drag.id, now);
  else if (canMove(drag.id)) moveNode(drag.id, ...camera.toLayout(...now));
  else {
    camera.pan(now[0] - before[0], now[1] - before[1]);
    redraw();
  }
});

function click(event) {
  const edge = edgeAt(...spot(event));
  if (drag.id !== undefined) choose(drag.id, event.shiftKey);
  else if (edge) change({ chosen: edge });
  else if (isDrawing()) addNode(camera.toLayout(...spot(event)));
  else letGo();
}

function finishEdge(target) {
  stretch();
  if (target !== undefined && target !== drag.id) edit(["add-edge", drag.id, target], { chosen: [drag.id, target] });
}

stage.addEventListener("pointerup", (event) => {
  if (!pointers.delete(event.pointerId)) return;
  if (!drag.moved) click(event);
  else if (canMove(drag.id) && isDrawing()) finishEdge(nodeAt(...spot(event)));
  else if (canMove(drag.id)) keepPlace(drag.id);
});
stage.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId) && stretch());

// `detail` is 0 for the keyboard's click.
$("handles").addEventListener("click", (event) => event.detail || choose(event.target.dataset.id, event.shiftKey));

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), ...spot(event));
}, { passive: false });

stage.addEventListener("keydown", (event) => {
  const [arrow, id] = [ARROWS[event.key], event.target.dataset.id];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.shiftKey && id !== undefined) choose(id, true);
  else if (arrow && canMove(id)) {
    moveNode(id, ...pointOf(id).map((value, axis) => value + (arrow[axis] * 14) / camera.scale));
    keepPlace(id);
  } else if (arrow) {
    camera.pan(-40 * arrow[0], -40 * arrow[1]);
    redraw();
  } else if ("+=-".includes(event.key)) zoom(event.key === "-" ? 0.7 : 1.4);
  else if (event.key === "Escape") letGo();
  else return;
  event.preventDefault();
});

$("zoom-in").onclick = () => zoom(1.4);
$("zoom-out").onclick = () => zoom(1 / 1.4);
$("fit").onclick = fit;
