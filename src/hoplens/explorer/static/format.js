// Numbers and colours, as people see them.

export const known = (value) => value !== null && value !== undefined && !Number.isNaN(value);

const extreme = (value) => value !== 0 && (Math.abs(value) < 0.001 || Math.abs(value) >= 1e7);

/** Three decimals, always. */
export function fixed(value) {
  if (!known(value)) return "–";
  return extreme(value) ? value.toExponential(2) : value.toFixed(3);
}

/** Up to so many decimals, without trailing zeros. */
export function short(value, decimals = 3) {
  if (!known(value)) return "?";
  const small = value !== 0 && Math.abs(value) < 10 ** -decimals;
  const text = extreme(value) || small ? value.toExponential(1) : String(Number(value.toFixed(decimals)));
  return text.replaceAll("-", "−");
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Stops of the viridis scale, which reads the same with any colour vision.
const STOPS = [[68, 1, 84], [65, 68, 135], [42, 120, 142], [34, 168, 132], [122, 209, 81], [253, 231, 37]];
const SHADES = 96;

export const PALETTE = Array.from({ length: SHADES }, (_, i) => {
  const place = (i / (SHADES - 1)) * (STOPS.length - 1);
  const low = Math.min(Math.floor(place), STOPS.length - 2);
  return `rgb(${STOPS[low].map((c, j) => Math.round(c + (STOPS[low + 1][j] - c) * (place - low)))})`;
}).concat("#a9adb5"); // the last is for a missing value

/** The place of a value in PALETTE. */
export function shade(value, [low, high]) {
  if (!known(value)) return SHADES;
  const place = high > low ? (value - low) / (high - low) : 0.5;
  return Math.round(Math.min(Math.max(place, 0), 1) * (SHADES - 1));
}

export const fill = (value, range) => PALETTE[shade(value, range)];
export const inkOn = (value, range) => (shade(value, range) > SHADES * 0.5 ? "#10151c" : "#ffffff");
export const RAMP = `linear-gradient(to right, ${STOPS.map((stop) => `rgb(${stop})`)})`;
