"""Node tables: a column of ids, features, and perhaps labels and a split."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hoplens.data.arrow import from_numpy, is_list, is_text, plain, to_objects
from hoplens.data.columns import as_texts, feature_columns, words
from hoplens.data.id_choice import choose_id_column
from hoplens.data.id_columns import FLOAT_IDS_NOTE, gathered, id_chunk, misspelled_integers
from hoplens.data.join import Nodes, find_column
from hoplens.data.labels import parse_labels
from hoplens.data.numbers import Notation, Place
from hoplens.errors import InputError, counted, examples, shown
from hoplens.graph.ids import Ids
from hoplens.io.collect import header_note
from hoplens.io.options import ReadOptions, listed
from hoplens.io.tables.table import Batch, Table, cell_texts
from hoplens.runtime.buffers import empty
from hoplens.runtime.resources import require_memory
from hoplens.runtime.threads import parallel_map, spans, thread_count

_WORKING_BYTES_PER_ROW = 64  # while one column is parsed


class NodeTable(NamedTuple):
    name: str
    ids: Ids
    x: NDArray[Any] | None
    columns: list[str]
    texts: dict[str, NDArray[Any]]
    labels: NDArray[Any] | None
    split: NDArray[Any] | None
    skipped: tuple[str, ...]
    notes: list[str]


class Columns(NamedTuple):
    """A table, held whole."""

    table: Table
    arrays: list[Any]
    place: Place

    @staticmethod
    def of(table: Table) -> Columns:
        batches, size = [], 0
        for batch in table.map(lambda batch: batch):
            batches.append(batch)
            size += sum(column.get_total_buffer_size() for column in batch.columns)
            require_memory(size, f"reading {table.name}")  # joining the batches takes as much again
        if not batches:
            raise InputError(f"{table.name} has no rows")
        arrays = [_whole_column(batches, i, table) for i in range(len(table.names))]
        starts = np.cumsum([0, *(len(batch.columns[0]) for batch in batches)])
        where = [batch._replace(columns=()) for batch in batches]

        def place(row: int) -> str:
            i = min(int(starts.searchsorted(row, "right")), len(where)) - 1
            return where[i].place(row - int(starts[i]))

        del batches, batch
        pa.default_memory_pool().release_unused()
        return Columns(table, arrays, place)

    def with_first_row_as_header(self) -> Columns:
        self.table.names = [cell_texts(array[:1])[0] for array in self.arrays]
        return Columns(self.table, [array[1:] for array in self.arrays], lambda row: self.place(row + 1))

    def ids_in(self, i: int, rows: slice = slice(None)) -> Ids:
        return gathered([id_chunk(self.arrays[i][rows], "the id", self.place)])

    def features(self, chosen: Sequence[int], required: bool) -> list[dict[str, NDArray[Any]]]:
        """The features that each of some columns gives."""

        def read(i: int) -> dict[str, NDArray[Any]]:
            name = self.table.names[i]
            found = feature_columns(self.arrays[i], name, self.table.notation, self.place, required=required)
            for values in found.values():
                if (infinite := np.isinf(values)).any():
                    row = int(infinite.argmax())
                    raise InputError(
                        f"{self.place(row)}: the column {shown(name)} holds {values[row]}; infinite values are refused"
                    )
            return found

        per_row = 8 * len(chosen) + _WORKING_BYTES_PER_ROW * min(thread_count(), len(chosen))
        lists = sum(self.arrays[i].nbytes for i in chosen if is_list(self.arrays[i]))
        require_memory(per_row * len(self.arrays[0]) + 3 * lists, f"reading the numbers of {self.table.name}")
        return parallel_map(read, chosen, 1 if len(self.arrays[0]) < 10_000 else None)


def _whole_column(batches: Sequence[Batch], i: int, table: Table) -> Any:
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


def as_matrix(vectors: Sequence[NDArray[Any]]) -> NDArray[Any]:
    dtype = np.result_type(*{vector.dtype for vector in vectors})
    require_memory(len(vectors) * len(vectors[0]) * dtype.itemsize, "the table's features")
    matrix = empty((len(vectors[0]), len(vectors)), dtype)

    def fill(part: slice) -> None:
        matrix[part] = np.array([vector[part] for vector in vectors]).T

    parallel_map(fill, spans(len(matrix), max((1 << 17) // len(vectors), 256)))
    return matrix


def _id_column(columns: Columns, options: ReadOptions, nodes: Nodes) -> int:
    """The column `id`; else a named pandas index; else the column that matches the graph's ids."""
    table = columns.table
    found = table.optional_column(options.id, "id")
    if found is not None:
        return found
    if table.index is not None and table.names[table.index] and (nodes.find(columns.ids_in(table.index)) >= 0).any():
        return table.index
    # pandas writes an index without a name last in Parquet. It may be the ids, or a leftover.
    order = sorted(range(len(table.names)), key=lambda i: i != table.index)
    order = [i for i in order if i == order[0] or table.names[i].casefold() not in ("label", "split")]

    def ids_of(i: int, rows: slice) -> Ids | None:
        with suppress(InputError):
            return columns.ids_in(order[i], rows)
        return None

    try:
        found = order[choose_id_column(nodes, [table.names[i] for i in order], ids_of, "Name one with `id=`")]
    except InputError as error:
        raise InputError(f"{table.name}: {error}, by its name or its number from 1") from None
    kind = columns.arrays[found].type
    if table.has_row_numbers and (pa.types.is_floating(kind) or not _is_key(columns, found)):
        table.names.append("")
        columns.arrays.append(from_numpy(np.arange(len(columns.arrays[0]))))
        found = len(table.names) - 1
    taken = f"the column {shown(table.names[found])}" if table.names[found] else "the unnamed index"
    table.notes.append(f"took {taken} for the ids (`id=` picks another)")
    return found


def _is_key(columns: Columns, i: int) -> bool:
    """Whether a column could be ids at all: most of its values are distinct."""
    with suppress(pa.ArrowException):
        return 2 * len(columns.arrays[i].unique()) > len(columns.arrays[i])
    return False


def _ids(columns: Columns, i: int, options: ReadOptions, nodes: Nodes) -> Ids:
    ids = columns.ids_in(i)
    if ids.dtype != object or options.text_ids or nodes.first().dtype == object or not is_text(columns.arrays[i]):
        return ids
    texts = columns.arrays[i]
    integers = misspelled_integers(texts, lambda cell: columns.place(int((to_objects(texts) == cell).argmax())))
    if integers is None:
        return ids
    columns.table.notes.append(FLOAT_IDS_NOTE)
    return integers


def _labels(columns: Columns, i: int, options: ReadOptions) -> NDArray[Any] | None:
    """Labels that were not asked for are no reason to refuse the table."""
    table, name = columns.table, columns.table.names[i]
    try:
        texts = as_texts(columns.arrays[i], name, columns.place)
        notation = table.notation if is_text(columns.arrays[i]) else Notation(".")
        unlabelled = listed(options.unlabelled)
        labels, notes = parse_labels(texts, name, notation, columns.place, task=options.task, unlabelled=unlabelled)
    except InputError as error:
        if options.label is not None:
            raise
        table.notes.append(f"the labels were left out. {error}")
        return None
    table.notes += notes
    return labels


def node_table(table: Table, options: ReadOptions, nodes: Nodes, with_features: bool) -> NodeTable:
    """Read a table for these nodes. Without `with_features` it gives only ids, labels and the split."""
    columns, notes = Columns.of(table), []
    if table.may_have_header:  # its first cell is no id of the edges
        columns = columns.with_first_row_as_header()
        notes.append(header_note(table.name, table.names, True, "nodes_header"))
    id_at = _id_column(columns, options, nodes)
    label = table.optional_column(options.label, "label")
    split = table.optional_column(options.split, "split")
    names, roles, wanted = table.names, {id_at, label, split}, listed(options.columns)
    if wanted is None:
        reserved = roles | {find_column(names, "label"), find_column(names, "split")}
        chosen = [i for i, name in enumerate(names) if with_features and name and i not in reserved]
    else:
        chosen = [table.column(name, "columns") for name in wanted]
        if taken := [names[i] for i in chosen if i in roles]:
            raise InputError(f"`columns=`: {examples(taken)} is the id, label or split, so it cannot be a feature")
    found = dict(zip(chosen, columns.features(chosen, required=False), strict=True))
    features = {name: values for each in found.values() for name, values in each.items()}
    if len(features) < sum(map(len, found.values())):
        twice = next(name for name in features if sum(name in each for each in found.values()) > 1)
        raise InputError(f"{table.name} has two columns named {shown(twice)}; rename one")
    texts = {names[i]: words(columns.arrays[i]) for i in chosen if not found[i] and is_text(columns.arrays[i])}
    skipped = tuple(name for i, name in enumerate(names) if name and i not in roles and not found.get(i))
    if wanted is not None and not options.keep_text:
        columns.features([i for i in chosen if not found[i]], required=True)
    left_out = [name for name in skipped if not (options.keep_text and name in texts)]
    if left_out and wanted is None:
        why = "not numbers" if with_features else "the features come from the matrix"
        table.notes.append(f"{counted(len(left_out), 'column')} skipped ({why}): {examples(left_out, 6)}")
    if any(not name and i != id_at and any(cell_texts(columns.arrays[i][:100])) for i, name in enumerate(names)):
        table.notes.append("a column without a name was skipped")
    ids = _ids(columns, id_at, options, nodes)
    require_memory(_WORKING_BYTES_PER_ROW * len(ids), f"reading {table.name}")
    labels = None if label is None else _labels(columns, label, options)
    return NodeTable(
        name=table.name,
        ids=ids,
        x=as_matrix(list(features.values())) if features else None,
        columns=list(features),
        texts=texts,
        labels=labels,
        split=None if split is None else words(as_texts(columns.arrays[split], names[split], columns.place)),
        skipped=skipped,
        notes=[*notes, *(f"{table.name}: {note}" for note in table.all_notes())],
    )
