// The lesson. Its steps come from lesson.py; their text is shown only beside the scene that it speaks of.

import { $, html, paragraphs } from "./dom.js";
import { setDrawing } from "./editing.js";
import { dataOf } from "./loader.js";
import { change, opening, start, state } from "./state.js";

const STEPS = start.lesson;
const NOUNS = { mean: "mean", symmetric: "weighted sum", sum: "sum", max: "largest", min: "smallest", std: "standard deviation" };

const idea = ({ aggregate, include_self }) => ({
  title: "Nodes that listen to their neighbours",
  text: [
    `Every node holds a number. In one round, each sends its number along its edges, then replaces it by the ${NOUNS[aggregate] ?? aggregate} of what it heard${include_self ? " and what it had" : ""}.`,
    "Pass a few rounds and watch the colours. Choose any node to see its arithmetic.",
  ],
});

function goTo(lesson) {
  const { training, ...scene } = STEPS[lesson - 1]?.scene ?? start.plain;
  setDrawing(false);
  change({ ...opening(scene.source), ...scene, pristine: lesson > 0, panel: "lesson", colour: training ? "class" : "", lesson });
}

/** Whether the graph and the rule are still those of a step. The matrix is there to be edited. */
function shows(shown, { scene }) {
  const agrees = (key) => (key === "matrix" ? !scene[key] === !shown[key] : scene[key] === shown[key]);
  return Object.keys(start.plain).every(agrees) && (!scene.depth || agrees("depth")) && !dataOf(shown).edits.length;
}

export const isTrainingStep = ({ lesson }) => Boolean(STEPS[lesson - 1]?.scene.training);

let shownText;

export function showLesson({ state: shown }) {
  const lesson = STEPS[shown.lesson - 1] ? shown.lesson : 0;
  const step = STEPS[lesson - 1] ?? idea(shown);
  const isChanged = lesson > 0 && !shows(shown, step);
  const text = isChanged ? ["You have changed the graph, the rule or the depth, so this step's numbers no longer hold."] : step.text;
  const starting = shown.source === "six-nodes" ? "Start the lesson" : "Lesson on six nodes";
  $("lesson-next").textContent = !lesson ? starting : lesson < STEPS.length ? "Next" : "Start again";
  $("lesson-back").hidden = !lesson;
  $("lesson-restore").hidden = !isChanged;
  $("lesson-count").textContent = lesson ? `Lesson, step ${lesson} of ${STEPS.length}` : "The idea";
  $("lesson-steps").querySelectorAll("button").forEach((button, i) => button.setAttribute("aria-current", i + 1 === lesson));
  if (shownText === step.title + text) return;
  shownText = step.title + text;
  $("lesson-title").textContent = step.title;
  $("lesson-text").replaceChildren(...paragraphs(text));
}

$("lesson-steps").append(...STEPS.map(({ title }, i) => html("li", {}, html("button", { onclick: () => goTo(i + 1) }, title))));
$("lesson-next").onclick = () => goTo((state().lesson + 1) % (STEPS.length + 1));
$("lesson-back").onclick = () => goTo(Math.max(state().lesson - 1, 0));
$("lesson-restore").onclick = () => goTo(state().lesson);
