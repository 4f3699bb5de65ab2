"""From batches of ids to numbered edges: in memory, or through a scratch file. An uncertain header is settled here."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hoplens.data.arrow import to_objects
from hoplens.data.id_columns import FLOAT_IDS_NOTE, IdChunk, as_text, id_chunk, misspelled_integers
from hoplens.data.join import Nodes
from hoplens.errors import examples
from hoplens.graph.edges import EdgeChunk, Edges, checked_count, number_edges
from hoplens.graph.ids import Finder, Ids, distinct, is_range
from hoplens.graph.report import Report
from hoplens.io.edge_source import EdgeSource, Request, Scratch
from hoplens.io.output import writing
from hoplens.io.store.streamed import BYTES_PER_NODE, CHUNK_EDGES, WORKING_BYTES, StreamedEdges
from hoplens.io.tables.text_ids import TextIds
from hoplens.runtime.threads import parallel_map


class EdgeBatch(NamedTuple):
    sources: IdChunk
    targets: IdChunk
    weights: NDArray[np.float64] | None

    def rows(self, part: slice) -> EdgeBatch:
        sources, targets = (id_chunk(as_text(end)[part], "an id", str) for end in (self.sources, self.targets))
        return EdgeBatch(sources, targets, None if self.weights is None else self.weights[part])


class EdgeStream(NamedTuple):
    batches: Iterator[EdgeBatch]
    name: str
    notes: Callable[[], Sequence[str]] = tuple  # complete once all batches are read
    may_have_header: bool = False  # the first edge may be a header
    place_of: Callable[[str], str] = str  # where an id first stands
    na_notes: Callable[[], Sequence[str]] = tuple  # asked for only if NA is among the ids


class _Coded(NamedTuple):
    values: NDArray[Any]
    are_codes: bool  # numbers given to texts, rather than the ids themselves


class _Numbering(NamedTuple):
    ids: Ids | pa.Array  # ascending: integers, or an Arrow array of texts
    places: NDArray[np.int32]  # of each code among them


class _Collector:
    """Holds the ends as integers: the ids themselves until one is text, and from then on codes for them."""

    def __init__(self, stream: EdgeStream, text_ids: bool) -> None:
        self._stream, self._text_ids = stream, text_ids
        self._texts: TextIds | None = None
        self.notes: list[str] = []

    def _code(self, chunk: IdChunk) -> _Coded:
        if self._texts is None and isinstance(chunk, np.ndarray):
            narrow = chunk.astype(np.int32)  # half the memory, where the ids allow
            return _Coded(narrow if (narrow == chunk).all() else chunk, False)
        self._texts = self._texts or TextIds()
        return _Coded(self._texts.numbers(as_text(chunk)), True)

    def _codes(self, coded: _Coded) -> NDArray[Any]:
        """Once there are texts: bring an earlier chunk into line."""
        return coded.values if coded.are_codes else self._code(coded.values).values

    def _numbering(self) -> _Numbering:
        assert self._texts is not None
        texts, places = self._texts.ascending()
        integers = None if self._text_ids else misspelled_integers(texts, self._stream.place_of)
        if integers is None:
            return _Numbering(texts, places)
        self.notes = [f"{self._stream.name}: {FLOAT_IDS_NOTE}"]
        ids = distinct(integers)
        return _Numbering(ids, Finder(ids)(integers)[places])

    def _integer_ids(self) -> Ids:
        """The distinct ids that are held as themselves."""
        raise NotImplementedError

    def add(self, batch: EdgeBatch) -> None:
        raise NotImplementedError

    def edges(self) -> EdgeSource:
        raise NotImplementedError

    def has(self, cell: str) -> bool:
        return bool(self._texts and self._texts.has(cell)) or (
            cell.lstrip("-").isdecimal() and Nodes.of(self._integer_ids()).has(cell)
        )


class _InMemory(_Collector):
    def __init__(self, stream: EdgeStream, text_ids: bool) -> None:
        super().__init__(stream, text_ids)
        self._sides: tuple[list[_Coded], list[_Coded]] = [], []
        self._weights: list[NDArray[np.float64]] = []

    def add(self, batch: EdgeBatch) -> None:
        self._sides[0].append(self._code(batch.sources))
        self._sides[1].append(self._code(batch.targets))
        if batch.weights is not None:
            self._weights.append(batch.weights)

    def _integer_ids(self) -> Ids:
        return distinct(*(coded.values for side in self._sides for coded in side if not coded.are_codes))

    def edges(self) -> Edges:
        def join_side(side: list[_Coded]) -> NDArray[Any]:
            """Leaves one chunk in the place of many, to free their memory."""
            chunks = [coded.values if self._texts is None else self._codes(coded) for coded in side]
            side[:] = [_Coded(np.concatenate([np.empty(0, np.int32), *chunks]), self._texts is not None)]
            return side[0].values

        ends = parallel_map(join_side, self._sides, None if self._texts is None else 1)
        weights = np.concatenate(self._weights) if self._weights else None
        if self._texts is None:
            return number_edges(ends[0], ends[1])._replace(weights=weights)
        ids, places = self._numbering()
        sources, targets = parallel_map(places.__getitem__, ends)
        return Edges(len(ids), to_objects(ids) if isinstance(ids, pa.Array) else ids, sources, targets, weights)


class _Spilled(_Collector):
    """Keeps the batches in a scratch file, and only their distinct ids in memory."""

    def __init__(self, stream: EdgeStream, text_ids: bool, scratch: Scratch) -> None:
        super().__init__(stream, text_ids)
        scratch.budget.require(WORKING_BYTES, "reading the edges")
        self._scratch = scratch
        with writing(scratch.folder):
            self._file = scratch.files.enter_context(tempfile.TemporaryFile(dir=scratch.folder))  # noqa: SIM115
        self._batches: list[tuple[int, bool, bool]] = []  # where each starts, and whether its ends are codes
        self._integers, self._fresh = np.empty(0, np.int64), list[Ids]()
        self._total, self._weighted = 0, False

    def add(self, batch: EdgeBatch) -> None:
        sources, targets = self._code(batch.sources), self._code(batch.targets)
        with writing(self._scratch.folder):
            self._batches.append((self._file.seek(0, 2), sources.are_codes, targets.are_codes))
            for array in sources.values, targets.values, batch.weights:
                if array is not None:
                    np.save(self._file, array)
            self._file.flush()
        self._fresh += [coded.values for coded in (sources, targets) if not coded.are_codes]
        self._total += len(sources.values)
        self._weighted = batch.weights is not None
        if sum(map(len, self._fresh)) > max(len(self._integers), 4 * CHUNK_EDGES):
            self._integer_ids()
        texts = self._texts
        count = len(self._integers) + (texts.count if texts else 0)
        size = WORKING_BYTES + BYTES_PER_NODE * count + (2 * texts.nbytes if texts else 0)
        self._scratch.budget.require(size, f"numbering the nodes ({count:,} so far)")

    def _integer_ids(self) -> Ids:
        self._integers, self._fresh = distinct(self._integers, *self._fresh), []
        if self._texts is not None:
            self._code(self._integers)
            self._integers = self._integers[:0]
        return self._integers

    def edges(self) -> StreamedEdges:
        pa.default_memory_pool().release_unused()
        ids, places, find = self._integer_ids(), None, None
        if self._texts is not None:
            ids, places = self._numbering()
        elif not is_range(ids):
            find = Finder(ids)

        def next_rows(are_codes: bool) -> NDArray[Any]:
            ends = np.load(self._file)
            if places is not None:
                return places[self._codes(_Coded(ends, are_codes))]
            return ends if find is None else find(ends)

        def chunks() -> Iterator[EdgeChunk]:
            for start, first, second in self._batches:
                self._file.seek(start)
                yield next_rows(first), next_rows(second), np.load(self._file) if self._weighted else None

        named = None if places is None and find is None else ids
        return StreamedEdges(checked_count(len(ids)), named, self._total, self._weighted, chunks, Report())


def header_note(name: str, cells: Sequence[str], is_header: bool, argument: str = "header") -> str:
    """Say what was assumed of a first row."""
    if is_header:
        verdict = f"a header, since no other row has such an id (`{argument}=False` if not)"
    else:
        verdict = f"data, since such an id occurs elsewhere (`{argument}=True` if not)"
    return f"{name}: took {examples(cells)} for {verdict}"


def collect(stream: EdgeStream, request: Request) -> EdgeSource:
    """Number the edges of a stream. A row that may be a header is an edge if one of its cells is an id elsewhere."""
    text_ids = request.options.text_ids
    collector = _InMemory(stream, text_ids) if request.scratch is None else _Spilled(stream, text_ids, request.scratch)
    held = None
    for batch in stream.batches:
        if stream.may_have_header and held is None and len(batch.sources):
            held, batch = batch.rows(slice(1)), batch.rows(slice(1, None))
        collector.add(batch)
    edges, notes = None, [f"{stream.name}: {note}" for note in stream.notes()]
    if held is not None:
        cells = [as_text(end)[0].as_py() for end in (held.sources, held.targets)]
        is_edge = any(map(collector.has, cells))
        if not is_edge and request.table_nodes is not None:
            edges = collector.edges()
            is_edge = any(map(request.table_nodes(edges.all_ids()).has, cells))
        if is_edge:
            collector.add(held)
            edges = None
        notes.append(header_note(stream.name, cells, not is_edge))
    if not text_ids and collector.has("NA"):
        notes += stream.na_notes()
    edges = collector.edges() if edges is None else edges
    return edges.reporting(Report().adding(*notes, *collector.notes))
