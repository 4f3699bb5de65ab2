"""A .npy file that is read a part at a time.

It is never mapped: a map of a file that another program rewrites changes under its reader, or ends the process.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hoplens.errors import InputError
from hoplens.io.stamp import Stamp, read_into
from hoplens.runtime.buffers import empty
from hoplens.runtime.resources import require_memory
from hoplens.runtime.threads import parallel_map, spans

_BLOCK_BYTES = 1 << 20
_WORTH_SKIPPING = 1 << 14  # bytes between two rows' wanted columns, from which each row gets a read of its own


@dataclass(frozen=True)
class ArrayFile:
    stamp: Stamp
    start: int  # of the values, in the file
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    by_column: bool  # Fortran's order

    @staticmethod
    def open(stamp: Stamp) -> ArrayFile:
        mapped = np.load(stamp.path, mmap_mode="r", allow_pickle=False)  # only its header is touched
        return ArrayFile(stamp, mapped.offset, mapped.shape, mapped.dtype, not mapped.flags.c_contiguous)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> ArrayFile:
        return replace(self, shape=self.shape[::-1], by_column=not self.by_column)

    def reshape(self, *shape: int) -> ArrayFile:
        return replace(self, shape=shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """All of it, in memory."""
        size = math.prod(self.shape)
        require_memory(size * self.dtype.itemsize, f"reading {self.stamp.path.name}")
        values = empty((size, 1), self.dtype).ravel()
        parts = spans(size, 16 * _BLOCK_BYTES // self.dtype.itemsize)
        parallel_map(lambda part: self._fill(values[part], part.start), parts)
        return np.asarray(values.reshape(self.shape, order="F" if self.by_column else "C"), dtype)

    def __getitem__(self, where: tuple[slice, slice]) -> NDArray[Any]:
        """Some rows and columns of a matrix, in memory."""
        if self.by_column:
            return self.T[where[::-1]].T
        rows, columns = (range(size)[part] for size, part in zip(self.shape, where, strict=True))
        width, block = self.shape[1], np.empty((len(rows), len(columns)), self.dtype)
        if len(columns) == width:
            self._fill(block, rows.start * width)
        elif (width - len(columns)) * self.dtype.itemsize > _WORTH_SKIPPING:
            for row, values in zip(rows, block, strict=True):
                self._fill(values, row * width + columns.start)
        else:
            for part in spans(len(rows), _BLOCK_BYTES // (width * self.dtype.itemsize)):
                whole_rows = np.empty((part.stop - part.start, width), self.dtype)
                self._fill(whole_rows, rows[part.start] * width)
                block[part] = whole_rows[:, where[1]]
        return block

    def _fill(self, values: NDArray[Any], first: int) -> None:
        path = self.stamp.path
        try:
            is_whole = read_into(path, self.start + first * self.dtype.itemsize, values.ravel().view(np.uint8).data)
        except OSError as error:
            raise InputError(f"cannot read {path.name}: {error.strerror}") from None
        self.stamp.check()
        if not is_whole:
            raise InputError(f"{path.name} is truncated")
