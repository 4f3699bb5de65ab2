// Files and folders that are dropped on the page.

import { isSaved } from "./api.js";
import { showError } from "./dom.js";
import { takeFiles } from "./files.js";

const MOST_FILES = 12;

async function filesOf(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const inside = await new Promise((resolve, reject) => entry.createReader().readEntries(resolve, reject));
  return (await Promise.all(inside.filter(({ isFile, name }) => isFile && !name.startsWith(".")).map(filesOf))).flat();
}

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", !isSaved);
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  if (isSaved || !items.length) return;
  const found = items.map((item) => (item.webkitGetAsEntry()?.isDirectory ? filesOf(item.webkitGetAsEntry()) : [item.getAsFile()]));
  const files = (await Promise.all(found).catch(() => [])).flat();
  if (files.length && files.length <= MOST_FILES) takeFiles(files);
  else showError(`Drop from 1 to ${MOST_FILES} files, or a folder that holds so many. A Parquet folder goes on the command line.`);
});
