"""The same cells give the same data set and the same model, however they arrive."""

import datetime
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from test_hops import planted

import hoplens as hl

pytestmark = pytest.mark.usefixtures("no_networks")


def tables(seed=0, n=200):
    """Edges, and nodes with the ids 1..n and a column of each type."""
    graph, x, y = planted(n, seed)
    rng = np.random.default_rng(seed)
    nodes = pd.DataFrame(
        {
            "id": np.arange(1, n + 1),
            "size": np.where(rng.random(n) < 0.1, np.nan, (x[:, 0] + y).round(3)),
            "count": rng.integers(0, 9, n),
            "zip": rng.choice(["01234", "02134", "98101"], n),
            "grade": rng.choice(["1", "2", "A"], n, p=[0.5, 0.4, 0.1]),
            "owned": rng.random(n) < 0.3 + 0.3 * y,
            "y": np.where(rng.random(n) < 0.2, np.nan, y),
        }
    )
    return pd.DataFrame(graph.to_edge_index().T + 1, columns=["source", "target"]), nodes


def by_id(prediction):
    return prediction.outputs()[prediction.ids.argsort()]


def with_column(values, labels):
    graph = hl.Graph.from_edges([], nodes=len(values))
    return graph, pd.DataFrame({"c": values}), labels


@pytest.mark.parametrize("seed", range(2))
def test_a_table_gives_the_same_model_in_every_form(seed, tmp_path):
    edges, nodes = tables(seed)
    edges.to_csv(tmp_path / "e.csv", index=False)
    nodes.to_csv(tmp_path / "n.csv", index=False)
    nodes.to_parquet(tmp_path / "n.parquet")
    data = hl.read_dataset(tmp_path / "e.csv", nodes=tmp_path / "n.csv", label="y")
    assert data.types == {
        "size": "number",
        "count": "number",
        "zip": "category",
        "grade": "category",
        "owned": "true/false",
    }
    graph, shuffled, expected = (
        hl.Graph.from_edges(edges, nodes=nodes.id),
        nodes.sample(frac=1, random_state=seed),
        hl.fit(data),
    )
    forms = [
        [hl.read_dataset(tmp_path / "e.csv", nodes=tmp_path / "n.parquet", label="y")],
        [hl.read_dataset(edges.sample(frac=1), nodes=shuffled, label="y")],
        [hl.read_dataset(pl.from_pandas(edges), nodes=pl.from_pandas(shuffled), label="y")],
        [hl.read_dataset(graph, nodes=shuffled.set_index("id"), label="y")],
        [graph, shuffled, "y"],
        [graph, nodes, nodes.y.dropna().sample(frac=1)],
        [graph, shuffled.drop(columns="y"), nodes.set_index("id").y],
        [graph, pl.from_pandas(shuffled.drop(columns="y")), dict(zip(nodes.id, nodes.y, strict=True))],
    ]
    for form in forms:
        model = hl.fit(*form)
        np.testing.assert_array_equal(by_id(model.prediction), by_id(expected.prediction))
        assert [str(name) for name in model.classes] == ["0", "1"]


def test_networks_do_not_depend_on_the_rows_order():
    from hoplens import nn

    edges, nodes = tables()
    first, second = (nn.fit(hl.read_dataset(edges, nodes=each, label="y"), epochs=10) for each in (nodes, nodes[::-1]))
    assert type(first) is hl.Model and [entry["name"] for entry in first.leaderboard if entry["weight"]] == ["GCN"]
    np.testing.assert_array_equal(first.prediction.probabilities, second.prediction.probabilities[::-1])


def test_results_follow_the_rows_of_the_table():
    edges, nodes = tables()
    graph, shuffled = hl.Graph.from_edges(edges), nodes.sample(frac=1, random_state=0)
    model = hl.fit(graph, shuffled, shuffled.y)
    for prediction in model.prediction, model.predict(graph, shuffled):
        assert list(prediction.ids) == list(shuffled.id) and prediction.used_labels
        assert (prediction.labels == (shuffled.id - 1) % 2).mean() > 0.85
    data = hl.read_dataset(edges, nodes=shuffled, label="y")
    assert list(hl.hop_features(data).id) == list(shuffled.id) and hl.verdict(data).with_graph > 0.9
    with pytest.warns(UserWarning, match="no labels are known"):
        assert not model.predict(graph, shuffled.drop(columns="y")).used_labels


def test_a_series_that_could_mean_rows_or_ids_is_refused():
    edges, nodes = tables()
    graph = hl.Graph.from_edges(edges)
    for x, labels in (nodes.drop(columns="y"), nodes.y[1:]), (nodes[["size"]].to_numpy(), nodes.y[:50]):
        with pytest.raises(hl.InputError, match="ids, or the rows"):
            hl.verdict(graph, x, labels)


@pytest.mark.parametrize("call", [hl.fit, hl.verdict, lambda graph, x, y: hl.hop_features(graph, x, labels=y)])
@pytest.mark.parametrize("values", [[0, 1], ["no", "yes"], np.arange(50) / 7])
def test_a_feature_that_equals_the_label_is_refused(call, values):
    graph, table, labels = with_column(*[np.random.default_rng(0).choice(values, 100)] * 2)
    with pytest.raises(hl.InputError, match="'c' equals the labels"):
        call(graph, table, labels)


def test_a_feature_that_predicts_the_label_almost_alone_is_named():
    graph, x, y = planted(300)
    notes = hl.verdict(graph, pd.DataFrame({"refund": 40 * y + x[:, 0], "age": y + x[:, 1]}), y).notes
    assert [note.split()[0] for note in notes if "almost alone" in note] == ["'refund'"]


@pytest.mark.parametrize("library", [pd, pl])
def test_points_in_a_table_have_the_roles_that_they_have_in_a_file(library, tmp_path):
    rng = np.random.default_rng(0)
    table = {"ID": np.arange(80) * 7, "stop_lon": rng.uniform(-80, 80, 80), "stop_lat": rng.uniform(0, 80, 80)}
    table["label"] = rng.integers(0, 2, 80)
    pd.DataFrame(table).to_csv(tmp_path / "p.csv", index=False)
    expected = hl.Graph.from_points(np.column_stack([table["stop_lat"], table["stop_lon"]]), 3, metric="haversine")
    for graph in (
        hl.Graph.from_points(library.DataFrame(table), 3, metric="haversine"),
        hl.read_graph(tmp_path / "p.csv", shape="points", knn=3, metric="haversine"),
    ):
        assert np.array_equal(graph.ids, table["ID"]) and np.array_equal(
            graph.to_edge_index(), expected.to_edge_index()
        )
    points = pd.DataFrame({"a": rng.random(80), "y": table["label"]})
    with pytest.raises(hl.InputError, match="coordinate 2 .* equals the labels"):
        hl.fit(hl.Graph.from_points(points), points, points.y)


def test_features_of_a_data_set_go_on_the_graph_that_is_given():
    data = hl.read_dataset([(0, 1)], nodes=pd.DataFrame({"id": [2, 0, 1], "x": [9.0, 1, 3]}))
    other = hl.Graph.from_edges([(1, 2)], nodes=3)
    assert hl.propagate(other, data.all_features()).ravel().tolist() == [6, 1, 6]
    assert hl.hop_features(other, data.all_features(), 1)[:, -1].tolist() == [1, 0, 1]


@pytest.mark.parametrize("values", [("true", "false", "unknown"), ("01", "02", "other"), ("1.1", "1.10", "beta")])
def test_a_nodes_columns_are_encoded_alike_in_any_batch(values, cli, tmp_path):
    rng = np.random.default_rng(0)
    cells, noise = rng.choice(values, 200, p=[0.2, 0.2, 0.6]), rng.normal(size=200).round(2)
    table = pd.DataFrame({"id": range(200), "c": cells, "n": noise, "y": (cells == values[1]) + 0.1 * noise})
    edges, batch = [(0, 1)], table[(cells != values[2]) | (table.id < 0)].drop(columns="y")
    model = hl.fit(hl.read_dataset(hl.Graph.from_edges([], nodes=200), nodes=table, label="y"))
    model.save("m")
    expected, edges = model.prediction.labels[batch.id], [tuple(batch.id[:2])]
    batch.to_csv("n.csv", index=False)
    pd.DataFrame(edges, columns=["source", "target"]).to_csv("e.csv", index=False)
    assert cli("predict", "e.csv", "--nodes", "n.csv", "--model", "m", "-o", "p.csv").status == 0
    for found in (
        pd.read_csv("p.csv").prediction,
        model.predict(hl.read_dataset(edges, nodes="n.csv")).labels,
        model.predict(hl.Graph.from_edges(edges), pl.from_pandas(batch)).labels,
    ):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    with pytest.warns(UserWarning, match="100% of the values of 'c' are new"):
        model.predict(hl.Graph.from_edges(edges), batch.assign(c="unheard of"))


def test_a_decimal_mark_is_remembered():
    graph, table, labels = with_column([f"{i}.{i:03},5" for i in range(1, 101)], np.arange(100.0) ** 1.1)
    model = hl.fit(graph, table, labels)
    assert model.predict(hl.Graph.from_edges([], nodes=1), pd.DataFrame({"c": ["50.050"]})).labels[0] == pytest.approx(
        72, abs=6
    )


def test_weights_and_directions_are_read_only_if_training_did():
    graph, x, _ = planted(200)
    model = hl.fit(graph, x, hl.propagate(graph, x[:, 0]))
    pairs = graph.to_edge_index().T[graph.to_edge_index()[0] < graph.to_edge_index()[1]]
    other = hl.Graph.from_edges(pairs, nodes=200, weights=np.arange(len(pairs)) + 1, directed=True)
    with pytest.warns(UserWarning, match="ignored"):
        np.testing.assert_array_equal(model.predict(other, x).labels, model.predict(graph, x).labels)


def test_a_column_called_id_is_no_feature(file):
    nodes = file("n.csv", "id,new_id,x\n1,a,5\n3,b,6\n")
    assert hl.read_dataset([("a", "b")], nodes=nodes, id="new_id").columns == ["x"]


def test_an_id_twice_names_the_lines_and_a_way_out(file):
    with pytest.raises(hl.InputError, match=r"n.csv, line 4: the id 1 .*n.csv, line 2.*`id=`"):
        hl.read_dataset([(1, 2)], nodes=file("n.csv", "id,x\n1,5\n2,6\n1,7\n"))


@pytest.mark.parametrize("change", ["a code for no data", "mostly that code", "huge", "tiny", "beside indicators"])
def test_awkward_numbers_are_still_read(change):
    rng = np.random.default_rng(0)
    values, gaps = rng.uniform(100, 200, 600), rng.random(600)
    labels = np.abs(values - 150) < 25
    hidden = gaps < {"a code for no data": 0.2, "mostly that code": 0.6, "beside indicators": 0.6}.get(change, 0)
    values = np.where(hidden, 0 if "indicators" in change else -999999999, values) * {
        "huge": 1e160,
        "tiny": 1e-160,
    }.get(change, 1)
    x = np.column_stack([values, rng.random((600, 110 * ("indicators" in change))) < 0.05])
    model = hl.fit(hl.Graph.from_edges([], nodes=600), x, labels & ~hidden)
    assert (model.prediction.labels == labels & ~hidden).mean() > 0.95


def test_the_refit_helps_a_linear_model_that_had_balanced_classes(shared):
    folder = shared / "data/cora"
    data = hl.read_dataset(folder / "edges.csv", nodes=folder / "nodes.csv", features=folder / "features.npz")
    assert hl.fit(hl.Graph.from_edges([], nodes=2708), data.x, data.labels, data.split).no_graph_score > 0.69


def test_a_test_label_does_not_change_the_task():
    graph, x, y = planted(100)
    split, labels = np.resize(["train", "val", "test"], 100), (np.arange(100) % 4 % 3).astype(float)
    labels[2] = 1.5
    assert hl.verdict(graph, x, labels, split).metric == "accuracy"


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["2024-01-01", "2025-01-01"], "M8[ns]"),
        [datetime.date(2024, 1, 1), datetime.date(2025, 1, 1)],
        [b"1", b"b"],
        pd.interval_range(0, 2),
    ],
)
def test_classes_that_a_file_cannot_hold_are_refused(classes, tmp_path):
    graph, x, y = planted(60)
    labels = classes[y] if isinstance(classes, np.ndarray) else [classes[i] for i in y]
    model = hl.fit(graph, x, labels)
    assert model.classes == list(classes)
    with pytest.raises(hl.InputError, match="into text"):
        model.save(tmp_path / "m")


def test_accents_are_composed_and_case_is_noted():
    spellings = np.array(["café", unicodedata.normalize("NFD", "café"), "stay", "STAY"])
    graph, table, labels = with_column(np.resize(spellings, 40), np.repeat(spellings, 10))
    model = hl.fit(graph, table, labels)
    assert model.classes == list(model.schema.categories["c"]) == ["STAY", "café", "stay"]
    assert sum("differ only in case" in note for note in model.notes) == 2


def test_the_command_and_data_frames_agree_on_a_real_table(shared, cli):
    folder = shared / "data/us_counties"
    edges, nodes = (pd.read_csv(folder / name, dtype=str) for name in ("edges.csv", "nodes.csv"))
    nodes.head(300).to_csv("n.csv", index=False)
    edges[edges.isin(set(nodes.fips.head(300))).all(axis=1)].to_csv("e.csv", index=False)
    assert cli("train", "e.csv", "--nodes", "n.csv", "-o", "p.csv").status == 0
    edges, nodes = pd.read_csv("e.csv", dtype=str), pd.read_csv("n.csv", dtype={"fips": str})
    model = hl.fit(hl.read_dataset(edges, nodes=nodes))
    np.testing.assert_allclose(model.prediction.labels, pd.read_csv("p.csv").prediction, atol=1e-9)


def test_labels_that_are_made_from_a_column_are_not_looked_for_in_it():
    edges, nodes = tables()
    graph, table = hl.Graph.from_edges(edges), nodes.assign(y=np.exp(10 + nodes["size"]))
    model = hl.fit(graph, table, np.log(table.y))
    assert model.label is None and np.nanmean(np.abs(model.predict(graph, table).labels - np.log(table.y))) < 0.2


def test_a_series_from_a_table_follows_its_rows_beside_a_data_set():
    edges, nodes = tables()
    nodes = nodes.assign(id=nodes.id - 1).sample(frac=1, random_state=0).reset_index(drop=True)
    for given in (
        [hl.read_dataset(edges - 1, nodes=nodes), None],
        [hl.Graph.from_edges(edges - 1), nodes.set_index("id")],
    ):
        assert hl.verdict(*given, nodes.y.dropna()).with_graph > 0.9


def test_the_default_index_is_the_ids_only_if_it_fits():
    edges, nodes = tables()
    table = nodes.rename(columns={"id": "rank"})
    assert hl.read_dataset(edges - 1, nodes=table).columns[0] == "rank"
    with pytest.raises(hl.InputError, match="no ids"):
        hl.read_dataset(edges, nodes=table.drop(columns="rank"))


def test_declared_categories_and_a_split_column_count_in_both_forms():
    edges, nodes = tables()
    nodes = nodes.assign(count=nodes["count"].astype("category"), band=pd.cut(nodes["size"], 3))
    nodes["split"] = np.resize(["train", "val", "test"], 200)
    first, second = (
        hl.fit(hl.Graph.from_edges(edges), nodes, "y"),
        hl.fit(hl.read_dataset(edges, nodes=nodes, label="y")),
    )
    assert {"count", "band"} < set(first.schema.categories) and first.test_score == second.test_score
    np.testing.assert_array_equal(first.prediction.probabilities, second.prediction.probabilities)
