"""A plan runs an operator on features of one type and width: it picks the kernel and shares out the rows."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.engine import locality
from hoplens.engine.aggregates import Normalisation, Reduction
from hoplens.engine.kernel import BLOCK, Variant, round_kernel
from hoplens.engine.locality import Visits
from hoplens.engine.operator import Operator
from hoplens.runtime.simd import tiling
from hoplens.runtime.threads import parallel_map

Matrix = NDArray[Any]
Watcher = Callable[[int, int], None]

_NEAR_BYTES = 6 << 20  # features up to this size stay in cache, where fetching ahead only costs
_ROW_COST = 6  # a row costs as much as this many entries
# A task's work, in entries times cache lines (1 to 5 ns each): enough to pay for waking a thread, and
# little enough that Ctrl-C is seen soon.
_LEAST_WORK, _MOST_WORK = 120_000, 20_000_000
_NO_ORDER = np.empty(0, np.int32)
_MOST_PLANS = 32


def row_ranges(offsets: NDArray[np.int64], row_bytes: int) -> list[tuple[int, int]]:
    """Ranges of rows of about equal work. They do not depend on the number of threads."""
    count = len(offsets) - 1
    work = (int(offsets[-1]) + _ROW_COST * count) * max(row_bytes // 64, 1)
    tasks = max(2 * int((work / _LEAST_WORK / 2) ** 0.6), work // _MOST_WORK)
    if tasks <= 1:
        return [(0, count)]
    marks = np.append(np.arange(0, count, max(count // (64 * tasks), 1)), count)
    cost = offsets[marks] + _ROW_COST * marks
    cuts = marks[cost.searchsorted(cost[-1] * np.arange(tasks + 1) // tasks)]
    return list(pairwise(np.unique(cuts).tolist()))


class Work(NamedTuple):
    """What a plan is made for."""

    dtype: np.dtype[Any]
    width: int
    gaps: bool  # NaN is left out
    restarts: bool
    keeps_known: bool


class Plan:
    def __init__(self, operator: Operator, work: Work, visits: Visits | None) -> None:
        dtype, width, aggregate = work.dtype, work.width, operator.aggregate
        csr, count = visits.csr if visits else operator.csr, len(operator.divisor)
        sums = (2 if work.gaps else 1) * (2 if aggregate.reduction is Reduction.STD else 1)
        half, span = tiling(width, dtype.itemsize, sums)
        weighted = csr.weights is not None and not aggregate.is_extreme
        size = count * width * dtype.itemsize
        variant = Variant(
            half=half,
            tiled=span < width,
            weighted=weighted,
            scaled=operator.scale is not None,
            gaps=work.gaps,
            reduction=aggregate.reduction,
            restarts=work.restarts,
            keeps_known=work.keeps_known,
            long=operator.longest > BLOCK,
            far=size > _NEAR_BYTES * (2 if width * dtype.itemsize <= 64 else 1) and width > 1,
            ordered=visits is not None,
            two_sets=operator.two_sets,
        )
        by_row = visits.by_row if visits else np.asarray
        nothing = np.empty(0, dtype)
        scale = nothing if operator.scale is None else operator.scale.astype(dtype, copy=False)
        self._fixed: tuple[Any, ...] = (
            csr.offsets,
            csr.senders,
            csr.weights if weighted else nothing,
            scale,
            by_row(scale if operator.own is operator.scale else operator.own.astype(dtype, copy=False)),
            by_row(operator.divisor.astype(dtype, copy=False)),
            visits.order if visits else _NO_ORDER,
            aggregate.normalisation is Normalisation.RECEIVER,
            span,
        )
        sample = np.empty((0, width), dtype)
        self._kernel = round_kernel(variant).compiled_for(*self._fixed, sample, sample, 0.0, sample, 0, 0, 0, 0)
        # Of few nodes with very wide rows, a band of columns stays in cache while all the rows read it.
        tiles = _NEAR_BYTES // max(count * span * dtype.itemsize, 1) if size > locality.CACHE_BYTES else 0
        band = min(tiles * span or width, width)
        self._bands = [(min(c, width - span), min(c + band, width) - span) for c in range(0, width, band)]
        self.ranges = row_ranges(csr.offsets, band * dtype.itemsize)
        self.in_order = visits is None  # whether a range of rows is a range of nodes

    @property
    def has_bands(self) -> bool:
        return len(self._bands) > 1

    def with_weights(self, weights: NDArray[Any]) -> Plan:
        """The plan with other weights on its entries, of the same type."""
        plan = copy(self)
        plan._fixed = (*self._fixed[:2], weights, *self._fixed[3:])
        return plan

    def run_rows(self, x: Matrix, out: Matrix, first: int, stop: int) -> bool:
        """Some rows of a round without restart, for a plan without bands."""
        return self._kernel(*self._fixed, x, x, 0.0, out, first, stop, *self._bands[0])

    def run(
        self,
        x: Matrix,
        out: Matrix,
        start: Matrix,
        restart: float = 0.0,
        threads: int | None = None,
        watch: Watcher | None = None,
    ) -> bool:
        """One round from x into out. False if it met a value that this plan's kernel does not expect.

        `watch(first, stop)` is called on the working thread as each range of rows is finished.
        """
        if (
            watch is None
            and len(self._bands) == 1
            and (len(self.ranges) == 1 or (threads == 1 and len(self.ranges) < 16))
        ):
            return self._kernel(*self._fixed, x, start, restart, out, 0, len(out), *self._bands[0])

        def work(task: tuple[tuple[int, int], tuple[int, int]]) -> bool:
            return self._kernel(*self._fixed, x, start, restart, out, *task[1], *task[0])

        def finish(rows: tuple[int, int]) -> bool:
            clean = work((self._bands[-1], rows))
            if watch:
                watch(*rows)
            return clean

        earlier = parallel_map(work, list(product(self._bands[:-1], self.ranges)), threads)
        return all(parallel_map(finish, self.ranges, threads)) and all(earlier)


def visits_for(operator: Operator, x: Matrix, rounds_left: int, threads: int | None) -> Visits | None:
    """The order in which to visit the nodes, or None for their own."""
    if x.nbytes > locality.CACHE_BYTES and len(x) > _NEAR_BYTES // 512 and operator.locality:
        return operator.locality.visits(x.shape[1] * x.itemsize, rounds_left, threads)
    return None


def plan_for(
    operator: Operator,
    x: Matrix,
    *,
    gaps: bool = False,
    restarts: bool = False,
    keeps_known: bool = False,
    rounds_left: int = 1,
    threads: int | None = None,
) -> Plan:
    """The plan for the next round on features like x. With `gaps` it leaves NaN out."""
    visits = visits_for(operator, x, rounds_left, threads)
    key = x.dtype, x.shape[1], gaps, restarts, keeps_known, visits is None
    plan = operator.plans.get(key)
    if plan is None:
        if len(operator.plans) >= _MOST_PLANS:
            operator.plans.clear()
        plan = operator.plans[key] = Plan(operator, Work(*key[:-1]), visits)
    return plan
