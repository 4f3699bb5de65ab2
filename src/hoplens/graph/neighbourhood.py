"""The part of a graph from which messages reach one node."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.graph.csr import Csr
from hoplens.graph.edges import Edges
from hoplens.graph.graph import Graph, build
from hoplens.graph.ids import distinct
from hoplens.graph.report import Report


class Neighbourhood(NamedTuple):
    graph: Graph  # directed, under the original ids
    rows: NDArray[np.int64]  # its nodes' rows in the whole graph, ascending
    hops: NDArray[np.int64]  # from each of them to the centre
    centre: int  # a row of `graph`


def entries_of(csr: Csr, rows: NDArray[Any], most: int | None = None) -> NDArray[np.int64]:
    """The places in `csr.senders` of the entries of these rows, or of the first `most` of each."""
    starts, lengths = csr.offsets[rows], csr.offsets[rows + 1] - csr.offsets[rows]
    lengths = lengths if most is None else lengths.clip(max=most)
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def rings(csr: Csr, row: int, hops: int, most: float = np.inf) -> list[NDArray[np.int64]]:
    """The rows at 0, 1, ... hops from which messages reach `row`. It stops once there are `most`."""
    found = [seen := np.array([row])]
    while len(found) <= hops and len(found[-1]) and len(seen) < most:
        senders = distinct(csr.senders[entries_of(csr, found[-1])].astype(np.int64))
        found.append(senders[seen.take(seen.searchsorted(senders), mode="clip") != senders])
        seen = np.sort(np.concatenate([seen, found[-1]]))
    return found


def neighbourhood(graph: Graph, row: int, hops: int, keep_degrees: bool = False) -> Neighbourhood:
    """The nodes within `hops` of a node, and the edges into those that are nearer than that.

    With `keep_degrees` the farthest keep their incoming edges too, and so their degrees.
    """
    csr = graph.csr
    reach = hops + 1 if keep_degrees else hops
    found = rings(csr, row, reach)
    rows = np.concatenate(found)
    order = rows.argsort()
    rows, distance = rows[order], np.repeat(np.arange(len(found)), [len(ring) for ring in found])[order]
    entries = entries_of(csr, rows[distance < reach])
    lengths = np.where(distance < reach, csr.offsets[rows + 1] - csr.offsets[rows], 0)
    part = Csr(
        np.append(0, np.cumsum(lengths)),
        rows.searchsorted(csr.senders[entries]).astype(np.int32),
        None if csr.weights is None else csr.weights[entries],
        None if csr.own is None else csr.own[rows],
    )
    return Neighbourhood(Graph(part, graph.ids_at(rows), True, Report()), rows, distance, int(rows.searchsorted(row)))


def induced(graph: Graph, rows: NDArray[Any]) -> Graph:
    """The unweighted graph among some ascending rows, with the ids 0, 1, ..."""
    csr = graph.csr
    senders = csr.senders[entries_of(csr, rows)]
    receivers = np.repeat(np.arange(len(rows)), csr.offsets[rows + 1] - csr.offsets[rows])
    kept = np.isin(senders, rows)
    return build(Edges(len(rows), None, rows.searchsorted(senders[kept]), receivers[kept]), graph.directed)
