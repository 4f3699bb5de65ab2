// The lesson. Each step sets the figure up to show what it says.

import { $, html } from "./dom.js";
import { change, example, state } from "./store.js";

const STEPS = [
  {
    title: "Nodes that listen to their neighbours",
    text: [
      "Every node holds a number. In one round, each sends its number along its edges, then replaces it by the mean of what it heard and what it had.",
      "Pass a few rounds and watch the colours. Choose any node to see its arithmetic.",
    ],
    scene: {},
  },
  {
    title: "One round, for a leaf",
    text: [
      "Node 4 has a single neighbour. It held 1 and heard 3, so it moves halfway, to 2.",
      "All nodes move at once, from the old values. Point at a term of the sum to see who sent it.",
    ],
    scene: { round: 1, chosen: ["4"] },
  },
  {
    title: "The same round, for a hub",
    text: ["Node 3 has three neighbours, so its own 3 is only one voice in four.", "The more neighbours a node has, the less of itself it keeps."],
    scene: { round: 1, chosen: ["3"] },
  },
  {
    title: "More rounds reach further",
    text: [
      "Node 4 has no edge to node 1, yet after two rounds an eighth of its value comes from there, by way of node 3.",
      "Each round reaches one hop more. Pass another, and the shading covers the whole graph.",
    ],
    scene: { round: 2, chosen: ["4"] },
  },
  {
    title: "Too many blur everything",
    text: [
      "Nodes 0 and 5 started 1 apart. After twelve rounds it is hard to tell any two nodes apart. This is over-smoothing.",
      "A few rounds remove noise; many remove the signal too.",
    ],
    scene: { round: 12, chosen: ["0", "5"] },
  },
  {
    title: "Where the values end up",
    text: [
      "Not at the plain average, 1.5, but at 29/18 = 1.611. A hub is heard by more nodes, so each starting value counts 1 + its degree times.",
      "The distance to that limit, weighted in the same way, never rises. Variance can: try the graph two-hubs.",
    ],
    scene: { round: 16 },
  },
  {
    title: "A remedy: restart",
    text: [
      "Here each round mixes a quarter of the starting value back in. Messages still travel far, but every node settles at a limit of its own.",
      "This is personalised PageRank, which the network APPNP is built on.",
    ],
    scene: { round: 16, restart: 0.25, chosen: ["3"] },
  },
  {
    title: "From this rule to a GCN",
    text: [
      "Give each node a vector, not one number. After the round, multiply it by a learned matrix and set what is negative to zero. That is one layer of a graph convolutional network.",
      "It usually divides each message by the root of both degrees, as here. Its layers blur just as rounds do, so most GCNs have only two or three.",
    ],
    scene: { round: 1, aggregate: "symmetric", chosen: ["3"] },
  },
];

function goTo(lesson) {
  const plain = { ...example("six-nodes"), aggregate: "mean", restart: 0, include_self: true };
  const leavesOwnWork = state().source !== "six-nodes" || state().edits.length > 0;
  change({ ...plain, ...STEPS[lesson].scene, lesson }, { undoable: leavesOwnWork });
}

let shown;

export function showLesson({ state: { lesson, source } }) {
  const step = STEPS[lesson] ?? STEPS[0];
  const starting = source === "six-nodes" ? "Start the lesson" : "Lesson on six nodes";
  $("lesson-next").textContent = !lesson ? starting : lesson < STEPS.length - 1 ? "Next" : "Start again";
  if (step === shown) return;
  shown = step;
  $("lesson-count").textContent = lesson ? `Lesson, step ${lesson} of ${STEPS.length - 1}` : "The idea";
  $("lesson-title").textContent = step.title;
  $("lesson-text").replaceChildren(...step.text.map((text) => html("p", {}, text)));
  $("lesson-back").hidden = !lesson;
  $("lesson-steps").querySelectorAll("button").forEach((button, i) => button.setAttribute("aria-current", i + 1 === lesson));
}

$("lesson-steps").append(...STEPS.slice(1).map(({ title }, i) => html("li", {}, html("button", { onclick: () => goTo(i + 1) }, title))));
$("lesson-next").onclick = () => goTo((state().lesson + 1) % STEPS.length);
$("lesson-back").onclick = () => goTo(Math.max(state().lesson - 1, 0));
