// Which column is the label, which the split, and which are features.

import { $, html, offer } from "./dom.js";
import { change, state } from "./state.js";

const AS_READ = "(as read)";
const assign = (roles) => change({ roles: { ...state().roles, ...roles }, colour: "" });

for (const role of ["label", "split"]) $(`role-${role}`).onchange = () => assign({ [role]: $(`role-${role}`).value });
$("role-features").onchange = () => assign({ without: [...$("role-features").querySelectorAll("input:not(:checked, :disabled)")].map(({ value }) => value) });

export function showRoles({ picture: { roles: offered }, state: { roles } }) {
  if (!offered) return;
  for (const role of ["label", "split"]) {
    const chosen = roles[role] ?? (offered[role].includes(AS_READ) ? AS_READ : "");
    offer($(`role-${role}`), [["", role === "label" ? "none" : "60/20/20 at random"], ...offered[role].map((name) => [name])], chosen);
  }
  const box = (value) => {
    const input = html("input", { type: "checkbox", value, "data-key": `feature ${value}` });
    input.disabled = value === roles.label || value === roles.split;
    input.checked = !input.disabled && !roles.without?.includes(value);
    return html("label", {}, input, value);
  };
  const key = JSON.stringify([offered.features, roles]);
  if ($("role-features").shown !== key) $("role-features").replaceChildren(...offered.features.map(box));
  $("role-features").shown = key;
  $("feature-choice").hidden = !offered.features.length;
}
