"""The graph's own rate of smoothing."""

from __future__ import annotations

import numpy as np

from hoplens.analysis.limit import node_weights
from hoplens.data.containers import as_graph
from hoplens.data.forms import GraphLike
from hoplens.data.matrix import Matrix
from hoplens.engine.aggregates import SYMMETRIC
from hoplens.engine.operator import operator_of
from hoplens.engine.plan import plan_for
from hoplens.graph.graph import Graph, derived

_EXACT_NODES = 400  # up to here, all the eigenvalues take only milliseconds
# Of the eigenvector's residual; the eigenvalue's error is as a rule far smaller. A tighter one takes several times as
# long on paths and grids, whose eigenvalues crowd below 1.
_TOLERANCE = 3e-4
_ROUNDING = 1e-10


def rate(graph: GraphLike) -> float | None:
    """The largest absolute eigenvalue of a round, below the trivial 1 of each component. None if directed.

    In the long run each round multiplies the distance to the limit by this, and `remaining` by its square.
    It is the same for 'mean' and 'symmetric'. Beyond 400 nodes SciPy's `eigsh` finds it, from below and to about
    four decimals.

    >>> import hoplens as hl
    >>> round(rate(hl.example("six-nodes")[0]), 3)
    0.836

    Args:
        graph: the graph, a PyG `Data` or an `AnnData`.

    Returns:
        The rate, from 0 to 1; None for a directed graph.
    """
    graph = as_graph(graph)
    if graph.directed:
        return None
    return derived(graph, "rate", lambda: _largest_eigenvalue(graph)) if graph.num_edges else 0.0


def _largest_eigenvalue(graph: Graph) -> float:
    from scipy.sparse.linalg import LinearOperator, eigsh

    weights, groups = node_weights(graph), graph.components.astype(np.intp)
    trivial = np.sqrt(weights / np.bincount(groups, weights)[groups])
    start = np.random.default_rng(0).standard_normal(graph.num_nodes)
    plan = plan_for(operator_of(graph, SYMMETRIC), start[:, None])

    def deflated_round(vector: Matrix) -> Matrix:
        rest = (vector - trivial * np.bincount(groups, trivial * vector)[groups])[:, None]
        out = np.empty_like(rest)
        plan.run(rest, out, rest, lingers=False)
        return out

    matrix = LinearOperator((len(start), len(start)), deflated_round, dtype=np.float64)
    if np.abs(matrix @ start).max() < _ROUNDING:  # each component is complete, and ARPACK refuses a matrix of zeros
        return 0.0
    if len(start) <= _EXACT_NODES:
        values = np.linalg.eigvalsh([matrix @ unit for unit in np.eye(len(start))])
    else:
        values = eigsh(matrix, 1, which="LM", v0=start, tol=_TOLERANCE, return_eigenvectors=False)
    return min(float(np.abs(values).max()), 1.0)
