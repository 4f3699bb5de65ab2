"""The layout of a table of a graph: all that is guessed about it before its rows are read.

Opening a table settles its dialect and its header (`header.find_start`). `find_layout` adds its shape and its ends.
A guess is taken only where the content rules out the other readings.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hoplens.errors import InputError, shown
from hoplens.io.options import ReadOptions
from hoplens.io.tables.adjacency_lists import as_lists, has_header
from hoplens.io.tables.adjacency_matrix import Grid, find_grid, stray_row_remedy
from hoplens.io.tables.dialect import Dialect
from hoplens.io.tables.ends import Ends, end_columns, named_ends
from hoplens.io.tables.table import Table

_COLUMN_OPTIONS = ("source", "target", "weight")
_EDGE_WIDTH = 3  # two ends and a weight: a square of this size may as well be three edges
_ZERO_SHARE = 0.4  # a matrix of a graph is about half empty or more, and ids and weights are seldom zero
_RAGGED_LENGTHS = 3  # edges with optional columns give rows of a few lengths; degrees give more
_SHAPE_WORDS = {"edges": "a row for each edge", "matrix": "an adjacency matrix", "lists": "lists of neighbours"}
_HEADER_WORDS = {True: "a header", False: "no header", None: "a header unless its cells are ids elsewhere"}
_EDGES_OR_LISTS = "are these edges with further columns, or lists of neighbours?"
_REMEDY = 'Say `shape="matrix"`, `shape="lists"`, or `shape="edges"` (perhaps with `source=` and `target=`)'


@dataclass(frozen=True)
class Layout:
    """How a table holds its graph. It prints as one line."""

    shape: Literal["edges", "matrix", "lists"]
    dialect: Dialect | None  # of a text file
    titles: tuple[int, ...]  # the lines that are skipped
    header: bool | None  # None: only the ids of all the rows can tell
    names: tuple[str, ...] = ()  # of an edge list's columns
    ends: Ends | None = None  # of an edge list
    weight: int | None = None  # its column of weights
    grid: Grid | None = None  # of a matrix

    def __str__(self) -> str:
        parts = [_SHAPE_WORDS[self.shape]]
        if self.ends is not None:
            parts[0] += f", from column {shown(self.names[self.ends.source])} to {shown(self.names[self.ends.target])}"
        if self.weight is not None:
            parts.append(f"weights in {shown(self.names[self.weight])}")
        if self.grid is not None and self.grid.has_side:
            parts.append("names beside the rows")
        parts.append(_HEADER_WORDS[self.header])
        parts += [f"a title on line {line}" for line in self.titles]
        if self.dialect is not None:
            parts.append(str(self.dialect))
        return "; ".join(parts)


def find_layout(table: Table, options: ReadOptions) -> Layout:
    """What the options say, and what the content shows of the rest. Raises where it leaves two readings."""
    shape = options.shape or _find_shape(table, options)
    if shape == "edges":
        weight = None if options.unweighted else table.optional_column(options.weight, "weight")
        header = None if table.may_have_header else table.has_header
        ends = end_columns(table, options, weight)
        return Layout("edges", table.dialect, table.titles, header, tuple(table.names), ends, weight)
    options.refuse(_COLUMN_OPTIONS, f"{table.name} is not read as a list of edges")
    if shape == "lists":
        if options.bipartite:
            raise InputError('`bipartite=True` goes with `shape="edges"` or `shape="matrix"`')
        return Layout("lists", table.dialect, (), has_header(table, options))
    grid = find_grid(table, options.header)
    if grid is None:
        raise table.unclear(
            "this is no matrix.", "A matrix has even rows of numbers, perhaps with names above and beside"
        )
    return Layout("matrix", table.dialect, grid.titles, grid.top is not None, grid=grid)


def _find_shape(table: Table, options: ReadOptions) -> str:
    has_columns = "weight" in map(str.casefold, table.names) or table.bipartite
    if has_columns or any(getattr(options, name) is not None for name in _COLUMN_OPTIONS):
        return "edges"
    is_named = named_ends(table) is not None
    if is_named and len(table.names) == 2 and table.names[1].casefold()[-1] != "s":
        return "edges"
    grid = find_grid(table, options.header) if any(len(line.cells) > 2 for line in table.head.lines) else None
    if grid is not None and _has_both_names(table, grid):
        return "matrix"
    if is_named:
        return "edges"
    if grid is not None and _is_matrix(table, grid, options):
        return "matrix"
    return "lists" if _are_lists(table, options) else "edges"


def _has_both_names(table: Table, grid: Grid) -> bool:
    side = [line.cells[0] for line in table.head.lines[len(grid.titles) + 1 :][: len(grid.block)]]
    is_square = len(side) == grid.size or not table.head.is_whole
    return grid.has_side and is_square and len(set(side)) == len(side) and grid.names_agree(side)


def _is_matrix(table: Table, grid: Grid, options: ReadOptions) -> bool:
    """For a table of numbers whose names, if any, do not settle it."""
    block, is_whole = grid.block, table.head.is_whole
    may_be_square = len(block) == grid.size if is_whole else len(block) < grid.size
    # As edges, the first columns of a matrix would give the same few nodes over and over.
    ends = 1 if grid.has_side else 2
    is_mostly_zero = 2 * (block[:, :ends] == 0).mean() >= 1 and (block[:, ends:] == 0).any()
    is_binary = np.isin(block, (0, 1)).all() and (block == 0).any()
    if may_be_square and grid.size > 2:
        corner = block[:, : len(block)]
        has_signs = np.array_equal(corner, corner.T) or not corner.diagonal().any() or is_binary
        has_signs = has_signs or (block == 0).mean() >= _ZERO_SHARE
        is_one_sided = grid.has_side != (grid.top is not None)
        if has_signs and (grid.size > _EDGE_WIDTH or not is_one_sided or not corner.diagonal().any() or is_binary):
            return True
        if not _could_be_few_edges(grid) and (is_whole or (block[:, :ends] % 1).any()):
            raise table.unclear("is this a square matrix, or a list of edges with further columns?", _REMEDY)
    has_row_names = grid.has_side and grid.top is not None and not table.names[0] and grid.size > 2
    has_row_names = has_row_names and not table.head.lines[-1].cells[0].isdecimal()
    if has_row_names or (len(block) > 2 and (is_mostly_zero or is_binary)):
        if options.bipartite:
            return True
        raise table.unclear(
            "this looks like a matrix, but it is not square.",
            stray_row_remedy(block.shape, table.head.lines[-1].number)
            + 'If its rows and columns are two kinds of node, say `bipartite=True`; if it lists edges, `shape="edges"`',
        )
    return False


def _could_be_few_edges(grid: Grid) -> bool:
    """Whether a square of numbers reads as ordinary edges: none is a loop or a repeat, and they are connected."""
    block = grid.block
    if grid.has_side:
        return grid.top is None and grid.size == _EDGE_WIDTH and not (block == 0).any()
    pairs = {frozenset(pair) for pair in block[:, :2].tolist()}
    is_simple = len(pairs) == len(block) and all(len(pair) == 2 for pair in pairs) and not (block[:, :2] % 1).any()
    if grid.size == _EDGE_WIDTH and grid.top is not None and block[:, 2].all():  # as a header and three edges often are
        return True
    is_small = grid.size == _EDGE_WIDTH or grid.top is not None
    sources, targets, third = (set(column) for column in block.T[:3].tolist())
    is_connected = bool(sources & targets) or len(sources) == 1 or len(targets) == 1
    is_other_kind = len(third) == 1 or all(value % 1 for value in third)
    return is_small and is_simple and 0 not in third and (is_connected or is_other_kind)


def _are_lists(table: Table, options: ReadOptions) -> bool:
    """Whether the rows are of uneven length, with nodes in all their cells."""
    head, is_whole = table.head
    if not table.names[0] and head[0].cells == table.names[1:] and not has_header(table, options):
        return False  # only the header is short: the rows start with their names
    rows = [line.cells for line in as_lists(head)]
    if has_header(table, options):
        head, rows = head[1:], rows[1:]
    is_plain = all(row == line.cells for row, line in zip(rows, head, strict=True))
    if not all(rows) or max(map(len, rows), default=0) < 3:
        return False
    nodes = {row[0] for row in rows}
    is_closed = len(nodes) == len(rows) and is_whole and all(nodes.issuperset(row) for row in rows)
    is_closed = is_closed and all(len(set(row[1:])) == len(row) - 1 for row in rows)
    is_even = is_plain and len(set(map(len, rows))) == 1
    if is_closed and not is_even:
        return True
    if is_closed and not any(row[0] in row[1:] for row in rows):
        raise table.unclear(_EDGES_OR_LISTS, _REMEDY)
    if is_even:
        return False
    further = [cell for row in rows for cell in row[2:]]
    known = nodes | {row[1] for row in rows if len(row) > 1}
    has_many_lengths = len(set(map(len, rows))) > _RAGGED_LENGTHS and len(nodes) == len(rows)
    is_from_spaces = not is_plain and all(
        len(line.cells) == 2 and " " in "".join(line.cells)
        for line, row in zip(head, rows, strict=True)
        if len(row) > 2
    )
    are_mostly_nodes = 2 * sum(cell in (nodes if is_from_spaces else known) for cell in further) > len(further)
    are_numbers = all(cell.isdecimal() for cell in further)
    if 2 * len(nodes) > len(rows) and (are_mostly_nodes or (has_many_lengths and (are_numbers or not is_from_spaces))):
        raise table.unclear(_EDGES_OR_LISTS, _REMEDY)
    return False
