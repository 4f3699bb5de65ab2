"""Where a table's rows start: below comments, a title and a header. And the usual names of its columns."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hoplens.data.numbers import MISSING
from hoplens.io.tables.dialect import NEAR_ROWS, TITLE_ROWS, Dialect, Row, is_number, settle, without_networkx_data
from hoplens.names import is_id_name

_END_NAMES = [
    pair.split()
    for pair in [
        "source target",
        "src dst",
        "src dest",
        "src tgt",
        "src trg",
        "source destination",
        "source dest",
        "from to",
        "sender receiver",
        "sender recipient",
        "origin destination",
        "origin dest",
        "1 2",
        "a b",
        "protein1 protein2",
        "gene1 gene2",
        "vertex1 vertex2",
        "head tail",
        "subject object",
        "start end",
    ]
]
_DIRECTIONS = ("source", "src", "from", "sender", "origin")  # they mark an end even within a longer name
_BLANK = (*MISSING, "-", "?")


def _plain(names: Sequence[str]) -> list[str]:
    return [re.sub(r"(?<=ID)\(.*\)|[\W_]", "", name).casefold() for name in names]  # Neo4j writes :START_ID(Person)


def find_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The columns of the source and the target, if they have one of their usual names."""
    plain = _plain(names)
    # "FromNodeId", "source_id" and "node1" give "from", "source" and "1". A bare "1" or "a" is no name.
    stems = [re.sub(r"node|id$|^id|name$", "", name) if len(name) > 1 else "" for name in plain]
    for source, target in _END_NAMES:
        for spelled in (plain, stems) if len(source) > 1 else (stems,):
            if source in spelled and target in spelled:
                before = plain[: spelled.index(source)]
                if plain[len(before)] == "start" and any(name not in ("", "id") for name in before):
                    continue  # after other columns, these are times
                return spelled.index(source), spelled.index(target)
    return None


def twin_ends(names: Sequence[str]) -> list[tuple[int, int]]:
    """The pairs of columns that are named alike but for a direction: from_stop_id and to_stop_id, ipSrc and ipDst."""
    plain = _plain(names)
    return [
        (i, plain.index(twin))
        for i, name in enumerate(plain)
        for source, target in _END_NAMES
        if source in _DIRECTIONS and source in name and source != name
        if (twin := re.sub(f"^{source}|{source}$", target, name, count=1)) != name and twin in plain
    ]


def _any_ends(names: Sequence[str]) -> tuple[int, int] | None:
    return find_ends(names) or next(iter(twin_ends(names)), None)


def sharing(a: Sequence[str], b: Sequence[str]) -> float:
    """How far two columns draw on the same ids, from 0 to 1. Rows in which they are equal count against it."""
    values = set(a) - {""}, set(b) - {""}
    if not (shared := len(values[0] & values[1])):
        return 0.0
    loops = sum(map(operator.eq, a, b)) / len(a)
    return shared / (len(values[0]) + len(values[1]) - shared) * (1 - loops)


@dataclass(frozen=True)
class Expectation:
    """What is known of a table before it is read."""

    id_columns: int  # 2 for an edge list, 1 for a node table
    header: bool | None = None
    names: tuple[str, ...] = ()  # columns that the user has named
    is_id: Callable[[str], bool] | None = None  # whether another file has this id
    sheet: str | None = None

    def is_header(self, row: Row) -> bool:
        """Whether the row has names that show it to be the header."""
        cells = {cell.casefold() for cell in row}
        named = [name.casefold() for name in self.names if not name.isdecimal()]
        if named and cells.issuperset(named):
            return True
        return "id" in cells if self.id_columns == 1 else _any_ends(row) is not None


class Start(NamedTuple):
    dialect: Dialect
    line: int  # the first line of the rows, from 0
    names: Row | None
    titles: tuple[int, ...] = ()  # their lines, from 1
    may_have_header: bool = False  # the first row may be a header: only the ids of the whole input can tell
    has_row_names: bool = False  # the header gave the first column no name


def _is_title(row: Row, below: Sequence[Row], width: int, spaced: bool, known: Callable[[str], bool]) -> bool:
    filled = [cell for cell in row if cell]
    if not below or is_number(filled[0]) or known(filled[0]):
        return False
    if len(filled) == 1:  # but ",x" is the header that pandas writes above an index and one column
        return width > 1 and (bool(row[0]) or len(row) != 2)
    # A sentence may hold the separator.
    return (
        len(row) != width
        and (spaced or not any(map(is_number, row)))
        and is_number(below[-1][0])
        and (len(row) > width or any(" " in cell for cell in row) or spaced)
    )


def _decide(row: Row, below: Sequence[Row], ends: int, known: Callable[[str], bool]) -> bool | None:
    """Whether a first row with no known name is a header; None if the first lines cannot show."""
    numeric = [
        i
        for i in range(len(row))
        if (cells := [other[i] for other in below[:NEAR_ROWS] if len(other) == len(row) and other[i] not in _BLANK])
        and all(map(is_number, cells))
    ]
    words = [i for i in numeric if row[i] not in _BLANK and not is_number(row[i].replace("inf", "0"))]
    if not row[0] or any(i >= ends or row[i].casefold() == "weight" for i in words):
        return True
    if any(map(known, row[:ends])) or not below:
        return False
    if words[:ends] == list(range(ends)):
        return True
    if any(is_number(row[i]) for i in numeric if ends == 2 or i == 0):
        return False
    return None


def _has_row_names(top: Row, below: Sequence[Row], is_quoted: bool, expect: Expectation) -> bool:
    """Whether this is R's write.table: a header that has no name for the first column, which names the rows.

    It may also be a title, or a header that lacks its last name. R's quotes rule those out, or else the ids must.
    """
    if len(top) < expect.id_columns or {len(row) for row in below} != {len(top) + 1} or expect.is_header(below[0]):
        return False
    columns = list(zip(*below, strict=True))
    if len(set(columns[0]) - {""}) < len(below) or not any(columns[-1]) or any(map(is_number, top)):
        return False
    if is_quoted:
        return True
    if expect.id_columns == 2:
        is_list = not set(top).isdisjoint(cell for row in below for cell in row)  # of a node with fewer neighbours
        return not is_list and sharing(columns[1], columns[2]) > sharing(columns[0], columns[1])
    first, second = (sum(map(expect.is_id or bool, set(column))) for column in columns[:2])
    if is_id_name(top[0]) or top[0].casefold() == "name":
        return second >= max(first, 1)
    return len(top) > 1 and bool(first or second)


def find_start(lines: Sequence[str], expect: Expectation, separator: str | None = None) -> Start:
    """Find the dialect, the titles, the header and the first row, among the first lines of a table."""
    dialect = settle(lines, expect.is_header, separator)
    if dialect.networkx:
        lines = [without_networkx_data(line) for line in lines]
    rows = {i: dialect.split(line) for i, line in enumerate(lines) if not dialect.is_comment(line)}
    rows = {i: row for i, row in rows.items() if any(row)}
    places, ends = list(rows), expect.id_columns

    def known_below(line: int) -> Callable[[str], bool]:
        seen = {cell for i in places if i > line and rows[i] != rows.get(line) for cell in rows[i][:ends]}
        return lambda cell: bool(cell) and (cell in seen or bool(expect.is_id and expect.is_id(cell)))

    def titles(stop: int) -> tuple[int, ...]:
        return tuple(i + 1 for i in places if i < stop)

    def is_named_header(i: int) -> bool:
        """A row such as "node1,node2" is an edge if those are ids below it. The plainest names always win."""
        row, found = rows[i], _any_ends(rows[i]) if ends == 2 and expect.header is None else None
        if found and row[found[0]].casefold() not in ("source", "src", "from"):
            return not any(known_below(i)(row[end]) for end in found)
        return expect.is_header(row)

    def commented_header(i: int) -> Row | None:
        """As in "# FromNodeId ToNodeId", or what np.savetxt writes just above its numbers."""
        for comment in reversed(range(i)):
            names = dialect.split(lines[comment].lstrip("#% "))
            is_full = len(names) == len(rows[i]) and dialect.is_comment(lines[comment])
            above_numbers = comment == i - 1 and dialect.separator != " " and all(map(is_number, rows[i]))
            words = not any(is_number(name) or " " in name for name in names)
            in_tabs = (
                comment == i - 1 and dialect.separator == "\t" and len(names) > 2 and not any(map(is_number, names))
            )
            if is_full and (expect.is_header(names) or (above_numbers and words) or in_tabs):
                return [names[0] or "#", *names[1:]]
        return None

    if expect.header is not False and places:
        is_quoted = all(lines[i].startswith('"') for i in places)
        if _has_row_names(rows[places[0]], [rows[i] for i in places[1:]], is_quoted, expect):
            return Start(dialect, places[0] + 1, ["", *rows[places[0]]], has_row_names=True)
        for n, i in enumerate(places[:TITLE_ROWS]):
            fits = not n or len(rows[i]) == dialect.width
            if fits and is_named_header(i) and not any(map(known_below(i), (rows[above][0] for above in places[:n]))):
                return Start(dialect, i + 1, [rows[i][0].lstrip("#% ") or rows[i][0], *rows[i][1:]], titles(i))
    for n, i in enumerate(places):
        row, below, known = rows[i], [rows[j] for j in places[n + 1 :]], known_below(i)
        if n < TITLE_ROWS and _is_title(row, below, dialect.width, dialect.separator == " ", known):
            continue
        guess = _decide(row, below, ends, known)
        if expect.header is not False and not guess and (names := commented_header(i)):
            return Start(dialect, i, names, titles(i))
        if guess if expect.header is None else expect.header:
            return Start(dialect, i + 1, row, titles(i))
        return Start(dialect, i, None, titles(i), may_have_header=guess is None and expect.header is None)
    return Start(dialect, len(lines), None)
