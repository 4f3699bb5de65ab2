"""A table in which each row is a node and then its neighbours."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

import numpy as np

from hoplens.data.arrow import from_texts, to_objects
from hoplens.data.id_columns import gathered, id_chunk, misspelled_integers
from hoplens.errors import InputError
from hoplens.graph.edges import Edges, number_edges
from hoplens.graph.ids import distinct
from hoplens.io.options import ReadOptions
from hoplens.io.tables.dialect import Row
from hoplens.io.tables.table import Line, Table

_HEADER_WORDS = re.compile(r"(?i)(node|vertex|id|name|neighbou?rs?|friends?|adjacen\w+|links?|targets?|source)[\W_\d]*")


def list_cells(cells: Row, nodes: set[str]) -> Row:
    """A row without empty cells, and with what one cell holds taken apart: "a: b c", "b;c" or "['b', 'c']"."""
    cells = [cell for cell in cells if cell not in ("", ":", "->")]
    if cells and (head := re.fullmatch(r"(.+?)(?::| ->)(?:\s+(.+))?", cells[0])) and cells[0] not in nodes:
        cells = [head[1], *filter(None, [head[2]]), *cells[1:]]
    if len(cells) == 2 and cells[1] not in nodes:
        inside = cells[1].strip("[](){}")
        parts = re.split(r"[;,|]" if re.search(r"[;,|]", inside) or inside != cells[1] else r"\s", inside)
        cells[1:] = filter(None, (part.strip(" '\"") for part in parts))
    return [cell.rstrip(",") for cell in cells]


def has_header(table: Table, options: ReadOptions) -> bool:
    """Unless that is known: whether the first row is words such as node,neighbours, which occur nowhere else."""
    if table.lines is None or options.header is not None:
        return table.lines is None or bool(options.header)
    rows = [line.cells for line in as_lists(table.head.lines)]
    others = {cell for row in rows[1:] for cell in row}
    return not others.intersection(rows[0]) and all(_HEADER_WORDS.fullmatch(cell) for cell in rows[0])


def as_lists(lines: Iterable[Line]) -> Iterator[Line]:
    lines = list(lines)
    nodes = {line.cells[0] for line in lines if not re.search(r"(:| ->)(\s|$)", line.cells[0])}
    return (Line(line.number, list_cells(line.cells, nodes)) for line in lines)


def read_lists(table: Table, header: bool, options: ReadOptions) -> Edges:
    lines = list(table.all_lines())
    if headless := [line.number for line in lines[1:] if not line.cells[0]]:
        raise InputError(f"{table.name}, line {headless[0]}: the row's node is empty")
    lines = list(as_lists(lines))
    notes = ['read as lists, each of a node and those that it sends to (`shape="edges"` if it is not)']
    if header and table.lines is not None:
        notes.append(f"line {lines[0].number} was taken for a header (`header=False` if it is not)")
    lines = lines[header:]
    lengths = np.array([len(line.cells) for line in lines], np.intp)
    numbers = np.repeat([line.number for line in lines], lengths)
    cells = from_texts([cell for line in lines for cell in line.cells])
    ids = gathered([id_chunk(cells, "an id", lambda i: f"{table.name}, line {numbers[i]}")])
    if ids.dtype == object and not options.text_ids:
        integers = misspelled_integers(
            cells, lambda cell: f"{table.name}, line {numbers[to_objects(cells) == cell][0]}"
        )
        ids = ids if integers is None else integers
    starts = np.cumsum(lengths) - lengths
    edges = number_edges(np.repeat(ids[starts], lengths - 1), np.delete(ids, starts), distinct(ids))
    return edges.reporting(edges.report.adding(*(f"{table.name}: {note}" for note in notes)))
