"""The other columns of an edge list: its numbers and dates, and the one that says each edge's kind."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import pyarrow as pa

from hoplens.data.columns import Vectors, as_texts, coded_words, read_column
from hoplens.data.edge_rows import EdgeRows
from hoplens.data.numbers import Place
from hoplens.errors import InputError, examples, shown
from hoplens.io.options import ReadOptions, listed
from hoplens.io.tables.table import Table
from hoplens.names import find_column, is_id_name
from hoplens.runtime.threads import parallel_map

_MOST_KINDS = 16  # each is a relation, with columns of its own


def wanted_columns(table: Table, options: ReadOptions, taken: Collection[int | None]) -> list[int]:
    """Those that the user names; by default all but ids, weights, and one that has the labels' name."""
    if not options.keep_text:
        return []
    kind = [] if options.edge_kind is None else [table.column(options.edge_kind, "edge_kind")]
    named = [table.column(name, "edge_columns") for name in listed(options.edge_columns) or () if name]
    if options.edge_columns is not None and options.time is None:  # with a time, any column may date the edges
        return list(dict.fromkeys([*kind, *named]))
    names, never = dict(enumerate(table.names)), {"weight", *map(str.casefold, listed(options.label) or ["label"])}
    others = [i for i, n in names.items() if n and i not in taken and not is_id_name(n) and n.casefold() not in never]
    return list(dict.fromkeys([*kind, *named, *(i for i in others if i != table.index)]))


def _dated(table: Table, rows: EdgeRows, named: list[str] | None, time: str) -> EdgeRows:
    """Find the column that dates the edges: that of the time's name, or else the only one of dates."""
    same = find_column(table.names, time)
    found = (
        [table.names[same]] if same is not None else [n for n in rows.dates if n in (named or ())] or list(rows.dates)
    )
    if len(found) > 1:
        raise InputError(
            f"{table.name}: which of {examples(found)} dates the edges? Call it {shown(time)}, as the nodes'"
        )
    if found and found[0] not in rows.columns:
        raise InputError(f"{table.name}: the column {shown(found[0])} must hold only dates or numbers, for `time=`")
    table.notes.append(
        f"a node hears no edge whose {shown(found[0])} is later than its own time"
        if found
        else f"no column dates the edges, so every node hears all of them; call one {shown(time)} if it does"
    )
    columns = {name: each for name, each in rows.columns.items() if named is None or name in (*named, *found)}
    return rows._replace(
        columns=columns, dates=tuple(n for n in rows.dates if n in columns), dating=next(iter(found), None)
    )


def read_edge_columns(table: Table, cells: Mapping[int, pa.Array], place: Place, options: ReadOptions) -> EdgeRows:
    """A column that was not asked for is left alone unless it is all numbers or all dates."""
    kind = None if options.edge_kind is None else table.column(options.edge_kind, "edge_kind")
    given = listed(options.edge_columns)
    named = None if given is None else [table.names[table.column(name, "edge_columns")] for name in given if name]

    def read(i: int) -> tuple[bool, Vectors]:
        name = table.names[i]
        try:
            column, found = read_column(cells[i], name, table.notation, place, with_text=False, with_dates=True)
        except InputError:
            if name in (named or ()):
                raise
            return False, {}
        if not found and name in (named or ()):
            raise InputError(f"`edge_columns=`: {shown(name)} holds neither numbers nor dates; `edge_kind=` takes text")
        return column.kind == "date", found

    read_ones = parallel_map(read, [i for i in cells if i != kind])
    columns = {name: values for _, found in read_ones for name, values in found.items()}
    rows = EdgeRows(columns, tuple(name for is_date, found in read_ones if is_date for name in found))
    rows = rows if options.time is None or not cells else _dated(table, rows, named, options.time)
    if kind is None:
        return rows
    name = table.names[kind]
    codes, kinds = coded_words(as_texts(cells[kind], name, place))
    if (codes < 0).any():
        codes, kinds = codes % (len(kinds) + 1), [*kinds, "missing"]
    if len(kinds) > _MOST_KINDS:
        raise InputError(
            f"`edge_kind=`: {shown(name)} has {len(kinds):,} values; join them into {_MOST_KINDS} or fewer"
        )
    return rows._replace(kinds=codes, kind_names=tuple(f"{name} {each}" for each in kinds))
