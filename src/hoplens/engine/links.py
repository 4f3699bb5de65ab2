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
from hoplens.runtime.jit import In, InRows, Kernel, Out, OutRows
from hoplens.runtime.lazy import cached_property
from hoplens.runtime.threads import parallel_map, spans

_NOT_FINITE = "the values are infinite, or their sums overflow"


def _summing(csr: Csr) -> Operator:
    return Operator(csr, SUM, np.zeros(1), np.ones(len(csr.offsets) - 1), two_sets=True)


def _round(operator: Operator, x: Matrix) -> Matrix:
    out = empty((len(operator.csr.offsets) - 1, x.shape[1]), x.dtype)
    if not len(operator.csr.senders) or not out.size:
        out[:] = 0
    elif not plan_for(operator, x).run(x, out, x):
        raise InputError(_NOT_FINITE)
    return out


class Link:
    """Two nodes are neighbours once for each item that they share."""

    def __init__(self, num_nodes: int, nodes: NDArray[Any], items: NDArray[Any]) -> None:
        """The pairs of a node and an item must be distinct, and in order of node."""
        self.nodes, self.items, self.num_items = nodes, items, int(items.max(initial=-1)) + 1
        self._offsets, self.degrees = np.zeros(num_nodes + 1, np.int64), np.zeros(num_nodes)
        _count_pairs(nodes, items, np.bincount(items, minlength=self.num_items), self._offsets, self.degrees)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """Of each node's items."""
        return np.diff(self._offsets)

    @cached_property
    def _members(self) -> Operator:
        return _summing(listed_csr(self.num_items, self.nodes, self.items, None, 0))

    @cached_property
    def _items(self) -> Operator:
        return _summing(listed_csr(len(self.degrees), self.items, self.nodes, None, 0))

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
        for aggregate, out in zip(aggregates, outs, strict=True):
            if aggregate.is_extreme:
                out[:] = self._greatest(x) if aggregate is MAX else -self._greatest(-x)
            elif aggregate.is_symmetric:
                counts = self._of_others(np.where(np.isnan(x), np.nan, 1), False)
                out[:] = np.nan_to_num(self._of_others(x / np.sqrt(counts), False)) / np.sqrt(counts)
            elif aggregate.is_linear:
                self._of_others(x, aggregate.is_average, out)
            else:
                centred = x - np.nansum(x, axis=0, dtype=np.float64) / np.maximum((x == x).sum(axis=0), 1)
                out[:] = np.sqrt(np.maximum(self._of_others(centred**2, True) - self._of_others(centred, True) ** 2, 0))

    def _of_others(self, x: Matrix, is_mean: bool, out: Matrix | None = None) -> Matrix:
        """Sums or means, with gaps left out. The items' totals are float64, or a large value would swallow the rest."""
        x = x if x.strides[1] == x.itemsize else np.ascontiguousarray(x)
        result = empty(x.shape, x.dtype) if out is None else out
        totals, gaps = np.zeros((self.num_items, x.shape[1])), np.zeros((self.num_items, x.shape[1]), np.int32)
        _add_to_items(self.nodes, self.items, x, totals, gaps)
        if not np.isfinite(totals).all():
            raise InputError(_NOT_FINITE)
        has_gaps = bool(gaps.any())

        def take(part: slice) -> None:
            ends = self._offsets[part.start : part.stop + 1], self.items, self.degrees[part]
            _take_from_items(*ends, totals, gaps, has_gaps, is_mean, x[part], result[part])

        parallel_map(take, spans(len(x), 1 << 15))
        return result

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
def _count_pairs(nodes: In, items: In, sizes: In, offsets: Out, degrees: Out) -> None:
    for pair in range(len(nodes)):
        offsets[nodes[pair] + 1] += 1
        degrees[nodes[pair]] += sizes[items[pair]] - 1
    for node in range(len(degrees)):
        offsets[node + 1] += offsets[node]


@Kernel
def _add_to_items(nodes: In, items: In, x: InRows, totals: Out, gaps: Out) -> None:
    for pair in range(len(nodes)):
        node, item = nodes[pair], items[pair]
        for column in range(x.shape[1]):
            if x[node, column] == x[node, column]:
                totals[item, column] += x[node, column]
            else:
                gaps[item, column] += 1


@Kernel
def _take_from_items(
    offsets: In, items: In, degrees: In, totals: In, gaps: In, has_gaps: bool, is_mean: bool, x: InRows, out: OutRows
) -> None:
    for node in range(len(x)):
        for column in range(x.shape[1]):
            is_gap = x[node, column] != x[node, column]
            own, total, count = 0.0 if is_gap else np.float64(x[node, column]), 0.0, degrees[node]
            for pair in range(offsets[node], offsets[node + 1]):
                total += totals[items[pair], column] - own
                if has_gaps:
                    count -= gaps[items[pair], column] - is_gap
            out[node, column] = np.nan if count == 0 else total / count if is_mean else total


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
