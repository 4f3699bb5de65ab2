"""A table that is an adjacency matrix, bare or with the nodes' names above it, beside it, or both."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.arrow import from_texts
from hoplens.data.id_columns import parsed_ids
from hoplens.data.numbers import MISSING, numbers
from hoplens.errors import InputError, counted, examples
from hoplens.graph.edges import Edges, checked_weights
from hoplens.graph.ids import require_distinct
from hoplens.io.edge_source import Contents
from hoplens.io.options import ReadOptions
from hoplens.io.tables.bipartite import two_mode_edges
from hoplens.io.tables.dialect import Row, is_number
from hoplens.io.tables.table import Line, Table, title_notes

if TYPE_CHECKING:
    from scipy.sparse import coo_array

_BLANK = frozenset((*MISSING, "-"))
_ZERO = _BLANK | {"0", "0.0", "0,0", "FALSE", "False", "false", "0.000000000000000000e+00"}
_CELLS_AT_ONCE = 1 << 18


class Grid(NamedTuple):
    """Where the names and the entries of a matrix lie."""

    titles: tuple[int, ...]  # the lines above it
    width: int  # cells in a row of the body
    top: Row | None  # the columns' names
    has_side: bool  # whether each row starts with its name
    block: NDArray[np.float64]  # the first rows' entries

    @property
    def size(self) -> int:
        return self.width - 1 if self.has_side else self.width

    def names_agree(self, side: Sequence[str]) -> bool:
        return self.top is not None and {_plain_name(name) for name in side} <= set(map(_plain_name, self.top))


def _plain_name(name: str) -> str:
    """R writes the column "1 a" as X1.a, and an unnamed one as V1."""
    return re.sub(r"^[XV](?=\d)|[\W_]", "", name)


def _is_entry(cell: str) -> bool:
    return cell in _ZERO or is_number(cell) or cell.casefold() == "true"


def _value(cell: str) -> float:
    try:
        return 0.0 if cell in _ZERO else float(cell.replace(",", "."))
    except ValueError:
        return 1.0


def _counts_up(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(i) for i in range(first, first + len(cells))] for first in (0, 1))


def _without_footer(rows: list[Row]) -> list[Row]:
    """The rows of a matrix that is complete before a row with another word for a name, such as totals or a source."""
    first, width = rows[0], len(rows[1])
    if width < 3:
        return rows
    has_corner = len(first) < width or not _is_entry(first[0]) or not first[0]
    side = sorted(_plain_name(row[0]) for row in rows[1:width])
    if has_corner and side == sorted(map(_plain_name, first[1 - width :])):
        is_entries = len(rows) <= width or (is_number(rows[width][0]) and len(rows[width]) == width)
        return rows if is_entries else rows[:width]
    if len(rows) == width > len(rows[-1]) and not any(_is_entry(row[0]) for row in rows):  # names only beside it
        return rows[:-1]
    has_top = not all(map(_is_entry, first))
    end = has_top + width
    is_bare = len(rows) > end and all(_is_entry(row[0]) for row in rows[has_top:end])
    return rows[:end] if is_bare and not _is_entry(rows[end][0]) else rows


def find_grid(table: Table, header: bool | None) -> Grid | None:
    """Where the names and the entries would be, if the first rows are numbers but for their top and their side."""
    lines, is_whole = table.head
    rows = [line.cells for line in lines]
    titles = next((i for i, row in enumerate(rows) if len(row) > 1 and (any(row[1:]) or _is_entry(row[0]))), 0)
    rows = _without_footer(rows[titles:]) if len(rows) > titles + 1 else []
    if len(rows) < 2 or not all(len(row) == len(rows[1]) for row in rows[1:]):
        return None
    if len(rows[0]) > 2 and not any(row[-1] for row in rows) and (len(rows) != len(rows[0]) or not is_whole):
        rows = [row[:-1] for row in rows]  # a separator ends each line
    first, width = rows[0], len(rows[1])
    if len(first) not in (width - 1, width) or not all(_is_entry(cell) for row in rows[1:] for cell in row[1:]):
        return None
    lacks_corner = len(first) < width or (not first[0] and all(first[1:]) and len(set(first)) == width > 2)
    has_top = lacks_corner or not all(map(_is_entry, first[1:]))
    has_side = lacks_corner or not all(_is_entry(row[0]) for row in rows[1:])
    if not _is_entry(first[0]):
        has_top = has_top or (len(rows) == width and len(set(first[1:])) == len(first) - 1) or _counts_up(first[1:])
    if not has_top and not has_side:  # names that are numbers
        has_top = len(rows) == width + 1 if is_whole else _counts_up(first)
        has_side = len(rows) == width - 1 if is_whole else _counts_up([row[0] for row in rows[1:]]) and not has_top
    has_top = has_top if header is None else header
    body = rows[has_top:]
    if has_top and not has_side:  # a corner such as "id" above names that are numbers
        side = [row[0] for row in body]
        has_side = len(set(side)) == len(side) and set(side) <= set(first[1:]) and not _is_entry(first[0])
    block = np.array([[_value(cell) for cell in row[has_side:]] for row in body])
    return Grid(
        tuple(line.number for line in lines[:titles]),
        width,
        first[has_side - width :] if has_top else None,
        has_side,
        block,
    )


def stray_row_remedy(shape: tuple[int, ...], last_line: int) -> str:
    return f"If line {last_line} is no part of it, delete that line. " if shape[0] == shape[1] + 1 else ""


def _entries(table: Table, cells: list[str], lines: list[int]) -> NDArray[np.float64]:
    def place(i: int) -> str:
        return f"{table.name}, line {lines[i]}"

    values = numbers(from_texts(cells), "of the matrix", table.notation, place, required=True)
    assert values is not None
    return checked_weights(values, len(cells), place)  # type: ignore[return-value]


def read_matrix_table(table: Table, grid: Grid, options: ReadOptions) -> Contents:
    from scipy import sparse

    columns, lengths, weights = [], [], []
    side: list[str] = []
    cells: list[str] = []
    lines: list[int] = []
    end = [Line(0, [])]
    above = len(grid.titles) + (grid.top is not None)
    for number, row in chain(islice(table.all_lines(), above, None), end):
        if not row or len(cells) > _CELLS_AT_ONCE:
            weights.append(_entries(table, cells, lines))
            cells, lines = [], []
        if not row:
            break
        is_complete = len(side) == grid.size and not options.bipartite
        if is_complete and not is_number(row[0]) and (not grid.has_side or grid.names_agree(side)):
            raise InputError(
                f"{table.name}, line {number}: the matrix is complete above this row, [{examples(row, 6)}]. "
                "Delete the row, or give it a column too"
            )
        if len(row) < grid.width or any(row[grid.width :]):
            raise InputError(
                f"{table.name}, line {number}: {counted(len(row), 'cell')} where the matrix has {grid.width}"
            )
        entries = row[grid.has_side : grid.width]
        filled = [j for j, cell in enumerate(entries) if cell not in _ZERO]
        side.append(row[0])
        last = number
        columns.append(np.array(filled, np.int32))
        lengths.append(len(filled))
        cells += [entries[j] for j in filled]
        lines += [number] * len(filled)
    matrix = sparse.csr_array(
        (np.concatenate(weights), np.concatenate(columns), np.append(0, np.cumsum(lengths))), (len(side), grid.size)
    )
    matrix.eliminate_zeros()
    if options.unweighted:
        matrix.data[:] = 1
    notes = ['read as an adjacency matrix, in which a row sends to its columns (`shape="edges"` if it is a list)']
    notes += title_notes(grid.titles)
    names = side if grid.has_side else None
    if options.bipartite:
        edges = two_mode_edges(matrix, names or range(len(side)), grid.top or range(grid.size))
    else:
        edges = _square_edges(table, grid, matrix.tocoo(), names, last)
    report = edges.report.adding(*(f"{table.name}: {note}" for note in (*notes, *table.notation.notes.values())))
    return Contents(edges.reporting(report), nameless=edges.ids is None)


def _square_edges(table: Table, grid: Grid, matrix: coo_array, side: Row | None, last: int) -> Edges:
    remedy = 'If its rows and columns are two kinds of node, say `shape="matrix"` and `bipartite=True`'
    if matrix.shape[0] != matrix.shape[1]:
        size = f"{counted(matrix.shape[0], 'row')} and {counted(matrix.shape[1], 'column')}"
        remedy = stray_row_remedy(matrix.shape, last) + remedy
        raise table.unclear(
            f"as a matrix it has {size}, so it is not square.", f'{remedy}; if it lists edges, `shape="edges"`'
        )
    names, columns = side or grid.top, matrix.col
    ids = None if names is None else parsed_ids(names, table.name)
    if ids is not None:
        require_distinct(ids, table.name)
    if side and grid.top and side != grid.top:
        spell = str if set(side) == set(grid.top) else _plain_name
        places = {spell(name): i for i, name in enumerate(side)}
        if set(map(spell, grid.top)) != set(places) or len(places) < len(side):
            question = f"its rows are {examples(side)} but its columns {examples(grid.top)}."
            raise table.unclear(question, remedy)
        columns = np.array([places[spell(name)] for name in grid.top])[columns]
    return Edges(matrix.shape[0], ids, matrix.row, columns, matrix.data)
