"""Where a mean ends when the values have gaps, on an undirected graph, in time linear in the graph's size.

A round keeps the sum of d * h, except at the rim of the known region. Take a node's `first` value, at the round in
which it fills, and its `second`, one round later. Both depend only on the first and second values of its neighbours,
as the rim moves on as fast as any message can follow it. In the end the node has added

    known * first + (d - known) * second

to that sum, where `known` is the part of d that belongs to nodes which filled no later than itself.
"""

from __future__ import annotations

from itertools import chain

import numpy as np

from hoplens.data.matrix import Features, Matrix
from hoplens.engine.aggregates import MEAN
from hoplens.engine.operator import operator_of
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule
from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.threads import parallel_map

_QUICK_ROUNDS = 8  # most gaps fill within a few rounds, and the engine passes those on all columns at once


@Kernel
def _fill(offsets: In, senders: In, weights: In, own: In, first: Out, second: Out, filled_at: Out, queue: Out) -> None:
    """A breadth-first search from the known nodes. It leaves in `first` what each node adds, as a share of d."""
    length = 0
    for v in range(len(first)):
        filled_at[v] = 0 if first[v] == first[v] else -1
        if filled_at[v] == 0:
            queue[length] = v
            length += 1
    place = 0
    while place < length:
        v = queue[place]
        total = known = 0.0
        for e in range(offsets[v], offsets[v + 1]):
            u, weight = senders[e], weights[e] if len(weights) else 1.0
            if filled_at[u] < 0:
                filled_at[u] = filled_at[v] + 1
                queue[length] = u
                length += 1
            elif filled_at[u] < filled_at[v]:
                total += weight * first[u]
                known += weight
        if filled_at[v]:
            first[v] = total / known
        place += 1
    for v in queue[:length]:
        known = own[v if len(own) > 1 else 0]
        total, later = known * first[v], 0.0
        for e in range(offsets[v], offsets[v + 1]):
            u, weight = senders[e], weights[e] if len(weights) else 1.0
            if filled_at[u] > filled_at[v]:
                later += weight
            else:
                total += weight * (first[u] if filled_at[u] == filled_at[v] else second[u, 0])
                known += weight
        second[v, 0], second[v, 1] = total / known, later / (known + later)
    for v in queue[:length]:
        first[v] += second[v, 1] * (second[v, 0] - first[v])


def after_filling(features: Features, rule: Rule, most_rounds: int) -> tuple[Matrix, bool]:
    """The values once no more gaps fill, or else after `most_rounds`; and whether the filling has ended."""
    gaps = -1
    for values in chain([features.values], Rounds(features, rule).each(most_rounds)):
        gaps, before = int(np.count_nonzero(np.isnan(values))), gaps
        if gaps in (0, before):
            return values, True
    return values, False


def without_gaps(features: Features) -> Matrix:
    """Values with the same limit under the mean. Only a component with no known value keeps its gaps."""
    values, has_ended = after_filling(features, Rule(), _QUICK_ROUNDS)
    if has_ended:
        return values
    operator, count = operator_of(features.graph, MEAN), len(values)
    offsets, senders, weights, _ = operator.csr

    def fill(column: int) -> None:
        first = values[:, column].astype(np.float64)
        scratch = np.empty((count, 2)), np.empty(count, np.int32), np.empty(count, np.int32)
        _fill(offsets, senders, np.empty(0) if weights is None else weights, operator.own, first, *scratch)
        values[:, column] = first

    parallel_map(fill, np.flatnonzero(np.isnan(values).any(axis=0)).tolist())
    return values
