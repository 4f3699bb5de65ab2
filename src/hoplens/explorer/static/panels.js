// Which panel stands beside the figure: the answer on the user's own graph, and the lesson on an example.

import { isSaved } from "./api.js";
import { $ } from "./dom.js";
import { isTrainingStep } from "./lesson.js";
import { change } from "./state.js";

const tabs = [...$("tabs").children];
for (const tab of tabs) tab.onclick = () => change({ panel: tab.value });

export function panelOf({ picture, state }) {
  if (isSaved) return "lesson";
  return tabs.some(({ value }) => value === state.panel) ? state.panel : picture.own ? "answer" : "lesson";
}

export function showPanels(view) {
  const panel = panelOf(view);
  const trains = panel === "lesson" && isTrainingStep(view.state);
  for (const tab of tabs) {
    tab.setAttribute("aria-pressed", tab.value === panel);
    $(tab.value).hidden = tab.value !== panel && !(trains && tab.value === "training");
  }
  document.body.classList.toggle("in-layers", view.look === "hidden");
  $("training-title").hidden = trains;
  $("lesson-steps").hidden = panel !== "lesson" || trains;
}
