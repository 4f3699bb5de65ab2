import numpy as np
import pytest

import hoplens as hl
from hoplens.engine import locality
from hoplens.graph.graph import derived
from hoplens.runtime.caches import Caches


def clustered(inside, weighted=False, directed=False, n=30_000):
    rng = np.random.default_rng(0)
    a = rng.integers(0, n, 10 * n)
    b = np.where(rng.random(len(a)) < inside, a // 100 * 100 + rng.integers(0, 100, len(a)), rng.integers(0, n, len(a)))
    pairs = rng.permutation(n)[np.column_stack([a, b])]
    return hl.Graph.from_edges(pairs, nodes=n, weights=rng.random(len(a)) if weighted else None, directed=directed)


@pytest.fixture(autouse=True)
def small_caches(monkeypatch):
    for module in "locality", "rounds":
        monkeypatch.setattr(f"hoplens.engine.{module}.caches", lambda: Caches(1 << 16, 1 << 20))


def visits(graph):
    return derived(graph, "locality", None).visits(1, 1, None)


@pytest.mark.parametrize("rounds", [5, 6, 7])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ({}, {}),
        ({"weighted": True, "directed": True}, {"aggregate": "symmetric", "include_self": False}),
        ({"weighted": True}, {"aggregate": "symmetric", "restart": 0.1}),
        ({"weighted": True}, {"aggregate": "max"}),
    ],
)
def test_reordering_changes_no_bit(kind, options, rounds):
    x = np.random.default_rng(1).random((30_000, 128), np.float32)
    expected = hl.propagate(locality.in_own_order(clustered(0.9, **kind)), x, rounds=rounds, **options)
    graph = clustered(0.9, **kind)
    np.testing.assert_array_equal(hl.propagate(graph, x, rounds=rounds, **options), expected)
    assert sorted(visits(graph).order) == list(range(30_000))


@pytest.mark.parametrize(("inside", "rounds"), [(0, 16), (0.9, 1)])
def test_no_reordering_where_it_cannot_pay(inside, rounds):
    graph = clustered(inside)
    hl.propagate(graph, np.ones((30_000, 100), np.float32), rounds=rounds)
    assert visits(graph) is None
