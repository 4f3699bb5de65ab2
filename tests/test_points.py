"""Graphs from points and from other libraries' objects, and choosing rounds on them."""

import anndata
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph
from torch_geometric.data import Data

import hoplens as hl

POINTS = np.random.default_rng(0).uniform(-80, 80, (60, 2))


@pytest.mark.parametrize(("metric", "radius"), [("euclidean", 30), ("cosine", 0.05), ("haversine", 3000)])
def test_neighbours_against_all_distances(metric, radius):
    is_globe = metric == "haversine"
    distances = pairwise_distances(np.radians(POINTS) if is_globe else POINTS, metric=metric) * (
        6371.0088 if is_globe else 1
    )
    np.fill_diagonal(distances, np.inf)
    nearest = distances <= np.sort(distances)[:, [3]]
    for options, expected in [
        ({"k": 4, "directed": True}, nearest),
        ({"k": 4}, nearest | nearest.T),
        ({"radius": radius}, distances <= radius),
    ]:
        np.testing.assert_array_equal(
            hl.Graph.from_points(POINTS, metric=metric, **options).to_scipy().T.toarray(), expected
        )


def test_rows_as_receivers_is_the_spatial_lag():
    w = kneighbors_graph(POINTS, 4, mode="distance")
    graph = hl.Graph.from_scipy(w, rows="receivers")
    np.testing.assert_allclose(hl.propagate(graph, POINTS, include_self=False), w @ POINTS / np.asarray(w.sum(axis=1)))
    assert "whom i hears" in str(graph.report) and "made undirected" in str(hl.Graph.from_scipy(w).report)
    assert "sends to" in str(hl.Graph.from_scipy(w, directed=True).report)
    assert not hl.Graph.from_scipy(w + w.T, rows="receivers").report.notes


def test_data_and_anndata_stand_for_a_graph_and_features(tmp_path):
    w = kneighbors_graph(POINTS, 4)
    graph = hl.Graph.from_scipy(w, rows="receivers")
    cells = anndata.AnnData(POINTS, obs=pd.DataFrame(index=[f"c{i}" for i in range(60)]), obsp={"connectivities": w})
    for both in Data(torch.tensor(POINTS), torch.tensor(graph.to_edge_index())), cells:
        np.testing.assert_array_equal(hl.propagate(both), hl.propagate(graph, POINTS))
        np.testing.assert_array_equal(hl.hop_features(both), hl.hop_features(graph, both))
        np.testing.assert_array_equal(hl.diagnose(both).variance, hl.diagnose(graph, POINTS).variance)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    for built in hl.Graph.from_points(cells, 4), hl.read_graph(tmp_path / "cells.h5ad", shape="points", knn=4):
        assert built.ids[3] == "c3" and built.num_edges == hl.Graph.from_scipy(w).num_edges


def test_files_of_points(cli):
    table = pd.DataFrame(
        {"place": [f"p{i}" for i in range(60)], "lon": POINTS[:, 1], "lat": POINTS[:, 0], "rain": range(60)}
    )
    table.to_csv("p.csv", index=False)
    options = "--shape", "points", "--knn", 3
    assert not cli(
        "propagate", "p.csv", *options, "--coordinates", "lon,lat", "--metric", "haversine", "-o", "o.csv"
    ).status
    expected = hl.propagate(hl.Graph.from_points(POINTS, 3, metric="haversine"), np.arange(60))
    result = pd.read_csv("o.csv")
    assert list(result) == ["id", "rain"] and list(result.id) == list(table.place)
    np.testing.assert_allclose(result.rain, expected)
    np.savetxt("bare.txt", POINTS)
    np.save("p.npy", POINTS)
    for name in "bare.txt", "p.npy":
        printed = cli("info", name, *options, "--json").json
        assert (printed["nodes"], printed["edges"], printed["features"]) == (
            60,
            hl.Graph.from_points(POINTS, 3).num_edges,
            2,
        )
    assert "--shape points" in cli("info", "p.csv", "--knn", 3).err
    table.assign(lat=table.lat.where(table.rain != 7)).to_csv("gap.csv", index=False)
    assert "'p7' has a missing" in cli("info", "gap.csv", *options).err


def noisy(kind, columns, noise):
    rng = np.random.default_rng(columns)
    if kind == "clusters":
        signal = rng.normal(size=(3, columns))[rng.integers(0, 3, 900)]
    else:
        signal = 1.4 * np.sin(rng.random((900, 1)) * rng.uniform(2, 8, columns) + rng.uniform(0, 6, columns))
    return signal, signal + noise * rng.normal(size=signal.shape)


@pytest.mark.parametrize("kind", ["clusters", "trajectory"])
@pytest.mark.parametrize(("columns", "noise", "components"), [(8, 0.4, None), (24, 0.8, None), (80, 1.5, 15)])
def test_held_out_columns_choose_near_the_best_round(kind, columns, noise, components):
    signal, x = noisy(kind, columns, noise)
    graph = hl.Graph.from_points(PCA(components, random_state=0).fit_transform(x) if components else x)
    errors = [np.mean((h - signal) ** 2) for h in hl.history(graph, x, rounds=16)]
    assert errors[hl.choose_rounds(graph, x).rounds] <= 1.25 * min(errors)


def test_no_number_where_nothing_sound_can_be_said(cli):
    x = noisy("clusters", 8, 0.4)[1]
    for graph, values in (hl.Graph.from_scipy(kneighbors_graph(x, 10)), x), (hl.Graph.from_points(POINTS), POINTS):
        choice = hl.choose_rounds(graph, values)
        assert choice.rounds is None and "no round was chosen" in repr(choice)
    assert hl.choose_rounds(hl.Graph.from_points(POINTS), x[:60]).metric == "GCV error"
    np.save("p.npy", POINTS)
    assert cli("diagnose", "p.npy", "--shape", "points", "--plot", "p.png", "--json").json["best_rounds"] is None
