"""Node tables: a column of ids, features, and perhaps labels and a split."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from hoplens.data.arrow import from_numpy, is_text, plain, to_objects
from hoplens.data.columns import (
    BYTES_PER_ROW,
    NUMERIC_KINDS,
    Column,
    Kind,
    Vectors,
    as_texts,
    read_columns,
    side_by_side,
    words,
)
from hoplens.data.dataset import Dataset, with_group_column, with_time_column
from hoplens.data.id_choice import choose_id_column
from hoplens.data.id_columns import FLOAT_IDS_NOTE, gathered, id_chunk, misspelled_integers
from hoplens.data.items import list_separator, separator_of
from hoplens.data.join import Nodes
from hoplens.data.labels import Target, target_of_cells
from hoplens.data.numbers import Place
from hoplens.data.splits import Parts, parts_named
from hoplens.errors import InputError, counted, examples, shown
from hoplens.graph.graph import without_edges
from hoplens.graph.ids import Ids, first_repeat
from hoplens.graph.report import Report
from hoplens.io.collect import header_note
from hoplens.io.options import ReadOptions, listed
from hoplens.io.tables.table import Batch, Table, cell_texts
from hoplens.names import is_id_name, reserved_columns
from hoplens.runtime.resources import require_memory

_RELATIONS = ("edges", "out", "either way", "nearby")  # names that a link cannot have


class WholeTable(NamedTuple):
    table: Table
    arrays: list[pa.Array]
    place: Place

    @staticmethod
    def of(table: Table) -> WholeTable:
        batches, size = [], 0
        for batch in table.map(lambda batch: batch):
            batches.append(batch)
            size += sum(column.get_total_buffer_size() for column in batch.columns)
            require_memory(size, f"reading {table.name}")  # joining the batches takes as much again
        if not batches:
            raise InputError(f"{table.name} has no rows")
        arrays = [whole_column(batches, i, table) for i in range(len(table.names))]
        starts = np.cumsum([0, *(len(batch.columns[0]) for batch in batches)])
        where = [batch._replace(columns=()) for batch in batches]

        def place(row: int) -> str:
            i = min(int(starts.searchsorted(row, "right")), len(where)) - 1
            return where[i].place(row - int(starts[i]))

        del batches, batch
        pa.default_memory_pool().release_unused()
        return WholeTable(table, arrays, place)

    def with_first_row_as_header(self) -> WholeTable:
        self.table.names = [cell_texts(array[:1])[0] for array in self.arrays]
        return WholeTable(self.table, [array[1:] for array in self.arrays], lambda row: self.place(row + 1))

    def ids_in(self, i: int, rows: slice = slice(None)) -> Ids:
        return gathered([id_chunk(self.arrays[i][rows], "the id", self.place)])

    def read(
        self, chosen: Sequence[int], kinds: Mapping[str, Kind], with_text: bool
    ) -> tuple[dict[str, Column], Vectors]:
        names, arrays = [self.table.names[i] for i in chosen], [self.arrays[i] for i in chosen]
        return read_columns(arrays, names, self.table.notation, self.place, kinds, with_text=with_text)

    def numbers(self, chosen: Sequence[int], required: bool = False) -> Vectors:
        """The numbers in some columns. Text gives none, unless they are `required`."""
        return self.read(chosen, {self.table.names[i]: "number" for i in chosen if required}, with_text=False)[1]


def whole_column(batches: Sequence[Batch], i: int, table: Table) -> pa.Array:
    arrays = [plain(batch.columns[i]) for batch in batches]
    if len({array.type for array in arrays}) == 1:
        return pa.concat_arrays(arrays)
    parts = [pa.table([array], ["cells"]) for array in arrays]
    try:
        return pa.concat_tables(parts, promote_options="permissive").column(0).combine_chunks()
    except pa.ArrowException:
        raise InputError(
            f"{table.name}: the parts disagree on the type of the column {shown(table.names[i])}"
        ) from None


def _id_column(columns: WholeTable, options: ReadOptions, nodes: Nodes | None) -> int:
    """The column `id`; else a named pandas index; else the column that matches the graph's ids."""
    table = columns.table
    found = table.optional_column(options.id, "id")
    if found is not None:
        return found
    if nodes is None:
        return _own_id_column(columns)
    if table.index is not None and table.names[table.index] and (nodes.find(columns.ids_in(table.index)) >= 0).any():
        return table.index
    # pandas writes an index without a name last in Parquet. It may be the ids, or a leftover.
    order = sorted(range(len(table.names)), key=lambda i: i != table.index)
    roles = {str(name).casefold() for name in ("label", "split", *options.node_columns()) if name}
    order = [i for i in order if i == order[0] or table.names[i].casefold() not in roles]

    def ids_of(i: int, rows: slice) -> Ids | None:
        with suppress(InputError):
            return columns.ids_in(order[i], rows)
        return None

    try:
        found = order[choose_id_column(nodes, [table.names[i] for i in order], ids_of, "Name one with `id=`")]
    except InputError as error:
        raise InputError(f"{table.name}: {error}, by its name or its number from 1") from None
    if table.has_row_numbers and _are_rows_the_ids(columns, found, nodes):
        found = _numbered(columns)
    taken = f"the column {shown(table.names[found])}" if table.names[found] else "the unnamed index"
    table.notes.append(f"took {taken} for the ids (`id=` picks another)")
    return found


def _own_id_column(columns: WholeTable) -> int:
    """With no edges to match: a pandas index, a first column that is named as ids are, or else the rows' numbers."""
    table, first = columns.table, columns.table.names[0]
    if table.index is not None:
        return table.index
    if (not first or is_id_name(first)) and len(columns.arrays[0].unique()) == len(columns.arrays[0]):
        table.notes.append(f"took {shown(first) if first else 'the first column'} for the ids (`id=` picks another)")
        return 0
    table.notes.append("there is no column of ids, so the rows were numbered from 0 (`id=` names one)")
    return _numbered(columns)


def _numbered(columns: WholeTable) -> int:
    """Add a column of the rows' numbers."""
    columns.table.names.append("")
    columns.arrays.append(from_numpy(np.arange(len(columns.arrays[0]))))
    return len(columns.arrays) - 1


def _are_rows_the_ids(columns: WholeTable, best: int, nodes: Nodes) -> bool:
    """pandas's default index is the ids only if it names every node, and the best column does not."""
    matched = 0
    with suppress(InputError):
        matched = len(set(nodes.find(columns.ids_in(best)).tolist()) - {-1})
    rows = np.arange(len(columns.arrays[0]))
    if matched < nodes.size == np.count_nonzero(nodes.find(rows) >= 0):
        return True
    if 2 * matched <= min(nodes.size, len(rows)) and not is_id_name(columns.table.names[best]):
        raise InputError(
            f"{columns.table.name} has no ids, only the default index 0..{len(rows) - 1}, and the graph's ids are "
            f"{examples(nodes.first())}. Name their column with `id=`"
        )
    return False


def _ids(columns: WholeTable, i: int, options: ReadOptions, nodes: Nodes | None) -> Ids:
    ids = columns.ids_in(i)
    if (
        ids.dtype != object
        or options.text_ids
        or not nodes
        or nodes.first().dtype == object
        or not is_text(columns.arrays[i])
    ):
        return ids
    texts = columns.arrays[i]
    integers = misspelled_integers(texts, lambda cell: columns.place(int((to_objects(texts) == cell).argmax())))
    if integers is None:
        return ids
    columns.table.notes.append(FLOAT_IDS_NOTE)
    return integers


def _require_distinct(ids: Ids, columns: WholeTable, i: int) -> None:
    if repeat := first_repeat(ids):
        first, second = repeat
        raise InputError(
            f"{columns.place(second)}: the id {shown(ids[second])} stands more than once, first in "
            f"{columns.place(first)}. Keep one row for each node; or if {shown(columns.table.names[i])} is not the "
            "ids, name them with `id=`"
        )


def _targets(columns: WholeTable, i: int, options: ReadOptions, keeps_types: bool) -> tuple[Target, ...]:
    """Labels that were not asked for are no reason to refuse the table."""
    table, unlabelled = columns.table, listed(options.unlabelled)
    try:
        target, notes = target_of_cells(
            columns.arrays[i],
            table.names[i],
            table.notation,
            columns.place,
            task=options.task,
            unlabelled=unlabelled,
            keeps_types=keeps_types,
        )
    except InputError as error:
        if options.label is not None:
            raise
        table.notes.append(f"the labels were left out. {error}")
        return ()
    table.notes += notes
    return (target,)


def _parts(columns: WholeTable, i: int, options: ReadOptions) -> Parts | None:
    """A column that merely has the name `split` is no reason to refuse a table."""
    table, name = columns.table, columns.table.names[i]
    cells = words(as_texts(columns.arrays[i], name, columns.place))
    try:
        return parts_named(cells)
    except InputError as error:
        if options.split is not None or (options.keep_text and any(str(cell).lower() == "train" for cell in cells)):
            raise InputError(f"{table.name}: {error}") from None
        table.notes.append(f"the column {shown(name)} was left alone: {error}")
        return None


def label_columns(table: Table, options: ReadOptions) -> list[int]:
    """A name with a comma in it is one column, if the table has it."""
    if options.label is None:
        return [at for at in [table.optional_column(None, "label")] if at is not None]
    names = [str(options.label)] if options.label in table.names else listed(options.label) or []
    return list(dict.fromkeys(table.column(name, "label") for name in names))


def _link_reading(links: dict[str, pa.Array], kinds: dict[str, Kind]) -> dict[str, Any]:
    """The links, and what parts the items of each; "" if a cell is one item. A model imposes both."""

    def separator(cells: pa.Array, kind: Kind | None) -> str:
        return list_separator(cells) if kind == "list" else "" if kind else separator_of(cells) or ""

    separators = {name: separator(cells, kinds.get(name)) for name, cells in links.items()}
    return {"link": list(links), "separators": separators} if links else {}


def node_table(
    table: Table, options: ReadOptions, nodes: Nodes | None, with_features: bool, in_memory: bool = False
) -> Dataset:
    """A table for these nodes, as a data set with no edges yet. Without `with_features` no column is a feature.

    The labels of a table `in_memory` keep their types; those of a file are text.
    """
    columns, notes = WholeTable.of(table), []
    if table.may_have_header:  # its first cell is no id of the edges
        columns = columns.with_first_row_as_header()
        notes.append(header_note(table.name, table.names, True, "nodes_header"))
    id_at = _id_column(columns, options, nodes)
    labels, links = label_columns(table, options), [table.column(name, "link") for name in listed(options.link) or ()]
    split = table.optional_column(options.split, "split")
    time, group = (
        None if name is None else table.column(name, role)
        for role, name in (("time", options.time), ("group", options.group))
    )
    names, roles, wanted = table.names, {id_at, *labels, split, group}, listed(options.columns)
    if clashing := [names[i] for i in links if i in (id_at, *labels) or names[i] in _RELATIONS]:
        raise InputError(f"`link=` cannot be the ids, the labels, or a column called {shown(clashing[0])}")
    if wanted is None:
        reserved = roles | reserved_columns(names) | set(links)
        chosen = [i for i, name in enumerate(names) if with_features and name and i not in reserved]
    else:
        chosen = [table.column(name, "columns") for name in wanted]
        if taken := [names[i] for i in chosen if i in roles]:
            raise InputError(
                f"`columns=`: {examples(taken)} is the id, label, split or group, so it cannot be a feature"
            )
    kinds: dict[str, Kind] = {names[i]: "number" for i in chosen if wanted and not options.keep_text}
    kinds |= {names[table.column(name, "types")]: kind for name, kind in options.kinds().items()}
    typed, vectors = columns.read(chosen, kinds, options.keep_text)
    others = {name: Column(columns.arrays[i]) for i, name in enumerate(names) if name and i != id_at}
    not_numbers = [
        n
        for i, n in enumerate(names)
        if n and i not in roles and i not in links and typed.get(n, others[n]).kind not in NUMERIC_KINDS
    ]
    left_out = [name for name in not_numbers if not (options.keep_text and name in typed and typed[name].kind)]
    if left_out and wanted is None:
        why = "not numbers" if with_features else "the features come from the matrix"
        table.notes.append(f"{counted(len(left_out), 'column')} skipped ({why}): {examples(left_out, 6)}")
    if worded := {name: each.kind for name, each in typed.items() if each.kind in ("list", "text", "date")}:
        kinds_read = ", ".join(f"{shown(name)} as {kind}" for name, kind in worded.items())
        table.notes.append(f"read {kinds_read} (`types=` overrules)")
    if any(not name and i != id_at and any(cell_texts(columns.arrays[i][:100])) for i, name in enumerate(names)):
        table.notes.append("a column without a name was skipped")
    ids = _ids(columns, id_at, options, nodes)
    require_memory(BYTES_PER_ROW * len(ids), f"reading {table.name}")
    _require_distinct(ids, columns, id_at)
    targets = tuple(target for label in labels for target in _targets(columns, label, options, in_memory))
    parts = None if split is None else _parts(columns, split, options)
    x = side_by_side(list(vectors.values())) if vectors else None
    report = Report(
        missing_cells=0 if x is None else int(np.count_nonzero(np.isnan(x))),
        skipped_columns=tuple(not_numbers),
        notes=(*notes, *(f"{table.name}: {note}" for note in table.all_notes())),
    )
    data = Dataset(
        without_edges(ids, report),
        x,
        list(vectors),
        table=others | typed if options.keep_text or options.coordinates else {},
        targets=targets,
        parts=parts,
        reading=options.remembered() | _link_reading({names[i]: columns.arrays[i] for i in links}, kinds),
        task=options.task,
    )
    data = data if time is None else with_time_column(data, names[time])
    return data if group is None else with_group_column(data, names[group])
