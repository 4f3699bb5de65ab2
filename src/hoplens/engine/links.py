"""Messages among the nodes that share an item. The pairs are never made: nodes send to items, and items send back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Matrix
from hoplens.engine.aggregates import MAX, SUM, Aggregate
from hoplens.engine.operator import Operator
from hoplens.engine.plan import plan_for
from hoplens.errors import InputError
from hoplens.graph.csr import Csr
from hoplens.graph.listed import listed_csr
from hoplens.runtime.buffers import empty
from hoplens.runtime.jit import In, Kernel, Out


def _summing(csr: Csr) -> Operator:
    return Operator(csr, SUM, np.zeros(1), np.ones(len(csr.offsets) - 1), two_sets=True)


def _round(operator: Operator, x: Matrix) -> Matrix:
    out = empty((len(operator.csr.offsets) - 1, x.shape[1]), x.dtype)
    if not len(operator.csr.senders) or not out.size:
        out[:] = 0
    elif not plan_for(operator, x).run(x, out, x):
        raise InputError("the values are infinite, or their sums overflow")
    return out


class Link:
    """Two nodes are neighbours once for each item that they share."""

    def __init__(self, num_nodes: int, nodes: NDArray[Any], items: NDArray[Any]) -> None:
        """The pairs of a node and an item must be distinct."""
        self.nodes, self.items, self.num_items = nodes, items, int(items.max(initial=-1)) + 1
        self._members = _summing(listed_csr(self.num_items, nodes, items, None, 0))
        self._items = _summing(listed_csr(num_nodes, items, nodes, None, 0))
        self.counts = np.diff(self._items.csr.offsets)  # of each node's items
        self.degrees = self.sums(np.ones((num_nodes, 1)))[:, 0]

    def sums(self, x: Matrix) -> Matrix:
        """Over each node's neighbours, of values without gaps: B(Bᵀx), less the node's own share."""
        x = np.ascontiguousarray(x)
        out, own = _round(self._items, _round(self._members, x)), x * self.counts.astype(x.dtype)[:, None]
        out -= own
        if self.counts.max(initial=0) > 2:  # what rounding has left of the own share
            out[np.abs(out) <= 8 * np.finfo(x.dtype).eps * np.abs(own)] = 0
        return out

    def aggregate(self, x: Matrix, aggregates: Sequence[Aggregate], outs: Sequence[Matrix]) -> None:
        """As `aggregate_neighbours` does for a graph."""
        is_gap = np.isnan(x)
        filled = np.where(is_gap, 0, x) if is_gap.any() else x
        counts = self.degrees[:, None] if filled is x else self.sums((~is_gap).astype(x.dtype))
        counts = np.where(counts > 0, counts, np.nan).astype(x.dtype)
        for aggregate, out in zip(aggregates, outs, strict=True):
            if aggregate.is_extreme:
                out[:] = self._greatest(x) if aggregate is MAX else -self._greatest(-x)
            elif aggregate.is_symmetric:
                out[:] = self.sums(np.nan_to_num(filled / np.sqrt(counts))) / np.sqrt(counts)
            elif aggregate.is_linear:
                np.divide(self.sums(filled), counts if aggregate.is_average else counts / counts, out=out)
            else:
                centred = np.where(
                    is_gap, 0, filled - filled.sum(axis=0, dtype=np.float64) / np.maximum((~is_gap).sum(axis=0), 1)
                )
                out[:] = np.sqrt(np.maximum(self.sums(centred**2) / counts - (self.sums(centred) / counts) ** 2, 0))

    def _greatest(self, x: Matrix) -> Matrix:
        out = np.full(x.shape, -np.inf, x.dtype)
        _greatest_of_others(*self._members.csr[:2], np.ascontiguousarray(x), out)
        return np.where(np.isinf(out), np.nan, out)

    def earlier(self, times: NDArray[np.float64]) -> EarlierLink:
        return EarlierLink(self, times)


class EarlierLink:
    """A link in which a node hears only those before its time."""

    def __init__(self, link: Link, times: NDArray[np.float64]) -> None:
        order = np.lexsort((times[link.nodes], link.items))
        self._nodes, self._items, self._times = link.nodes[order], link.items[order], times
        self.degrees = self.sums(np.ones((len(times), 1)))[:, 0]

    def sums(self, x: Matrix) -> Matrix:
        out = np.zeros(x.shape)
        _sums_before(self._nodes, self._items, self._times, np.ascontiguousarray(x), np.zeros(x.shape[1]), out)
        return out.astype(x.dtype, copy=False)


@Kernel
def _greatest_of_others(offsets: In, members: In, x: In, out: Out) -> None:
    """Each member of an item gets its greatest value; the one that holds that gets the second."""
    for item in range(len(offsets) - 1):
        for column in range(x.shape[1]):
            first, second, holder = -np.inf, -np.inf, -1
            for node in members[offsets[item] : offsets[item + 1]]:
                if x[node, column] > first:
                    first, second, holder = x[node, column], first, node
                elif x[node, column] > second:
                    second = x[node, column]
            for node in members[offsets[item] : offsets[item + 1]]:
                out[node, column] = max(out[node, column], second if node == holder else first)


@Kernel
def _sums_before(nodes: In, items: In, times: In, x: In, total: Out, out: Out) -> None:
    """The pairs are in order of item, and then of time."""
    counted = 0
    for pair in range(len(nodes)):
        if pair and items[pair] != items[pair - 1]:
            counted = pair
            for column in range(x.shape[1]):
                total[column] = 0
        while times[nodes[counted]] < times[nodes[pair]]:
            for column in range(x.shape[1]):
                total[column] += x[nodes[counted], column]
            counted += 1
        for column in range(x.shape[1]):
            out[nodes[pair], column] += total[column]
