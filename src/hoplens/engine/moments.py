"""The variance of each column, gathered from ranges of rows while they are still in cache."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.simd import add, add_product, filled, if_known, load, store, subtract, tiling, widen
from hoplens.runtime.threads import parallel_map, spans

Matrix = NDArray[Any]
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


def _known_centre(x: Matrix) -> Matrix:
    """A value near each column's mean. Sums of distances from it lose nothing to a large offset."""
    sample = x[:: max(len(x) // 16, 1)]
    for rows in sample, x:
        known = ~np.isnan(rows)
        count = known.sum(axis=0)
        if count.all():
            break
    with np.errstate(over="ignore", invalid="ignore"):
        return (np.add.reduce(rows, 0, np.float64, where=known) / np.maximum(count, 1)).astype(x.dtype)[None]


def moments(x: Matrix, gaps: bool) -> Matrix:
    """The count, mean and sum of squared deviations of each column of some rows, as a 3 x columns array."""
    width = x.shape[1]
    half, span = tiling(width, x.itemsize, sums=4)
    centre = _known_centre(x)
    slots = -(-width // span) * span  # the last tile may overlap its neighbour, so each has its own slots
    totals = np.zeros((3, slots))
    _sums_kernel(half, gaps)(x, centre, span, totals)
    if slots > width:
        totals = np.delete(totals, np.s_[slots - span : 2 * slots - span - width], axis=1)
    linear, squares, count = totals if gaps else (*totals[:2], np.full(width, float(len(x))))
    with np.errstate(over="ignore", invalid="ignore"):
        shift = linear / np.maximum(count, 1)
        return np.array([count, centre[0] + shift, np.maximum(squares - linear * shift, 0)])


def pooled_variances(parts: list[Matrix]) -> Matrix:
    """The population variance of each column, from the moments of its parts. NaN where none is known."""
    count, mean, squares = np.stack(parts, axis=1)
    with np.errstate(all="ignore"):
        total = count.sum(axis=0)
        mean = mean - mean[count.argmax(axis=0), np.arange(mean.shape[1])]
        between = count * (mean - (count * mean).sum(axis=0) / total) ** 2
        return (squares + np.where(count > 0, between, 0)).sum(axis=0) / total


def column_variances(x: Matrix, parts: list[Matrix] | None = None, threads: int | None = None) -> Matrix:
    """The variance of each column of x, without its NaN. `parts` are its moments, if they are at hand."""
    if not x.size:
        return np.full(x.shape[1], np.nan)
    blocks = [x[part] for part in spans(len(x), (1 << 21) // x.shape[1])]
    parts = parts or parallel_map(lambda block: moments(block, False), blocks, threads)
    if any(np.isnan(part[2]).any() for part in parts):
        parts = parallel_map(lambda block: moments(block, True), blocks, threads)
    variances = pooled_variances(parts)
    if x.itemsize == 4 and not _FLOAT32_RANGE[0] < np.fmax.reduce(variances) < _FLOAT32_RANGE[1]:
        return pooled_variances(parallel_map(lambda b: moments(b.astype(np.float64), True), blocks, threads))
    return variances


def mean_variance(variances: Matrix) -> float:
    """The variance of several columns: the mean of theirs, without columns that have no known value."""
    known = variances[~np.isnan(variances)]
    return float(known.mean()) if len(known) else float("nan")
