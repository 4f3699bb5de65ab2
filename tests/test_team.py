"""However a round is cut up, staged and shared out, it has the same bits."""

import time

import numpy as np
import pytest

import hoplens as hl
from hoplens.data.features import features_of
from hoplens.engine import plan, tasks
from hoplens.engine.aggregates import aggregate_named
from hoplens.engine.operator import operator_of
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule
from hoplens.runtime.caches import Caches

RULES = [
    {},
    {"aggregate": "symmetric", "restart": 0.1},
    {"aggregate": "max"},
    {"aggregate": "std"},
    {"keep_known": True},
]


def dense_graph(weighted=False):
    rng = np.random.default_rng(0)
    pairs = (rng.random((60_000, 2)) ** 2 * 1500).astype(int)  # with hubs
    return hl.Graph.from_edges(pairs, nodes=1500, weights=rng.random(len(pairs)) if weighted else None)


@pytest.mark.parametrize(
    ("width", "rule"), [*((width, {}) for width in (16, 40, 61, 300)), *((96, rule) for rule in RULES)]
)
def test_staging_and_threads_change_no_bit(width, rule, monkeypatch):
    x = np.random.default_rng(1).random((1500, width), np.float32)
    x[::7] = np.nan if rule.get("keep_known") else x[::7]
    monkeypatch.setattr(plan, "caches", lambda: Caches(1 << 30, 1 << 30))
    expected = hl.propagate(dense_graph(bool(rule)), x, rounds=2, threads=1, **rule)
    monkeypatch.setattr(plan, "caches", lambda: Caches(1 << 12, 1 << 30))
    monkeypatch.setattr(tasks, "_MOST_WORK", 60_000)  # so that the caller leaves the kernel and returns
    graph = dense_graph(bool(rule))
    for threads in 1, 2, 3, 9:
        for _ in range(5):
            np.testing.assert_array_equal(hl.propagate(graph, x, rounds=2, threads=threads, **rule), expected)
    assert plan.plan_for(operator_of(graph, aggregate_named(rule.get("aggregate", "mean"))), x, threads=2).is_staged


def test_idle_helpers_stop_spinning():
    hl.propagate(dense_graph(), np.ones((1500, 64), np.float32), threads=4)
    time.sleep(0.3)  # other libraries' threads spin longer
    began = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - began < 0.15


def test_after_an_error_no_helper_writes_and_the_team_still_serves(monkeypatch):
    monkeypatch.setattr(tasks, "_MOST_WORK", 60_000)
    graph, x = dense_graph(), np.ones((1500, 3000), np.float32)

    def stop(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Rounds(features_of(graph, x), Rule(), threads=3, progress=stop).run(1, out := np.zeros_like(x))
    seen = out.copy()
    assert (hl.propagate(graph, x, threads=3) == 1).all()
    np.testing.assert_array_equal(out, seen)
