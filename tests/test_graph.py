import pickle

import networkx as nx
import numpy as np
import pytest
import reference
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import hoplens as hl
from hoplens.graph import csr


@pytest.mark.parametrize("seed", range(24))
def test_constructors_and_conversions_agree(seed, monkeypatch):
    monkeypatch.setattr(csr, "_RUN", 7)  # many runs and ranges, as on a large graph
    monkeypatch.setattr(csr, "_RANGE", 5)
    n, pairs, weights, directed = edges = reference.random_edges(seed)
    expected = reference.receiving(*edges).T
    graph = hl.Graph.from_edges(pairs, nodes=n, weights=weights, directed=directed)
    index, values = graph.to_edge_index(weights=True)
    for same in (
        graph,
        hl.Graph.from_scipy(graph.to_scipy(), directed=directed),
        hl.Graph.from_networkx(graph.to_networkx(), directed=directed),
        hl.Graph.from_edge_index(index, n, weights=values, directed=directed),
        pickle.loads(pickle.dumps(graph)),
        graph.transpose.transpose,
    ):
        matrix = same.to_scipy().toarray()
        np.testing.assert_allclose(matrix + np.diag(matrix.diagonal() == 0), expected)
    assert graph.num_edges == (np.count_nonzero(expected) - n) // (1 if directed else 2)
    np.testing.assert_array_equal(graph.components, connected_components(expected, directed=False)[1])


def test_large_graph_against_scipy():
    pairs = np.random.default_rng(0).integers(0, 50_000, (600_000, 2))
    matrix = sparse.coo_array((np.ones(len(pairs)), pairs.T)).tocsr()
    matrix = (matrix + matrix.T) > 0
    matrix.setdiag(False)
    assert (hl.Graph.from_edges(pairs).to_scipy() != matrix).nnz == 0


@pytest.mark.parametrize(
    "ids", [["007", "7"], [-5, 10**12], [2**53, 2**53 + 1], [2**70, 2**70 + 1], [(0, 1), (1, 0)], [1, "1"]]
)
def test_ids_are_exact(ids):
    graph = hl.Graph.from_edges([ids])
    assert graph.ids.tolist() == ids
    assert graph.position(ids[1]) == 1


def test_graph_is_immutable_and_owns_its_data():
    nodes = np.array([5, 3])
    graph = hl.Graph.from_edges([(3, 5)], nodes=nodes)
    nodes[0] = 9
    assert graph.ids.tolist() == [5, 3]
    with pytest.raises(AttributeError):
        graph.directed = True
    for array in graph.ids, graph.degrees, graph.csr.senders:
        assert not array.flags.writeable


def test_a_declared_direction_is_reported():
    assert "declared directed" in str(hl.Graph.from_networkx(nx.DiGraph([(0, 1)])).report)


@pytest.mark.parametrize(
    ("pairs", "options", "message"),
    [
        ([(0, 7)], {"nodes": 3}, "0..2; received 7"),
        ([(0, -1)], {"nodes": 3}, "received -1"),
        ([("a", "q")], {"nodes": ["a", "b"]}, "'q'"),
        ([("a", "b")], {"nodes": ["a", "b", "a"]}, "more than once"),
        ([(0, 1)], {"weights": [-2]}, "-2 is negative"),
        ([(0, 1)], {"weights": [np.nan]}, "NaN"),
        ([(0, 1)], {"weights": [1, 2]}, r"\(2,\)"),
        ([(0, 1, 2)], {}, r"\(0, 1, 2\)"),
        (np.zeros((2, 5), int), {}, "from_edge_index"),
        (np.array([[0.5, 1]]), {}, "0.5"),
        ([(0, None)], {}, "None"),
        ([], {"nodes": 10**12}, "at most"),
    ],
)
def test_bad_edges(pairs, options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.Graph.from_edges(pairs, **options)
