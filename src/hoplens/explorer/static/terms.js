// A node's sum, term by term. Each term lights up its sender.

import { swatchOf } from "./colours.js";
import { html } from "./dom.js";
import { light } from "./figure.js";
import { short } from "./format.js";
import { change, start } from "./state.js";

export const vectorText = (values) => (values.length > 1 ? `[${values.map((value) => short(value)).join(", ")}]` : short(values[0]));

export function chip(id, text, style = {}) {
  const [on, off] = [() => light(id), () => light(undefined)];
  const onclick = () => {
    off();
    change({ chosen: [id] });
  };
  const names = { title: `node ${id}`, "aria-label": `${text}, from node ${id}`, "data-key": `term ${id}`, class: "chip" };
  return html("button", { ...names, style, onpointerenter: on, onfocus: on, onpointerleave: off, onblur: off, onclick }, text);
}

function term({ id, values, weight }, range) {
  const { fill, ink } = swatchOf(values[0], range);
  const value = chip(id, vectorText(values), { background: fill, color: ink });
  return weight === 1 ? [value] : [`${short(weight)} × `, value];
}

export function sumOf({ arithmetic, range, state, tracks }) {
  const { terms, others, divisor, restart, result } = arithmetic;
  const kind = start.aggregates[state.aggregate];
  const outcome = html("b", {}, vectorText(result));
  if (restart === 1) return ["its starting value is kept = ", outcome];
  if (!terms.length) return ["no known value in reach"];
  const cells = terms.map((each) => term(each, range));
  const hasSubtotal = (kind.is_linear || kind.is_extreme) && !state.matrix;
  if (others) cells.push([`[${others[0].toLocaleString("en")} more${hasSubtotal ? `: ${short(others[1])}` : ""}]`]);
  let parts = cells.flatMap((cell, i) => (i ? [kind.is_linear ? " + " : ", ", ...cell] : cell));
  if (!kind.is_linear) parts = [`${state.aggregate}(`, ...parts, ")"];
  else if (kind.is_average) parts = ["(", ...parts, `) / ${short(divisor)}`];
  else if (restart) parts = ["(", ...parts, ")"];
  if (restart) parts = [`${short(1 - restart)} × `, ...parts, ` + ${short(restart)} × ${vectorText(arithmetic.start)}`];
  return [...parts, " = ", outcome];
}
