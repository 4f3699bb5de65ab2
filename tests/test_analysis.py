import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
from scipy import sparse
from sklearn.linear_model import Ridge

import hoplens as hl
from hoplens.learn.ridge import PENALTIES, ridge


def case(seed, columns=2):
    n, pairs, weights, directed = edges = reference.random_edges(seed)
    graph = hl.Graph.from_edges(pairs, nodes=n, weights=weights, directed=directed)
    return graph, reference.receiving(*edges), np.random.default_rng(seed).normal(size=(n, columns))


def step_matrix(matrix, aggregate):
    d = matrix.sum(axis=1)
    return matrix / d[:, None] if aggregate == "mean" else matrix / np.sqrt(np.outer(d, d))


def data(shared, name):
    folder = shared / "data" / name
    return hl.read_dataset(folder / "edges.csv", nodes=folder / "nodes.csv", features=next(folder.glob("features.*")))


RATE_GRAPHS = {
    "one edge": nx.path_graph(2),
    "an edge and a lone node": nx.disjoint_union(nx.path_graph(2), nx.empty_graph(1)),
    "three nodes": nx.path_graph(3),
    "complete": nx.complete_graph(410),
    "cliques and one short path": nx.disjoint_union_all([*[nx.complete_graph(4)] * 110, nx.path_graph(3)]),
    "equal components": nx.disjoint_union_all([nx.cycle_graph(6)] * 70),
    "star": nx.star_graph(500),
    "bipartite, led by a negative eigenvalue": nx.complete_bipartite_graph(200, 250),
    "bipartite, with both ends alike": nx.hypercube_graph(9),
    "long path": nx.path_graph(600),
    "grid": nx.grid_2d_graph(25, 25),
}


@pytest.mark.parametrize("weight", [1.0, 1e6])
@pytest.mark.parametrize("name", RATE_GRAPHS)
def test_the_rate_is_the_largest_eigenvalue_below_the_trivial_ones(name, weight):
    adjacency = weight * nx.to_numpy_array(RATE_GRAPHS[name])
    values = np.linalg.eigvalsh(step_matrix(adjacency + np.eye(len(adjacency)), "symmetric"))
    expected = np.abs(values[: -nx.number_connected_components(RATE_GRAPHS[name])]).max()
    first, again = (hl.rate(hl.Graph.from_scipy(sparse.csr_array(adjacency))) for _ in range(2))
    assert first == pytest.approx(expected, abs=1e-4) and again == pytest.approx(first, abs=1e-12)


def test_six_nodes_end_at_29_18():
    np.testing.assert_allclose(hl.limit(*hl.example("six-nodes")), 29 / 18, rtol=1e-15)


@pytest.mark.parametrize("aggregate", ["mean", "symmetric"])
@pytest.mark.parametrize("seed", range(16))
def test_limit_and_measures_against_dense_algebra(aggregate, seed):
    graph, matrix, x = case(seed)
    step, d, restart = step_matrix(matrix, aggregate), matrix.sum(axis=1), 0.15 * (seed % 3 == 0)
    end = np.linalg.matrix_power(step, 2**18) @ x
    if restart:
        end = np.linalg.solve(np.eye(len(x)) - (1 - restart) * step, restart * x)
    np.testing.assert_allclose(hl.limit(graph, x, aggregate=aggregate, restart=restart), end, atol=1e-8)

    result, h, distances = hl.diagnose(graph, x, rounds=5, aggregate=aggregate, restart=restart), x, []
    for k in range(6):
        g = h if aggregate == "mean" else h / np.sqrt(d)[:, None]
        edges = (matrix * ((g[:, None] - g) ** 2).sum(axis=2)).sum() / (1 if graph.directed else 2)
        shares = (singular := np.linalg.svd(h, compute_uv=False)) / singular.sum()
        expected = [h.var(axis=0).mean(), edges / (d @ (g**2).sum(axis=1)), np.exp(-shares @ np.log(shares + 1e-300))]
        np.testing.assert_allclose([result.variance[k], result.energy[k], result.rank[k]], expected, 1e-6, 1e-12)
        np.testing.assert_allclose(hl.energy(graph, 7 * h, aggregate=aggregate), expected[1], atol=1e-12)
        distances.append(((h - end) ** 2).sum(axis=1) @ (d if aggregate == "mean" else d**0))
        h = (1 - restart) * step @ h + restart * x
    if graph.num_edges:
        np.testing.assert_allclose(result.remaining, np.array(distances) / distances[0], atol=1e-7)
    if not graph.directed:
        assert restart or (np.diff(result.remaining) <= 1e-15).all()
        values = np.sort(np.linalg.eigvalsh(step_matrix(matrix, "symmetric")))[: -graph.num_components]
        assert result.rate == pytest.approx(np.abs(values).max(initial=0), abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_limit_with_missing_values(seed):
    graph, _, x = case(seed)
    x[np.random.default_rng(seed).random(x.shape) < 0.5] = np.nan
    for aggregate in "mean", "max":
        expected = hl.propagate(graph, x, rounds=20_000, aggregate=aggregate)
        np.testing.assert_allclose(hl.limit(graph, x, aggregate=aggregate), expected, atol=1e-8)


def test_energy_stays_accurate_in_float32_as_the_values_converge():
    rng = np.random.default_rng(0)
    graph, x = hl.Graph.from_edges(rng.integers(0, 20_000, (150_000, 2))), rng.random((20_000, 4), np.float32)
    by_edges = [hl.energy(graph, h) for h in hl.history(graph, x, rounds=12)]
    assert by_edges[-1] < 1e-7
    np.testing.assert_allclose(hl.diagnose(graph, x, rounds=12).energy, by_edges, rtol=5e-3)


def test_no_limit_is_said():
    pair = hl.Graph.from_edges([(0, 1)])
    for options in {"aggregate": "sum"}, {"include_self": False}:
        with pytest.raises(hl.InputError, match="not available"):
            hl.limit(pair, [0, 1], **options)
    result = hl.diagnose(pair, [0, 1], aggregate="sum")
    assert np.isnan(result.remaining).all() and "not available" in result.notes[0]


def test_variance_rises_on_two_hubs_but_remaining_falls():
    result = hl.diagnose(*hl.example("two-hubs"))
    assert result.variance[:2] == pytest.approx([3, 3.09]) and (np.diff(result.remaining) < 0).all()


@pytest.mark.parametrize("value", [0, 0.1, 1e6])
def test_constant_features(value):
    result = hl.diagnose(hl.example("karate")[0], np.full((34, 3), value, np.float32))
    assert not np.any([result.variance, result.remaining, result.energy]) and np.isfinite(result.rank).all()


def test_cora_with_a_large_offset(shared):
    cora = data(shared, "cora")
    x = cora.x[:, :40].toarray().astype(np.float32)
    plain, moved = hl.diagnose(cora.graph, x), hl.diagnose(cora.graph, x + np.float32(1e6))
    np.testing.assert_allclose([moved.remaining, moved.variance], [plain.remaining, plain.variance], rtol=1e-4)
    assert (np.diff(moved.remaining) < 0).all() and round(plain.rate, 4) == 0.9964
    end = hl.limit(cora.graph, x.astype(float))
    np.testing.assert_allclose(hl.propagate(cora.graph, end), end, atol=1e-14)


@pytest.mark.parametrize(("name", "least"), [("cora", 0.81), ("citeseer", 0.71)])
def test_chosen_rounds_match_the_gcn_paper(shared, name, least):
    d = data(shared, name)
    choice = hl.choose_rounds(d.graph, d.x, d.labels, d.split)
    assert choice.test_score >= least > choice.no_graph_score > choice.guess_score
    shuffled, test = d.labels.copy(), d.split == "test"
    shuffled[test] = np.random.default_rng(0).permutation(shuffled[test])
    other = hl.choose_rounds(d.graph, d.x, shuffled, d.split)
    assert other.rounds == choice.rounds and (other.scores == choice.scores).all() and other.test_score < 0.3


def test_smoothing_does_not_help_on_texas_and_minesweeper_is_unbalanced(shared):
    d = data(shared, "texas")
    assert "Do not smooth" in repr(choice := hl.choose_rounds(d.graph, d.x, d.labels, d.split)) and choice.rounds == 0
    d = data(shared, "minesweeper")
    choice = hl.choose_rounds(d.graph, d.x, d.labels, d.split)
    assert (choice.metric, choice.guess_score) == ("ROC AUC", 0.5) and choice.test_score > 0.65


@pytest.mark.parametrize("shape", [(50, 8), (8, 50), (900, 850)])
def test_ridge_against_a_direct_solve(shape):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=shape), rng.normal(size=(shape[0], 3))
    fitted = ridge(x.copy(), y, lambda x: np.ones(x.shape[1]), leaves_out=True)
    for i in range(len(PENALTIES)):
        penalty = PENALTIES[i] * ((x - x.mean(axis=0)) ** 2).sum() / min(shape)
        np.testing.assert_allclose(fitted.weights[:, i], Ridge(penalty).fit(x, y).coef_.T, atol=1e-8)
        np.testing.assert_allclose(fitted.left_out[i, :1], Ridge(penalty).fit(x[1:], y[1:]).predict(x[:1]), atol=1e-5)


def noisy_ring(n=2000):
    clean = np.sin(np.arange(n) * 2 * np.pi / 50)
    graph = hl.Graph.from_edges([(i, (i + 1) % n) for i in range(n)])
    return graph, clean, clean + np.random.default_rng(0).normal(0, 0.5, n)


def test_denoising_and_numeric_labels():
    graph, clean, noisy = noisy_ring()
    errors = [np.mean((h - clean) ** 2) for h in hl.history(graph, noisy, rounds=32)]
    assert errors[hl.choose_rounds(graph, noisy, rounds=32).rounds] < 1.1 * min(errors)
    choice = hl.choose_rounds(graph, noisy, pd.Series(clean).sample(500, random_state=0))
    assert choice.metric == "R squared" and choice.test_score > 0.9 > choice.no_graph_score


@pytest.mark.parametrize("form", ["id column", "index", "polars", "vectors", "masks"])
def test_labels_beside_a_shuffled_table_stay_with_their_nodes_and_out_of_the_features(form):
    graph, clean, noisy = noisy_ring(400)
    y, part = (clean > 0).astype(int), np.resize(["train", "val", "test"], 400)
    table = pd.DataFrame({"id": range(400), "x": noisy, "y": y, "part": part}).sample(
        frac=1, random_state=0, ignore_index=True
    )
    by_id, polars = table.set_index("id"), pl.DataFrame(table.to_dict("list"))
    arguments = {
        "id column": (table, table.y, table.part),
        "index": (by_id, by_id.y.sort_index(), by_id.part),
        "polars": (polars, polars["y"], polars["part"]),
        "vectors": (table[["id", "x"]], table.y.to_numpy(), table.part.tolist()),
        "masks": (noisy, by_id.y, {name: by_id.part == name for name in ("train", "val", "test")}),
    }[form]
    np.testing.assert_array_equal(
        hl.choose_rounds(graph, *arguments).scores, hl.choose_rounds(graph, noisy, y, part).scores
    )


def test_huge_sums_and_pandas_na():
    graph, x = hl.example("karate")
    labels = [pd.NA, *np.arange(1, 34) // 17]
    large, plain = (
        hl.choose_rounds(graph, values, labels, aggregate="sum", rounds=30) for values in (np.float32(x), x)
    )
    np.testing.assert_array_equal(large.scores, plain.scores)


def test_nothing_to_choose_without_edges():
    with pytest.raises(hl.InputError, match="no edges"):
        hl.choose_rounds(hl.Graph.from_edges([], nodes=3), [1, 2, 3])


def test_cross_validation_against_its_formula():
    graph, matrix, x = case(0)
    power = np.linalg.matrix_power(step_matrix(matrix, "mean"), 3)
    expected = np.mean((x - power @ x) ** 2) / (1 - power.trace() / len(x)) ** 2
    assert hl.choose_rounds(graph, x).scores[3] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("labels", "split", "message"),
    [
        ([None] * 6, None, "no node"),
        ([1] * 6, None, "two classes"),
        ([0, 1], None, "received"),
        ([0, 1] * 3, ["x"] * 6, "'x'"),
    ],
)
def test_bad_labels(labels, split, message):
    with pytest.raises(hl.InputError, match=message):
        hl.choose_rounds(*hl.example("six-nodes"), labels, split)


@pytest.mark.parametrize("aggregate", ["mean", "symmetric", "sum", "max"])
@pytest.mark.parametrize("seed", range(12))
def test_explain_and_influence_agree_with_propagate(aggregate, seed):
    graph, _, x = case(seed)
    options = {"aggregate": aggregate, "rounds": 1 + seed % 3, "restart": 0.3 * (seed % 5 == 0)}
    expected = hl.propagate(graph, x, **options)[0, 1]
    told = hl.explain(graph, sparse.csr_array(x), 0, column=1, **options)
    combined = (max if aggregate == "max" else sum)(term.value * term.weight for term in told.terms) / told.divisor
    assert told.result == expected == pytest.approx((1 - told.restart) * combined + told.restart * told.start)
    if aggregate != "max":
        assert sum(w * x[u, 1] for u, w in hl.influence(graph, 0, **options).items()) == pytest.approx(expected)


def test_explain_reads_only_the_neighbourhood():
    graph, x = hl.example("path")
    x[3:] = np.inf
    assert str(hl.explain(graph, x, 0, rounds=2)) == "(4 + 2.667) / 2 = 3.333"


def test_command(cli, tmp_path):
    result = cli("diagnose", "--example", "karate", "--label", "label", "--plot", "plot.png", "--json").json
    assert len(result["remaining"]) == 17 and result["best_rounds"] > 0 and result["test_score"] > 0.8
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "e.csv").write_text("0,1\n1,2\n")
    assert "random" in cli("diagnose", "e.csv").err
    assert "cannot choose 0" in cli("diagnose", "--example", "six-nodes").out


@pytest.mark.parametrize("rule", [{}, {"restart": 0.2}, {"aggregate": "max"}, {"aggregate": "sum"}])
def test_sparse_features_in_bands_equal_dense_ones(rule, monkeypatch):
    from scipy import sparse

    from hoplens.runtime.caches import Caches

    monkeypatch.setattr("hoplens.data.matrix.caches", lambda: Caches(1, 1))
    rng = np.random.default_rng(0)
    graph = hl.Graph.from_edges(rng.integers(0, 60, (150, 2)), nodes=60)
    x = sparse.random_array((60, 300), density=0.05, format="csr", random_state=rng)
    x.data[0] = np.nan
    for rounds in 0, 1, 3:
        np.testing.assert_array_equal(*(hl.propagate(graph, each, rounds=rounds, **rule) for each in (x, x.toarray())))
    banded, whole = (hl.diagnose(graph, each, rounds=5, **rule) for each in (x, x.toarray()))
    np.testing.assert_allclose(list(banded.by_round().values()), list(whole.by_round().values()), rtol=1e-7)
    assert banded.notes == whole.notes
