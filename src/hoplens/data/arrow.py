"""Arrays between NumPy and Arrow, through their buffers.

`pyarrow.array` and `to_numpy` import pandas wherever it is installed, which takes longer than reading a
small file does.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.runtime.resources import require_memory

_BYTES_PER_OBJECT = 80


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """A vector of numbers as an Arrow array, with NaN as null."""
    values = np.ascontiguousarray(values)
    known = None
    if values.dtype.kind == "f" and (missing := np.isnan(values)).any():
        known = pa.py_buffer(np.packbits(~missing, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [known, pa.py_buffer(values)])


def from_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.append(0, np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded))))
    return pa.LargeStringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def to_numpy(array: pa.Array, dtype: Any) -> NDArray[Any]:
    """An Arrow array of numbers or booleans as a read-only vector of `dtype`. Null becomes NaN."""
    dtype = np.dtype(dtype)
    if not len(array):
        return np.empty(0, dtype)
    cast = array.cast(pa.uint8() if dtype.kind == "b" else pa.from_numpy_dtype(dtype), safe=False)
    values = np.frombuffer(cast.buffers()[1], dtype, len(cast), cast.offset * dtype.itemsize)
    return np.where(to_numpy(cast.is_valid(), bool), values, np.nan) if cast.null_count else values


def take(array: pa.Array, rows: NDArray[Any]) -> pa.Array:
    """array[rows], with null for a row beyond the last."""
    known = pa.py_buffer(np.packbits(rows < len(array), bitorder="little"))
    return array.take(pa.Array.from_buffers(pa.int64(), len(rows), [known, pa.py_buffer(rows.astype(np.int64))]))


def text_buffers(array: pa.Array) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """The offsets and the bytes of a string array."""
    _, offsets, data = array.buffers()
    kind = np.dtype(np.int64 if pa.types.is_large_string(array.type) else np.int32)
    bounds = np.frombuffer(offsets, kind, len(array) + 1, array.offset * kind.itemsize)
    return bounds, np.frombuffer(data or b"", np.uint8)


def is_text(column: pa.Array) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def is_list(column: pa.Array) -> bool:
    kind = column.type
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def plain(column: pa.Array) -> pa.Array:
    """The column as one array, without a dictionary or a view around its values. UUIDs become text."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type in (pa.uuid(), pa.binary(16)):
        raw = column.storage if isinstance(column, pa.ExtensionArray) else column
        return pa.array([value and str(UUID(bytes=value)) for value in raw.to_pylist()], pa.large_string())
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def to_objects(column: pa.Array) -> NDArray[Any]:
    """An Arrow array as a vector of Python objects, with None for null."""
    require_memory(_BYTES_PER_OBJECT * len(column) + column.nbytes, f"holding {len(column):,} texts")
    return np.fromiter(column.to_pylist(), object, len(column))


def full_matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Which texts match a regular expression from end to end. Null does not."""
    return to_numpy(pc.and_kleene(texts.is_valid(), pc.match_substring_regex(texts, f"^(?:{pattern})$")), bool)


def is_among(texts: pa.Array, words: Sequence[str]) -> NDArray[np.bool_]:
    return to_numpy(pc.is_in(texts, value_set=from_texts(words).cast(texts.type)), bool)
