"""Checked edges whose ends are row numbers: what every source of a graph is turned into."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.errors import InputError, examples, shown, whole_number
from hoplens.graph.csr import MOST_NODES
from hoplens.graph.ids import Finder, Ids, as_ids, distinct, is_range, require_distinct
from hoplens.graph.report import Report

EdgeChunk = tuple[NDArray[Any], NDArray[Any], NDArray[np.float64] | None]  # sources, targets and weights


class Edges(NamedTuple):
    num_nodes: int
    ids: Ids | None  # None: 0..num_nodes-1
    sources: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[np.float64] | None = None
    report: Report = Report()

    @property
    def total(self) -> int:
        return len(self.sources)

    def chunks(self) -> Iterator[EdgeChunk]:
        yield self.sources, self.targets, self.weights

    def reporting(self, report: Report) -> Edges:
        return self._replace(report=report)

    def in_memory(self) -> Edges:
        return self

    def all_ids(self) -> Ids:
        return np.arange(self.num_nodes) if self.ids is None else self.ids

    def renumbered(self, rows: NDArray[Any], ids: Ids | None, count: int) -> Edges:
        """The same edges among `count` nodes, of which node i is now rows[i]."""
        if is_range(rows):
            return self._replace(num_nodes=count, ids=ids)
        return self._replace(num_nodes=count, ids=ids, sources=rows[self.sources], targets=rows[self.targets])


def without_zero_weights(
    sources: NDArray[Any], targets: NDArray[Any], weights: NDArray[np.float64] | None
) -> EdgeChunk:
    if weights is None or weights.all():
        return sources, targets, weights
    kept = weights > 0
    return sources[kept], targets[kept], weights[kept]


def checked_weights(
    weights: object, count: int, place: Callable[[int], str] = "edge {}".format
) -> NDArray[np.float64] | None:
    """The weights as float64. `place(i)` says where weight i came from."""
    if weights is None:
        return None
    try:
        values = np.asarray(weights)
        if values.dtype.kind not in "biufO":
            raise TypeError
        values = values.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise InputError(f"weights must be real numbers; received {shown(weights)}") from None
    if values.shape != (count,):
        raise InputError(f"weights must have shape ({count},), one for each edge; received {values.shape}")
    if count and not (values.min() >= 0 and values.max() < np.inf):
        i = int(np.argmin((values >= 0) & (values < np.inf)))
        fault = "missing (NaN)" if np.isnan(values[i]) else "negative" if values[i] < 0 else "infinite"
        raise InputError(f"{place(i)}: the weight {values[i]:g} is {fault}; weights must be finite, 0 or more")
    return values


def checked_count(count: object) -> int:
    """A number of nodes that a graph can hold."""
    number = whole_number(count, "the number of nodes")
    if number > MOST_NODES:
        raise InputError(f"a graph holds at most {MOST_NODES:,} nodes; received {number:,}")
    return number


def number_edges(sources: Ids, targets: Ids, nodes: object = None, weights: object = None) -> Edges:
    """Turn ids into row numbers. `nodes` is a count, the ids in order, or None for ascending ids."""
    weights = checked_weights(weights, len(sources))
    if isinstance(nodes, int | float | np.number):
        count = checked_count(nodes)
        for ends in sources, targets:
            if ends.dtype == object or (len(ends) and not 0 <= ends.min() <= ends.max() < count):
                outside = (v for v in ends.tolist() if not (isinstance(v, int) and 0 <= v < count))
                raise InputError(f"with {count} nodes, ids must lie in 0..{count - 1}; received {examples(outside)}")
        return Edges(count, None, sources, targets, weights)
    if nodes is None:
        ids = distinct(sources, targets)
        if is_range(ids):
            return Edges(len(ids), None, sources, targets, weights)
    else:
        ids = as_ids(nodes, "nodes").copy()
        require_distinct(ids, "nodes")
    find = Finder(ids)
    rows = find(sources), find(targets)
    for ends, found in zip((sources, targets), rows, strict=True):
        if found.min(initial=0) < 0:
            raise InputError(f"the edges name ids that are not in nodes: {examples(ends[found < 0])}")
    return Edges(checked_count(len(ids)), ids, *rows, weights)
