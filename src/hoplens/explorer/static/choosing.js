// Choosing a node, comparing it with a second, and finding one by its id.

import { ask } from "./api.js";
import { $, html, showError } from "./dom.js";
import { isDrawn, reveal } from "./figure.js";
import { Latest } from "./latest.js";
import { sceneOf, view } from "./loader.js";
import { change, state } from "./state.js";

const [suggesting, finding] = [new Latest(), new Latest()];
let isComparing = false;
let sought;

function compare(on) {
  isComparing = on;
  $("compare").setAttribute("aria-pressed", on);
  $("compare").textContent = on ? "Now choose the other…" : "Compare with…";
}

/** One click chooses one node. It is the second of two only with Shift, or after "Compare with". */
export function choose(id, asSecond = false) {
  const [first] = view().chosen;
  const pairs = (asSecond || isComparing) && first !== undefined && first !== id;
  compare(false);
  change({ chosen: pairs ? [first, id] : [id], focus: view().picture.whole || pairs ? state().focus : id });
}

export function letGo() {
  compare(false);
  change({ chosen: [] });
}

const find = (text) => (tell) => ask("find", { scene: sceneOf(state()), text }).then(({ ids }) => tell(ids));

$("compare").onclick = () => compare(!isComparing);

$("wanted").oninput = () => {
  const offer = (ids) => $("matches").replaceChildren(...ids.slice(0, 12).map((value) => html("option", { value })));
  suggesting.run(find($("wanted").value), offer, () => offer([]));
};

$("search").onsubmit = (event) => {
  event.preventDefault();
  const text = $("wanted").value.trim();
  const take = ([id]) => (id === undefined ? showError(`No node has “${text}” in its id.`) : choose((sought = id)));
  if (text) finding.run(find(text), take, (error) => showError(error.message));
};

export function showChoice({ chosen }) {
  $("compare").hidden = !chosen.length;
  if (!chosen.includes(sought)) return;
  if (isDrawn(sought)) reveal(sought);
  sought = undefined;
}
