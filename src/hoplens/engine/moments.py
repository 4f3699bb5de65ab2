"""The variance of each column, in one pass."""

from __future__ import annotations

from functools import cache

import numpy as np

from hoplens.data.matrix import Matrix
from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.simd import add, add_product, filled, if_known, load, prefetch, store, subtract, tiling, widen
from hoplens.runtime.threads import parallel_map, spans

_BLOCK = 64  # rows summed in the features' own type, before the sums go on in float64
_FLOAT32_RANGE = 1e-25, 1e25  # variances whose squares float32 holds in full


@cache
def _sums_kernel(half: int, gaps: bool) -> Kernel:
    @Kernel
    def sums(x: In, centre: In, span: int, totals: Out) -> None:
        """Add to the rows of `totals`: the sum of x - centre, of its squares, and the count of known values."""
        zero = filled(x, half, 0.0)
        last_column = x.shape[1] - span
        for first in range(0, len(x), _BLOCK):
            column = slot = 0
            while True:
                middle = load(centre, 0, column, span, zero)
                linear = squares = count = zero
                for row in range(first, min(first + _BLOCK, len(x))):
                    prefetch(x, row + _BLOCK, column, span, zero)
                    gap = subtract(load(x, row, column, span, zero), middle)
                    if gaps:
                        count = add(count, if_known(gap, 1, zero))
                        gap = if_known(gap, gap, zero)
                    linear, squares = add(linear, gap), add_product(squares, gap, gap)
                store(totals, 0, slot, span, add(load(totals, 0, slot, span, zero), widen(linear)))
                store(totals, 1, slot, span, add(load(totals, 1, slot, span, zero), widen(squares)))
                if gaps:
                    store(totals, 2, slot, span, add(load(totals, 2, slot, span, zero), widen(count)))
                if column == last_column:
                    break
                column, slot = min(column + span, last_column), slot + span

    return sums


@Kernel
def _centre(x: In, centre: Out) -> None:
    for column in range(x.shape[1]):
        total, count, step = 0.0, 0, max(len(x) // 8, 1)
        while step and not count:  # a few rows, or all if those have only gaps
            for row in range(0, len(x), step):
                if x[row, column] == x[row, column]:
                    total, count = total + x[row, column], count + 1
            step = 1 if step > 1 else 0
        centre[0, column] = total / max(count, 1)


@Kernel
def _finish(totals: In, centre: In, span: int, rows: int, result: Out) -> None:
    width = centre.shape[1]
    for column in range(width):  # the last tile may overlap its neighbour, so each tile has its own slots
        slot = column if column < width - span else column + totals.shape[1] - width
        count = totals[2, slot] if rows < 0 else rows
        shift = totals[0, slot] / max(count, 1.0)
        squares = totals[1, slot] - totals[0, slot] * shift
        result[0, column], result[1, column] = count, centre[0, column] + shift
        result[2, column] = 0.0 if squares < 0 else squares


def known_centre(x: Matrix) -> Matrix:
    """A value near each column's mean. Sums of distances from it lose nothing to a large offset."""
    centre = np.empty((1, x.shape[1]), x.dtype)
    _centre(x, centre)
    return centre


def moments(x: Matrix, gaps: bool) -> Matrix:
    """The count, mean and sum of squared deviations of each column of some rows, as a 3 x columns array."""
    width = x.shape[1]
    half, span = tiling(width, x.itemsize, sums=4)
    centre, totals, result = known_centre(x), np.zeros((3, -(-width // span) * span)), np.empty((3, width))
    _sums_kernel(half, gaps)(x, centre, span, totals)
    _finish(totals, centre, span, -1 if gaps else len(x), result)
    return result


def pooled_variances(parts: list[Matrix]) -> Matrix:
    """The population variance of each column, from the moments of its parts. NaN where none is known."""
    count, mean, squares = np.stack(parts, axis=1)
    with np.errstate(all="ignore"):
        total = count.sum(axis=0)
        mean = mean - mean[count.argmax(axis=0), np.arange(mean.shape[1])]
        between = count * (mean - (count * mean).sum(axis=0) / total) ** 2
        return (squares + np.where(count > 0, between, 0)).sum(axis=0) / total


def column_variances(x: Matrix, threads: int | None = None) -> Matrix:
    """The variance of each column of x, without its NaN."""
    if not x.size:
        return np.full(x.shape[1], np.nan)
    blocks = [x[part] for part in spans(len(x), (1 << 21) // x.shape[1])]
    variances = pooled_variances(parallel_map(lambda block: moments(block, False), blocks, threads))
    if np.isnan(variances).any():
        variances = pooled_variances(parallel_map(lambda block: moments(block, True), blocks, threads))
    if x.itemsize == 4 and not _FLOAT32_RANGE[0] < np.fmax.reduce(variances) < _FLOAT32_RANGE[1]:
        return pooled_variances(parallel_map(lambda b: moments(b.astype(np.float64), True), blocks, threads))
    return variances


def mean_variance(variances: Matrix) -> float:
    """The variance of several columns: the mean of theirs, without columns that have no known value."""
    known = variances[~np.isnan(variances)]
    return float(known.mean()) if len(known) else float("nan")
