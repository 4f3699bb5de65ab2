"""Edge lists: a table with a column for each end of an edge, and perhaps a weight."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import from_texts, text_buffers, to_numpy
from hoplens.data.id_columns import Piece, as_text, has_id, id_piece, parsed_ids, text_ids
from hoplens.data.numbers import is_text, numbers
from hoplens.errors import InputError, counted, examples, shown
from hoplens.graph.edges import Edges, checked_weights, number_edges
from hoplens.graph.ids import Ids
from hoplens.graph.report import Report
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source
from hoplens.io.tables.header import Expectation, find_ends
from hoplens.io.tables.table import Batch, Table, open_table
from hoplens.io.tables.text_ids import TextIds
from hoplens.runtime.threads import parallel_map


class EdgeBatch(NamedTuple):
    sources: Piece
    targets: Piece
    weights: NDArray[np.float64] | None


class EdgeStream(NamedTuple):
    batches: Iterator[EdgeBatch]
    name: str
    notes: Sequence[str] = ()  # complete once all batches are read
    doubtful: bool = False  # the first edge may be a header

    @property
    def report(self) -> Report:
        return Report().adding(*(f"{self.name}: {note}" for note in self.notes))


def _end_columns(table: Table, options: ReadOptions, weight: int | None) -> tuple[int, int]:
    source = None if options.source is None else table.column(options.source, "--source")
    target = None if options.target is None else table.column(options.target, "--target")
    usual = find_ends(table.names)
    if source is None or target is None:
        # An unnamed column is a row index, as pandas and R write it.
        others = usual or [i for i, name in enumerate(table.names) if name and i != weight]
        free = iter(i for i in others if i not in (source, target))
        if usual and source is None and target is None:
            return usual
        source = next(free, None) if source is None else source
        target = next(free, None) if target is None else target
        if table.has_header and len(table.names) > 2 and source is not None and target is not None:
            ends = f"{shown(table.names[source])} and {shown(table.names[target])}"
            table.notes.append(f"took the columns {ends} for the two ends (--source and --target pick others)")
    if source is None or target is None or source == target:
        raise InputError(f"{table.name}: an edge list needs two columns; received {examples(table.names, 12)}")
    for end in source, target:
        table.column(table.names[end], "--source")
    return source, target


def _without_header(batch: Batch, table: Table, ends: tuple[int, int]) -> Batch:
    """Drop rows that repeat the header, as where files were joined end to end."""
    columns = [batch.columns[end] for end in ends]
    name = table.names[ends[0]].encode()
    if not table.has_header or not is_text(columns[0]) or not is_text(columns[1]) or not len(columns[0]):
        return batch
    data = text_buffers(columns[0])[1].tobytes()
    if name[:1] not in data or name not in data:
        return batch
    repeats = [pc.is_in(batch.columns[end], value_set=from_texts([table.names[end]])) for end in ends]
    kept = pc.invert(pc.and_(*repeats))
    lines = batch.lines + np.arange(len(kept)) if isinstance(batch.lines, int) else batch.lines
    columns = [None if column is None else column.filter(kept) for column in batch.columns]
    return Batch(columns, batch.where, lines[to_numpy(kept, bool)])


@contextmanager
def stream_edges(source: Source, options: ReadOptions) -> Iterator[EdgeStream]:
    """The edges of a table, batch by batch."""
    named = tuple(str(name) for name in (options.source, options.target, options.weight) if name is not None)
    with open_table(source, Expectation(2, options.header, named), options.decimal, options.sheet) as table:
        weight = None if options.unweighted else table.optional_column(options.weight, "weight")
        ends = _end_columns(table, options, weight)
        used = [*ends] if weight is None else [*ends, weight]
        if unused := [name for i, name in enumerate(table.names) if i not in used and name]:
            hint = " (--weight COLUMN reads one as weights)" if weight is None and not options.unweighted else ""
            table.notes.append(f"{counted(len(unused), 'column')} left alone: {examples(unused, 6)}{hint}")

        def convert(batch: Batch) -> EdgeBatch:
            batch, weights = _without_header(batch, table, ends), None
            sources = id_piece(batch.columns[ends[0]], "the source", batch.place)
            targets = id_piece(batch.columns[ends[1]], "the target", batch.place)
            if weight is not None:
                values = numbers(batch.columns[weight], table, table.names[weight], batch.place, required=True)
                weights = checked_weights(values, len(sources), batch.place)
            return EdgeBatch(sources, targets, weights)

        yield EdgeStream(table.map(convert, used), source.name, table.notes, table.doubtful)


class EndCoder:
    """Turns pieces of ids into arrays of integers: the ids themselves until one is text, then their numbers."""

    def __init__(self) -> None:
        self.texts: TextIds | None = None

    def code(self, piece: Piece) -> tuple[NDArray[Any], bool]:
        """The integers, and whether they are numbers of texts."""
        if self.texts is None and isinstance(piece, np.ndarray):
            narrow = piece.astype(np.int32)  # half the memory, where the ids allow
            return narrow if (narrow == piece).all() else piece, False
        self.texts = self.texts or TextIds()
        return self.texts.numbers(as_text(piece)), True

    def numbers(self, coded: NDArray[Any], is_number: bool) -> NDArray[Any]:
        """Once there are texts: bring an earlier piece into line."""
        return coded if is_number else self.code(coded)[0]


def read_edge_list(source: Source, options: ReadOptions) -> tuple[Edges, bool]:
    """The edges, and whether the first of them may be a header."""
    coder, weighted = EndCoder(), []
    sides: tuple[list[Any], list[Any]] = [], []
    with stream_edges(source, options) as stream:
        for batch in stream.batches:
            sides[0].append(coder.code(batch.sources))
            sides[1].append(coder.code(batch.targets))
            weighted += [] if batch.weights is None else [batch.weights]
    if coder.texts is None:
        ends = parallel_map(lambda side: np.concatenate([np.empty(0, np.int32), *(piece for piece, _ in side)]), sides)
        del sides
        edges = number_edges(ends[0], ends[1])
    else:
        ends = [np.concatenate([coder.numbers(*piece) for piece in side]) for side in sides]
        texts, places = coder.texts.ascending()
        sources, targets = parallel_map(places.__getitem__, ends)
        edges = Edges(len(texts), text_ids(texts), sources, targets)
    weights = np.concatenate(weighted) if weighted else None
    return edges._replace(weights=weights, report=stream.report), stream.doubtful


def header_note(name: str, cells: Any, is_header: bool, flag: str = "header") -> str:
    """Say what was assumed of a first row."""
    if is_header:
        return f"{name}: took {examples(cells)} for a header, since no other row has such an id (--no-{flag} if not)"
    return f"{name}: took {examples(cells)} for data, since such an id occurs elsewhere (--{flag} if not)"


def settle_first_row(name: str, edges: Edges, table_ids: Ids | None) -> Edges:
    """Keep a doubtful first row if one of its values is an id elsewhere; else drop it, as a header."""
    ids, first = edges.all_ids(), [edges.sources[0], edges.targets[0]]
    rest = edges.sources[1:], edges.targets[1:]
    is_edge = any(np.isin(ends, first).any() for ends in rest) or (
        table_ids is not None and any(has_id(table_ids, str(cell)) for cell in ids[first])
    )
    report = edges.report.adding(header_note(name, ids[first], not is_edge))
    if is_edge:
        return edges._replace(report=report)
    kept = np.delete(np.arange(len(ids)), first)
    kept_ids = parsed_ids(ids[kept].tolist(), name)
    order = np.argsort(kept_ids, kind="stable")
    rows = np.zeros(len(ids), np.int32)
    rows[kept[order]] = np.arange(len(kept))
    weights = None if edges.weights is None else edges.weights[1:]
    return Edges(len(kept), kept_ids[order], rows[rest[0]], rows[rest[1]], weights, report)
