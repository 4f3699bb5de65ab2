// The part of a canvas's context that paint.js uses, drawing into SVG.

import { svg } from "./dom.js";

const rounded = (value) => Math.round(value * 10) / 10;

export class SvgContext {
  globalAlpha = 1;
  #path = "";
  #saved;

  constructor(parent) {
    this.parent = parent;
  }

  #add(tag, attributes, ...children) {
    this.parent.append(svg(tag, { ...attributes, ...(this.globalAlpha < 1 && { opacity: this.globalAlpha.toFixed(2) }) }, ...children));
  }

  save = () => (this.#saved = this.fillStyle);
  restore = () => (this.fillStyle = this.#saved);
  beginPath = () => (this.#path = "");
  moveTo = (x, y) => (this.#path += `M${rounded(x)},${rounded(y)}`);
  lineTo = (x, y) => (this.#path += `${this.#path ? "L" : "M"}${rounded(x)},${rounded(y)}`);
  fill = () => this.#add("path", { d: this.#path, fill: this.fillStyle });
  stroke = () => this.#add("path", { d: this.#path, fill: "none", stroke: this.strokeStyle, "stroke-width": this.lineWidth });
  fillRect = (x, y, width, height) => this.#add("rect", { x: rounded(x), y: rounded(y), width: rounded(width), height: rounded(height), fill: this.fillStyle });

  /** Always a whole circle. */
  arc(x, y, radius) {
    const r = rounded(radius);
    this.#path += `M${rounded(x - r)},${rounded(y)}a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`;
  }

  fillText(text, x, y) {
    this.#add("text", { x: rounded(x), y: rounded(y), fill: this.fillStyle, "text-anchor": "middle", "dominant-baseline": "central", style: { font: this.font } }, text);
  }
}
