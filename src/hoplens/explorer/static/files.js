// Opening files. Each is shown as it was understood, with its role, before anything replaces the graph.

import { post, upload } from "./api.js";
import { openNew } from "./controls.js";
import { $, html, offer, showError } from "./dom.js";
import { counted } from "./format.js";
import { Job } from "./job.js";
import { start } from "./state.js";

const ROLES = [["edges"], ["nodes"], ["features"], ["", "not used"]];
const LIMIT = `${start.limits.upload / 2 ** 20} MB`;
const reading = new Job($("reading-job"));
let parts = []; // a file, or one sheet of it
let sending = new AbortController(); // ends with the dialog
let pending = 0;

const options = () => Object.fromEntries([...new FormData($("upload"))].filter(([, value]) => typeof value === "string" && value));

function optionField([name, choices]) {
  const input = html(choices ? "select" : "input", { name });
  if (choices) offer(input, [["", "decide"], ...choices.map((choice) => [choice])], "");
  return html("label", {}, name.replaceAll("_", " "), input);
}

function card(part) {
  const title = part.sheet ? `${part.name}, sheet ${part.sheet}` : part.name;
  const onchange = () => {
    for (const other of parts) if (other.role === role.value) other.role = "";
    Object.assign(part, { role: role.value, isChosen: true });
    update();
    [...$("parts").querySelectorAll("select")][parts.indexOf(part)].focus();
  };
  const role = html("select", { "aria-label": `Role of ${title}`, onchange });
  offer(role, ROLES, part.role);
  const onclick = () => {
    parts = parts.filter((other) => other !== part);
    update();
    $("picker").focus();
  };
  const rows = part.rows.map((cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell))));
  return html("li", {},
    html("div", {}, html("b", {}, title), role, html("button", { type: "button", "aria-label": `Remove ${title}`, onclick }, "Remove")),
    html("small", {}, part.kind), html("table", {}, ...rows));
}

/** The part that looks most like edges gets that role, and the others theirs while it is free. Names count for nothing. */
function guessRoles() {
  const open = parts.filter(({ isChosen }) => !isChosen).sort((a, b) => b.likeness - a.likeness);
  for (const part of open) part.role = "";
  const isFree = (role) => !parts.some((part) => part.role === role);
  for (const part of open) {
    const role = isFree("edges") && part.likeness > 0 ? "edges" : part.likeness < 2 ? part.otherwise : "";
    if (isFree(role)) part.role = role;
  }
}

function showReading({ summary, directed, edges, features, columns, labelled, notes }) {
  const first = edges.map((ends) => ends.join(directed ? " → " : " – ")).join(", ");
  const named = features ? `: ${columns.join(", ")}${features > columns.length ? ", …" : ""}` : "";
  const lines = [`${summary}${first && `, such as ${first}`}`, `${counted(features, "feature")}${named}${labelled ? "; labels" : ""}`, ...notes];
  $("understood").replaceChildren(...lines.map((line) => html("li", {}, line)));
  $("read").disabled = false;
}

function update() {
  $("parts").replaceChildren(...parts.map(card));
  $("understood").replaceChildren();
  $("read").disabled = true;
  $("sending").hidden = !pending;
  if (pending || !parts.length) return reading.cancel();
  const files = Object.fromEntries(parts.filter(({ role }) => role).map(({ role, file, sheet }) => [role, { file, sheet }]));
  reading.run("Reading", { kind: "read", files, options: options() }, showReading);
}

async function previewed(name, file) {
  const answer = await post("preview", { file, encoding: options().encoding });
  return answer.parts.map(({ role, ...part }) => ({ ...part, name, file, role: "", otherwise: role }));
}

async function send(file, signal) {
  if (file.size > start.limits.upload) throw new Error(`${file.name}: the page takes at most ${LIMIT}; name larger files on the command line.`);
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} cannot be read. If it is a folder, drop the files in it; if it has just changed, add it again.`);
  });
  return previewed(file.name, (await upload(file.name, bytes, (share) => ($("sending").value = share), signal)).file);
}

/** Do some work towards the list of parts. Once the dialog has closed, nothing comes of it. */
async function gather(work) {
  const { signal } = sending;
  pending++;
  update();
  const found = await work(signal).catch((error) => error);
  if (signal.aborted) return;
  pending--;
  if (found instanceof Error) $("upload-error").append(html("p", {}, found.message));
  else parts = [...parts.filter(({ name }) => name !== found[0]?.name), ...found]; // a mended file takes the old one's place
  guessRoles();
  update();
}

export function takeFiles(files) {
  if (!$("files").open) $("files").showModal();
  $("upload-error").replaceChildren();
  for (const file of files) gather((signal) => send(file, signal));
}

$("upload-limit").textContent = `The page takes up to ${LIMIT} a file.`;
$("options").append(...Object.entries(start.options).map(optionField));
$("open").onclick = () => takeFiles([]);
$("cancel").onclick = () => $("files").close();

$("picker").onchange = () => {
  takeFiles([...$("picker").files]);
  $("picker").value = "";
};

$("options").onchange = ({ target }) => {
  if (target.name === "encoding") for (const [file, name] of new Map(parts.map((part) => [part.file, part.name]))) gather(() => previewed(name, file));
  if (target.value === "points" && parts.length === 1) Object.assign(parts[0], { role: "edges", isChosen: true });
  update();
};

$("upload").onsubmit = (event) => {
  event.preventDefault();
  post("adopt", { job: reading.request }).then(openNew, (error) => showError(error.message)).then(() => $("files").close());
};

// The next graph takes nothing from this one.
$("files").onclose = () => {
  sending.abort();
  [sending, parts, pending] = [new AbortController(), [], 0];
  $("upload").reset();
  update();
};
