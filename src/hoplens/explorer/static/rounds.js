// Passing rounds, or the layers of a trained network, by hand or by the clock; and the read-outs that they change.

import { $ } from "./dom.js";
import { fixed, known, percent } from "./format.js";
import { showsNetwork } from "./frame.js";
import { layerOf, view } from "./loader.js";
import { goToLayer, goToRound, onWish, start, state } from "./state.js";

/** What the buttons step through: where it stands, where it ends, and how to go somewhere. */
function course() {
  if (!view() || !showsNetwork(view())) return { now: state().round, last: start.limits.rounds, go: goToRound };
  const { training } = view();
  const last = training.states.length;
  return { now: state().view === "hidden" ? layerOf({ training, state: state() }) : 0, last, go: (layer) => goToLayer(Math.min(layer, last)) };
}

let playing;

function play(on) {
  clearInterval(playing);
  playing = on && setInterval(step, 950);
  $("play").textContent = on ? "Pause" : "Play";
  if (on) step();
}

function step() {
  const { now, last, go } = course();
  if (now >= last) play(false);
  else go(now + 1);
}

const byHand = (next) => () => {
  play(false);
  const { now, go } = course();
  go(next(now));
};

$("pass").onclick = byHand((now) => now + 1);
$("back").onclick = byHand((now) => Math.max(now - 1, 0));
$("reset").onclick = byHand(() => 0);
$("play").onclick = () => play(!playing);
$("slider").oninput = () => {
  play(false);
  course().go(Number($("slider").value), state().horizon); // the scale holds still under the thumb
};
onWish((changes) => ["source", "trains", "depth", "remedy", "seed"].some((key) => key in changes) && play(false));

export function showRounds(shown) {
  const { charts, training, look, state: { round, matrix } } = shown;
  const [remaining, ofNetwork, { now, last }] = [charts.remaining[round], showsNetwork(shown), course()];
  const [count, name, value] = look === "hidden" ? [layerOf(shown), "Size", training.sizes[layerOf(shown) - 1]] : [round, "Variance", charts.variance[round]];
  $("slider").max = ofNetwork ? last : charts.variance.length - 1;
  $("slider").value = now;
  $("slider-name").textContent = ofNetwork ? "Layer" : "Round";
  $("slider-name").classList.toggle("unseen", !ofNetwork);
  for (const id of ["back", "reset"]) $(id).setAttribute("aria-disabled", !now);
  $("pass").setAttribute("aria-disabled", ofNetwork && now === last);
  $("pass-rest").textContent = matrix || ofNetwork ? " one layer" : " one round of messages";
  $("round-name").textContent = matrix || look === "hidden" ? "Layer" : "Round";
  $("round").textContent = count;
  $("variance-name").textContent = name;
  $("variance").textContent = fixed(value);
  $("variance").classList.toggle("long", $("variance").textContent.length > 6);
  $("remaining-key").hidden = !known(remaining);
  $("remaining").textContent = known(remaining) ? percent(remaining) : "";
  $("live").textContent = `${$("round-name").textContent} ${count}. ${name} ${$("variance").textContent}. ${$("numbers").textContent}`;
}
