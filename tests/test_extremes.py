"""Limits and measures where rounds are slow, or numbers very large or small."""

from fractions import Fraction

import numpy as np
import pytest
import reference

import hoplens as hl
from hoplens.analysis import filling
from hoplens.analysis.elimination import eliminated_limit
from hoplens.engine.aggregates import MEAN
from hoplens.engine.operator import operator_of
from hoplens.engine.rounds import Rounds


def path(count, **options):
    return hl.Graph.from_edges(np.column_stack([np.arange(count - 1), np.arange(1, count)]), **options)


@pytest.mark.parametrize("seed", range(12))
def test_the_limit_with_gaps_equals_passing_the_rounds(seed, monkeypatch):
    monkeypatch.setattr(filling, "_QUICK_ROUNDS", 1)
    rng = np.random.default_rng(seed)
    pairs = rng.integers(0, 30, (40, 2))
    graph = hl.Graph.from_edges(pairs, nodes=30, weights=rng.random(40) + 0.5 if seed % 2 else None)
    x = np.where(rng.random((30, 3)) < 0.1, rng.random((30, 3)), np.nan)
    np.testing.assert_allclose(hl.limit(graph, x), hl.propagate(graph, x, rounds=20_000), atol=1e-9)


def test_gaps_that_fill_slowly_take_few_rounds(monkeypatch):
    steps, step = [], Rounds.step
    monkeypatch.setattr(Rounds, "step", lambda *args: steps.append(1) or step(*args))
    x = np.append(np.arange(2000.0), np.full(2000, np.nan))
    assert hl.diagnose(path(4000), x).remaining[0] == 1 and len(steps) < 40


@pytest.mark.parametrize(("dtype", "size"), [("f4", 1e20), ("f4", 1e30), ("f4", 1e-25), ("f8", 1e200), ("f8", 1e-200)])
def test_measures_do_not_depend_on_the_unit(dtype, size):
    graph, x = hl.example("six-nodes")
    usual, scaled = hl.diagnose(graph, x), (x * size).astype(dtype)
    for name in "remaining", "energy", "rank":
        np.testing.assert_allclose(getattr(hl.diagnose(graph, scaled), name), getattr(usual, name), rtol=1e-3)
    assert hl.energy(graph, scaled) == pytest.approx(usual.energy[0], rel=1e-5)
    assert hl.remaining(graph, hl.propagate(graph, scaled), scaled) == pytest.approx(usual.remaining[1], rel=1e-5)


@pytest.mark.parametrize("count", [200, 5000])
def test_the_limit_of_a_directed_cycle_is_the_average(count):
    graph = hl.Graph.from_edges([(i, (i + 1) % count) for i in range(count)], directed=True)
    np.testing.assert_allclose(hl.limit(graph, np.arange(float(count))), (count - 1) / 2)


def test_a_tiny_weight_decides_the_limit():
    assert hl.limit(path(2, weights=[1e-12], directed=True), [5.0, 1.0]).tolist() == [5, 5]
    pairs, weak = [(0, 1), (1, 0), (2, 3), (3, 2), (1, 2), (2, 1)], Fraction(1, 10**12)
    graph = hl.Graph.from_edges(pairs, weights=[1, 1, 1, 1, 3e-12, 1e-12], directed=True)
    masses = [3 * 2, 3 * (2 + weak), 2 + 3 * weak, 2]  # what flows over each edge equals what flows back
    np.testing.assert_allclose(hl.limit(graph, [0.0, 0, 1, 1]), float(sum(masses[2:]) / sum(masses)), rtol=1e-12)
    with pytest.raises(hl.InputError, match="so weak"):
        hl.limit(graph, [0.0, 0, 1, 1], include_self=False)


@pytest.mark.parametrize("seed", range(12))
def test_elimination_equals_passing_the_rounds(seed):
    count, pairs, weights, _ = reference.random_edges(seed, 15)
    graph = hl.Graph.from_edges(pairs, nodes=count, weights=weights, directed=True)
    x = np.random.default_rng(seed).random((count, 2))
    expected = hl.propagate(graph, x, rounds=20_000)
    np.testing.assert_allclose(eliminated_limit(operator_of(graph, MEAN), x), expected, atol=1e-9)


def test_symmetric_with_extreme_weights_is_right_or_refused():
    x = np.float32([1, 2, 4])
    for weight in 1e100, 1e300:
        ends = hl.limit(path(3, weights=[weight] * 2), x, aggregate="symmetric")
        np.testing.assert_allclose(ends, np.sqrt([1, 2, 1]) * (5 + 2 * 2**0.5) / 4, rtol=1e-6)
        with pytest.raises(hl.InputError, match="overflow float32"):
            hl.propagate(path(3, weights=[weight] * 2, directed=True), x, aggregate="symmetric")
