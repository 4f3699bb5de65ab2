"""A table as a graph, read in the shape that it has. The usual one is a row for each edge."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from hoplens.data.arrow import from_texts, is_text, text_buffers, to_numpy
from hoplens.data.edge_rows import EdgeRows
from hoplens.data.id_columns import as_text, id_chunk
from hoplens.data.numbers import numbers
from hoplens.errors import counted, examples, shown
from hoplens.graph.edges import checked_weights
from hoplens.io.collect import EdgeBatch, EdgeStream, collect
from hoplens.io.edge_source import Contents, EdgeSource, Request
from hoplens.io.options import ReadOptions
from hoplens.io.tables.adjacency_lists import read_lists
from hoplens.io.tables.adjacency_matrix import read_matrix_table
from hoplens.io.tables.bipartite import names_two_kinds, prefixed, shared_number
from hoplens.io.tables.edge_columns import read_edge_columns, wanted_columns
from hoplens.io.tables.ends import Ends, switches
from hoplens.io.tables.layout import find_layout
from hoplens.io.tables.node_table import whole_column
from hoplens.io.tables.table import Batch, Table, cell_texts

_REPEATED_HEADER = "rows that repeat the header were skipped"
_LEAST_COUNTED_EDGES = 5  # with fewer, a first edge too often equals the counts by chance


def read_table_graph(table: Table, request: Request) -> Contents:
    layout = find_layout(table, request.options)
    if layout.ends is not None:
        contents = _read_edge_list(table, layout.ends, layout.weight, request)
    elif layout.grid is not None:
        contents = read_matrix_table(table, layout.grid, request.options)
    else:
        contents = Contents(read_lists(table, bool(layout.header), request.options))
    return contents._replace(edges=contents.edges.reporting(contents.edges.report.adding(layout=str(layout))))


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
    if kept.false_count and _REPEATED_HEADER not in table.notes:
        table.notes.append(_REPEATED_HEADER)
    lines = batch.lines + np.arange(len(kept)) if isinstance(batch.lines, int) else batch.lines
    columns = [None if column is None else column.filter(kept) for column in batch.columns]
    return Batch(columns, batch.where, lines[to_numpy(kept, bool)])


def _place_of(table: Table, ends: tuple[int, int], node: str) -> str:
    """Where an id first stands. This reads the table again, for an error's sake."""
    for make in table.batches(ends):
        batch = make()
        cells = [cell_texts(batch.columns[end]) for end in ends]
        if rows := [column.index(node) for column in cells if node in column]:
            return batch.place(min(rows))
    return table.name


def _read_edge_list(table: Table, found: Ends, weight: int | None, request: Request) -> Contents:
    options, ends = request.options, (found.source, found.target)
    names = [table.names[end] for end in ends]
    if not found.is_named and len(table.names) > 2 and (table.has_header or ends != (0, 1)):
        taken = " and ".join(map(shown, names))
        table.notes.append(f"took the columns {taken} for the two ends (`source=` and `target=` pick others)")
    kinds = names if table.has_header and names[0] != names[1] else ["source", "target"]
    is_bipartite = table.bipartite if options.bipartite is None else options.bipartite
    used = [*ends] if weight is None else [*ends, weight]
    others, kept = wanted_columns(table, options, used) if request.scratch is None else [], list[Batch]()
    if is_bipartite and options.bipartite is None:
        table.notes.append("declared bipartite, so the two columns' ids were kept apart (`bipartite=False` joins them)")

    def missing_ends() -> list[str]:
        if (line := table.find_bare_na(ends)) is None:
            return []
        return [
            f"{table.name}, line {line}: NA without quotes was read as a node, but R writes a missing value so. "
            "Delete such rows, or say `text_ids=True` if it is an id"
        ]

    def convert(batch: Batch) -> tuple[EdgeBatch, Batch]:
        batch, weights = _without_header(batch, table, ends), None
        sources = id_chunk(batch.columns[ends[0]], "the source", batch.place)
        targets = id_chunk(batch.columns[ends[1]], "the target", batch.place)
        if is_bipartite:
            sources, targets = prefixed(kinds[0], as_text(sources)), prefixed(kinds[1], as_text(targets))
        if weight is not None:
            values = numbers(batch.columns[weight], table.names[weight], table.notation, batch.place, required=True)
            weights = checked_weights(values, len(sources), batch.place)
        return EdgeBatch(sources, targets, weights), batch._replace(
            columns=[each if i in others else None for i, each in enumerate(batch.columns)]
        )

    def batches() -> Iterator[EdgeBatch]:
        for edges, rest in table.map(convert, list(dict.fromkeys([*used, *others]))):
            kept.extend([rest] * bool(others))
            yield edges

    stream = EdgeStream(
        batches(),
        table.name,
        table.all_notes,
        table.may_have_header,
        lambda node: _place_of(table, ends, node),
        missing_ends,
    )
    edges = collect(stream, request)
    if options.bipartite is None and names_two_kinds(*kinds) and (shared := shared_number(edges)) is not None:
        raise table.unclear(
            f"is {shared} under {shown(names[0])} the same node as {shared} under {shown(names[1])}?",
            "Say `bipartite=True` if the columns are two kinds of node, or `bipartite=False` if they are one",
        )
    if not table.has_header and options.header is None and _starts_with_counts(table, edges):
        raise table.unclear(
            "is the first row an edge, or the numbers of nodes and edges?",
            "Say `header=True` to skip it, or `header=False` if it is an edge",
        )
    rows, known = EdgeRows({}) if options.keep_text and request.scratch is None else None, len(table.all_notes())
    if kept:  # without a first row that has proved to be a header
        cells = {i: whole_column(kept, i, table) for i in others}
        cells = {i: each[len(each) - edges.total :] for i, each in cells.items()}
        rows = read_edge_columns(table, cells, lambda row: f"{table.name}, edge {row + 1}", options)
    notes = [*table.all_notes()[known:], *_column_notes(table, used, rows, options)]
    return Contents(edges.reporting(edges.report.adding(*(f"{table.name}: {note}" for note in notes))), edge_rows=rows)


def _column_notes(table: Table, used: list[int], rows: EdgeRows | None, options: ReadOptions) -> Iterator[str]:
    read, is_unweighted = (
        [*rows.columns, *[str(options.edge_kind)] * bool(rows.kind_names)] if rows else [],
        len(used) == 2,
    )
    hint = " (`weight=` reads one as weights)" if is_unweighted and not options.unweighted else ""
    if rows and rows.columns:
        count = counted(len(rows.columns), "edge column")
        yield f"{count} for hop features: {examples(rows.columns, 6)} (`edge_columns=` picks others)"
    if unused := [name for i, name in enumerate(table.names) if i not in used and name and name not in read]:
        advice = " (`edge_kind=` splits the edges by one)" if options.keep_text else hint
        yield f"{counted(len(unused), 'column')} left alone: {examples(unused, 6)}{advice}"
    others = [i for i, name in enumerate(table.names) if i not in used and name]
    for name in switches(table, others)[:1] if hint and others else ():
        yield f'every row was read as an edge; if 0 under {shown(name)} means no edge, say `weight="{name}"`'


def _starts_with_counts(table: Table, edges: EdgeSource) -> bool:
    first = table.head.lines[0].cells
    if len(first) > 3 or not all(cell.isdecimal() and len(cell) < 19 for cell in first):
        return False
    nodes, count = int(first[0]), int(first[-1] if first[0] == first[1] else first[1])
    if count < _LEAST_COUNTED_EDGES or count != edges.total - 1 or (ids := edges.all_ids()).dtype == object:
        return False
    others = ids[(ids != count) & (ids != nodes)]
    return others.max(initial=0) <= nodes <= 2 * len(ids)
