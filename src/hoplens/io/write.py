"""Results as CSV, Parquet or .npy, under the user's own ids and column names."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from hoplens.data.arrow import from_numpy, from_texts, is_text
from hoplens.data.prediction import Prediction
from hoplens.graph.ids import Ids
from hoplens.io.output import replacing
from hoplens.io.tables.spreadsheet import guarded
from hoplens.runtime.threads import spans, stream_map
from hoplens.text import distinct_names

RESULT_SUFFIXES = (".csv", ".parquet", ".npy")
Columns = Sequence[NDArray[Any]]


def _arrow(column: NDArray[Any]) -> Any:
    return from_texts([str(value) for value in column]) if column.dtype.kind in "OUb" else from_numpy(column)


def _csv_rows(names: Sequence[str], columns: Columns) -> Any:
    arrays = [guarded(array) if is_text(array) else array for array in map(_arrow, columns)]
    special = r'[",;|\t\r\n]|^[#%]'
    quote = any(pc.any(pc.match_substring_regex(array, special)).as_py() for array in arrays if is_text(array))
    sink = pa.BufferOutputStream()
    options = arrow_csv.WriteOptions(include_header=False, quoting_style="needed" if quote else "none")
    arrow_csv.write_csv(pa.RecordBatch.from_arrays(arrays, names=names), sink, options)
    return sink.getvalue()


def write_csv(file: IO[bytes], names: Sequence[str], blocks: Iterable[Columns]) -> None:
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(guarded(from_texts(names)).to_pylist())
    file.write(header.getvalue().encode())
    for rows in stream_map(lambda columns: _csv_rows(names, columns), blocks):
        file.write(rows)


def _write_parquet(file: IO[bytes], names: Sequence[str], blocks: Iterable[Columns]) -> None:
    from pyarrow import parquet

    writer = None
    for columns in blocks:
        batch = pa.RecordBatch.from_arrays([_arrow(column) for column in columns], names=names)
        writer = writer or parquet.ParquetWriter(file, batch.schema, use_dictionary=False)
        writer.write_batch(batch)
    if writer:
        writer.close()


def write_table(file: IO[bytes], suffix: str, names: Sequence[str], blocks: Iterable[Columns]) -> None:
    """Write blocks of columns as CSV or Parquet."""
    (write_csv if suffix.lower() == ".csv" else _write_parquet)(file, distinct_names(names), blocks)


def value_blocks(ids: Ids, values: NDArray[Any]) -> Iterator[Columns]:
    """The ids and each column of values, some rows at a time."""
    matrix = values if values.ndim == 2 else values[:, None]
    for part in spans(len(ids), max((1 << 20) // (matrix.shape[1] + 1), 1024)) or [slice(0)]:
        yield [ids[part], *matrix[part].T]


def write_values(path: Path, ids: Ids, values: NDArray[Any], names: Sequence[str]) -> None:
    """Write a value or a row of values for each node."""
    with replacing(path) as partial, partial.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, values)
        else:
            write_table(file, path.suffix, ["id", *names], value_blocks(ids, values))


def write_prediction(path: Path, prediction: Prediction) -> None:
    names, columns = prediction.columns()
    blocks = ([column[part] for column in columns] for part in spans(len(prediction.ids), 1 << 16) or [slice(0)])
    with replacing(path) as partial, partial.open("wb") as file:
        write_table(file, path.suffix, names, blocks)
