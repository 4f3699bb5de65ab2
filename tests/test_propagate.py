import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
from scipy import sparse

import hoplens as hl
from hoplens.engine.moments import column_variances

AGGREGATES = ["mean", "symmetric", "sum", "max", "min", "std"]
WORKED = ["1 2 0 3 1 2", "1 3/2 1 2 2 5/2", "7/6 11/8 7/6 2 2 9/4", "89/72 137/96 89/72 61/32 2 17/8"]
WORKED.append("1123/864 209/144 1123/864 179/96 125/64 129/64")


def big_graph(n=20_000, seed=0, weighted=False):
    rng = np.random.default_rng(seed)
    pairs = rng.integers(0, n, (10 * n, 2))
    return pairs, rng.random(len(pairs)) if weighted else None


def test_worked_example_against_fractions(cli):
    exact = [[Fraction(cell) for cell in row.split()] for row in WORKED]
    values = list(hl.history(*hl.example("six-nodes"), rounds=4))
    np.testing.assert_allclose(values, np.array(exact, float), rtol=1e-15)
    variances = [sum((v - sum(row) / 6) ** 2 for v in row) / 6 for row in exact]
    assert variances[:2] == [Fraction(11, 12), Fraction(11, 36)]
    printed = cli("propagate", "--example", "six-nodes", "--rounds", 4, "--json").json
    np.testing.assert_allclose(printed["variance"], np.array(variances, float), rtol=1e-14)


@pytest.mark.parametrize("aggregate", AGGREGATES)
@pytest.mark.parametrize("seed", range(24))
def test_every_option_against_the_reference(aggregate, seed):
    n, pairs, weights, directed = edges = reference.random_edges(seed)
    rng = np.random.default_rng(seed)
    include_self, restart, rounds = seed % 3 > 0, rng.choice([0, 0.2]), int(rng.integers(0, 4))
    x = rng.normal(size=(n, 3))
    if aggregate != "symmetric" and seed % 8 >= 4:
        x[rng.random(x.shape) < 0.4] = np.nan
    graph, before = hl.Graph.from_edges(pairs, nodes=n, weights=weights, directed=directed), x.copy()
    result = hl.propagate(graph, x, rounds=rounds, aggregate=aggregate, restart=restart, include_self=include_self)
    expected = reference.propagate(reference.receiving(*edges, include_self), x, rounds, aggregate, restart)
    np.testing.assert_allclose(result, expected, rtol=1e-11, atol=1e-12)
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize("aggregate", ["mean", "max", "std"])
@pytest.mark.parametrize("seed", range(8))
def test_keep_known_changes_only_the_gaps(aggregate, seed, tmp_path):
    n, pairs, weights, directed = edges = reference.random_edges(seed)
    rng = np.random.default_rng(seed)
    x = np.where(rng.random((n, 3)) < 0.5, np.nan, rng.normal(size=(n, 3)))
    graph = hl.Graph.from_edges(pairs, nodes=n, weights=weights, directed=directed)
    options = {"rounds": 3, "aggregate": aggregate, "include_self": seed % 3 > 0, "keep_known": True}
    result = hl.propagate(graph, x, **options)
    expected = reference.propagate(reference.receiving(*edges, seed % 3 > 0), x, 3, aggregate, keep_known=True)
    np.testing.assert_allclose(result, expected, rtol=1e-11, atol=1e-12)
    np.testing.assert_array_equal(result[~np.isnan(x)], x[~np.isnan(x)])
    hl.propagate_to_disk(graph, x, tmp_path / "out.npy", **options)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), result, rtol=1e-14)
    np.testing.assert_allclose(hl.explain(graph, x, 0, column=1, **options).result, result[0, 1], rtol=1e-12)


def test_keep_known_ends_at_the_harmonic_values():
    path, x = hl.Graph.from_edges([(0, 1), (1, 2), (2, 3)]), [0, np.nan, np.nan, 9]
    np.testing.assert_allclose(hl.limit(path, x, keep_known=True), [0, 3, 6, 9], atol=1e-8)
    assert hl.diagnose(path, x, keep_known=True, rounds=40).remaining[-1] < 1e-6


@pytest.mark.parametrize(("offset", "unit"), [(1e6, 1), (-1e6, 1), (0, 1e25), (0, 1e-25), (0.1, 0)])
@pytest.mark.parametrize("leaves", [3, 100_000])
def test_std_in_float32_far_from_zero(offset, unit, leaves):
    star = hl.Graph.from_edges(np.column_stack([np.zeros(leaves, int), np.arange(1, leaves + 1)]))
    x = (offset + unit * np.random.default_rng(0).integers(0, 2, (leaves + 1, 20))).astype(np.float32)
    result = hl.propagate(star, x, aggregate="std")
    np.testing.assert_allclose(result[0], (x - x[0]).std(axis=0, dtype=float), rtol=1e-4)
    np.testing.assert_allclose(result[1:], np.abs(x[1:] - x[0]) / 2, rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_width(dtype):
    n, pairs, _, _ = edges = reference.random_edges(4, 40)
    matrix, graph = reference.receiving(*edges), hl.Graph.from_edges(pairs, nodes=n)
    for width in [*range(140), 255, 300, 1433]:
        x = np.random.default_rng(width).random((n, width)).astype(dtype)
        result = hl.propagate(graph, x)
        assert result.dtype == dtype
        np.testing.assert_allclose(result, matrix @ x / matrix.sum(axis=1, keepdims=True), rtol=1e-6)
        np.testing.assert_allclose(column_variances(x), x.var(axis=0, dtype=float), rtol=1e-5)


@pytest.mark.parametrize("width", [1000, 1027, 1153])
def test_wide_rows(width):
    graph = hl.Graph.from_edges(big_graph(3000)[0], nodes=3000)
    x = np.random.default_rng(0).random((3000, width), np.float32)
    expected = (graph.to_scipy() @ x + x) / (graph.degrees[:, None] + 1)
    np.testing.assert_allclose(hl.propagate(graph, x), expected, rtol=1e-5)


@pytest.mark.parametrize("aggregate", ["mean", "symmetric", "sum"])
@pytest.mark.parametrize("weighted", [False, True])
def test_float32_at_a_hub_with_a_million_neighbours(aggregate, weighted):
    n = 1_000_001
    pairs = np.column_stack([np.zeros(n - 1, int), np.arange(1, n)])
    graph = hl.Graph.from_edges(pairs, weights=np.full(n - 1, 0.3) if weighted else None)
    x = np.column_stack([np.full(n, 0.1), np.random.default_rng(0).random(n) + 1]).astype(np.float32)
    if aggregate == "mean":
        x[5, 1] = np.nan
    exact = hl.propagate(graph, x.astype(float), aggregate=aggregate)
    np.testing.assert_allclose(hl.propagate(graph, x, aggregate=aggregate), exact, rtol=1e-5)


@pytest.mark.parametrize("weighted", [False, True])
def test_same_bits_for_any_thread_count_and_edge_order(weighted):
    pairs, weights = big_graph(weighted=weighted)
    pairs[:5000] = pairs[:5000] % 7  # many repeats, whose weights add up
    x = np.random.default_rng(1).random((20_000, 100), np.float32)
    results = []
    for threads in 1, 2, 7:
        order = np.random.default_rng(threads).permutation(len(pairs))
        graph = hl.Graph.from_edges(pairs[order], nodes=len(x), weights=weights[order] if weighted else None)
        results.append(hl.propagate(graph, x, rounds=2, threads=threads).tobytes())
    assert len(set(results)) == 1


def test_memory_is_the_output_and_one_buffer():
    graph = hl.Graph.from_edges(big_graph()[0], nodes=20_000)
    x = np.ones((20_000, 100), np.float32)
    hl.propagate(graph, x)
    for rounds, buffers in (1, 1), (5, 2):
        tracemalloc.start()
        hl.propagate(graph, x, rounds=rounds)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert buffers <= peak / x.nbytes < buffers + 0.1


@pytest.mark.parametrize(("offset", "scale"), [(1e6, 1), (0, 1e-30), (0, 1e30)])
def test_variance_is_accurate_at_any_offset_and_scale(offset, scale):
    x = (offset + scale * np.random.default_rng(0).integers(0, 2, (300_000, 16))).astype(np.float32)
    np.testing.assert_allclose(column_variances(x), x.astype(float).var(axis=0), rtol=1e-6)
    x[::3, 2] = np.nan
    np.testing.assert_allclose(column_variances(x), np.nanvar(x.astype(float), axis=0), rtol=1e-6)


@pytest.mark.parametrize("weight", [1e-60, 1e60])
def test_extreme_weights_in_float32(weight):
    graph = hl.Graph.from_edges([(0, 1), (1, 2)], weights=[weight, 3 * weight])
    result = hl.propagate(graph, np.float32([4, 1, 8]), include_self=False)
    assert (result.dtype, result.tolist()) == (np.float32, [1, 7, 1])


def test_forms_of_input():
    graph, x = hl.example("six-nodes")
    matrix, expected = np.column_stack([x, 2 * x]), np.outer([1, 1.5, 1, 2, 2, 2.5], [1, 2])
    for form in matrix.tolist(), matrix.astype(int), np.asfortranarray(matrix), sparse.coo_array(matrix):
        result = hl.propagate(graph, form)
        assert type(result) is np.ndarray and result.dtype == np.float64
        np.testing.assert_array_equal(result, expected)
    assert hl.propagate(graph, x.astype(np.float16)).dtype == np.float32
    assert hl.propagate(graph, np.ma.masked_equal(x, 0))[0] == 1.5
    for out in np.empty((6, 2)), np.empty((2, 6)).T:
        assert hl.propagate(graph, matrix, out=out) is out
        np.testing.assert_array_equal(out, expected)


def test_history_is_not_disturbed_by_edits():
    steps = hl.history(*hl.example("six-nodes"), rounds=2)
    next(steps)[:] = 0
    next(steps)[:] = 0
    assert next(steps)[5] == 2.25


def test_tables_join_by_id():
    graph = hl.Graph.from_edges([("a", "b"), ("b", "c")])
    series = hl.propagate(graph, pd.Series({"z": 7, "b": 3, "a": 0}, name="x"))
    assert (series.name, list(series.items())) == ("x", [("z", 7), ("b", 1.5), ("a", 1.5), ("c", 3)])
    data = {"x": [9, 0, 3], "ID": ["c", "a", "b"], "label": [1, 2, 3]}
    for library in pd, pl:
        with pytest.warns(UserWarning, match="label"):
            result = hl.propagate(graph, library.DataFrame(data))
        assert isinstance(result, library.DataFrame)
        assert {name: list(result[name]) for name in result.columns} == {
            "ID": ["c", "a", "b"],
            "x": [6, 1.5, 4],
        }
    with pytest.raises(hl.InputError, match="default index"):
        hl.propagate(hl.Graph.from_edges([(1, 2), (2, 3)]), pd.DataFrame({"x": [0, 3, 9]}))


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.ones(5), {}, r"received \(5,\)"),
        (np.ones((6, 2, 2)), {}, r"\(6, 2, 2\)"),
        (np.ones(6), {"rounds": -1}, "received -1"),
        (np.ones(6), {"rounds": 1.5}, "received 1.5"),
        (np.ones(6), {"aggregate": "avg"}, "'avg'"),
        (np.ones(6), {"restart": 2}, "received 2"),
        (np.ones(6), {"threads": 0}, "received 0"),
        (np.ones(6), {"out": np.ones(6, np.float32)}, "received float32"),
        (list("abcdef"), {}, "real numbers"),
        ([0, 1, np.nan, 3, 4, 5], {"aggregate": "symmetric"}, "node 2"),
        (np.full(6, 1e37, np.float32), {"aggregate": "sum", "rounds": 9}, "overflow float32 in round 3"),
        *[([np.nan, 1, -np.inf, 3, 4, 5], {"aggregate": name}, "node 2 has -inf") for name in AGGREGATES],
        ([0, 1, np.inf, 3, 4, 5], {"rounds": 0}, "node 2 has inf"),
    ],
)
def test_bad_input(x, options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.propagate(hl.example("six-nodes")[0], x, **options)


def test_out_must_not_be_the_input():
    graph, x = hl.example("six-nodes")
    with pytest.raises(hl.InputError, match="share memory"):
        hl.propagate(graph, x, out=x)
