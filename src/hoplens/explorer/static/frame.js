// What the figure shows of a view: where the nodes lie, how they are coloured, and the words that go with it.

import { unpack } from "./api.js";
import { CLASS_PALETTE, classShade, shade, valuePalette } from "./colours.js";
import { counted, known, ruleText, short, tiny } from "./format.js";
import { layerOf } from "./loader.js";
import { placed } from "./work.js";

const WIDER = 1.5; // a projection is stretched, as the figure is wider than it is high
export const BOX = [-WIDER, -1, WIDER, 1];

export function pointsOf(view) {
  const { picture, look, state } = view;
  if (look !== "graph") {
    const flat = look === "columns" ? view.projection.points : view.training.states[layerOf(view) - 1];
    return unpack(flat, Float32Array).map((value, i) => (i % 2 ? value : WIDER * value));
  }
  const [points, moved] = [unpack(picture.points, Float32Array), placed(state)];
  if (moved.size) picture.ids.forEach((id, i) => moved.has(id) && points.set(moved.get(id), 2 * i));
  return points;
}

/** The predictions on screen, with their epoch: by default the one whose weights were kept, and during training the latest. */
export function guessOf({ training: { frames, kept }, state, look }) {
  const wanted = look === "hidden" ? kept : state.epoch ?? kept;
  return frames.find(([epoch]) => epoch === wanted) ?? frames.at(-1);
}

/** The places of the test nodes to which these predictions give the wrong class. */
export function wrongOf({ tested, truth }, [, guess]) {
  const [actual, guessed] = [truth, guess].map((codes) => unpack(codes, Uint8Array));
  return unpack(tested, Int32Array).filter((i) => actual[i] !== guessed[i]);
}

/** Whether the figure is of a trained network. The main button then passes its layers, and not rounds. */
export const showsNetwork = (view) => Boolean(view.training?.states) && (view.look === "hidden" || colourOf(view) === "prediction");
export const crossedOf = (view) => (showsNetwork(view) ? wrongOf(view.training, guessOf(view)) : []);

export function colourChoices({ picture, training, predicted, look }) {
  const hasGuess = training?.frames?.length || predicted?.codes;
  return [...(look === "hidden" ? [] : ["value"]), ...(picture.codes || training?.truth ? ["class"] : []), ...(hasGuess ? ["prediction"] : [])];
}

/** The classes, unless that would hide what the rounds do. */
export function colourOf(view) {
  const [choices, { look, picture, state }] = [colourChoices(view), view];
  if (choices.includes(state.colour)) return state.colour;
  return choices.includes("class") && (look !== "graph" || (picture.own && !state.round && !state.matrix)) ? "class" : "value";
}

const columnName = ({ column }) => (/^\d+$/.test(column) ? `column ${column}` : column);

function byClass(codes, classes, title) {
  const shades = unpack(codes, Uint8Array).map(classShade);
  const names = [...classes, ...Array(20 - classes.length), "other", "no label"];
  const entries = [...new Set(shades)].sort((a, b) => a - b).map((i) => [names[i], CLASS_PALETTE[i].fill]);
  return { shades, palette: CLASS_PALETTE, text: () => [], spoken: (i) => names[shades[i]], legend: { title, entries } };
}

/** `values` may be those of a moment within a round. */
export function colouringOf(view, values = view.values) {
  const { picture, training, predicted, range, seconds, charts } = view;
  const colour = colourOf(view);
  if (colour === "class") return picture.codes ? byClass(picture.codes, picture.classes, "class") : byClass(training.truth, training.classes, "class");
  if (colour === "prediction" && training?.frames?.length) return byClass(guessOf(view)[1], training.classes, `predicted in epoch ${guessOf(view)[0]}`);
  if (colour === "prediction") return byClass(predicted.codes, picture.classes, "predicted");
  const shades = new Uint8Array(values.length);
  for (let i = 0; i < shades.length; i++) shades[i] = shade(values[i], range);
  const vector = (i) => (seconds ? [values[i], seconds[i]] : [values[i]]);
  return {
    shades,
    palette: valuePalette(),
    text: (i, decimals) => vector(i).map((value) => tiny(value, seconds ? Math.min(decimals, 2) : decimals)),
    spoken: (i) => vector(i).map((value) => (known(value) ? short(value) : "missing")).join(", "),
    legend: { title: `${columnName(picture)}${charts.range ? "" : ", rescaled"}`, ends: range.map((value) => short(value, 2)) },
  };
}

export function captionOf(view) {
  const { picture, look, training } = view;
  if (look === "hidden") return `Layer ${layerOf(view)} of ${training.states.length}${layerOf(view) > training.hidden ? " (the scores)" : ""} in epoch ${training.kept}, rescaled from size ${short(training.sizes[layerOf(view) - 1])}`;
  if (!picture.whole) return `Too large to draw: this is a neighbourhood of ${counted(picture.ids.length, "node")}. The charts are of all ${picture.nodes.toLocaleString("en")}.`;
  if (look === "columns") return `All ${counted(picture.features || picture.columns.length, "column")} in two dimensions, on fixed axes`;
  return picture.nodes ? picture.summary : "Click to add a node, and drag between two to join them";
}

/** All that a picture needs to stand alone. */
export function titleOf(view) {
  const { picture, look, state, training } = view;
  if (look === "hidden") return `${picture.title}: a GCN of ${counted(training.states.length, "layer")}, remedy: ${state.remedy}`;
  return `${picture.title}: ${look === "columns" ? "all columns" : columnName(picture)}; ${ruleText(state)}; ${state.matrix ? "layer" : "round"} ${state.round}`;
}
