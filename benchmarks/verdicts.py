"""The verdict on the public data sets, and on the same data with random edges; then on shuffled relations."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd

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


def related(seed, count=2000):
    """Edges with columns and kinds, and nodes with two links. The label depends on the ratings and the shops."""
    rng, rows = np.random.default_rng(seed), 5 * count
    edges = pd.DataFrame(rng.integers(0, count, (rows, 2)), columns=["source", "target"]).assign(
        rating=rng.integers(-10, 11, rows), amount=rng.lognormal(size=rows), how=rng.choice(["card", "cash"], rows)
    )
    shops, x = rng.zipf(1.3, count) % 300, rng.normal(size=count)
    tags = ["|".join(map(str, rng.integers(0, 200, 3))) for _ in range(count)]
    ratings = edges.groupby("target").rating.mean().reindex(range(count), fill_value=0)
    y = x + ratings / 3 + rng.normal(size=300)[shops] + rng.normal(0, 0.5, count)
    return edges, pd.DataFrame({"id": range(count), "x": x, "y": y, "shop": shops, "tags": tags})


def with_edges(seed, is_shuffled):
    edges, nodes = related(seed)
    if is_shuffled:
        rng = np.random.default_rng(100 + seed)
        edges = edges.assign(source=rng.permutation(edges.source), target=rng.permutation(len(nodes))[edges.target])
    kind = "how" if seed % 2 else None
    return hl.read_dataset(edges, nodes=nodes[["id", "x", "y"]], label="y", directed=True, edge_kind=kind)


def with_links(seed, is_shuffled):
    nodes = related(seed)[1]
    if is_shuffled:
        rng = np.random.default_rng(100 + seed)
        nodes = nodes.assign(shop=rng.permutation(nodes.shop), tags=rng.permutation(nodes.tags))
    return hl.read_dataset(nodes=nodes, label="y", link="shop,tags")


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
heading("Generated relations", "Data", "Helps", f"Shuffled ones help, of {RUNS}")
for name, make in ("edges with columns", with_edges), ("links", with_links):
    helps = hl.verdict(make(0, False)).helps
    shuffled = sum(hl.verdict(make(seed, True), seed=seed).helps is True for seed in range(RUNS))
    row(name, helps, shuffled)
    checks += [(f"{name} help", helps is True, 1, None), (f"shuffled {name}, false alarms", shuffled, None, 1)]
print()
for check in *checks, ("the graph helps on the generated data", choice.graph_helps is True, 1, None):
    target(*check)
target("generated data, false alarms", alarms, most=1)
finish()
