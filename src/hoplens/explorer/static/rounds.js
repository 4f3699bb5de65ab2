// Passing rounds by hand or by the clock, and the read-outs that they change.

import { $ } from "./dom.js";
import { fixed, known, percent } from "./format.js";
import { goToRound, onWish, start, state } from "./state.js";

let playing;

function play(on) {
  clearInterval(playing);
  playing = on && setInterval(step, 950);
  $("play").textContent = on ? "Pause" : "Play";
  if (on) step();
}

function step() {
  if (state().round >= start.limits.rounds) play(false);
  else goToRound(state().round + 1);
}

const byHand = (round) => () => {
  play(false);
  goToRound(round());
};

$("pass").onclick = byHand(() => state().round + 1);
$("back").onclick = byHand(() => Math.max(state().round - 1, 0));
$("reset").onclick = byHand(() => 0);
$("play").onclick = () => play(!playing);
$("slider").oninput = () => {
  play(false);
  goToRound(Number($("slider").value), state().horizon); // the scale holds still under the thumb
};
onWish((changes) => "source" in changes && play(false));

export function showRounds({ charts, state: { round, matrix } }) {
  const remaining = charts.remaining[round];
  $("slider").max = charts.variance.length - 1;
  $("slider").value = state().round;
  for (const id of ["back", "reset"]) $(id).setAttribute("aria-disabled", !round);
  $("pass-rest").textContent = matrix ? " one layer" : " one round of messages";
  $("round-name").textContent = matrix ? "Layer" : "Round";
  $("round").textContent = round;
  $("variance").textContent = fixed(charts.variance[round]);
  $("variance").classList.toggle("long", $("variance").textContent.length > 6);
  $("remaining-key").hidden = !known(remaining);
  $("remaining").textContent = known(remaining) ? percent(remaining) : "";
  $("live").textContent = `${$("round-name").textContent} ${round}. Variance ${$("variance").textContent}. ${$("numbers").textContent}`;
}
