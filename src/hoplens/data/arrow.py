"""Arrays between NumPy and Arrow, through their buffers.

`pyarrow.array` and `to_numpy` import pandas wherever it is installed, which takes longer than reading a
small file does.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def from_numpy(values: NDArray[Any]) -> Any:
    """A vector of numbers as an Arrow array, with NaN as null."""
    values = np.ascontiguousarray(values)
    known = None
    if values.dtype.kind == "f" and (missing := np.isnan(values)).any():
        known = pa.py_buffer(np.packbits(~missing, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [known, pa.py_buffer(values)])


def from_texts(texts: Sequence[str]) -> Any:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.append(0, np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded))))
    return pa.LargeStringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def to_numpy(array: Any, dtype: Any) -> NDArray[Any]:
    """An Arrow array of numbers or booleans as a read-only vector of `dtype`. Null becomes NaN."""
    dtype = np.dtype(dtype)
    if not len(array):
        return np.empty(0, dtype)
    cast = array.cast(pa.uint8() if dtype.kind == "b" else pa.from_numpy_dtype(dtype), safe=False)
    values = np.frombuffer(cast.buffers()[1], dtype, len(cast), cast.offset * dtype.itemsize)
    return np.where(to_numpy(cast.is_valid(), bool), values, np.nan) if cast.null_count else values


def text_buffers(array: Any) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """The offsets and the bytes of a string array."""
    _, offsets, data = array.buffers()
    kind = np.dtype(np.int64 if pa.types.is_large_string(array.type) else np.int32)
    bounds = np.frombuffer(offsets, kind, len(array) + 1, array.offset * kind.itemsize)
    return bounds, np.frombuffer(data or b"", np.uint8)
