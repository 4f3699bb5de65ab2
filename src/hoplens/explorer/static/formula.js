// The rule in symbols, and what each symbol means.

import { math } from "./dom.js";
import { start } from "./state.js";

const row = (...parts) => math("mrow", {}, ...parts.flat().map((part) => (typeof part === "string" ? math("mo", {}, part) : part)));
const name = (letter) => math("mi", { mathvariant: "normal", style: { fontStyle: letter.length > 1 ? "normal" : "italic" } }, letter);
const sub = (letter, index) => math("msub", {}, name(letter), name(index));
const over = (top, bottom) => math("mfrac", {}, row(top), row(bottom));
const one = () => math("mn", {}, "1");

export function formula({ aggregate, restart, include_self: self, matrix }, weighted) {
  const weight = () => (weighted ? [sub("w", "uv")] : []);
  const own = (...parts) => (self ? parts : []);
  const sum = () => [...own(sub("h", "v"), "+"), "Σ", ...weight(), sub("h", "u")];
  const extreme = () => [name(aggregate), "(", ...own(sub("h", "v"), ","), sub("h", "u"), ",", "…", ")"];
  const kind = start.aggregates[aggregate];
  let parts = restart ? ["(", ...sum(), ")"] : sum();
  if (!kind.is_linear) parts = extreme();
  if (kind.is_average) parts = [over(sum(), [...own(one(), "+"), ...(weighted ? ["Σ", ...weight()] : [name("deg"), math("mspace", { width: "0.2em" }), name("v")])])];
  if (kind.is_symmetric) parts = ["Σ", over([...weight(), sub("h", "u")], ["√", "(", sub("d", "u"), sub("d", "v"), ")"])];
  if (restart) parts = ["(", one(), "−", name("a"), ")", ...parts, "+", name("a"), sub("x", "v")];
  if (matrix) parts = [name("ReLU"), "(", ...parts, "·", name("W"), ")"];
  return math("math", {}, row(sub("h", "v"), "←", parts));
}

export function symbols({ aggregate, restart, keep_known, matrix }, weighted) {
  const symmetric = start.aggregates[aggregate].is_symmetric;
  const meanings = [
    `h is a node's ${matrix ? "vector" : "value"}, v the node, and u each neighbour${symmetric ? " and itself" : ""}`,
    weighted && "w an edge's weight",
    symmetric && "d is 1 + degree",
    restart && "a is the restart, and x the starting value",
    keep_known && "a known starting value is kept",
  ];
  return `${meanings.filter(Boolean).join("; ")}.`;
}
