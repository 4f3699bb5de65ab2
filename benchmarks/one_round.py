"""One round of the mean in float32, allocation included, beside the faster of torch and DGL.

The graph is in use: it has had some rounds, so it has its order of visits if one helps. "First" is a round in the
graph's own order, as on a first call. Arguments pick the "real" or the "generated" graphs.
"""

import sys
from functools import partial

import numpy as np

import hoplens as hl
from benchmarks import graphs, peers
from benchmarks.harness import finish, geometric_mean, heading, ms, race, race_after_pauses, row, target
from hoplens.engine.locality import in_own_order

WIDTHS = 16, 40, 64, 100, 128, 256, 300
GENERATED = {  # nodes, edges, and their options
    "groups of 100, 95% inside": (400_000, 3_000_000, {"group": 100, "inside": 0.95}),
    "groups of 1,000, 82% inside": (1_000_000, 11_000_000, {}),
    "groups of 10,000, 60% inside": (400_000, 3_000_000, {"group": 10_000, "inside": 0.6}),
    "no groups": (400_000, 3_000_000, {"inside": 0}),
}


def contest(graph, width, others):
    """The calls, and the check of their results."""
    x = graphs.features(graph, width)
    expected = hl.propagate(graph, x)[::97].copy()
    hl.propagate(graph, x, rounds=max(2000 // width, 4) if graph.num_nodes < 200_000 else 4)  # the use

    def check(name, result):
        divisor = graph.degrees[::97, None] + 1 if name == "DGL" else 1
        np.testing.assert_allclose(result[::97] / divisor, expected, rtol=1e-4)

    ours = {"hoplens": partial(hl.propagate, graph, x), "first": partial(hl.propagate, in_own_order(graph), x)}
    return {**ours, **{name: partial(call, x) for name, call in others.items()}}, check


def lead(times, ours="hoplens"):
    return min(times.get("torch"), times.get("DGL", np.inf)) / times[ours]


def cells(times):
    return *(ms(times[name]) if name in times else "-" for name in ("hoplens", "torch", "DGL")), f"{lead(times):.2f}x"


def real():
    columns = "hoplens", "torch", "DGL", "Lead"
    heading("One round on real graphs, ms", "Graph", "Columns", *columns, *(f"{c}, paused" for c in columns), "First")
    leads = {}
    for name, graph in graphs.all_real(40_000):
        others = peers.mean_rounds(graph)
        for width in WIDTHS:
            calls, check = contest(graph, width, others)
            busy = race(calls, check, seconds=0.08, ours=2)
            paused = race_after_pauses({key: call for key, call in calls.items() if key != "first"}, 11)
            row(name, width, *cells(busy), *cells(paused), f"{lead(busy, 'first'):.2f}x")
            leads.setdefault(name, []).append([lead(busy), lead(paused), lead(busy, "first")])
    if not leads:
        return print("skipped the real graphs: ../shared/data is not here")
    heading("Leads: geometric means over the widths", "Graph", "Back to back", "After a pause", "First")
    leads["all"] = np.vstack(list(leads.values()))
    for name, each in leads.items():
        row(name, *(f"{geometric_mean(column):.2f}x" for column in np.transpose(each)))
    print()
    target("real graphs, geometric mean of both timings", geometric_mean(leads["all"][:, :2].ravel()), least=2)
    return target("real graphs, the least lead", leads["all"][:, :2].min(), least=1.3)


def generated():
    heading("One round on generated graphs, ms", "Graph", "Columns", "hoplens", "torch", "DGL", "Lead", "First")
    leads = {}
    for name, (nodes, edges, options) in GENERATED.items():
        graph = graphs.clustered(nodes, edges, **options)
        others = peers.mean_rounds(graph)
        for width in 24, 100, 256:
            times = race(*contest(graph, width, others), ours=2)
            row(name, width, *cells(times), f"{lead(times, 'first'):.2f}x")
            leads.setdefault(name, []).append(lead(times))
    print()
    for name, each in leads.items():
        target(f"generated, {name}, geometric mean", geometric_mean(each), least=2)


for part in sys.argv[1:] or ("real", "generated"):
    {"real": real, "generated": generated}[part]()
finish()
