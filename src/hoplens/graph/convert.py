"""Graphs as other libraries hold them: pairs, matrices, NetworkX graphs and edge indices."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.errors import InputError, shown
from hoplens.graph.csr import Csr
from hoplens.graph.edges import Edges, checked_count, checked_weights, number_edges
from hoplens.graph.ids import Ids, as_ids
from hoplens.graph.report import Report

DECLARED_DIRECTED = "the input is declared directed, and was read as undirected (`directed=True` keeps directions)"
DECLARED_UNDIRECTED = "the input is declared undirected, and was read as directed, as asked"


def direction_report(declared_directed: bool, directed: bool) -> Report:
    """A report that says so if the input declares another direction than the one asked for."""
    if declared_directed == directed:
        return Report()
    return Report().adding(DECLARED_DIRECTED if declared_directed else DECLARED_UNDIRECTED)


def both_ways(edges: Edges) -> Edges:
    """The edges and, for each that is no loop, its mirror."""
    mirrored = edges.sources != edges.targets
    return edges._replace(
        sources=np.concatenate([edges.sources, edges.targets[mirrored]]),
        targets=np.concatenate([edges.targets, edges.sources[mirrored]]),
        weights=None if edges.weights is None else np.concatenate([edges.weights, edges.weights[mirrored]]),
    )


def on_cpu(values: Any) -> Any:
    """A torch tensor as a NumPy array; anything else as it is."""
    return values.numpy(force=True) if hasattr(values, "detach") else values


def split_pairs(pairs: Any) -> tuple[Ids, Ids]:
    """The sources and the targets of an array, a two-column table or an iterable of pairs."""
    pairs = on_cpu(pairs)
    shape: tuple[int, ...] = getattr(pairs, "shape", ())
    if len(shape) == 2:
        if shape[1] != 2:
            hint = "use Graph.from_edge_index for a 2 x E array" if shape[0] == 2 else "pass weights as weights="
            raise InputError(f"pairs must have shape (edges, 2); received {tuple(shape)}: {hint}")
        if hasattr(pairs, "columns"):  # column by column, so that no id passes through a common type
            import narwhals

            columns = [column.to_numpy() for column in narwhals.from_native(pairs).iter_columns()]
        else:
            columns = list(np.asarray(pairs).T)
    else:
        if isinstance(pairs, str) or not hasattr(pairs, "__iter__"):
            raise InputError(f"pairs must hold (source, target) pairs; received {shown(pairs)}")
        rows = list(pairs)
        for row in rows:
            if isinstance(row, str | bytes) or not hasattr(row, "__getitem__") or len(row) != 2:
                raise InputError(f"each edge must be a (source, target) pair; received {shown(row)}")
        columns = [[row[0] for row in rows], [row[1] for row in rows]]
    return as_ids(columns[0], "sources"), as_ids(columns[1], "targets")


def matrix_edges(matrix: Any, nodes: object = None) -> Edges:
    from scipy import sparse

    try:
        coo = sparse.coo_array(matrix if sparse.issparse(matrix) else np.asarray(on_cpu(matrix)))
    except (TypeError, ValueError):
        raise InputError(f"expected a matrix of numbers; received {shown(matrix)}") from None
    if coo.ndim != 2 or coo.shape[0] != coo.shape[1]:
        raise InputError(f"an adjacency matrix must be square; received shape {coo.shape}")
    count = checked_count(coo.shape[0])
    weights = checked_weights(coo.data, coo.nnz, lambda i: f"entry [{coo.row[i]}, {coo.col[i]}]")
    if weights is not None and getattr(matrix, "has_canonical_format", False) and (weights == 1).all():
        weights = None
    return number_edges(coo.row, coo.col, count)._replace(weights=weights, ids=named_ids(nodes, count))


def named_ids(nodes: object, count: int) -> Ids | None:
    """The ids that the user gives to the rows of a matrix."""
    if nodes is None:
        return None
    named = number_edges(as_ids([]), as_ids([]), nodes)
    if named.num_nodes != count:
        raise InputError(f"the matrix has {count} rows; received {named.num_nodes} nodes")
    return named.ids


def is_symmetric(edges: Edges) -> bool:
    """Whether each edge has its mirror, of the same weight: then a matrix and its transpose move any vector alike."""
    from scipy import sparse

    weights = np.ones(edges.total) if edges.weights is None else edges.weights
    matrix = sparse.coo_array((weights, (edges.sources, edges.targets)), (edges.num_nodes,) * 2)
    vector = 1 + np.random.default_rng(0).random(edges.num_nodes)
    return bool(np.allclose(matrix @ vector, matrix.T @ vector, rtol=1e-11, atol=0))


def oriented(edges: Edges, rows: str, directed: bool | None) -> tuple[Edges, bool]:
    """The edges of a matrix as its rows are meant, and whether they are directed."""
    if rows not in ("senders", "receivers"):
        raise InputError(f"rows must be 'senders' or 'receivers'; received {shown(rows)}")
    if is_symmetric(edges):
        return edges, bool(directed)
    if rows == "receivers":
        edges, directed = edges._replace(sources=edges.targets, targets=edges.sources), directed is not False
        reading = "row i lists whom i hears, as in W @ x"
    else:
        reading = "row i lists whom i sends to (rows='receivers' reads it as in W @ x)"
    if not directed:
        reading = "it was made undirected, with the larger weight of each pair (rows='receivers' reads it as in W @ x)"
    return edges.reporting(edges.report.adding(f"the matrix is not symmetric: {reading}")), bool(directed)


def networkx_edges(g: Any, weight: str | None, directed: bool) -> Edges:
    if not hasattr(g, "is_directed") or not hasattr(g, "edges"):
        raise InputError(f"expected a NetworkX graph; received {type(g).__name__}")
    rows = list(g.edges(data=True))
    weighted = weight is not None and any(weight in data for _, _, data in rows)
    weights = np.fromiter((data.get(weight, 1) for _, _, data in rows), object) if weighted else None
    edges = number_edges(as_ids(row[0] for row in rows), as_ids(row[1] for row in rows), as_ids(iter(g)))
    edges = edges._replace(
        weights=checked_weights(weights, len(rows), lambda i: f"edge {shown(rows[i][:2])}"),
        report=direction_report(g.is_directed(), directed),
    )
    return both_ways(edges) if directed and not g.is_directed() else edges


def indexed_edges(edge_index: object, num_nodes: int | None, weights: object) -> Edges:
    try:
        index = np.asarray(on_cpu(edge_index))
    except ValueError:
        raise InputError("the two rows of edge_index must have the same length") from None
    if index.ndim != 2 or len(index) != 2 or (index.dtype.kind not in "iu" and index.size):
        raise InputError(f"edge_index must be integers of shape (2, edges); received {index.dtype} {index.shape}")
    sources, targets = as_ids(index[0]), as_ids(index[1])
    count = checked_count(int(index.max(initial=0)) + bool(index.size) if num_nodes is None else num_nodes)
    return number_edges(sources, targets, count, on_cpu(weights))


def entries(csr: Csr) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.float64]]:
    """The sender, receiver and weight of each entry, then of each weighted loop."""
    own = np.ones(0) if csr.own is None else csr.own
    loops = np.flatnonzero(own != 1).astype(np.int32)
    weights = np.ones(len(csr.senders)) if csr.weights is None else csr.weights
    return np.append(csr.senders, loops), np.append(csr.receivers(), loops), np.append(weights, own[loops])


def to_matrix(csr: Csr) -> Any:
    from scipy import sparse

    sources, targets, weights = entries(csr)
    return sparse.csr_array((weights, (sources, targets)), shape=(len(csr.offsets) - 1,) * 2)


def to_networkx(csr: Csr, ids: Ids, directed: bool, weighted: bool) -> Any:
    import networkx

    g = networkx.DiGraph() if directed else networkx.Graph()
    g.add_nodes_from(ids.tolist())
    sources, targets, weights = entries(csr)
    ends = ids[sources].tolist(), ids[targets].tolist()
    if weighted:
        g.add_weighted_edges_from(zip(*ends, weights.tolist(), strict=True))
    else:
        g.add_edges_from(zip(*ends, strict=True))
    return g
