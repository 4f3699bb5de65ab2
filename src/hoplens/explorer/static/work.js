// The user's edits: making, undoing and redoing them, and having Python keep them.

import { askAgain, isSaved, post } from "./api.js";
import { showError } from "./dom.js";
import { amend, change, state } from "./state.js";

/** The edits that are in force. A lesson's step shows the graph without any, and so does a "reset". */
export const inForce = ({ edits, pristine }) => (pristine || !edits ? [] : edits.slice(edits.findLastIndex(([kind]) => kind === "reset") + 1));

/** Where the user has put nodes, by id. */
export function placed(shown) {
  const places = new Map();
  for (const [kind, id, ...rest] of inForce(shown)) {
    if (kind === "move" || kind === "add-node") places.set(id, rest);
    if (kind === "rename" && places.has(id)) places.set(rest[0], places.get(id));
    if (kind === "rename" || kind === "remove-node") places.delete(id);
  }
  return places;
}

export function edit(step, more = {}) {
  const { edits, pristine } = state();
  if (!edits) return;
  const setsAside = pristine && inForce({ edits }).length > 0; // earlier work on this graph stays, two undos away
  change({ edits: [...edits, ...(setsAside ? [["reset"]] : []), step], undone: [], pristine: false, ...more });
}

export const canUndo = ({ edits, pristine }) => !pristine && edits?.length > 0;
export const canRedo = ({ undone, pristine }) => !pristine && undone.length > 0;

export function undo() {
  const { edits, undone } = state();
  if (canUndo(state())) change({ edits: edits.slice(0, -1), undone: [...undone, edits.at(-1)] });
}

export function redo() {
  const { edits, undone } = state();
  if (canRedo(state())) change({ edits: [...edits, undone.at(-1)], undone: undone.slice(0, -1) });
}

const known = new Map(); // by source: the work as Python has it
let saving = Promise.resolve();

export async function fetchWork(source) {
  await saving;
  if (!isSaved || !known.has(source)) known.set(source, await askAgain("work", { source }));
  return known.get(source);
}

/** Call with a state that Python has accepted. Resolves once its edits are safe. */
export function keepWork({ source, edits, undone }) {
  if (known.get(source)?.edits !== edits) {
    known.set(source, { edits, undone });
    const failed = (error) => showError(`Your edits could not be kept: ${error.message}`);
    if (!isSaved) saving = saving.then(() => post("keep", { source, edits, undone })).catch(failed);
  }
  return saving;
}

// Another tab may have edited the same graph meanwhile.
addEventListener("focus", async () => {
  const { source, edits } = state();
  if (isSaved || !edits || known.get(source)?.edits !== edits) return;
  await saving;
  const work = await askAgain("work", { source }).catch(() => null);
  if (work && state().edits === edits && JSON.stringify(work.edits) !== JSON.stringify(edits)) amend(work);
});
