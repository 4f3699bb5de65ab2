"""The graphs that benchmarks run on: public ones from ../shared/data where it exists, and generated ones."""

from pathlib import Path

import numpy as np

import hoplens as hl

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def real(name):
    """A public data set, or None if it is not here."""
    folder = DATA / name
    if not folder.is_dir():
        print(f"skipped {name}: ../shared/data is not here")
        return None
    features = next(folder.glob("features.*"), None)
    nodes = next(folder.glob("nodes.*"), None)
    return hl.read_dataset(next(folder.glob("edges.*")), nodes=nodes, features=features)


def all_real(least_edges):
    """The name and the graph of each public data set with so many edges."""
    found = ((folder.name, real(folder.name).graph) for folder in sorted(DATA.glob("*/")))
    return [(name, graph) for name, graph in found if graph.num_edges >= least_edges]


def clustered_pairs(nodes, edges, inside=0.82, seed=0, group=1000):
    """Heavy-tailed degrees, a share of the edges inside groups of nodes, and shuffled ids and rows."""
    rng = np.random.default_rng(seed)
    appeal = rng.pareto(2.0, nodes) + 1
    sources = np.repeat(np.arange(nodes), rng.multinomial(edges, appeal / appeal.sum()))
    rng.shuffle(sources)
    near = np.minimum(sources // group * group + rng.integers(0, group, edges), nodes - 1)
    targets = np.where(rng.random(edges) < inside, near, rng.integers(0, nodes, edges))
    return rng.permutation(nodes)[np.column_stack([sources, targets])]


def clustered(nodes, edges, **options):
    return hl.Graph.from_edges(clustered_pairs(nodes, edges, **options), nodes=nodes)


def random(nodes, edges):
    return hl.Graph.from_edges(np.random.default_rng(0).integers(0, nodes, (edges, 2)), nodes=nodes)


def features(graph, width, dtype=np.float32):
    return np.random.default_rng(1).random((graph.num_nodes, width), dtype)


def unused(graph):
    """The same graph with nothing cached on it."""
    return hl.Graph(graph.csr, None, graph.directed, graph.report)
