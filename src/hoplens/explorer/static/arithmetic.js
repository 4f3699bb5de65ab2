// One node's round: the formula, then its own numbers, then the result. Every number comes from Python.

import { $, html, math } from "./dom.js";
import { light } from "./figure.js";
import { counted, fill, inkOn, known, short } from "./format.js";
import { change, start } from "./store.js";

const row = (...parts) => math("mrow", {}, ...parts.flat().map((part) => (typeof part === "string" ? math("mo", {}, part) : part)));
const name = (letter) => math("mi", { mathvariant: "normal", style: { fontStyle: letter.length > 1 ? "normal" : "italic" } }, letter);
const sub = (letter, index) => math("msub", {}, name(letter), name(index));
const over = (top, bottom) => math("mfrac", {}, row(top), row(bottom));
const one = () => math("mn", {}, "1");

function formula({ aggregate, restart, include_self: self }, weighted) {
  const weight = () => (weighted ? [sub("w", "uv")] : []);
  const own = (...parts) => (self ? parts : []);
  const sum = () => [...own(sub("h", "v"), "+"), "Σ", ...weight(), sub("h", "u")];
  const extreme = () => [name(aggregate), "(", ...own(sub("h", "v"), ","), sub("h", "u"), ",", "…", ")"];
  const kind = start.aggregates[aggregate];
  let parts = restart ? ["(", ...sum(), ")"] : sum();
  if (!kind.linear) parts = extreme();
  if (kind.average) parts = [over(sum(), [...own(one(), "+"), ...(weighted ? ["Σ", ...weight()] : [name("deg"), math("mspace", { width: "0.2em" }), name("v")])])];
  if (kind.symmetric) parts = ["Σ", over([...weight(), sub("h", "u")], ["√", "(", sub("d", "u"), sub("d", "v"), ")"])];
  if (restart) parts = ["(", one(), "−", name("a"), ")", ...parts, "+", name("a"), sub("x", "v")];
  return math("math", {}, row(sub("h", "v"), "←", parts));
}

function term([id, value, weight], range) {
  const [on, off] = [() => light(id), () => light(undefined)];
  const chip = html("button", {
    title: `node ${id}`,
    "aria-label": `${short(value)}, from node ${id}`,
    style: { background: fill(value, range), color: inkOn(value, range) },
    onpointerenter: on, onfocus: on, onpointerleave: off, onblur: off,
    onclick: () => {
      off();
      change({ chosen: [id] });
    },
  }, short(value));
  return weight === 1 ? [chip] : [`${short(weight)} × `, chip];
}

function numbers({ arithmetic, overview, state, tracks }) {
  const { terms, others, divisor, restart, result } = arithmetic;
  if (!terms.length) return ["no known value in reach"];
  const isExtreme = !start.aggregates[state.aggregate].linear;
  const cells = terms.map((each) => term(each, overview.range));
  if (others) cells.push([`[${others[0].toLocaleString("en")} more: ${short(others[1])}]`]);
  let parts = cells.flatMap((cell, i) => (i ? [isExtreme ? ", " : " + ", ...cell] : cell));
  if (isExtreme) parts = [`${state.aggregate}(`, ...parts, ")"];
  else if (start.aggregates[state.aggregate].average) parts = ["(", ...parts, `) / ${short(divisor)}`];
  else if (restart) parts = ["(", ...parts, ")"];
  if (restart) parts = [`${short(1 - restart)} × `, ...parts, ` + ${short(restart)} × ${short(tracks[0].start)}`];
  return [...parts, " = ", html("b", {}, short(result))];
}

function about({ arithmetic, state: { round, chosen, aggregate }, tracks }) {
  if (!arithmetic) return `h is a node's value, v is the node, and u runs over its neighbours${start.aggregates[aggregate].symmetric ? " and itself; d is 1 + degree" : ""}.`;
  const lines = [];
  if (round && arithmetic.reach) lines.push(`Reached by ${counted(arithmetic.reach[0], "node")} in ${counted(round, "round")} (shaded).`);
  if (tracks.length < 2) {
    if (known(tracks[0].limit)) lines.push(`Its limit is ${short(tracks[0].limit)}.`);
    lines.push("Choose a second to follow the gap.");
  } else {
    const gap = (k) => short(Math.abs((tracks[0].track[k] ?? NaN) - (tracks[1].track[k] ?? NaN)));
    lines.push(`Gap to node ${chosen[1]}: ${gap(round)}${round ? `, from ${gap(0)} at the start` : ""}.`);
  }
  return lines.join(" ");
}

export function showArithmetic(view) {
  const { arithmetic, state } = view;
  const when = state.round ? `in round ${state.round}` : "in the coming round";
  $("chosen-title").textContent = arithmetic ? `Node ${state.chosen[0]} ${when}` : "The rule. Choose a node to see its own numbers.";
  $("formula").replaceChildren(formula(state, view.overview.weighted));
  $("numbers").replaceChildren(...(arithmetic ? numbers(view) : []));
  $("numbers").classList.toggle("long", $("numbers").textContent.length > 34);
  $("about").textContent = about(view);
}
