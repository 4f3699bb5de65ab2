// Downloads. Each is made from the view on the screen, and named for what it holds.

import { post } from "./api.js";
import { $, html, showError } from "./dom.js";
import { ruleText } from "./format.js";
import { layerOf, sceneOf, view } from "./loader.js";
import { PICTURES, asPng, asSvg } from "./pictures.js";
import { placed } from "./work.js";

export function fileName(what, extension) {
  const words = `${view().picture.title.replace(/\.[a-z]+(\.gz)?\b/i, "")} ${what}`;
  return `${words.replace(/[^\p{L}\p{N}.]+/gu, "-").replace(/^[-.]+/, "").slice(0, 120)}.${extension}`;
}

export async function download(making, name) {
  try {
    const href = URL.createObjectURL(await making);
    html("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    showError(error.message);
  }
}

const moment = (state) => `${ruleText(state)} ${state.matrix ? "layer" : "round"} ${state.round}`;

const OF_LAYERS = { variance: "size", nodes: "differences" };

function savePicture(kind, format) {
  const { picture, state, look } = view();
  const showsAll = kind === "scores" || (kind === "figure" && look === "columns");
  const what = kind !== "scores" && look === "hidden" ? `hidden states layer ${layerOf(view())}` : `${showsAll ? "all columns" : picture.column} ${moment(state)}`;
  download((format === "png" ? asPng : asSvg)(PICTURES[kind](view())), fileName(`${what} ${(look === "hidden" && OF_LAYERS[kind]) || kind}`, format));
}

function saveFile(kind) {
  const { state } = view();
  const places = [...placed(state)].map(([id, point]) => [id, ...point]);
  const what = kind === "values" ? `all columns ${moment({ ...state, matrix: null })}` : kind;
  download(post(kind, { scene: sceneOf(state), round: state.round, places }), fileName(what, kind === "page" ? "html" : "csv"));
}

$("downloads").addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.picture) savePicture(dataset.picture, dataset.format);
  else if (dataset.file) saveFile(dataset.file);
  else return;
  $("downloads").hidePopover();
});
$("downloads").addEventListener("beforetoggle", () => ($("scores-downloads").hidden = !$("scores").checkVisibility()));
