// One node's round: the formula, then its own numbers, then the result. Every number comes from Python.

import { $, html } from "./dom.js";
import { beyondRounding, counted, known, short } from "./format.js";
import { formula, symbols } from "./formula.js";
import { layerOf } from "./loader.js";
import { start } from "./state.js";
import { chip, sumOf, vectorText } from "./terms.js";

const joined = (items, between) => items.flatMap((item, i) => (i ? [between, item] : [item])).flat();

function limitSum({ weights, values, total, divisor, result, plain }) {
  const terms = weights.map((weight, i) => `${short(weight)}×${short(values[i])}`).join(" + ");
  return [`Limit: (${terms}) / ${short(divisor)} = ${short(total)}/${short(divisor)} = `, html("b", {}, short(result)), `. Plain average: ${short(plain)}.`];
}

/** Where the weights of the sum, or the limit, come from. */
function working({ arithmetic, charts, picture, state }) {
  if (!arithmetic) return charts.working ? limitSum(charts.working) : [];
  const { shares, terms, d } = arithmetic;
  if (shares) return ["Of the starting values: ", ...joined(shares.map(([id, share]) => [`${share} of `, chip(id, `node ${id}`)]), ", "), "."];
  if (!start.aggregates[state.aggregate].is_symmetric || picture.weights) return [];
  return [`Weights: ${[...new Set(terms.map((term) => `1/√(${short(d)} × ${short(term.d)}) = ${short(term.weight)}`))].slice(0, 4).join("; ")}.`];
}

function about({ arithmetic, chosen, state, tracks }) {
  const lines = [];
  if (state.round && arithmetic.reach) lines.push(`Reached by ${counted(arithmetic.reach[0], "node")} in ${counted(state.round, state.matrix ? "layer" : "round")} (shaded).`);
  if (tracks.length > 1) {
    const pair = (k) => tracks.map(({ track }) => track[k] ?? NaN);
    const gap = (k) => short(beyondRounding(Math.abs(pair(k)[0] - pair(k)[1]), Math.max(...[...pair(k), ...pair(0)].map((value) => Math.abs(value) || 0))));
    lines.push(`Gap to node ${chosen[1]}: ${gap(state.round)}${state.round ? `, from ${gap(0)} at the start` : ""}.`);
  } else if (known(tracks[0].limit)) lines.push(`Its limit is ${short(beyondRounding(tracks[0].limit, Math.abs(tracks[0].track[0])))}.`);
  return lines;
}

/** A layer of the trained network: the mean of one of its inputs in full, and the state that all the means give. */
function showTrainedLayer(view) {
  const { arithmetic, chosen, picture, training } = view;
  const [layer, { terms, range, column, width, steps, state, fault }] = [layerOf(view), arithmetic ?? {}];
  const outcome = layer > training.hidden ? "its scores for the classes" : "its new state";
  $("chosen-title").textContent = arithmetic ? `Node ${chosen[0]} in layer ${layer}${terms ? `: the mean of input ${column} of ${width}, its largest` : ""}` : `Layer ${layer}. Choose a node to see its own numbers.`;
  $("formula").replaceChildren(...(terms ? [] : [formula(start.plain, Boolean(picture.weights))]));
  $("numbers").replaceChildren(...(terms ? sumOf({ arithmetic, range, state: start.plain }) : []));
  $("numbers").classList.add("long");
  $("working").replaceChildren(...(state ? [`Its means, ${steps}, give ${outcome}: `, html("b", {}, vectorText(state))] : []));
  $("about").textContent = arithmetic ? fault ?? "" : `A layer takes this mean of each of its inputs. A node's means and the learned W then give ${outcome}.`;
}

export function showArithmetic(view) {
  if (view.look === "hidden") return showTrainedLayer(view);
  const { arithmetic, chosen, picture, state } = view;
  const step = state.matrix ? "layer" : "round";
  const when = state.round ? `in ${step} ${state.round}` : `in the coming ${step}`;
  $("chosen-title").textContent = arithmetic ? `Node ${chosen[0]} ${when}` : "The rule. Choose a node to see its own numbers.";
  $("formula").replaceChildren(formula(state, Boolean(picture.weights)));
  $("numbers").replaceChildren(...(arithmetic ? sumOf(view) : []));
  $("numbers").classList.toggle("long", $("numbers").textContent.length > 34);
  $("working").replaceChildren(...working(view));
  const isPlain = arithmetic && !state.restart && !state.matrix;
  $("about").textContent = [...(arithmetic ? about(view) : []), ...(isPlain ? [] : [symbols(state, Boolean(picture.weights))])].join(" ");
}
