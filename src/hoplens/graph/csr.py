"""From a list of edges to CSR rows.

Each entry becomes an integer key, made of its receiver and its sender. Runs of edges are dealt into ranges
of receivers on all threads; then each range is sorted, in cache, and its repeats are merged. Sorting makes
the result the same for any order of the input, and the same steps work on runs that are kept on disk.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.errors import InputError
from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.threads import parallel_map, spans

MOST_NODES = 2**31 - 1
_RUN = 1 << 18  # edges dealt at a time, at least
_RANGE = 1 << 18  # keys merged at a time, on average
_MOST_RANGE_BITS = 12


def entries_per_edge(directed: bool) -> int:
    return 1 if directed else 2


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


class Keying(NamedTuple):
    """How entries become keys. From its high bits down, a key holds the receiver's place in its range, the
    sender and, if weighted, whether the entry mirrors an undirected edge."""

    ranges: int
    row_bits: int
    low_bits: int
    weighted: bool
    directed: bool

    @staticmethod
    def of(num_nodes: int, edges: int, weighted: bool, directed: bool) -> Keying:
        node_bits = max(num_nodes - 1, 1).bit_length()
        range_bits = min((edges * entries_per_edge(directed) // _RANGE).bit_length(), _MOST_RANGE_BITS)
        row_bits = max(node_bits - range_bits, 0)
        low_bits = node_bits + 1 if weighted else node_bits
        if range_bits and 32 < row_bits + low_bits <= 34:  # 32-bit keys sort three times as fast
            row_bits = 32 - low_bits
        return Keying((max(num_nodes - 1, 0) >> row_bits) + 1, row_bits, low_bits, weighted, directed)

    @property
    def dtype(self) -> type[np.uint32 | np.uint64]:
        return np.uint32 if self.row_bits + self.low_bits <= 32 else np.uint64


class KeyRun(NamedTuple):
    """Keys and their weights, grouped by range: range i is cuts[i]:cuts[i + 1]."""

    keys: NDArray[Any]
    weights: NDArray[np.float64]  # empty if unweighted
    cuts: NDArray[np.int64]


class MergedRows(NamedTuple):
    """The finished rows of one range, from row `first` on."""

    first: int
    lengths: NDArray[np.int64]
    senders: NDArray[np.int32]
    weights: NDArray[np.float64]  # this and loop_weights are empty if unweighted
    loops: NDArray[np.int64]
    loop_weights: NDArray[np.float64]


@Kernel
def _deal(
    sources: In, targets: In, weights: In, row_bits: int, low_bits: int, sides: int, cuts: Out, keys: Out, dealt: Out
) -> None:
    """A counting sort of the entries by range."""
    marked = 1 if len(weights) else 0
    for side in range(sides):
        receivers = sources if side else targets
        for i in range(len(receivers)):
            cuts[np.uint64((receivers[i] >> row_bits) + 2)] += 1
    for i in range(1, len(cuts)):
        cuts[i] += cuts[i - 1]
    for side in range(sides):
        senders, receivers = (targets, sources) if side else (sources, targets)
        for i in range(len(receivers)):
            counter = np.uint64((receivers[i] >> row_bits) + 1)
            place = np.uint64(cuts[counter])
            cuts[counter] += 1
            keys[place] = (receivers[i] & ((1 << row_bits) - 1)) << low_bits | senders[i] << marked | side & marked
            if marked:
                dealt[place] = weights[i]


def deal(keying: Keying, sources: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any] | None) -> KeyRun:
    """The keys of some edges, whose ends are row numbers."""
    sides = entries_per_edge(keying.directed)
    keys = np.empty(sides * len(sources), keying.dtype)
    run = KeyRun(keys, np.empty(len(keys) if keying.weighted else 0), np.zeros(keying.ranges + 2, np.int64))
    ends = np.ascontiguousarray(sources, np.int32), np.ascontiguousarray(targets, np.int32)
    weights = run.weights[:0] if weights is None else np.ascontiguousarray(weights)
    _deal(*ends, weights, keying.row_bits, keying.low_bits, sides, run.cuts, run.keys, run.weights)
    return run


def _firsts(keys: NDArray[Any]) -> NDArray[np.bool_]:
    """Where a sorted array takes a new value."""
    first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    return first


def _merge_weighted(keys: NDArray[Any], weights: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Repeats in one direction add up, and two directions give the larger."""
    order: NDArray[Any]
    if keys.itemsize == 4:  # sorting keys with their places is faster than argsort
        order = np.sort(keys.astype(np.uint64) << 32 | np.arange(len(keys), dtype=np.uint64)).astype(np.uint32)
    else:
        order = keys.argsort()
    keys, weights = keys.take(order), weights.take(order)
    if not (first := _firsts(keys)).all():
        repeated = np.flatnonzero(~(first & np.append(first[1:], True)))
        # Add in ascending order, so that the rounding does not depend on the order of the input.
        weights[repeated] = weights[repeated][np.lexsort((weights[repeated], keys[repeated]))]
        with np.errstate(over="ignore"):
            keys, weights = keys[first], np.add.reduceat(weights, np.flatnonzero(first))
        if np.isinf(weights).any():
            raise InputError("the weights of a repeated edge add up to infinity")
    keys >>= 1
    first = _firsts(keys)
    return (keys, weights) if first.all() else (keys[first], np.maximum.reduceat(weights, np.flatnonzero(first)))


def merge(keying: Keying, index: int, keys: NDArray[Any], weights: NDArray[np.float64]) -> MergedRows:
    """The rows of range `index`, from all its keys, which it may change."""
    if keying.weighted:
        keys, weights = _merge_weighted(keys, weights)
    else:
        keys.sort()
        keys = keys if (first := _firsts(keys)).all() else keys[first]
    bits = keying.low_bits - 1 if keying.weighted else keying.low_bits
    low = index << keying.row_bits
    rows = keys >> bits
    senders = (keys & ((1 << bits) - 1)).astype(np.int32)
    lengths = np.diff(rows.searchsorted(np.arange(int(rows[-1]) + 2 if len(rows) else 0, dtype=rows.dtype)))
    is_loop = senders == rows.astype(np.int32) + low
    loops, loop_weights = senders[is_loop].astype(np.int64), weights[:0]
    if len(loops):
        lengths[loops - low] -= 1
        senders = senders[~is_loop]
        if keying.weighted:
            weights, loop_weights = weights[~is_loop], weights[is_loop]
    return MergedRows(low, lengths, senders, weights, loops, loop_weights)


class RowTotals:
    """Gathers, range after range, what is kept for each node: its offset and its own weight."""

    def __init__(self, num_nodes: int) -> None:
        self._offsets = np.zeros(num_nodes + 1, np.int64)
        self.own: NDArray[np.float64] | None = None

    def add(self, rows: MergedRows) -> None:
        self._offsets[rows.first + 1 : rows.first + 1 + len(rows.lengths)] = rows.lengths
        if (rows.loop_weights != 1).any():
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
    keying = Keying.of(num_nodes, len(sources), weights is not None, directed)
    runs = parallel_map(
        lambda part: deal(keying, sources[part], targets[part], None if weights is None else weights[part]),
        spans(len(sources), max(_RUN, len(sources) // 16)) or [slice(0)],
    )

    def merge_range(i: int) -> MergedRows:
        keys = np.concatenate([run.keys[run.cuts[i] : run.cuts[i + 1]] for run in runs])
        return merge(keying, i, keys, np.concatenate([run.weights[run.cuts[i] : run.cuts[i + 1]] for run in runs]))

    parts = parallel_map(merge_range, range(keying.ranges))
    runs.clear()
    totals = RowTotals(num_nodes)
    for part in parts:
        totals.add(part)
    merged = np.concatenate([part.weights for part in parts])
    offsets = totals.offsets()
    senders = np.empty(offsets[-1], np.int32)
    parallel_map(lambda part: np.copyto(senders[offsets[part.first] :][: len(part.senders)], part.senders), parts)
    return Csr(offsets, senders, None if (merged == 1).all() else merged, totals.own)
