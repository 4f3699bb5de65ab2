"""Visiting the nodes cluster by cluster, so that the rows which they read are already in cache.

Each node adds its neighbours in the same order as before, so the results keep their bits.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.graph.csr import Csr
from hoplens.graph.graph import Graph, derived
from hoplens.graph.neighbourhood import entries_of
from hoplens.runtime.buffers import take_rows
from hoplens.runtime.caches import caches
from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.lazy import cached_property
from hoplens.runtime.simd import at, following, prefetch_item
from hoplens.runtime.threads import parallel_map, spans

# Rounds times cache lines in a row, from which reordering has paid for itself: beyond the last cache, and within it.
BREAK_EVEN, BREAK_EVEN_IN_CACHE = 32, 96
LEAST_ENTRIES = 50_000
_LEAST_DEGREE = 16  # in cache, shorter rows lose more by scattered writes than they gain
_SWEEPS, _VOTERS = 8, 32
_WINDOW = 1 << 14  # rows this close in the order share the cache
_BY_DEGREE = 8  # 2 to this many rows at a time are visited by degree, so that the processor foresees where each ends


@dataclass
class Visits:
    order: NDArray[np.int32]  # row i of `csr` belongs to node order[i]
    places: NDArray[np.int32]  # the inverse
    csr: Csr

    def by_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value for each node, in the order of visits. One that all nodes share stays as it is."""
        return values[self.order] if len(values) > 1 else values

    @cached_property
    def renumbered(self) -> Csr:
        """`csr` with its senders named by their places too."""
        return self.csr._replace(senders=take_rows(self.places, self.csr.senders, np.empty_like(self.csr.senders)))


class Locality:
    """Decides for one graph whether and when to reorder, from the work done on it and asked of it."""

    def __init__(self, csr: Csr) -> None:
        self._csr, self._lines, self._decided = csr, 0, False
        self._visits: Visits | None = None

    def visits(self, row_bytes: int, rounds_left: int, threads: int | None) -> Visits | None:
        """Call before each round. Returns the order to use, or None for the graph's own."""
        if not self._decided and len(self._csr.senders) >= LEAST_ENTRIES:
            lines, is_first_and_last = max(row_bytes // 64, 1), not self._lines and rounds_left == 1
            is_in_cache = row_bytes * len(self._csr.offsets) <= caches().shared * 3 // 4
            break_even = BREAK_EVEN_IN_CACHE if is_in_cache else BREAK_EVEN
            can_pay = not is_in_cache or len(self._csr.senders) >= _LEAST_DEGREE * len(self._csr.offsets)
            if can_pay and self._lines + lines * rounds_left >= break_even and not is_first_and_last:
                self._visits, self._decided = _reordered(self._csr, threads), True
            self._lines += lines
        return self._visits


def locality_of(graph: Graph) -> Locality | None:
    """The one that all operators of a graph share; None for a graph from `in_own_order`."""
    return derived(graph, "locality", lambda: Locality(graph.csr))


def in_own_order(graph: Graph) -> Graph:
    """The graph, never to be reordered: that would take a copy of its edges."""

    def make() -> Graph:
        plain = Graph(graph.csr, lambda: graph.ids, graph.directed, graph.report)
        derived(plain, "locality", lambda: None)
        return plain

    return derived(graph, "in its own order", make)


def _has_clusters(csr: Csr, rng: np.random.Generator) -> bool:
    """Whether walks from a node meet again far more often than they would in a random graph."""
    count, met, steps = len(csr.offsets) - 1, 0, 0
    for start in csr.offsets.searchsorted(rng.integers(0, len(csr.senders), 12), "right") - 1:
        seen = ring = np.array([start])
        for _ in range(4):
            ring = ring[:_VOTERS]
            found = csr.senders[entries_of(csr, ring, _VOTERS)]
            new = np.setdiff1d(found, seen)
            onward = max(len(found) - len(ring), len(new))  # a step straight back is no meeting
            met, steps, seen, ring = met + onward - len(new), steps + onward, np.append(seen, new), rng.permutation(new)
    return met > steps * (0.03 + 4000 / count)


def _near_share(csr: Csr, place: NDArray[Any] | None, rng: np.random.Generator) -> float:
    """The share of the entries whose two nodes are visited close together."""
    entries = np.sort(rng.integers(0, len(csr.senders), 2000))
    rows, senders = csr.offsets.searchsorted(entries, "right") - 1, csr.senders[entries]
    gaps = rows - senders if place is None else place[rows] - place[senders]
    return float(np.mean(np.abs(gaps) < min(_WINDOW, len(csr.offsets) // 32)))


@Kernel
def _vote(offsets: In, senders: In, labels: Out, tally: Out, slots: Out, first: int, stop: int) -> int:
    """Give each node the commonest label among its first neighbours. Returns how many changed."""
    changed, last = 0, len(senders) - 1
    for v in range(first, stop):
        e = begin = at(offsets, v)
        end, best = min(at(offsets, v + 1), begin + _VOTERS), np.int64(at(labels, v))
        while e < end:
            prefetch_item(labels, at(senders, min(e + 48, last)))
            label = np.int64(at(labels, at(senders, e)))
            slot = slots[np.uint64(e - begin)] = np.uint32(label * 2654435761) >> 18
            votes = tally[slot] = tally[slot] + 1
            # Votes decide; among equals, a draw that differs from node to node, lest one label flood the graph.
            best = max(best, (np.int64(votes) << 48) | (((slot * (2 * v + 1)) >> 3 & 0xFFFF) << 32) | label)
            e = following(e)
        e = begin
        while e < end:
            tally[at(slots, e - begin)] = 0
            e = following(e)
        changed += np.int32(best) != at(labels, v)
        labels[v] = np.int32(best)
    return changed


@Kernel
def _gather_rows(offsets: In, values: In, order: In, new_offsets: In, out: Out, first: int, stop: int) -> None:
    for row in range(first, stop):
        prefetch_item(offsets, at(order, min(row + 16, stop - 1)))
        prefetch_item(values, at(offsets, at(order, min(row + 8, stop - 1))))
        shift = at(offsets, at(order, row)) - at(new_offsets, row)
        for e in range(at(new_offsets, row), at(new_offsets, row + 1)):
            out[np.uint64(e)] = at(values, e + shift)


def _by_cluster(csr: Csr, threads: int | None) -> NDArray[np.int32] | None:
    """The nodes by label propagation's clusters, if a glance shows some that the graph's own order does not follow."""
    rng, count = np.random.default_rng(0), len(csr.offsets) - 1
    is_small = count < 4 * _WINDOW  # then walks meet again whether or not there are clusters, and trying costs little
    if len(csr.senders) < count or (before := _near_share(csr, None, rng)) > 0.5:
        return None
    if not is_small and not _has_clusters(csr, rng):
        return None
    labels, order = np.arange(count, dtype=np.int32), np.arange(count, dtype=np.int32)

    def vote(part: slice) -> int:  # threads read each other's labels as they change; any order is a right one
        scratch = np.zeros(1 << 14, np.uint8), np.empty(_VOTERS, np.uint32)
        return _vote(csr.offsets, csr.senders, labels, *scratch, part.start, part.stop)

    for sweep in range(_SWEEPS):
        is_last = sum(parallel_map(vote, spans(count, 1 << 15), threads)) < count // 10 or sweep == _SWEEPS - 1
        if is_last or is_small:  # within a cluster, the smaller ones of earlier sweeps stay together
            order = _sorted_by(labels[order], order)
        if is_last:
            break
    labels[order] = np.arange(count)
    return order if _near_share(csr, labels, rng) > before + 0.2 else None


def _sorted_by(keys: NDArray[Any], values: NDArray[np.int32]) -> NDArray[np.int32]:
    """A stable sort, for keys of 31 bits."""
    return values[np.sort(keys.astype(np.int64) << 32 | np.arange(len(keys))).astype(np.int32)]


def _reordered(csr: Csr, threads: int | None) -> Visits | None:
    count, degrees = len(csr.offsets) - 1, np.diff(csr.offsets)
    order = _by_cluster(csr, threads)
    if order is None:
        return None
    order = _sorted_by(np.arange(count) >> _BY_DEGREE << _BY_DEGREE | degrees[order].clip(max=2**_BY_DEGREE - 1), order)
    places, parts = np.empty_like(order), spans(count, 1 << 15)
    places[order] = np.arange(count)
    offsets = np.append(0, np.cumsum(degrees[order]))

    def gathered(values: NDArray[Any]) -> NDArray[Any]:
        out = np.empty_like(values)
        parallel_map(lambda p: _gather_rows(csr.offsets, values, order, offsets, out, p.start, p.stop), parts, threads)
        return out

    return Visits(
        order, places, Csr(offsets, gathered(csr.senders), None if csr.weights is None else gathered(csr.weights))
    )
