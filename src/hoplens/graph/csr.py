"""From a list of edges to CSR rows, by sorting.

Each edge becomes a 64-bit key: the receiver, the sender, and a bit that says whether it is the mirror of
an undirected edge. Runs of keys are sorted on all threads, then merged range by range. Sorting makes the
result the same for any order of the input, and the same steps work on runs that are kept on disk.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.errors import InputError
from hoplens.runtime.threads import parallel_map, spans

MOST_NODES = 2**31 - 1
_RUN = 1 << 18  # edges sorted at a time
_RANGE = 1 << 18  # keys merged at a time


class Csr(NamedTuple):
    """Row v lists, in ascending order, the nodes that v receives from. Loops are kept apart."""

    offsets: NDArray[np.int64]
    senders: NDArray[np.int32]
    weights: NDArray[np.float64] | None = None  # None: all 1
    own: NDArray[np.float64] | None = None  # each node's weight for itself; None: all 1

    def receivers(self) -> NDArray[np.int32]:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))

    def row_sums(self) -> NDArray[np.float64]:
        """The sum of each row's weights."""
        sums = np.diff(self.offsets).astype(np.float64)
        if self.weights is not None and len(self.weights):
            filled = sums > 0
            with np.errstate(over="ignore"):
                sums[filled] = np.add.reduceat(self.weights, self.offsets[:-1][filled])
        return sums

    def count_isolated(self, directed: bool) -> int:
        """How many nodes neither send nor receive."""
        alone = self.offsets[1:] == self.offsets[:-1]
        if directed and alone.any():
            for part in spans(len(self.senders), _RANGE):
                alone[self.senders[part]] = False
        return int(np.count_nonzero(alone))


class Run(NamedTuple):
    """Keys, with their weights."""

    keys: NDArray[np.int64]
    weights: NDArray[np.float64] | None


class Rows(NamedTuple):
    """The finished entries of one range of keys. Its first and last row may go on in the next ranges."""

    first: int
    lengths: NDArray[np.int64]
    senders: NDArray[np.int32]
    weights: NDArray[np.float64] | None
    loops: NDArray[np.int64]
    loop_weights: NDArray[np.float64] | None


def sorted_run(sources: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any] | None, directed: bool) -> Run:
    """The sorted keys of some edges, whose ends are node positions."""
    count = len(sources)
    keys = np.empty(count if directed else 2 * count, np.int64)
    halves = keys.view(np.uint32).reshape(-1, 2)  # little-endian: the low word comes first
    halves[:count, 1], halves[:count, 0] = targets, sources.astype(np.uint32) * 2
    if not directed:
        halves[count:, 1], halves[count:, 0] = sources, targets.astype(np.uint32) * 2 + 1
        weights = None if weights is None else np.concatenate([weights, weights])
    return _sorted(keys, weights)


def _sorted(keys: NDArray[np.int64], weights: NDArray[np.float64] | None) -> Run:
    if weights is None:
        keys.sort()
        return Run(keys, None)
    order = keys.argsort()
    return Run(keys.take(order), weights.take(order))


def range_bounds(samples: Sequence[NDArray[np.int64]], ranges: int) -> NDArray[np.int64]:
    """Keys that cut the sampled runs into about equal ranges, and never part the two keys of one pair."""
    sample = np.sort(np.concatenate(samples))
    inner = sample[len(sample) * np.arange(1, ranges) // ranges] & ~1
    return np.unique(np.concatenate([[0], inner, [np.iinfo(np.int64).max]]))


def _firsts(keys: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Where a sorted array takes a new value."""
    first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    return first


def merge(pieces: Sequence[Run]) -> Rows:
    """Merge the pieces of one range: repeats in one direction add up, two directions give the larger."""
    weighted = [piece.weights for piece in pieces if piece.weights is not None]
    keys, weights = _sorted(
        np.concatenate([piece.keys for piece in pieces]), np.concatenate(weighted) if weighted else None
    )
    if weights is not None and not (first := _firsts(keys)).all():
        repeated = np.flatnonzero(~(first & np.append(first[1:], True)))
        # Add in ascending order, so that the rounding does not depend on the order of the input.
        weights[repeated] = weights[repeated][np.lexsort((weights[repeated], keys[repeated]))]
        with np.errstate(over="ignore"):
            keys, weights = keys[first], np.add.reduceat(weights, np.flatnonzero(first))
        if np.isinf(weights).any():
            raise InputError("the weights of a repeated edge add up to infinity")
    keys &= ~1
    if not (first := _firsts(keys)).all():
        keys = keys[first]
        weights = None if weights is None else np.maximum.reduceat(weights, np.flatnonzero(first))

    halves = keys.view(np.uint32).reshape(-1, 2)
    senders = (halves[:, 0] >> 1).view(np.int32)
    is_loop = senders.view(np.uint32) == halves[:, 1]
    loops, loop_weights = np.flatnonzero(is_loop), None
    loop_nodes = senders[loops].astype(np.int64)
    low, high = (int(keys[0] >> 32), int(keys[-1] >> 32)) if len(keys) else (0, -1)
    lengths = np.diff(keys.searchsorted(np.arange(low, high + 2) << 32))
    if len(loops):
        lengths[loop_nodes - low] -= 1
        senders = senders[~is_loop]
        if weights is not None:
            weights, loop_weights = weights[~is_loop], weights[loops]
    return Rows(low, lengths, senders, weights, loop_nodes, loop_weights)


class RowTotals:
    """Gathers, range after range, what is kept for each node: its offset and its own weight."""

    def __init__(self, num_nodes: int) -> None:
        self._offsets = np.zeros(num_nodes + 1, np.int64)
        self.own: NDArray[np.float64] | None = None

    def add(self, rows: Rows) -> None:
        self._offsets[rows.first + 1 : rows.first + 1 + len(rows.lengths)] += rows.lengths
        if rows.loop_weights is not None and (rows.loop_weights != 1).any():
            if self.own is None:
                self.own = np.ones(len(self._offsets) - 1)
            self.own[rows.loops] = rows.loop_weights

    def offsets(self) -> NDArray[np.int64]:
        """Call once, after the last range."""
        return np.cumsum(self._offsets, out=self._offsets)


def build_csr(
    num_nodes: int, sources: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any] | None, directed: bool
) -> Csr:
    """The CSR of edges whose ends are positions in range(num_nodes) and whose weights are positive."""
    runs = parallel_map(
        lambda part: sorted_run(sources[part], targets[part], None if weights is None else weights[part], directed),
        spans(len(sources), max(_RUN, len(sources) // 64)) or [slice(0)],
    )
    ranges = 1 + sum(len(run.keys) for run in runs) // _RANGE
    bounds = range_bounds([run.keys[::256] for run in runs], ranges)
    cuts = [[slice(*pair) for pair in pairwise(run.keys.searchsorted(bounds).tolist())] for run in runs]

    def merge_range(i: int) -> Rows:
        pairs = zip(runs, cuts, strict=True)
        return merge([Run(keys[cut[i]], None if w is None else w[cut[i]]) for (keys, w), cut in pairs])

    parts = parallel_map(merge_range, range(len(bounds) - 1))
    runs.clear()
    totals = RowTotals(num_nodes)
    for part in parts:
        totals.add(part)
    merged = None if weights is None else np.concatenate([p.weights for p in parts if p.weights is not None])
    if merged is not None and (merged == 1).all():
        merged = None
    return Csr(totals.offsets(), np.concatenate([part.senders for part in parts]), merged, totals.own)
