"""Node tables: a column of ids, features, and perhaps labels and a split."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hoplens.errors import InputError, counted, examples, shown
from hoplens.graph.ids import Ids
from hoplens.graph.join import find_column
from hoplens.io.edge_list import header_note
from hoplens.io.header import Expectation
from hoplens.io.id_columns import gathered, has_id, id_piece, text_ids
from hoplens.io.numbers import Place, is_missing, is_text, numbers, plain
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source
from hoplens.io.table import Batch, Table, open_table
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
        return node_table(table, options, features)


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


def _id_column(table: Table, options: ReadOptions, columns: Sequence[Any]) -> int:
    found = table.optional_column(options.id, "id")
    if found is None and "" in table.names[1:]:  # pandas writes its index last in Parquet
        last = table.names.index("", 1)
        if not is_text(columns[0]) and columns[last].null_count == 0:
            return last
    return found or 0


def node_table(table: Table, options: ReadOptions, features: bool) -> NodeTable:
    """Read a table. With `features` False it gives only ids, labels and the split."""
    batches = list(table.map(lambda batch: batch))
    if not batches:
        raise InputError(f"{table.name} has no rows")
    columns = [pa.concat_arrays([plain(b.columns[i]) for b in batches]) for i in range(len(table.names))]
    notes = [f"{table.name}: {note}" for note in table.notes]
    if table.doubtful:  # its first cell is no id of the edges
        table.names = [column[0].as_py() for column in columns]
        columns = [column[1:] for column in columns]
        notes.append(header_note(table.name, table.names, True, "nodes-header"))
    place, names = _places(batches, int(table.doubtful)), table.names

    id_at = _id_column(table, options, columns)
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
