"""Edges that need not fit in memory: they are passed over piece by piece, from a store or a scratch file."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hoplens.data.id_columns import as_text, gathered, has_id, id_piece, text_ids
from hoplens.errors import InputError, examples
from hoplens.graph.edges import Edges, checked_count
from hoplens.graph.ids import Finder, Ids, as_ids, distinct, is_range
from hoplens.graph.report import Report
from hoplens.io.matrices import npy_pairs
from hoplens.io.options import ReadOptions
from hoplens.io.output import writing
from hoplens.io.source import Source
from hoplens.io.store.file import StoredGraph
from hoplens.io.tables.edge_list import EdgeBatch, EdgeStream, EndCoder, header_note, stream_edges
from hoplens.io.tables.table import TABLE_FORMATS
from hoplens.runtime.resources import Budget, release
from hoplens.runtime.threads import spans

STREAMED_FORMATS = (*TABLE_FORMATS, "npy")
PIECE = 1 << 19  # edges
BYTES_PER_NODE = 40  # at the peak of a conversion
WORKING_BYTES = 80_000_000
Piece = tuple[NDArray[Any], NDArray[Any], NDArray[np.float64] | None]


class StreamedEdges(NamedTuple):
    num_nodes: int
    ids: Any  # as in Edges, or an Arrow array of texts
    total: int
    weighted: bool
    pieces: Callable[[], Iterator[Piece]]  # with row numbers for ends
    report: Report
    stored: StoredGraph | None = None  # the store that has just these edges, in just this numbering

    def all_ids(self) -> Ids:
        return (
            np.arange(self.num_nodes)
            if self.ids is None
            else text_ids(self.ids)
            if isinstance(self.ids, pa.Array)
            else self.ids
        )

    def renumbered(self, rows: NDArray[Any], ids: Ids | None, count: int) -> StreamedEdges:
        if count == self.num_nodes and is_range(rows):
            return self
        return self._replace(
            num_nodes=count, ids=ids, pieces=lambda: ((rows[s], rows[t], w) for s, t, w in self.pieces()), stored=None
        )

    def in_memory(self) -> Edges:
        sources, targets, weights = zip((np.empty(0, np.int32),) * 3, *self.pieces(), strict=True)
        ends = np.concatenate(sources), np.concatenate(targets)
        return Edges(
            self.num_nodes, self.all_ids(), *ends, np.concatenate(weights) if self.weighted else None, self.report
        )


def stored_edges(graph: StoredGraph, options: ReadOptions) -> StreamedEdges:
    """The edges of a store, each once."""
    if options.directed and not graph.directed:
        raise InputError(f"{graph.path} was stored without directions; convert the edges again, with --directed")
    weighted = graph.weighted and not options.unweighted

    def pieces() -> Iterator[Piece]:
        offsets, senders, weights, own = graph.csr
        cuts = np.unique(
            np.append(offsets.searchsorted(np.arange(0, len(senders), PIECE), "right") - 1, graph.num_nodes)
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
        if weighted and own is not None:
            loops = np.flatnonzero(own != 1).astype(np.int32)
            yield loops, loops, own[loops]

    same = graph if weighted == graph.weighted else None
    return StreamedEdges(graph.num_nodes, graph.id_column(), graph.num_edges, weighted, pieces, Report(), same)


def _npy_batches(source: Source) -> Iterator[EdgeBatch]:
    pairs = npy_pairs(source)
    for part in spans(len(pairs), PIECE):
        yield EdgeBatch(as_ids(pairs[part, 0], source.name), as_ids(pairs[part, 1], source.name), None)
        release(pairs)


class _Spill:
    """Batches of edges in a scratch file, with the ids that they use."""

    def __init__(self, file: Any, budget: Budget) -> None:
        self._file, self._budget, self._coder = file, budget, EndCoder()
        self._batches: list[tuple[int, bool, bool]] = []  # where each starts, and whether its ends are coded texts
        self._integers, self._fresh = np.empty(0, np.int64), list[Ids]()
        self._total, self._weighted = 0, False

    def add(self, batch: EdgeBatch) -> None:
        (sources, first), (targets, second) = self._coder.code(batch.sources), self._coder.code(batch.targets)
        self._batches.append((self._file.tell(), first, second))
        for ends, is_coded in (sources, first), (targets, second):
            np.save(self._file, ends)
            self._fresh += [] if is_coded else [ends]
        if batch.weights is not None:
            np.save(self._file, batch.weights)
        self._total, self._weighted = self._total + len(sources), batch.weights is not None
        if sum(map(len, self._fresh)) > max(len(self._integers), 4 * PIECE):
            self._absorb()
        texts = self._coder.texts
        count = len(self._integers) + (texts.count if texts else 0)
        size = WORKING_BYTES + BYTES_PER_NODE * count + (2 * texts.nbytes if texts else 0)
        self._budget.require(size, f"numbering the nodes ({count:,} so far)")

    def _absorb(self) -> None:
        self._integers, self._fresh = distinct(self._integers, *self._fresh), []
        if self._coder.texts is not None:
            self._coder.code(self._integers)
            self._integers = self._integers[:0]

    def has_any(self, cells: list[str]) -> bool:
        self._absorb()
        texts = self._coder.texts
        return any(has_id(self._integers, cell) or bool(texts and texts.has(cell)) for cell in cells)

    def edges(self, report: Report) -> StreamedEdges:
        self._absorb()
        coder, ids = self._coder, self._integers
        if coder.texts is not None:
            ids, places = coder.texts.ascending()
        find = None if coder.texts is not None or is_range(ids) else Finder(ids)

        def rows(is_coded: bool) -> NDArray[Any]:
            ends = np.load(self._file)
            if coder.texts is not None:
                return places[coder.numbers(ends, is_coded)]
            return ends if find is None else find(ends)

        def pieces() -> Iterator[Piece]:
            for place, first, second in self._batches:
                self._file.seek(place)
                yield rows(first), rows(second), np.load(self._file) if self._weighted else None

        named = None if coder.texts is None and find is None else ids
        return StreamedEdges(checked_count(len(ids)), named, self._total, self._weighted, pieces, report)


def _spill_doubtful(spill: _Spill, stream: EdgeStream, name: str, has_table: bool) -> Report:
    """Hold the first row back until the ids of the others show whether it is a header."""
    first = next(stream.batches)
    ends = [as_text(piece) for piece in first[:2]]

    def rows(part: slice) -> EdgeBatch:
        sources, targets = (id_piece(end[part], "an id", str) for end in ends)
        return EdgeBatch(sources, targets, None if first.weights is None else first.weights[part])

    spill.add(rows(slice(1, None)))
    for batch in stream.batches:
        spill.add(batch)
    cells = [str(gathered([end[:1]])[0]) for end in ends]
    if is_edge := spill.has_any(cells):
        spill.add(rows(slice(1)))
    elif has_table:
        raise InputError(f"{name}: is {examples(cells)} a header? Say so with --header or --no-header")
    return stream.report.adding(header_note(name, cells, not is_edge))


@contextmanager
def spilled_edges(
    source: Source, options: ReadOptions, budget: Budget, folder: Path, has_table: bool
) -> Iterator[StreamedEdges]:
    """Read the edges once, into a scratch file in `folder`, and number their nodes."""
    budget.require(WORKING_BYTES, "reading the edges")
    with writing(folder), tempfile.TemporaryFile(dir=folder) as file:
        spill = _Spill(file, budget)
        with ExitStack() as stack:
            is_npy = source.format == "npy"
            stream = (
                EdgeStream(_npy_batches(source), source.name)
                if is_npy
                else stack.enter_context(stream_edges(source, options))
            )
            with writing(folder):  # here too, or the reader would take a full disk for a fault of its file
                if stream.doubtful:
                    report = _spill_doubtful(spill, stream, source.name, has_table)
                else:
                    for batch in stream.batches:
                        spill.add(batch)
                    report = stream.report
        pa.default_memory_pool().release_unused()
        yield spill.edges(report)
