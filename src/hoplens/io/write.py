"""Results as CSV, Parquet or .npy, under the user's own ids and column names."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import IO, Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import from_numpy, from_texts, is_text, text_buffers
from hoplens.data.prediction import Prediction
from hoplens.errors import InputError
from hoplens.graph.ids import Ids
from hoplens.io.output import checked_output, replacing
from hoplens.io.tables.spreadsheet import guarded
from hoplens.names import distinct_names
from hoplens.runtime.threads import MOST_IN_FLIGHT, spans, stream_map, thread_count

RESULT_SUFFIXES = (".csv", ".parquet", ".npy")
Columns = Sequence[NDArray[Any]]  # vectors, and matrices that stand for several
_NEEDS_QUOTES = r'[",;|\t\r\n]|^[#%]'
_CSV_BLOCK_CELLS, _CSV_BYTES_PER_CELL = 1 << 17, 100
_LEAST_GROUP_CELLS = 1 << 19
_METADATA_BYTES = 1_050  # that the Parquet writer holds to the end, for each column of each row group
_BYTES_PER_PARQUET_COLUMN = 4_000


class _Table(Protocol):
    """The predictions for several labels."""

    def columns(self) -> tuple[list[str], list[NDArray[Any]]]: ...


class Blocks(NamedTuple):
    """How a table of values is best cut for its writer."""

    rows: int
    memory: int  # that the writer then takes, about at most


def blocks_for(suffix: str, rows: int, columns: int, itemsize: int) -> Blocks:
    if suffix.lower() != ".parquet":
        block = max(_CSV_BLOCK_CELLS // (columns + 4), 1)
        in_flight = min(thread_count(), MOST_IN_FLIGHT) + 1
        return Blocks(block, in_flight * min(block, rows) * (columns + 4) * _CSV_BYTES_PER_CELL)
    # A block is a row group. Small ones would take more in metadata than they spare.
    block = max(_LEAST_GROUP_CELLS // (columns + 16), math.isqrt(rows * _METADATA_BYTES // itemsize), 1)
    per_column = min(block, rows) * itemsize + math.ceil(rows / block) * _METADATA_BYTES
    return Blocks(block, (columns + 16) * (per_column + _BYTES_PER_PARQUET_COLUMN))


def _arrow(column: NDArray[Any]) -> Any:
    return from_texts([str(value) for value in column]) if column.dtype.kind in "OUb" else from_numpy(column)


def _text(text: str) -> Any:
    return from_texts([text])[0]


def _csv_cells(column: NDArray[Any]) -> Any:
    """The text of each row. A matrix is spelled in one call, so that its width costs nothing."""
    cells = _arrow(column.ravel())
    if is_text(cells):
        cells = guarded(cells)
        if pc.any(pc.match_substring_regex(cells, _NEEDS_QUOTES)).as_py():
            quote = _text('"')
            cells = pc.binary_join_element_wise(quote, pc.replace_substring(cells, '"', '""'), quote, _text(""))
    cells = cells.cast(pa.large_string())
    cells = pc.coalesce(cells, _text("")) if cells.null_count else cells
    if column.ndim == 1:
        return cells
    rows = pa.LargeListArray.from_arrays(from_numpy(np.arange(len(column) + 1) * column.shape[1]), cells)
    return pc.binary_join(rows, _text(","))


def _csv_rows(columns: Columns) -> Any:
    *first, last = (_csv_cells(column) for column in columns if 0 not in column.shape[1:])
    last = pc.binary_join_element_wise(last, _text("\n"), _text(""))
    offsets, data = text_buffers(pc.binary_join_element_wise(*first, last, _text(",")))
    return data[offsets[0] : offsets[-1]].data


def write_csv(file: IO[bytes], names: Sequence[str], blocks: Iterable[Columns]) -> None:
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(guarded(from_texts(names)).to_pylist())
    file.write(header.getvalue().encode())
    for rows in stream_map(_csv_rows, (columns for columns in blocks if len(columns[0]))):
        file.write(rows)


def _write_parquet(file: IO[bytes], names: Sequence[str], blocks: Iterable[Columns]) -> None:
    from pyarrow import parquet

    writer = None
    for columns in blocks:
        vectors = (vector for column in columns for vector in np.atleast_2d(column.T))
        group = pa.Table.from_arrays([_arrow(vector) for vector in vectors], names=names)
        writer = writer or parquet.ParquetWriter(file, group.schema, use_dictionary=False)
        writer.write_table(group)
        del columns, group  # before the next block is made
    if writer:
        writer.close()


def write_table(file: IO[bytes], suffix: str, names: Sequence[str], blocks: Iterable[Columns]) -> None:
    """Write blocks of columns as CSV or Parquet."""
    (write_csv if suffix.lower() == ".csv" else _write_parquet)(file, distinct_names(names), blocks)


def value_blocks(ids: Ids, values: NDArray[Any], suffix: str = ".csv") -> Iterator[Columns]:
    """The ids and the values, some rows at a time."""
    matrix = values if values.ndim == 2 else values[:, None]
    for part in spans(len(ids), blocks_for(suffix, len(ids), matrix.shape[1], matrix.itemsize).rows) or [slice(0)]:
        yield [ids[part], matrix[part]]


def write_values(path: str | PathLike[str], ids: Ids, values: NDArray[Any], columns: Sequence[str]) -> None:
    """Write a value or a row of values for each node, as the commands do. Text is made safe for spreadsheets.

    Args:
        path: a .csv, .parquet or .npy file. It is replaced only once the new one is whole.
        ids: the id of each row, such as `graph.ids`.
        values: a vector or a matrix.
        columns: the names of its columns.
    """
    target, ids, values = checked_output(path, (), RESULT_SUFFIXES), np.asarray(ids), np.asarray(values)
    if (*values.shape, 1)[:2] != (len(ids), len(columns)) or values.ndim > 2:
        raise InputError(f"values must have shape ({len(ids)}, {len(columns)}); received {values.shape}")
    with replacing(target) as partial, partial.open("wb") as file:
        if target.suffix.lower() == ".npy":
            np.save(file, values)
        else:
            write_table(file, target.suffix, ["id", *columns], value_blocks(ids, values, target.suffix))


def write_prediction(path: str | PathLike[str], prediction: Prediction | _Table) -> None:
    """Write a table of `id`, `prediction`, a `p_CLASS` for each class or any `lower` and `upper`, and `part`.

    Args:
        path: a .csv or .parquet file.
        prediction: as `model.predict` gives it.
    """
    target = checked_output(path, (), (".csv", ".parquet"))
    names, columns = prediction.columns()
    blocks = ([column[part] for column in columns] for part in spans(len(columns[0]), 1 << 16) or [slice(0)])
    with replacing(target) as partial, partial.open("wb") as file:
        write_table(file, target.suffix, names, blocks)
