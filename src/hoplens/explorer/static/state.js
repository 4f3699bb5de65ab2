// What the user wants to see. It lives in the address, so a reload keeps it; the edits are kept by Python (work.js).

import { ask } from "./api.js";
import { showError } from "./dom.js";

export const start = await ask("start");

// An empty column, view, colour or panel leaves the choice to what suits the graph.
const LOOK = { column: "", roles: {}, pristine: false, round: 0, horizon: 16, chosen: [], focus: null, view: "", colour: "", panel: "" };
// While `trains` holds, the page gets the network of these settings from Python, which remembers the latest.
const NETWORK = { depth: 2, remedy: Object.keys(start.remedies)[0], seed: 0, trains: false, layer: 1 };
export const MENUS = { depth: [1, 2, 4, 8, 16, start.limits.layers], remedy: Object.keys(start.remedies), seed: [...Array(10).keys()] };
const NOT_IN_ADDRESS = { edits: null, undone: [], training: null, epoch: null, predicted: null };

/** The state in which a graph is first shown: under its own rule, and with nothing of another graph's. */
export function opening(source) {
  const rule = source === start.settings.source ? start.settings : {};
  return { ...start.plain, ...rule, ...LOOK, ...NETWORK, ...NOT_IN_ADDRESS, source };
}

export const FIRST = { ...opening(start.settings.source), lesson: 0 };
const ADDRESSED = Object.keys(FIRST).filter((key) => !(key in NOT_IN_ADDRESS));

function fromAddress() {
  try {
    const stored = JSON.parse(decodeURIComponent(location.hash.slice(1)));
    const fits = (key) => key in stored && (FIRST[key] === null || stored[key]?.constructor === FIRST[key].constructor);
    const isOffered = (key) => MENUS[key]?.includes(stored[key]) ?? true;
    return { ...FIRST, ...Object.fromEntries(ADDRESSED.filter(fits).filter(isOffered).map((key) => [key, stored[key]])) };
  } catch {
    return FIRST;
  }
}

let wanted = fromAddress();
const listeners = [];

/** The state that has been asked for, which may be ahead of the one on the screen. */
export const state = () => wanted;
export const onWish = (listener) => listeners.push(listener);

/** Change the state, and leave any message standing. */
export function amend(changes) {
  wanted = { ...wanted, ...changes };
  for (const listener of listeners) listener(changes);
}

export function change(changes) {
  showError("");
  amend(changes);
}

export const open = (source) => change({ ...opening(source), lesson: 0 });

export function goToRound(round, horizon = round ? wanted.horizon : LOOK.horizon) {
  if (round > start.limits.rounds) return showError(`This page goes up to round ${start.limits.rounds}.`);
  while (horizon < round) horizon *= 2;
  change({ round, horizon, view: wanted.view === "hidden" ? "" : wanted.view });
}

/** Layer 0 is the graph itself, with the network's predictions. */
export function goToLayer(layer) {
  if (!layer) return change({ view: "graph", colour: "prediction" });
  change({ layer, view: "hidden", colour: wanted.view === "hidden" ? wanted.colour : "class", epoch: null });
}

let writing;

export function writeAddress(shown) {
  clearTimeout(writing);
  if (location.protocol === "about:") return; // a page inside a notebook has no address of its own
  const kept = Object.fromEntries(ADDRESSED.map((key) => [key, shown[key]]));
  try {
    history.replaceState(null, "", `#${encodeURIComponent(JSON.stringify(kept))}`);
  } catch {
    writing = setTimeout(() => writeAddress(shown), 1000); // Safari limits how often the address may change
  }
}

addEventListener("hashchange", () => change({ ...fromAddress(), training: wanted.training }));
