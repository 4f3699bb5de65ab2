"""The other columns of an edge list: its numbers and dates, and the one that says each edge's kind."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import pyarrow as pa

from hoplens.data.columns import Vectors, as_texts, coded_words, read_column
from hoplens.data.edge_rows import EdgeRows
from hoplens.data.numbers import Place
from hoplens.errors import InputError, shown
from hoplens.io.options import ReadOptions, listed
from hoplens.io.tables.table import Table
from hoplens.names import is_id_name
from hoplens.runtime.threads import parallel_map

_MOST_KINDS = 16  # each is a relation, with columns of its own


def wanted_columns(table: Table, options: ReadOptions, taken: Collection[int | None]) -> list[int]:
    """Those that the user names; by default all but ids and weights."""
    if not options.keep_text:
        return []
    kind = [] if options.edge_kind is None else [table.column(options.edge_kind, "edge_kind")]
    if (named := listed(options.edge_columns)) is not None:
        return list(dict.fromkeys([*kind, *(table.column(name, "edge_columns") for name in named if name)]))
    names = dict(enumerate(table.names))
    others = [i for i, n in names.items() if n and i not in taken and not is_id_name(n) and n.casefold() != "weight"]
    return list(dict.fromkeys([*kind, *(i for i in others if i != table.index)]))


def read_edge_columns(table: Table, cells: Mapping[int, pa.Array], place: Place, options: ReadOptions) -> EdgeRows:
    """A column that was not asked for is left alone unless it is all numbers or all dates."""
    kind = None if options.edge_kind is None else table.column(options.edge_kind, "edge_kind")

    def read(i: int) -> tuple[bool, Vectors]:
        name = table.names[i]
        try:
            column, found = read_column(cells[i], name, table.notation, place, with_text=False, with_dates=True)
        except InputError:
            if options.edge_columns is not None:
                raise
            return False, {}
        if not found and options.edge_columns is not None:
            raise InputError(f"`edge_columns=`: {shown(name)} holds neither numbers nor dates; `edge_kind=` takes text")
        return column.kind == "date", found

    read_ones = parallel_map(read, [i for i in cells if i != kind])
    columns = {name: values for _, found in read_ones for name, values in found.items()}
    rows = EdgeRows(columns, tuple(name for is_date, found in read_ones if is_date for name in found))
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
