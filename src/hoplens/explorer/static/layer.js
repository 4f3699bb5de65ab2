// The rest of a GCN layer for one node: the product with a matrix that can be edited, and ReLU.

import { isSaved } from "./api.js";
import { $, field, html } from "./dom.js";
import { short } from "./format.js";
import { change, state } from "./state.js";
import { vectorText } from "./terms.js";

const cells = [...$("matrix").children].map((input, i) => {
  input.disabled = isSaved;
  return field(input, (text) => change({ matrix: state().matrix.with(i, text) }));
});

const factor = (value) => (value < 0 ? `(${short(value)})` : short(value));

export function showLayer({ arithmetic, look, state: { matrix } }) {
  $("layer").hidden = !matrix || look === "hidden";
  if ($("layer").hidden) return;
  cells.forEach((show, i) => show(matrix[i]));
  const { result, product, output, matrix: weights } = arithmetic ?? {};
  const column = (j) => result.map((value, i) => `${factor(value)} × ${factor(weights[i][j])}`).join(" + ");
  $("product").replaceChildren(...(arithmetic ? [`[${column(0)}, ${column(1)}] = `, html("b", {}, vectorText(product))] : []));
  $("relu").replaceChildren(...(arithmetic ? [`ReLU(${vectorText(product)}) = `, html("b", {}, vectorText(output))] : []));
}
