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

export async function post(name, body) {
  const response = await fetch(name, { method: "POST", body }).catch(() => null);
  if (!response?.ok) throw new Error("hoplens does not answer. Is the command still running?");
  if (response.headers.get("content-type").startsWith("text/csv")) return response.blob();
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

function replay(name, { scene: spec, round, node }) {
  if (name === "start") return recorded.start;
  const same = (scene) => ["source", "aggregate", "restart", "include_self"].every((key) => scene.spec[key] === spec[key]);
  const scene = recorded.scenes.find(same);
  if (!scene) throw new Error("This saved page does not hold that scene.");
  const place = scene.overview.ids.indexOf(node);
  if (node !== undefined && place < 0) throw new Error(`This saved page has no node “${node}”.`);
  return { overview: scene.overview, round: scene.round[round], track: scene.track[place], node: scene.node[round][place] }[name];
}

const answers = new Map();

/** The same question gets the very same answer, so a caller can tell by identity that nothing has changed. */
export function ask(name, question = {}) {
  const body = JSON.stringify(question);
  const key = name + body;
  const answer = answers.get(key) ?? (async () => (recorded ? replay(name, question) : post(name, body)))();
  answers.delete(key);
  answers.set(key, answer);
  answer.catch(() => answers.delete(key));
  if (answers.size > 80) answers.delete(answers.keys().next().value);
  return answer;
}
