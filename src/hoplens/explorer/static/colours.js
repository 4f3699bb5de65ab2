// The colours of values and of classes.

import { known } from "./format.js";

export const darkMode = matchMedia("(prefers-color-scheme: dark)");

// Stops of the viridis scale, which reads the same with any colour vision. On a dark page its low end is lifted.
const LIGHT = [[68, 1, 84], [65, 68, 135], [42, 120, 142], [34, 168, 132], [122, 209, 81], [253, 231, 37]];
const DARK = [[136, 78, 190], [92, 112, 204], [52, 146, 178], [40, 180, 140], [130, 212, 84], [253, 231, 37]];
const SHADES = 96;
const MISSING = [169, 173, 181];

function ramp(stops) {
  return Array.from({ length: SHADES }, (_, i) => {
    const place = (i / (SHADES - 1)) * (stops.length - 1);
    const low = Math.min(Math.floor(place), stops.length - 2);
    return stops[low].map((c, j) => Math.round(c + (stops[low + 1][j] - c) * (place - low)));
  });
}

const swatch = ([r, g, b]) => ({ fill: `rgb(${r},${g},${b})`, ink: 0.3 * r + 0.59 * g + 0.11 * b > 125 ? "#10151c" : "#ffffff" });
const RAMPS = [LIGHT, DARK].map((stops) => [...ramp(stops), MISSING].map(swatch));

/** The swatches of values, from low to high. The last is for a missing value. */
export const valuePalette = () => RAMPS[darkMode.matches ? 1 : 0];

/** The place of a value in the palette. */
export function shade(value, { 0: low, 1: high }) {
  if (!known(value)) return SHADES;
  const place = high > low ? (value - low) / (high - low) : 0.5;
  return Math.round(Math.min(Math.max(place, 0), 1) * (SHADES - 1));
}

export const swatchOf = (value, range) => valuePalette()[shade(value, range)];

const HUES = [[46, 124, 214], [240, 138, 30], [40, 165, 110], [216, 62, 78], [150, 100, 210], [226, 200, 40], [60, 195, 215], [236, 130, 190], [150, 100, 60], [140, 190, 60]];
const paler = (colour) => colour.map((c) => Math.round((c + 255) / 2));

/** Twenty classes; then any other class; and last, no class. */
export const CLASS_PALETTE = [...HUES, ...HUES.map(paler), [110, 114, 124], MISSING].map(swatch);
export const classShade = (code) => (code < 20 ? code : code === 254 ? 20 : 21);
