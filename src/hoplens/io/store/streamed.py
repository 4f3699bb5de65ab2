"""Edges that need not fit in memory: they are passed over chunk by chunk, from a store or a scratch file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hoplens.data.arrow import to_objects
from hoplens.errors import InputError
from hoplens.graph.edges import EdgeChunk, Edges
from hoplens.graph.ids import Ids, is_range
from hoplens.graph.report import Report
from hoplens.io.edge_source import Contents, Request
from hoplens.io.source import Source
from hoplens.io.store.file import IdColumn, StoredGraph
from hoplens.runtime.resources import release

CHUNK_EDGES = 1 << 19
BYTES_PER_NODE = 40  # at the peak of a conversion
WORKING_BYTES = 80_000_000


class StreamedEdges(NamedTuple):
    num_nodes: int
    ids: IdColumn | Callable[[], IdColumn]
    total: int
    weighted: bool
    read_chunks: Callable[[], Iterator[EdgeChunk]]  # with row numbers for ends
    report: Report
    stored: StoredGraph | None = None  # the store that has just these edges, in just this numbering

    def all_ids(self) -> Ids:
        ids = self.id_column()
        if ids is None:
            return np.arange(self.num_nodes)
        return to_objects(ids) if isinstance(ids, pa.Array) else ids

    def id_column(self) -> IdColumn:
        return self.ids() if callable(self.ids) else self.ids

    def chunks(self) -> Iterator[EdgeChunk]:
        return self.read_chunks()

    def reporting(self, report: Report) -> StreamedEdges:
        return self._replace(report=report)

    def renumbered(self, rows: NDArray[Any], ids: Ids | None, count: int) -> StreamedEdges:
        if count == self.num_nodes and is_range(rows):
            return self
        return self._replace(
            num_nodes=count,
            ids=ids,
            read_chunks=lambda: ((rows[s], rows[t], w) for s, t, w in self.chunks()),
            stored=None,
        )

    def in_memory(self) -> Edges:
        sources, targets, weights = zip((np.empty(0, np.int32),) * 3, *self.chunks(), strict=True)
        ends = np.concatenate(sources), np.concatenate(targets)
        return Edges(
            self.num_nodes, self.all_ids(), *ends, np.concatenate(weights) if self.weighted else None, self.report
        )


def read_store(source: Source, request: Request) -> Contents:
    """The edges of a store, each once."""
    if not source.is_plain_file():
        raise InputError(f"{source.name} is a stored graph, which must be named as a plain file")
    with source.reading():
        graph = StoredGraph(source.path, request.scratch.folder if request.scratch else None)
    options = request.options
    if options.directed and not graph.directed:
        raise InputError(f"{graph.path} was stored without directions; convert the edges again, with `directed=True`")
    weighted = graph.weighted and not options.unweighted

    def chunks() -> Iterator[EdgeChunk]:
        offsets, senders, weights, own = graph.csr
        cuts = np.unique(
            np.append(offsets.searchsorted(np.arange(0, len(senders), CHUNK_EDGES), "right") - 1, graph.num_nodes)
        )
        for first, stop in pairwise(cuts.tolist()):
            part = slice(offsets[first], offsets[stop])
            targets = np.repeat(np.arange(first, stop, dtype=np.int32), np.diff(offsets[first : stop + 1]))
            once = (senders[part] < targets) | graph.directed
            values = (
                None if not weighted else np.ones(np.count_nonzero(once)) if weights is None else weights[part][once]
            )
            yield senders[part][once], targets[once], values
            release(senders)
            release(weights)
        if weighted and own is not None:
            loops = np.flatnonzero(own != 1).astype(np.int32)
            yield loops, loops, own[loops]

    same = graph if weighted == graph.weighted else None
    ids = graph.id_column if graph.has_ids else None
    edges = StreamedEdges(graph.num_nodes, ids, graph.num_edges, weighted, chunks, graph.report, same)
    return Contents(edges, directed=graph.directed)
