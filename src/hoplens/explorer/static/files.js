// Files in and out: uploads, dropped files and downloads.

import { ask, post } from "./api.js";
import { showSources } from "./controls.js";
import { $, html, showError } from "./dom.js";
import { snapshot } from "./figure.js";
import { change, example, question, start, state } from "./store.js";

const form = $("upload");
const limit = `${start.limits.upload / 2 ** 20} MB`;
$("upload-limit").textContent = `The page takes up to ${limit}.`;
$("open").onclick = () => $("files").showModal();
$("cancel").onclick = () => $("files").close();

form.onsubmit = async (event) => {
  event.preventDefault();
  const data = new FormData(form);
  $("upload-error").textContent = "";
  $("read").disabled = true;
  try {
    if ([...data.values()].reduce((total, file) => total + (file.size ?? 0), 0) > start.limits.upload) {
      throw new Error(`The page takes at most ${limit}; name larger files on the command line.`);
    }
    const { source, sources } = await post("upload", data);
    showSources(sources);
    $("files").close();
    change({ ...example(source), lesson: 0 }, { undoable: true });
  } catch (error) {
    if (!$("files").open) $("files").showModal();
    $("upload-error").textContent = error.message;
  }
  $("read").disabled = false;
};

function guessedRole({ name }) {
  if (/\.(json|graphml|gexf|gml|sif|mtx)(\.gz)?$/i.test(name) || /edge|link/i.test(name)) return "edges";
  if (/node|vert|content/i.test(name)) return "nodes";
  return /feat.*\.np[yz]$/i.test(name) ? "features" : "edges";
}

/** Fill the form from dropped files. If their names say which is which, read them at once. */
function take(files) {
  const roles = files.length === 1 && !$("files").open && !form.elements.edges.value ? ["edges"] : files.map(guessedRole);
  const clear = new Set(roles).size === roles.length;
  if (roles.includes("edges") && !$("files").open) form.reset(); // a new graph takes nothing from the last
  files.slice(0, 3).forEach((file, i) => {
    const transfer = new DataTransfer();
    transfer.items.add(file);
    form.elements[clear ? roles[i] : ["edges", "nodes", "features"][i]].files = transfer.files;
  });
  if (clear && form.elements.edges.value) form.requestSubmit();
  else if (!$("files").open) $("files").showModal();
}

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  if (event.target.type === "file") return;
  event.preventDefault();
  if (event.dataTransfer.files.length && $("open").offsetParent) take([...event.dataTransfer.files]);
});

async function download(making, extension) {
  const name = `hoplens-round-${state().round}.${extension}`;
  try {
    const href = URL.createObjectURL(await making);
    html("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    showError(error.message);
  }
}

$("save-values").onclick = () => download(ask("csv", question(state())), "csv");
$("save-picture").onclick = () => download(snapshot(), "png");
