// The figure and the charts as pictures that stand alone, each with its title and its legend.

import { valuePalette } from "./colours.js";
import { $, svg } from "./dom.js";
import { paintStill, size, theme } from "./figure.js";
import { captionOf, colouringOf, titleOf } from "./frame.js";
import { SvgContext } from "./svg-context.js";

const [MARGIN, LINE, CHARACTER] = [14, 20, 7.2];
const STYLES = ["fill", "stroke", "stroke-width", "stroke-dasharray", "opacity", "paint-order"];

const label = (x, y, text, more) => svg("text", { x, y, fill: theme().ink, ...more }, text);

/** Entries of [text, colours], flowing into lines. One colour is a dot, and more are a ramp. */
function legendOf(entries, width) {
  const group = svg("g");
  let [x, y] = [MARGIN, 14];
  for (const [text, colours = []] of entries) {
    const mark = colours.length > 1 ? colours.length : 12 * colours.length;
    if (x > MARGIN && x + mark + CHARACTER * text.length > width - MARGIN) [x, y] = [MARGIN, y + LINE];
    colours.forEach((fill, i) => group.append(svg("rect", { x: x + i, y: y - 10, width: colours.length > 1 ? 2 : 11, height: 11, fill })));
    group.append(label(x + mark + (mark ? 5 : 0), y, text));
    x += mark + CHARACTER * text.length + 14;
  }
  return [group, y + 12];
}

function framed(content, [width, height], [title, subtitle], entries) {
  const whole = Math.max(width, ...[title, subtitle].map((text) => 2 * MARGIN + 8.2 * text.length));
  const [legend, below] = legendOf(entries, whole);
  const top = 2 * LINE + 8;
  legend.setAttribute("transform", `translate(0,${top + height})`);
  for (const [name, value] of Object.entries({ x: (whole - width) / 2, y: top, width, height })) content.setAttribute(name, value);
  const box = { width: whole, height: top + height + below };
  return svg("svg", { ...box, viewBox: `0 0 ${box.width} ${box.height}`, "font-family": "system-ui, sans-serif", "font-size": 12 },
    svg("rect", { ...box, fill: theme().card }),
    label(MARGIN, LINE, title, { "font-size": 14, "font-weight": 600 }),
    label(MARGIN, 2 * LINE, subtitle, { fill: theme().soft }),
    content, legend);
}

function figurePicture(view) {
  const content = svg("svg");
  paintStill(new SvgContext(content));
  const { title, ends, entries } = colouringOf(view).legend;
  const ramp = valuePalette().slice(0, -1).map(({ fill }) => fill);
  const keys = ends ? [[ends[0]], [ends[1], ramp]] : entries.map(([name, fill]) => [name, [fill]]);
  return framed(content, size(), [titleOf(view), captionOf(view)], [[`${title}:`], ...keys]);
}

function chartPicture(view, chart, heading, entries) {
  const content = svg("svg", { "font-size": 11 });
  for (const part of chart.children) {
    const [copy, style] = [part.cloneNode(true), getComputedStyle(part)];
    for (const name of STYLES) copy.setAttribute(name, style.getPropertyValue(name));
    for (const name of ["class", "style"]) copy.removeAttribute(name);
    content.append(copy);
  }
  return framed(content, [chart.clientWidth, chart.clientHeight], [titleOf(view.look === "hidden" && chart !== $("scores") ? view : { ...view, look: "graph" }), heading], entries);
}

const keysIn = (title) => [...title.querySelectorAll(".key:not([hidden])")].map((key) => [key.textContent, [getComputedStyle(key).color]]);

export const PICTURES = {
  figure: figurePicture,
  variance: (view) => {
    if (view.look === "hidden") return chartPicture(view, $("decay"), $("size-title").textContent, []);
    return chartPicture(view, $("decay"), "How the differences decay", keysIn($("decay-title")));
  },
  nodes: (view) => {
    if (view.look === "hidden") return chartPicture(view, $("tracks"), "Shares of the squared size", keysIn($("tracks-title")));
    const chosen = view.chosen.map((id, i) => [`node ${id}`, [theme()[i ? "second" : "first"]]]);
    return chartPicture(view, $("tracks"), $("tracks-title").textContent, [["a line for each node; dashed: limits"], ...chosen]);
  },
  scores: (view) => chartPicture(view, $("scores"), $("scores-title").textContent, [["dashed: the round to use"]]),
};

export const asSvg = (picture) => new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" });

export async function asPng(picture) {
  const image = new Image();
  image.src = URL.createObjectURL(asSvg(picture));
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
