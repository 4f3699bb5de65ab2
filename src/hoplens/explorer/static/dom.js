// Making elements. Text always goes in as text.

export const $ = (id) => document.getElementById(id);

const NAMESPACES = {
  html: "http://www.w3.org/1999/xhtml",
  svg: "http://www.w3.org/2000/svg",
  math: "http://www.w3.org/1998/Math/MathML",
};

const maker = (kind) => (tag, attributes = {}, ...children) => {
  const element = document.createElementNS(NAMESPACES[kind], tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
};

export const html = maker("html");
export const svg = maker("svg");
export const math = maker("math");

export function showError(message) {
  $("error").hidden = !message;
  $("error-text").textContent = message;
}

export const calm = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

/** A text field that is never overwritten while someone types in it. `commit` gets the text, and what it was typed for. */
export function field(input, commit) {
  let [target, isTyping] = [undefined, false];
  input.oninput = () => (isTyping = true);
  input.onblur = () => (isTyping = false);
  input.onchange = () => {
    isTyping = false;
    commit(input.value, target);
  };
  return (value, forTarget) => {
    if (isTyping && document.activeElement === input) return;
    if (input.value !== String(value)) input.value = value;
    target = forTarget;
  };
}

/** Fill a menu with [value, text] pairs, unless it has them already. */
export function offer(select, choices, chosen) {
  const key = JSON.stringify(choices);
  if (select.offered !== key) {
    select.offered = key;
    select.replaceChildren();
    for (const [value, text = value] of choices) select.append(html("option", { value }, text));
  }
  select.value = chosen;
}

export const paragraphs = (lines) => lines.map((line) => html("p", {}, line));
