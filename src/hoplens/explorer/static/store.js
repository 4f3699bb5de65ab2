// The page's state. It lives in the address, so a reload keeps it; each change is sent to Python, then drawn.

import { ask, isSaved, unpack } from "./api.js";
import { showError } from "./dom.js";

export const start = await ask("start");
const FRESH = { column: 0, edits: [], moved: [], round: 0, chosen: [], focus: null };
const FIRST = { ...FRESH, ...start.settings, lesson: 0 };

function fromAddress() {
  try {
    const stored = JSON.parse(decodeURIComponent(location.hash.slice(1)));
    const fits = (key) => key in stored && (key === "focus" || stored[key]?.constructor === FIRST[key].constructor);
    return Object.fromEntries(Object.keys(FIRST).map((key) => [key, fits(key) ? stored[key] : FIRST[key]]));
  } catch {
    return FIRST;
  }
}

let wanted = fromAddress();
let drawn = null; // the last state that Python accepted
let waiting = false;
const past = [];
const listeners = [];

/** The state that has been asked for, which may be ahead of the one on the screen. */
export const state = () => wanted;
export const onChange = (listener) => listeners.push(listener);
export const canUndo = () => past.length > 0 || wanted.edits.length > 0;

export function question(s, more) {
  const { source, column, edits, aggregate, restart, include_self, keep_known } = s;
  return { scene: { source, column, edits, aggregate, restart, include_self, keep_known }, focus: s.focus, round: s.round, ...more };
}

async function load(s) {
  let horizon = isSaved ? start.limits.rounds : 16;
  while (horizon < s.round) horizon *= 2;
  const node = s.chosen[0];
  const [overview, { values }, arithmetic, ...tracks] = await Promise.all([
    ask("overview", question(s, { round: horizon })),
    ask("round", question(s)),
    node === undefined ? null : ask("node", question(s, { node })),
    ...s.chosen.map((id) => ask("track", question(s, { node: id, round: horizon }))),
  ]);
  return { state: s, overview, values: unpack(values, Float64Array), arithmetic, tracks };
}

let writing;
function writeAddress() {
  clearTimeout(writing);
  const write = () => history.replaceState(null, "", `#${encodeURIComponent(JSON.stringify(drawn))}`);
  if (location.protocol === "about:") return; // a page inside a notebook has no address of its own
  try {
    write();
  } catch {
    writing = setTimeout(writeAddress, 1000); // Safari limits how often the address may change
  }
}

/** Bring the screen up to date. However fast the changes come, one request is under way at a time. */
export async function refresh() {
  if (waiting) return;
  waiting = true;
  let failures = 0;
  document.body.setAttribute("aria-busy", "true");
  while (wanted !== drawn) {
    const s = wanted;
    let view;
    try {
      view = await load(s);
    } catch (error) {
      showError(error.message);
      if (past.at(-1) === drawn) past.pop();
      // Go back to what was on the screen; before there is anything, to the first state, then to an example.
      const fallbacks = drawn ? [{ ...drawn }] : [FIRST, { ...FIRST, source: "six-nodes" }];
      wanted = fallbacks[failures++] ?? drawn ?? FIRST;
      if (failures > fallbacks.length) break;
      continue;
    }
    failures = 0;
    drawn = s;
    writeAddress();
    for (const listener of listeners) listener(view);
  }
  waiting = false;
  document.body.setAttribute("aria-busy", "false");
}

/** The state for looking at another graph from its start. */
export const example = (source) => ({ ...wanted, ...FRESH, source, ...(isSaved && rulesOf(source)) });
const rulesOf = (source) => (source === FIRST.source ? start.settings : { aggregate: "mean", restart: 0, include_self: true, keep_known: false });

export function change(changes, { undoable = false } = {}) {
  if (undoable) past.push(wanted);
  showError("");
  wanted = { ...wanted, ...changes };
  refresh();
}

export const edit = (step, more = {}) => change({ edits: [...wanted.edits, step], ...more }, { undoable: true });

export function undo() {
  if (canUndo()) change(past.pop() ?? { edits: wanted.edits.slice(0, -1), chosen: [], focus: null });
}

/** The list of moved nodes, with one more. */
export const placing = (id, x, y) => [...wanted.moved.filter(([other]) => other !== id), [id, +x.toFixed(4), +y.toFixed(4)]];

export function goToRound(round) {
  if (round > start.limits.rounds) showError(`This page goes up to round ${start.limits.rounds}.`);
  else change({ round: Math.max(round, 0) });
}

/** Choose a node, a second to compare it with, or let one go. */
export function choose(id) {
  const { chosen } = wanted;
  if (chosen.includes(id)) change({ chosen: chosen.filter((other) => other !== id) });
  else change({ chosen: chosen.length === 1 ? [chosen[0], id] : [id] });
}
