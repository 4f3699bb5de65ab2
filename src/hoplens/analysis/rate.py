"""The graph's own rate of smoothing."""

from __future__ import annotations

import numpy as np

from hoplens.analysis.limit import node_weights
from hoplens.data.containers import as_graph
from hoplens.data.forms import GraphLike
from hoplens.engine.aggregates import SYMMETRIC
from hoplens.engine.operator import operator_of
from hoplens.engine.plan import plan_for
from hoplens.graph.graph import Graph, derived

_MOST_STEPS, _SETTLED = 400, 1e-6


def rate(graph: GraphLike) -> float | None:
    """The largest absolute eigenvalue of a round, below the trivial 1 of each component. None if directed.

    In the long run each round multiplies the distance to the limit by this, and `remaining` by its square.
    It is the same for 'mean' and 'symmetric'. Lanczos's method finds it from below, to about four decimals.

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
    return derived(graph, "rate", lambda: _lanczos(graph)) if graph.num_edges else 0.0


def _lanczos(graph: Graph) -> float:
    from scipy.linalg import eigvalsh_tridiagonal

    weights, groups = node_weights(graph), graph.components.astype(np.intp)
    trivial = np.sqrt(weights / np.bincount(groups, weights)[groups])
    step, before = np.random.default_rng(0).standard_normal(graph.num_nodes), np.zeros(graph.num_nodes)
    vector, plan = before, plan_for(operator_of(graph, SYMMETRIC), step[:, None])
    diagonal: list[float] = []
    norms: list[float] = []
    estimate = -1.0
    while len(diagonal) < _MOST_STEPS:
        step -= trivial * np.bincount(groups, trivial * step)[groups]
        norm = np.einsum("i,i", step, step) ** 0.5
        if norm < 1e-10:
            break
        before, vector, step = vector, step / norm, np.empty_like(step)
        plan.run(vector[:, None], step[:, None], vector[:, None])
        diagonal.append(np.einsum("i,i", step, vector))
        norms.append(norm)
        step -= diagonal[-1] * vector + norm * before
        if len(diagonal) % 10 == 0:
            estimate, last = np.abs(eigvalsh_tridiagonal(diagonal, norms[1:])).max(), estimate
            if estimate - last < _SETTLED:
                break
    return min(float(np.abs(eigvalsh_tridiagonal(diagonal, norms[1:])).max()), 1.0)
