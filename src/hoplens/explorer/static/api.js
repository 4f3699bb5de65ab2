// Asking Python: the server or, in a saved page, the answers that were recorded.

import { $ } from "./dom.js";

const recorded = $("recorded") && JSON.parse($("recorded").textContent);
export const isSaved = Boolean(recorded);

export const unpack = (text, Type) => {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Type(bytes.buffer);
};

const SILENT = "hoplens does not answer. Is the command still running?";

function checked(answer) {
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/** An object, or a Blob for a download. */
export async function post(name, question) {
  const response = await fetch(name, { method: "POST", body: JSON.stringify(question) }).catch(() => null);
  if (!response?.ok) throw new Error(SILENT);
  return response.headers.get("content-type") === "application/json" ? checked(await response.json()) : response.blob();
}

/** Send a file's bytes. Unlike `fetch`, this tells how far it is. */
export function upload(name, bytes, progress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `upload?name=${encodeURIComponent(name)}`);
    request.responseType = "json";
    request.upload.onprogress = (event) => progress(event.loaded / event.total);
    request.onloadend = () => (request.response ? resolve(request.response) : reject(new Error(SILENT)));
    signal.addEventListener("abort", () => request.abort());
    request.send(bytes);
  }).then(checked);
}

function replay(name, { scene: spec, round, node, text }) {
  if (name === "start") return recorded.start;
  if (name === "work") return { edits: [], undone: [] };
  const same = (scene) => Object.entries(scene.spec).every(([key, value]) => String(spec[key]) === String(value));
  const scene = recorded.scenes.find(same);
  if (!scene) throw new Error("This saved page does not hold that scene.");
  const { ids } = scene.picture;
  if (name === "find") return { ids: ids.filter((id) => id.toLowerCase().includes(text.toLowerCase())).sort((a, b) => a.length - b.length) };
  const place = ids.indexOf(node);
  return { picture: scene.picture, charts: scene.charts, round: scene.round[round], track: scene.track[place], node: scene.node[round]?.[place] }[name];
}

/** An answer that may change, so it is asked for anew. */
export const askAgain = async (name, question) => (recorded ? replay(name, question) : post(name, question));

const answers = new Map();

/** The same question gets the very same answer, so a caller can tell by identity that nothing has changed. */
export function ask(name, question = {}) {
  const key = name + JSON.stringify(question);
  const answer = answers.get(key) ?? askAgain(name, question);
  answers.delete(key);
  answers.set(key, answer);
  answer.catch(() => answers.delete(key));
  if (answers.size > 80) answers.delete(answers.keys().next().value);
  return answer;
}
