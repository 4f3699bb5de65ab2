"""One round of the mean in float32, allocation included, and what the variance adds to it.

A graph that is used again and again gets a cached order of visits, if it has clusters. So we are timed
twice: in the graph's own order, as on a first call, and on a graph that has been used.
"""

from functools import partial

import numpy as np

import hoplens as hl
from benchmarks import graphs, peers
from benchmarks.harness import finish, geometric_mean, heading, ms, race, row, target
from hoplens.data.features import features_of
from hoplens.engine.locality import in_own_order
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule

WIDTHS = 1, 7, 16, 50, 100, 128, 300


def cases():
    for name in "cora", "amazon_computers", "snap_twitter":
        if dataset := graphs.real(name):
            yield name, dataset.graph
    yield "clustered 170k", graphs.clustered(170_000, 1_200_000)
    yield "random 300k", graphs.random(300_000, 2_000_000)
    yield "clustered 1M", graphs.clustered(1_000_000, 11_000_000)


def compare(graph, x, others):
    plain = in_own_order(graph)
    expected = hl.propagate(graph, x)[::97].copy()

    def check(name, result):
        divisor = graph.degrees[::97, None] + 1 if name == "DGL" else 1
        np.testing.assert_allclose(result[::97] / divisor, expected, rtol=1e-4)

    hl.propagate(graph, x, rounds=32 if x.shape[1] == 16 else 2)  # the use
    ours = {"used": partial(hl.propagate, graph, x), "own order": partial(hl.propagate, plain, x)}
    return race({**ours, **{name: partial(call, x) for name, call in others.items()}}, check, ours=2)


def variance_cost(graph, x):
    """What the variance adds to a round, as a share of it."""
    passes = {measure: Rounds(features_of(graph, x), Rule(), measure=measure) for measure in (False, True)}
    times = race({measure: partial(rounds.run, 1) for measure, rounds in passes.items()}, seconds=0.4)
    return times[True] / times[False] - 1


wide, first, small, added = [], [], [], []
heading(
    "One round, ms",
    "Graph",
    "Columns",
    "Own order",
    "Used graph",
    "SciPy",
    "torch",
    "PyG",
    "DGL",
    "Lead",
    "Variance adds",
)
for name, graph in cases():
    others, large = peers.mean_rounds(graph), 2 * graph.num_edges + graph.num_nodes >= 1_000_000
    for width in WIDTHS:
        x = graphs.features(graph, width)
        times = compare(graph, x, others)
        cells = [
            ms(times[key]) if key in times else "-" for key in ("own order", "used", "SciPy", "torch", "PyG", "DGL")
        ]
        ours, own_order = times.pop("used"), times.pop("own order")
        lead, cost = min(times.values()) / ours, ""
        if large and width >= 16:
            wide.append(lead)
            first.append(min(times.values()) / own_order)
            added.append(variance_cost(graph, x))
            cost = f"{added[-1]:.0%}"
        else:
            small.append(times["SciPy"] / ours)
        row(name, width, *cells, f"{lead:.2f}x", cost)
print()
target("lead over the fastest peer, 1M+ entries and 16+ columns, geometric mean", geometric_mean(wide), least=2)
target("the same in the graph's own order", geometric_mean(first), least=2)
target("the smallest such lead", min(wide), least=1)
target("the smallest lead over SciPy in the other cases", min(small), least=1)
target("what the variance adds to a round, at most", max(added), most=0.15)
finish()
