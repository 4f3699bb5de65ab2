// The answer on a graph: whether it helps, how many rounds to use, and predictions.

import { post } from "./api.js";
import { $, html, paragraphs } from "./dom.js";
import { download, fileName } from "./downloads.js";
import { counted, fixed } from "./format.js";
import { Job } from "./job.js";
import { dataOf, ruleOf, view } from "./loader.js";
import { panelOf } from "./panels.js";
import { axes, extent } from "./plot.js";
import { change, goToRound, start } from "./state.js";

const judging = new Job($("verdict-job"), () => ($("judge").hidden = false));
const predicting = new Job($("predict-job"));
let asked, verdict;

function drawScores() {
  const { scores, rounds, labelled, metric } = verdict;
  $("scores-title").textContent = labelled ? `Validation ${metric}, by round` : "Error by round; lower is better";
  const chart = axes($("scores"), { last: scores.length - 1, range: extent(scores) });
  chart.line(scores, Math.min(view().state.round, scores.length - 1), "variance");
  chart.mark(rounds, `use ${rounds}`);
}

function showVerdict() {
  $("verdict").hidden = !verdict;
  if (!verdict) return;
  const { advice, notes, helps, labelled, rounds } = verdict;
  const opening = helps === null ? "Too few labels to tell" : helps ? "The graph helps" : "The graph does not help";
  $("verdict-title").textContent = labelled ? opening : rounds === null ? "No round was chosen" : `Use ${counted(rounds, "round")}`;
  $("advice").replaceChildren(...paragraphs(advice));
  $("verdict-notes").replaceChildren(...notes.map((note) => html("li", {}, note)));
  $("by-round").hidden = rounds === null;
  $("go-there").textContent = `Go to round ${rounds}`;
  if (rounds !== null) drawScores();
}

function judge() {
  $("judge").hidden = true;
  judging.run("Weighing the evidence", asked, (result) => {
    verdict = result;
    showVerdict();
  });
}

function showPredictions(predicted) {
  $("predictions").hidden = !predicted;
  if (!predicted) return;
  const { metric, test_score, test_error, no_graph_score, guess_score, leaderboard, notes } = predicted;
  const scores = `Test ${metric} ${fixed(test_score)} ± ${fixed(test_error)}; with no graph ${fixed(no_graph_score)}; guessing ${fixed(guess_score)}.`;
  $("test-score").replaceChildren(...paragraphs([test_score === null ? "There is no test score." : scores, ...notes]));
  const row = ({ name, validation_score }) => html("tr", {}, html("td", {}, name), html("td", {}, fixed(validation_score)));
  $("leaderboard").replaceChildren(...leaderboard.map(row));
}

$("judge").onclick = judge;
$("go-there").onclick = () => {
  if (view().training && view().state.colour === "prediction") change({ colour: "" });
  goToRound(verdict.rounds);
};
$("predict").onclick = () => {
  const data = dataOf(view().state);
  const job = { kind: "predictions", scene: { ...data, ...ruleOf(start.plain) } };
  predicting.run("Trying models", job, (result) => change({ predicted: { ...result, job, data: JSON.stringify(data) }, training: null, trains: false, colour: "prediction" }));
};
$("save-predictions").onclick = () => download(post("predictions", { job: view().predicted.job }), fileName("predictions", "csv"));

export function showAnswer(shown) {
  const { picture, state } = shown;
  const request = { kind: "verdict", scene: { ...dataOf(state), ...ruleOf(state) } };
  const isOpen = panelOf(shown) === "answer";
  if (predicting.request && JSON.stringify(dataOf(state)) !== JSON.stringify(dataOf(predicting.request.scene))) predicting.cancel();
  if (JSON.stringify(request) !== JSON.stringify(asked)) {
    [asked, verdict] = [isOpen ? request : null, null];
    if (isOpen) judge();
    else judging.cancel();
  }
  if (!isOpen) return;
  showVerdict();
  showPredictions(shown.predicted);
  $("predict").hidden = !picture.labelled || Boolean(shown.predicted);
  const notes = picture.notes.length ? picture.notes : ["nothing merged, skipped or assumed"];
  $("notes").replaceChildren(...[`${picture.title}: ${picture.summary}`, ...notes].map((note) => html("li", {}, note)));
}
