"""The verdict on the public data sets, and on the same data with random edges."""

import json
import subprocess
import sys

import numpy as np

import hoplens as hl
from benchmarks import graphs
from benchmarks.harness import finish, heading, row, target, timed

HELPED = "cora", "us_counties", "blogcatalog", "minesweeper", "pubmed"
RUNS = 20


def command(name):
    folder = graphs.DATA / name
    features = [part for path in folder.glob("features.*") for part in ("--features", path)]
    files = [folder / "edges.csv", "--nodes", folder / "nodes.csv", *features]
    call = [sys.executable, "-m", "hoplens", "diagnose", *files, "--label", "label", "--json"]
    return json.loads(subprocess.run(call, capture_output=True, check=True).stdout)


def false_alarms(graph, x, labels, split):
    def rewired(seed):
        pairs = np.random.default_rng(100 + seed).integers(0, graph.num_nodes, (graph.num_edges, 2))
        other = hl.Graph.from_edges(graph.ids[pairs], nodes=graph.ids)
        return hl.verdict(other, x, labels, split, seed=seed).helps

    return sum(rewired(seed) is True for seed in range(RUNS))


checks = []
heading(
    "`diagnose --label`",
    "Data",
    "Helps",
    "Without",
    "With",
    "Hops",
    "Rounds",
    "Seconds",
    f"Random edges help, of {RUNS}",
)
for name in *HELPED, "texas":
    if d := graphs.real(name):
        command(name)  # compiles
        seconds, result = timed(lambda name=name: command(name))
        scores = [f"{result['verdict'][key]:.3f}" for key in ("without_graph", "with_graph")]
        alarms = false_alarms(d.graph, d.all_features(), d.labels, d.split)
        row(name, result["graph_helps"], *scores, result["best_hops"], result["best_rounds"], f"{seconds:.1f}", alarms)
        checks += [(f"{name}, seconds", seconds, None, 10), (f"{name}, false alarms", alarms, None, 1)]
        checks += [(f"the graph helps on {name}", result["graph_helps"] is True, 1, None)] * (name in HELPED)
graph, rng = graphs.random(2000, 6000), np.random.default_rng(0)
x = rng.normal(size=2000)
y = x + 0.7 * np.nan_to_num(hl.propagate(graph, x, include_self=False)) + rng.normal(0, 0.5, 2000)
seconds, choice = timed(lambda: hl.choose_rounds(graph, x, y))
scores = [f"{s:.3f}" for s in (choice.verdict.without_graph, choice.verdict.with_graph)]
alarms = false_alarms(graph, x, y, None)
row(
    "generated: x + 0.7 mean + noise", choice.graph_helps, *scores, choice.hops, choice.rounds, f"{seconds:.1f}", alarms
)
print()
for check in *checks, ("the graph helps on the generated data", choice.graph_helps is True, 1, None):
    target(*check)
target("generated data, false alarms", alarms, most=1)
finish()
