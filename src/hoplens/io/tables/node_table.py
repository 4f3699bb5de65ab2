"""Node tables: a column of ids, features, and perhaps labels and a split."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hoplens.data.id_columns import gathered, has_id, id_piece, text_ids
from hoplens.data.join import find_column, rivals
from hoplens.data.numbers import Place, is_missing, is_text, numbers, plain
from hoplens.errors import InputError, counted, examples, shown
from hoplens.graph.ids import Ids
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source
from hoplens.io.tables.edge_list import header_note
from hoplens.io.tables.header import Expectation
from hoplens.io.tables.table import Batch, Table, open_table
from hoplens.runtime.buffers import row_major
from hoplens.runtime.threads import parallel_map


class NodeTable(NamedTuple):
    name: str
    ids: Ids
    x: NDArray[Any] | None
    columns: list[str]
    labels: NDArray[Any] | None  # texts, with None where there is none
    split: NDArray[Any] | None
    skipped: tuple[str, ...]
    notes: list[str]


def read_node_table(source: Source, options: ReadOptions, edge_ids: Ids, features: bool) -> NodeTable:
    named = [options.id, options.label, options.split, *(options.column_names() or ())]
    names = tuple(str(name) for name in named if name is not None)
    expect = Expectation(1, options.nodes_header, names, partial(has_id, edge_ids))
    with open_table(source, expect, options.decimal, options.nodes_sheet) as table:
        found = node_table(table, options, features)
    if options.id is None and not table.names[0] and find_column(table.names, "id") is None:
        _refuse_rival_ids(found)
    return found


def _texts(column: Any) -> NDArray[Any]:
    column = plain(column)
    column = column if is_text(column) else column.cast(pa.large_string())
    texts = text_ids(column)
    texts[is_missing(column)] = None
    return texts


def _places(batches: Sequence[Batch], skipped: int) -> Place:
    starts = np.cumsum([0, *(len(batch.columns[0]) for batch in batches)])

    def place(row: int) -> str:
        i = int(starts.searchsorted(row + skipped, "right")) - 1
        return batches[i].place(row + skipped - int(starts[i]))

    return place


def _id_column(table: Table, options: ReadOptions, columns: Sequence[Any], notes: list[str]) -> int:
    found, names = table.optional_column(options.id, "id"), table.names
    if found is not None:
        return found
    # pandas writes its index without a name: last in Parquet, first in CSV. It may be the ids, or a leftover.
    if not names[-1] and not columns[-1].null_count and not is_text(columns[0]):
        found = len(names) - 1 if is_text(columns[-1]) or pa.types.is_floating(columns[0].type) else 0
    if found is not None or not names[0]:
        taken = shown(names[found or 0]) if names[found or 0] else "the unnamed column"
        notes.append(f"{table.name}: took {taken} for the ids (--id COLUMN picks another)")
    return found or 0


def _refuse_rival_ids(table: NodeTable) -> None:
    """Row numbers beside a column that holds the same ids in another order: a join on them would mix nodes up."""
    if table.x is not None and table.ids.dtype != object and (np.diff(table.ids) == 1).all():
        first = table.x[:, 0]
        if rivals(first, table.ids):
            name = shown(table.columns[0])
            raise InputError(
                f"{table.name}: are the ids the unnamed first column, or {name}? Say --id 1 or --id {name}"
            )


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


def node_table(table: Table, options: ReadOptions, features: bool) -> NodeTable:
    """Read a table. With `features` False it gives only ids, labels and the split."""
    batches = list(table.map(lambda batch: batch))
    if not batches:
        raise InputError(f"{table.name} has no rows")
    columns = [_whole_column(batches, i, table) for i in range(len(table.names))]
    notes = [f"{table.name}: {note}" for note in table.notes]
    if table.doubtful:  # its first cell is no id of the edges
        table.names = [column[0].as_py() for column in columns]
        columns = [column[1:] for column in columns]
        notes.append(header_note(table.name, table.names, True, "nodes-header"))
    place, names = _places(batches, int(table.doubtful)), table.names

    id_at = _id_column(table, options, columns, notes)
    label, split = (
        table.optional_column(options.label, "label"),
        table.optional_column(options.split, "split"),
    )
    roles = {id_at, label, split}
    wanted = options.column_names()
    if wanted is None:
        reserved = {find_column(names, "label"), find_column(names, "split")}
        chosen = [i for i, name in enumerate(names) if features and name and i not in roles | reserved]
    else:
        chosen = [table.column(name, "--columns") for name in wanted]
        if taken := [names[i] for i in chosen if i in roles]:
            raise InputError(f"--columns: {examples(taken)} is the id, label or split, so it cannot be a feature")
    convert = partial(numbers, table=table, place=place, required=wanted is not None)
    read = parallel_map(lambda i: convert(columns[i], name=names[i]), chosen, 1 if len(columns[0]) < 10_000 else None)
    kept = {i: values for i, values in zip(chosen, read, strict=True) if values is not None}
    if len({names[i] for i in kept}) < len(kept):
        for i in kept:
            table.column(names[i], "--columns")
    for i, values in kept.items():
        if (infinite := np.isinf(values)).any():
            row = int(infinite.argmax())
            raise InputError(
                f"{place(row)}: the column {shown(names[i])} holds {values[row]}; infinite values are refused"
            )
    skipped = tuple(name for i, name in enumerate(names) if name and i not in roles and i not in kept)
    if skipped and wanted is None:
        why = "text" if features else "the features come from the matrix"
        notes.append(f"{table.name}: {counted(len(skipped), 'column')} skipped ({why}): {examples(skipped, 6)}")
    by_column = np.array(list(kept.values()))
    return NodeTable(
        table.name,
        gathered([id_piece(columns[id_at], "the id", place)]),
        row_major(by_column.T, by_column.dtype) if kept else None,
        [names[i] for i in kept],
        None if label is None else _texts(columns[label]),
        None if split is None else _texts(columns[split]),
        skipped,
        notes,
    )
