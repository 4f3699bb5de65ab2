"""Hop features against SciPy, and label columns that cannot leak."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import reference
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import hoplens as hl
from hoplens.sklearn import HopFeatures

PATH = hl.Graph.from_edges([("a", "b"), ("b", "c")], nodes=list("abcd"))


def planted(n=600, seed=0, inside=0.9):
    rng = np.random.default_rng(seed)
    y, sources = np.arange(n) % 2, rng.integers(0, n, 4 * n)
    targets = (sources + 2 * rng.integers(0, n, 4 * n) + (rng.random(4 * n) > inside)) % n
    return hl.Graph.from_edges(np.column_stack([sources, targets]), nodes=n), rng.normal(size=(n, 3)), y


@pytest.mark.parametrize("seed", range(12))
def test_every_column_against_the_reference(seed):
    n, pairs, weights, directed = edges = reference.random_edges(seed)
    rng, matrix = np.random.default_rng(seed), reference.receiving(*edges, include_self=False)
    x = rng.normal(size=(n, 3)) * (rng.random((n, 3)) < 0.6)
    x[rng.random(x.shape) < 0.2 * (seed % 3 == 0)] = np.nan
    names = ["max", "std", "sum", "min"] + ["mean"] * (seed % 2)
    graph = hl.Graph.from_edges(pairs, nodes=n, weights=weights, directed=directed)
    later = [reference.propagate(matrix, x, hop) for hop in (2, 3)]
    first = [reference.one_round(matrix, x, name) for name in names]
    expected = np.column_stack([x, *first, *later, (matrix > 0).sum(axis=1)])
    for given in x, sparse.csr_array(x):
        found = hl.hop_features(graph, given, 3, names)
        np.testing.assert_allclose(found[:, : expected.shape[1]], expected, rtol=1e-10, atol=1e-12)
        assert found.shape[1] == 3 + (expected.shape[1] - 3 + graph.weighted) * (1 + directed)


def test_means_and_label_shares_against_scipy():
    graph, x, y = planted()
    w, known = graph.to_scipy().T, np.arange(600) < 400
    table = hl.hop_features(graph, x, labels=np.where(known, y, np.nan))
    with np.errstate(invalid="ignore"):
        mean = w @ x / w.sum(axis=1)[:, None]
        np.testing.assert_allclose(table[:, 3:6], mean)
        np.testing.assert_allclose(table[:, 11], w @ (known * y) / (w @ known), rtol=1e-6)
        walk = sparse.diags_array(1 / np.maximum(w.sum(axis=1), 1)) @ w
        two_hops = walk @ (walk @ (known * y)) / (walk @ (walk @ known))
    assert np.nanmean(np.abs(table[~known, 13] - two_hops[~known])) < 0.03  # a tenth of the labels is hidden


def test_a_table_gives_a_table():
    table = {"id": list("cabd"), "n": [9, 1, None, 4], "town": ["x", "y", None, "x"], "own": [True, False, True, True]}
    result = hl.hop_features(PATH, pd.DataFrame(table), 1, labels={"a": "no", "c": "yes", "d": "no"}).set_index("id")
    own = ["n", "own", "town_x", "town_y"]
    assert list(result) == [*own, *(f"{name}_mean_1" for name in own), "degree", "label_no_1", "label_yes_1"]
    np.testing.assert_array_equal(result.loc["b"], [np.nan, 1, np.nan, np.nan, 5, 0.5, 0.5, 0.5, 2, 0.5, 0.5])
    assert list(result.index) == table["id"] and result.loc["d", ["n_mean_1", "label_no_1"]].isna().all()
    assert hl.hop_features(PATH, pl.DataFrame(table), 1)["n_mean_1"][2] == 5
    assert list(hl.hop_features(PATH, pd.Series({"a": 1.0}, name="age"), 1)) == ["age", "age_mean_1", "degree"]


def test_the_limit_on_indicators():
    graph = planted()[0]
    table = pd.DataFrame({"name": [f"n{i}" for i in range(600)], "town": [f"t{i % 100}" for i in range(600)]})
    with pytest.warns(UserWarning) as notes:
        result = hl.hop_features(graph, table, 0)
    assert result.shape[1] == 65 and result["town_other"].sum() == 37 * 6 and len(notes) == 2


@pytest.mark.parametrize("seed", range(8))
def test_a_label_never_reaches_its_own_row(seed):
    n, pairs, weights, directed = reference.random_edges(seed, 25)
    graph = hl.Graph.from_edges(pairs, nodes=n, weights=weights, directed=directed)
    labels = np.random.default_rng(seed).random(n) if seed % 2 else np.arange(n) % 3.0
    before = hl.hop_features(graph, None, 4, labels=labels)
    for node in range(n):
        for other in labels[node - 1], np.nan:
            changed = np.where(np.arange(n) == node, other, labels)
            np.testing.assert_array_equal(hl.hop_features(graph, None, 4, labels=changed)[node], before[node])


def test_random_labels_score_at_chance():
    graph, _, y = planted(3000)
    labels = np.random.default_rng(1).permutation(y)
    table = hl.hop_features(graph, None, 3, labels=labels)
    assert cross_val_score(HistGradientBoostingClassifier(max_iter=30), table, labels, cv=3).mean() < 0.54


def test_the_command_uses_only_training_labels(shared, cli):
    folder = shared / "data/us_counties"
    nodes = pd.read_csv(folder / "nodes.csv", dtype=str)
    nodes.assign(label=nodes.label.where(nodes.split == "train", "0.123")).to_csv("changed.csv", index=False)
    for table, out in (folder / "nodes.csv", "f.csv"), ("changed.csv", "g.csv"):
        printed = cli("features", folder / "edges.csv", "--nodes", table, "--label", "label", "-o", out, "--json").json
    result = pd.read_csv("f.csv", dtype={"id": str})
    assert result.equals(pd.read_csv("g.csv", dtype={"id": str})) and list(result.id) == list(nodes.fips)
    assert list(result)[1:] == printed["columns"] and {"state_AL_mean_2", "metro", "label_mean_2"} < set(result)


def test_in_scikit_learn(monkeypatch):
    import hoplens.sklearn

    graph, x, y = planted()
    made, make = [], hoplens.sklearn.hop_table
    monkeypatch.setattr("hoplens.sklearn.hop_table", lambda *args: made.extend([1] * (not args[3])) or make(*args))
    ids, model = np.arange(600), make_pipeline(HopFeatures(graph, x), LogisticRegression())
    assert cross_val_score(model, ids, y).mean() > 0.9 and len(made) == 1
    assert cross_val_score(model, ids, np.random.default_rng(0).permutation(y)).mean() < 0.57 and len(made) == 1
    assert GridSearchCV(model, {"hopfeatures__hops": [0, 1]}, cv=2, n_jobs=2).fit(ids[:, None], y).best_score_ > 0.9
    assert cross_val_score(model, ids, y, cv=2).mean() > 0.8 and model.fit(ids[:40], y[:40]).n_features_in_ == 1
    step = HopFeatures(graph, x).set_output(transform="pandas")
    frame = step.fit(ids[:300], y[:300]).transform(pd.DataFrame({"node": [7, 500]}, index=["p", "q"]))
    expected = hl.hop_features(graph, x, labels=np.where(ids < 300, y, np.nan))[[7, 500]]
    np.testing.assert_array_equal(frame.to_numpy()[~np.isnan(expected)], expected[~np.isnan(expected)])
    assert list(frame.index) == ["p", "q"] and list(frame)[-1] == "label_1_2"
    x[7, 0] = 99
    assert step.fit(ids).transform([7]).iloc[0, 0] == 99
    with pytest.raises(hl.InputError, match="not in the graph"):
        step.transform([600])


def test_lightgbm_takes_the_names():
    import lightgbm

    graph, _, y = planted(200)
    table = hl.hop_features(graph, pd.DataFrame({"town": np.array(["Bern, CH", '{"a": [1]}'])[y]}), 1)
    assert (
        "town_Bern_CH" in table
        and lightgbm.LGBMClassifier(verbose=-1, n_estimators=20).fit(table, y).score(table, y) == 1
    )


def test_label_columns_do_not_depend_on_the_order_of_the_nodes():
    graph, _, y = planted(200)
    order = np.random.default_rng(0).permutation(200)
    other = hl.Graph.from_edges(graph.to_edge_index().T, nodes=order)
    np.testing.assert_allclose(
        hl.hop_features(other, None, 3, labels=y[order]), hl.hop_features(graph, None, 3, labels=y)[order], atol=1e-6
    )
