// Pointer and keyboard on the figure: choose, drag, pan and zoom.

import { $ } from "./dom.js";
import { camera, fit, moveNode, nodeAt, pointOf, redraw } from "./figure.js";
import { change, choose, placing } from "./store.js";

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

const keepPlace = (id) => change({ moved: placing(id, ...pointOf(id)) }, { undoable: true });
const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

stage.addEventListener("pointerdown", (event) => {
  if (event.button) return;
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
  else if (drag.id !== undefined) moveNode(drag.id, ...camera.toLayout(...now));
  else {
    camera.pan(now[0] - before[0], now[1] - before[1]);
    redraw();
  }
});

stage.addEventListener("pointerup", (event) => {
  if (!pointers.delete(event.pointerId)) return;
  if (drag.id !== undefined) (drag.moved ? keepPlace : choose)(drag.id);
  else if (!drag.moved) change({ chosen: [] });
});
stage.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), ...spot(event));
}, { passive: false });

stage.addEventListener("keydown", (event) => {
  const [arrow, id] = [ARROWS[event.key], event.target.dataset.id];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (arrow && id !== undefined) {
    moveNode(id, ...pointOf(id).map((value, axis) => value + (arrow[axis] * 14) / camera.scale));
    keepPlace(id);
  } else if (arrow) {
    camera.pan(-40 * arrow[0], -40 * arrow[1]);
    redraw();
  } else if ("+=-".includes(event.key)) zoom(event.key === "-" ? 0.7 : 1.4);
  else if (event.key === "Escape") change({ chosen: [] });
  else return;
  event.preventDefault();
});

$("zoom-in").onclick = () => zoom(1.4);
$("zoom-out").onclick = () => zoom(1 / 1.4);
$("fit").onclick = fit;
