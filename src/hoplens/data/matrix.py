"""Features in the engine's form, and the checks on their values."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.errors import InputError, shown
from hoplens.graph.graph import Graph
from hoplens.runtime.buffers import empty
from hoplens.runtime.caches import caches
from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.threads import spans

Matrix = NDArray[Any]
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def as_matrix(values: Matrix) -> Matrix:
    return values


def as_vector(values: Matrix) -> Matrix:
    return values.ravel()


class Features(NamedTuple):
    """A user's features, with row i for node i of `graph`."""

    graph: Graph  # with any nodes that only a table has
    values: Any  # nodes x columns, row-major float32 or float64; it may be the user's own array
    restore: Callable[[Matrix], Any] = as_matrix  # gives a result the form of the input
    names: Sequence[Any] | None = None

    def column_names(self) -> list[str]:
        """The names as text. The columns of an array are numbered from 1."""
        return numbered_columns(self.values) if self.names is None else [str(name) for name in self.names]


def numbered_columns(matrix: Any) -> list[str]:
    """Names for the columns of a matrix: their numbers, from 1."""
    return [] if matrix is None else [str(i + 1) for i in range(matrix.shape[1] if matrix.ndim == 2 else 1)]


def working_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which values of `dtype` are summed."""
    if dtype.kind not in "biuf":
        raise InputError(f"features must be real numbers; received type {dtype}")
    return FLOAT32 if dtype.kind == "f" and dtype.itemsize <= 4 else FLOAT64


def is_sparse(x: Any) -> bool:
    return hasattr(x, "tocsr")


def in_memory(x: Any) -> Any:
    """Features that were left in their file, read whole. Others, and None, stay as they are."""
    return x if x is None or is_sparse(x) else np.asarray(x)


def as_array(x: Any) -> Matrix:
    """A dense array of numbers, of any shape. Masked cells and None become NaN."""
    if is_sparse(x):
        return x.astype(working_type(x.dtype), copy=False).toarray(order="C")
    if hasattr(x, "detach"):
        if x.requires_grad:
            warnings.warn("no gradient flows through this call; see hoplens.nn.aggregate", stacklevel=5)
        x = (x.float() if x.is_floating_point() and x.element_size() < 4 else x).to_dense().numpy(force=True)
    if isinstance(x, np.ma.MaskedArray):
        return np.ma.filled(x.astype(working_type(x.dtype)), np.nan)
    # NumPy would walk any other object that has a length, which may never end.
    if isinstance(x, Sequence | memoryview) or hasattr(x, "__array__") or hasattr(x, "__array_interface__"):
        try:
            array = np.asarray(x)
            return array.astype(np.float64) if array.dtype == object else array
        except (TypeError, ValueError):
            pass
    raise InputError(f"features must be a vector, a matrix or a table of numbers; received {shown(x)}")


class Band(NamedTuple):
    """Some columns of the features, dense."""

    columns: slice
    features: Features
    progress: Callable[[float], None] | None  # reports the band's share of the whole


def column_bands(features: Features, progress: Callable[[float], None] | None = None) -> Iterator[Band]:
    """Dense features whole; sparse ones a few columns at a time, so that they are never dense all at once."""
    x = features.values
    if not is_sparse(x):
        yield Band(slice(0, x.shape[1]), features, progress)
        return
    by_column, names = x.tocsc(), features.names or range(x.shape[1])
    for part in spans(x.shape[1], max(caches().shared // 6 // (max(x.shape[0], 1) * x.dtype.itemsize) // 32, 1) * 32):
        share = (part.stop - part.start) / x.shape[1]
        band = Features(features.graph, _dense_columns(by_column, part), names=names[part])
        yield Band(part, band, progress and partial(report_share, progress, share))


@Kernel
def _scatter(starts: In, rows: In, values: In, out: Out) -> None:
    for column in range(out.shape[1]):
        for entry in range(starts[column], starts[column + 1]):
            out[rows[entry], column] += values[entry]


def _dense_columns(by_column: Any, part: slice) -> Matrix:
    """SciPy would go through a copy by rows, and give rows that do not start on a cache line."""
    band = empty((by_column.shape[0], part.stop - part.start), by_column.dtype)
    band.fill(0)
    _scatter(by_column.indptr[part.start : part.stop + 1], by_column.indices, by_column.data, band)
    return band


def report_share(progress: Callable[[float], None], share: float, done: float) -> None:
    progress(share * done)


def first_cell(features: Features, test: Callable[[Matrix], Matrix]) -> str | None:
    """Name the first cell that passes `test`, with its value."""
    values = features.values
    if is_sparse(values) and not test(values.data).any():
        return None
    step = max((1 << 20) // max(values.shape[1], 1), 1)
    for first in range(0, values.shape[0], step):
        if (hits := test(as_array(values[first : first + step]))).any():
            row, column = np.argwhere(hits)[0] + (first, 0)
            name = features.names[column] if features.names else column
            return f"node {shown(features.graph.ids[row])} has {values[row, column]} in column {shown(name)}"
    return None


def refuse_infinite(features: Features) -> None:
    if cell := first_cell(features, np.isinf):
        raise InputError(f"features must not be infinite: {cell}")


def refuse_missing(features: Features, who: str) -> None:
    if cell := first_cell(features, np.isnan):
        raise InputError(
            f"{who} cannot use missing values: {cell}. "
            "Fill them first: propagate with `keep_known=True`, which changes only the gaps"
        )
