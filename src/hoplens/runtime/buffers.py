"""Arrays in the form that kernels read fastest: row-major, and starting on a cache line."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hoplens.runtime.threads import parallel_map, spans

CACHE_LINE = 64
_WORTH_ALIGNING = 1 << 17  # values; below this, aligning takes longer than it saves
_own = threading.local()


def empty(shape: tuple[int, int], dtype: DTypeLike) -> NDArray[Any]:
    """An uninitialised matrix."""
    size = shape[0] * shape[1]
    if size < _WORTH_ALIGNING:
        return np.empty(shape, dtype)
    raw = np.empty(size + CACHE_LINE, dtype)
    start = -raw.ctypes.data % CACHE_LINE // raw.itemsize
    return raw[start : start + size].reshape(shape)


def thread_scratch(shape: tuple[int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    """A matrix in memory that this thread keeps, as fresh memory costs a fault for each page. Each call reuses it."""
    size = shape[0] * shape[1] * dtype.itemsize
    if len(getattr(_own, "scratch", ())) < size:
        _own.scratch = empty((max(size, _WORTH_ALIGNING), 1), np.uint8)
    return np.ndarray(shape, dtype, _own.scratch)


def row_major(matrix: NDArray[Any], dtype: DTypeLike, threads: int | None = None) -> NDArray[Any]:
    """The matrix as C-contiguous `dtype`: itself if it is that already, else a copy."""
    if matrix.dtype == dtype and matrix.flags.c_contiguous and matrix.flags.aligned:
        return matrix
    return copy_rows(matrix, empty(matrix.shape, dtype), threads)


def copy_rows(matrix: Any, out: NDArray[Any], threads: int | None = None) -> NDArray[Any]:
    """out[:] = matrix, which may be a sparse CSR, on several threads."""

    def copy(part: slice) -> None:
        out[part] = matrix[part] if isinstance(matrix, np.ndarray) else matrix[part].toarray()

    # Blocks that stay in cache make the copy of a column-major matrix several times faster.
    parallel_map(copy, spans(len(out), max((1 << 17) // max(out.shape[1], 1), 64)), threads)
    return out


def take_rows(values: NDArray[Any], rows: NDArray[Any], out: NDArray[Any], threads: int | None = None) -> NDArray[Any]:
    """out[:] = values[rows], on several threads. A row beyond the last gives the last."""
    parts = spans(len(rows), (1 << 20) // max(out[:1].nbytes, 1))
    parallel_map(lambda part: values.take(rows[part], axis=0, out=out[part], mode="clip"), parts, threads)
    return out


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Make an array that we own read-only."""
    array.flags.writeable = False
    return array
