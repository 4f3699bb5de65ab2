// Numbers, as people see them.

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

/** A difference, or 0 where it is only the rounding of values of this size. */
export const beyondRounding = (difference, size) => (Math.abs(difference) < 1e-12 * size ? 0 : difference);

/** In about as many characters as fit a small disc. A value that is not 0 is never shown as 0. */
export function tiny(value, decimals) {
  if (!known(value) || value === 0 || Math.abs(value) >= 10 ** -decimals) return short(value, decimals);
  return Math.abs(value) < 0.0095 ? "≈0" : short(value, 2).replace("0.", ".");
}

export const percent = (share) => (share > 0 && share < 0.001 ? "under 0.1%" : `${short(100 * share, 1)}%`);

export function ruleText({ aggregate, restart, include_self, keep_known, matrix }) {
  const options = [restart && `restart ${short(restart, 2)}`, !include_self && "without self", keep_known && "known values kept", matrix && "then W and ReLU"];
  return [aggregate, ...options.filter(Boolean)].join(", ");
}
