// From the state to a view: everything that Python says of it. One state is loaded at a time, so views never mix.

import { ask, isSaved, unpack } from "./api.js";
import { $, showError } from "./dom.js";
import { FIRST, amend, onWish, opening, start, state, writeAddress } from "./state.js";
import { fetchWork, inForce, keepWork } from "./work.js";

/** What names the data, whatever is done with it. Moving a node changes none of Python's answers. */
export const dataOf = (s) => ({ source: s.source, edits: inForce(s).filter(([kind]) => kind !== "move"), roles: s.roles });
export const ruleOf = ({ aggregate, restart, include_self, keep_known }) => ({ aggregate, restart, include_self, keep_known });
export const sceneOf = (s) => ({ ...dataOf(s), ...ruleOf(s), column: s.column, matrix: s.matrix });

/** The job that trains the network of a state. With no classes, it predicts the column on screen. */
export function trainingOf(s, { classes, column }) {
  const scene = { ...dataOf(s), ...ruleOf(start.plain), column: classes.length ? "" : column };
  return { kind: "training", scene, layers: s.depth, remedy: s.remedy, seed: s.seed };
}

export const layerOf = ({ training, state: { layer } }) => Math.max(Math.min(Math.trunc(layer), training.states.length), 1);

/** Predictions, if they were made on the data of this state. */
const fitting = (result, s) => (result?.data === JSON.stringify(dataOf(s)) ? result : null);

function chosenView(s, picture, training) {
  const offered = ["graph", ...(picture.columns.length > 1 && !s.matrix ? ["columns"] : []), ...(training?.states ? ["hidden"] : [])];
  const informative = picture.own && picture.whole && picture.features > 2 && picture.labelled && !s.matrix ? "columns" : "graph";
  return { views: offered, look: offered.includes(s.view) ? s.view : informative };
}

async function load(s) {
  const about = { scene: sceneOf(s), focus: s.focus };
  const picture = await ask("picture", about);
  const chosen = s.chosen.filter((id) => picture.ids.includes(id) || !picture.whole);
  const horizon = isSaved ? start.limits.rounds : Math.max(s.horizon, s.round);
  const job = trainingOf(s, picture);
  const [training, predicted] = [JSON.stringify(s.training?.job) === JSON.stringify(job) ? s.training : null, fitting(s.predicted, s)];
  const { views, look } = chosenView(s, picture, training);
  const inLayer = (node) => ask("layer", { job, node, layer: layerOf({ training, state: s }) }).catch(({ message }) => ({ fault: message }));
  const [charts, round, projection, arithmetic, ...tracks] = await Promise.all([
    ask("charts", { scene: about.scene, round: horizon }),
    ask("round", { ...about, round: s.round }),
    look === "columns" ? ask("projection", { ...about, round: s.round }) : null,
    !chosen.length ? null : look === "hidden" ? inLayer(chosen[0]) : ask("node", { ...about, round: s.round, node: chosen[0] }),
    ...chosen.map((node) => ask("track", { scene: about.scene, round: horizon, node })),
  ]);
  const values = unpack(round.values, Float64Array);
  return {
    state: s, picture, charts, projection, arithmetic, tracks, chosen, training, predicted, views, look,
    values: values.subarray(0, picture.ids.length),
    seconds: s.matrix ? values.subarray(picture.ids.length) : null, // the other half of each node's vector
    range: charts.range ?? round.range,
  };
}

let shown = null;
let waiting = false;
const listeners = [];

/** The view that is on the screen. */
export const view = () => shown;
export const onView = (listener) => listeners.push(listener);

/** Drawing replaces buttons. The keyboard's place goes to the new one with the same key, or else to the figure. */
export function draw() {
  if (!shown) return;
  const focused = document.activeElement;
  for (const listener of listeners) listener(shown);
  if (focused === document.body || focused.checkVisibility()) return;
  const twin = [...document.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === focused.dataset.key);
  (twin ?? $("stage")).focus({ preventScroll: true });
}

export async function refresh() {
  if (waiting) return;
  waiting = true;
  document.body.setAttribute("aria-busy", "true");
  // After a failure, go back to what is on the screen; before there is anything, to the first state, then to an example.
  const fallbacks = [FIRST, opening("six-nodes"), { ...opening("six-nodes"), edits: [] }];
  while (state() !== shown?.state) {
    const s = state();
    try {
      if (!s.edits) {
        const work = await fetchWork(s.source);
        if (state().source === s.source && !state().edits) amend(work);
        continue;
      }
      shown = await load(s);
    } catch (error) {
      showError(error.message);
      if (!shown && !fallbacks.length) break;
      amend(shown?.state ?? fallbacks.shift());
      if (shown) shown = { ...shown, state: state() };
    }
    if (!shown) continue;
    writeAddress(shown.state);
    draw();
    await keepWork(shown.state);
  }
  waiting = false;
  document.body.setAttribute("aria-busy", "false");
}

onWish(refresh);
