"""The limit of the mean on a directed graph, for graphs on which rounds approach it too slowly.

Nodes are taken out one by one, each handing its edges and its share of the weighted average to those that hear it
(Grassmann, Taksar and Heyman, 1985). Nothing is subtracted, so a weight of 1e-12 counts exactly as it should.
"""

from __future__ import annotations

import heapq

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Matrix
from hoplens.engine.operator import Operator

_MOST_STEPS = 8_000_000  # of changing one edge: a few seconds
_STEPS_PER_NODE = 20
_WEAK = 1e-7  # an edge's share of a mean, below which its effect in a round can pass for rounding


def hangs_on_weak_edges(operator: Operator, is_held: NDArray[np.bool_]) -> bool:
    """Whether some group of nodes hears the others only so faintly that it would look settled when it is not."""
    from scipy.sparse import csgraph, csr_array

    csr = operator.csr
    if csr.weights is None and csr.own is None:
        return False
    receivers = csr.receivers()
    counts = ~is_held[receivers]
    is_strong = counts & (operator.coefficients()[0] >= _WEAK)
    if np.array_equal(is_strong, counts):
        return False
    ends = receivers[is_strong], csr.senders[is_strong]
    strong_edges = csr_array((np.ones(len(ends[0])), ends), is_held.shape * 2)
    _, groups = csgraph.connected_components(strong_edges, True, "strong")
    crosses = counts & (groups[receivers] != groups[csr.senders])
    return not np.isin(groups[receivers[crosses]], groups[receivers[crosses & is_strong]]).all()


def eliminated_limit(operator: Operator, x: Matrix) -> Matrix | None:
    """None if it would take too long, as in a large graph that is well connected."""
    csr, count = operator.csr, len(x)
    steps = _STEPS_PER_NODE * count + 2 * len(csr.senders)
    if steps > _MOST_STEPS:
        return None
    hears: list[dict[int, float]] = [{} for _ in range(count)]
    heard_by: list[set[int]] = [set() for _ in range(count)]
    shares = operator.coefficients()[0].tolist()
    for receiver, sender, share in zip(csr.receivers().tolist(), csr.senders.tolist(), shares, strict=True):
        hears[receiver][sender] = share
        heard_by[sender].add(receiver)

    def cost(node: int) -> int:
        return len(hears[node]) * len(heard_by[node])

    values, mass = x.astype(np.float64), [1.0] * count
    waiting = sorted((cost(node), node) for node in range(count))
    taken_out: list[tuple[int, dict[int, float]]] = []
    while waiting:
        listed, node = heapq.heappop(waiting)
        if cost(node) > listed:
            heapq.heappush(waiting, (cost(node), node))
            continue
        if (steps := steps + cost(node) + 8 * len(heard_by[node])) > _MOST_STEPS:
            return None
        if not (total := sum(hears[node].values())):  # all that is left of a group which hears no other
            continue
        row = {sender: weight / total for sender, weight in hears[node].items()}
        for receiver in heard_by[node]:
            weight = hears[receiver].pop(node)
            handed = mass[node] * weight / total
            mass[receiver] += handed
            values[receiver] += handed / mass[receiver] * (values[node] - values[receiver])
            for sender in row.keys() - {receiver}:
                hears[receiver][sender] = hears[receiver].get(sender, 0.0) + weight * row[sender]
                heard_by[sender].add(receiver)
        for sender in row:
            heard_by[sender].discard(node)
        taken_out.append((node, row))
    for node, row in reversed(taken_out):
        values[node] = np.dot(list(row.values()), values[list(row)])
    return values if np.isfinite(values).all() else None
