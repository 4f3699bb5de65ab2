"""A plan runs an operator on features of one type and width: it picks the kernel, the tiles and the tasks."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Matrix
from hoplens.engine.aggregates import Normalisation, Reduction
from hoplens.engine.kernel import BLOCK, Variant, round_kernel
from hoplens.engine.locality import Visits
from hoplens.engine.operator import Operator
from hoplens.engine.tasks import Tasks, direct_tasks, one_task, staged_tasks
from hoplens.runtime.buffers import CACHE_LINE, thread_scratch
from hoplens.runtime.caches import caches
from hoplens.runtime.resources import is_capped
from hoplens.runtime.simd import tiling
from hoplens.runtime.team import Launch, run_launch
from hoplens.runtime.threads import thread_count

_NO_ORDER = np.empty(0, np.int32)
_MOST_PLANS = 32
_kernels: dict[Hashable, Callable[..., int]] = {}  # a graph that is used once must not pay for looking them up by type
_LEAST_REUSE = 14  # reads of a row, from which copying it first can pay


class Work(NamedTuple):
    """What a plan is made for."""

    dtype: np.dtype[Any]
    senders: int  # the rows of x
    width: int
    gaps: bool  # NaN is left out
    restarts: bool
    keeps_known: bool
    threads: int


def _staging(entries: int, work: Work) -> tuple[int, int] | None:
    """If copying x tile by tile pays: the lanes in half a tile, and its width.

    A row that is read many times is read fastest as whole cache lines, and from a band of columns that fits the cache.
    """
    per_line, shared = CACHE_LINE // work.dtype.itemsize, caches().shared
    row_lines, line_bytes = work.width / per_line, work.senders * CACHE_LINE  # of one line for each node
    if row_lines < 1 or row_lines * line_bytes < caches().own or entries < _LEAST_REUSE * work.senders:
        return None
    fits = 2 * line_bytes * work.threads <= shared // 3
    if not fits and (row_lines < 8 or 3 * line_bytes * max(work.threads, 2) > shared or is_capped()):
        return None
    choices = []
    for lines in (1,) if row_lines == 1 else (2, 3, 4) if fits else (3, 4):
        tiles = math.ceil(row_lines / lines)
        span = math.ceil(work.width / tiles)
        is_thrifty = tiles * lines <= 1.04 * (row_lines + 1)  # read in place, a row spans one line more than it fills
        # Threads that share a tile each make a copy of it.
        if (
            is_thrifty
            and 2 * span >= lines * per_line
            and entries * tiles >= _LEAST_REUSE * work.senders * work.threads
        ):
            choices.append((tiles * lines, lines * per_line // 2, span))
    return min(choices)[1:] if choices else None


def _is_far(rows: int, row_bytes: int) -> bool:
    """Whether fetching rows ahead pays. The processor does it well enough alone for short rows that are in cache."""
    size = rows * row_bytes
    if row_bytes > 2 * CACHE_LINE:
        return size > caches().own
    return size > caches().shared // 3 and row_bytes > 8


class Plan:
    def __init__(self, operator: Operator, work: Work, visits: Visits | None) -> None:
        dtype, width, aggregate = work.dtype, work.width, operator.aggregate
        csr = visits.csr if visits else operator.csr
        sums = (2 if work.gaps else 1) * (2 if aggregate.reduction is Reduction.STD else 1)
        staging = _staging(len(csr.senders), work) if sums <= 2 else None
        half, span = staging or tiling(width, dtype.itemsize, sums)
        row_bytes = (2 * half if staging else width) * dtype.itemsize
        weighted = csr.weights is not None and not aggregate.is_extreme
        variant = Variant(
            half=half,
            tiled=span < width and not staging,
            weighted=weighted,
            scaled=operator.scale is not None,
            gaps=work.gaps,
            reduction=aggregate.reduction,
            restarts=work.restarts,
            keeps_known=work.keeps_known,
            long=operator.longest > BLOCK,
            far=_is_far(work.senders, row_bytes),
            ordered=visits is not None,
            staged=staging is not None,
            per_line=CACHE_LINE // dtype.itemsize,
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
        self._last_column, self.is_staged = width - span, staging is not None
        if staging:
            columns = [min(column, width - span) for column in range(0, width, span)]
            self._tasks = staged_tasks(csr.offsets, row_bytes, columns, work.threads)
        else:
            self._tasks = direct_tasks(csr.offsets, row_bytes, width - span, work.threads)
        no_stage = nothing.reshape(0, width)
        self._stage = partial(thread_scratch, (work.senders, 2 * half), dtype) if staging else lambda: no_stage
        if (key := (variant, dtype, np.result_type(self._fixed[2]))) not in _kernels:
            board, table = np.zeros(1, np.int64), self._tasks.table
            arguments = board, board, 0, 0, 0, no_stage, 0, table, *self._fixed, no_stage, no_stage, 0.0, no_stage
            _kernels[key] = round_kernel(variant).unchecked_for(*arguments)
        self._kernel = _kernels[key]
        self.in_order = visits is None  # whether a range of rows is a range of nodes

    def with_weights(self, weights: NDArray[Any]) -> Plan:
        """The plan with other weights on its entries, of the same type."""
        plan = copy(self)
        plan._fixed = (*self._fixed[:2], weights, *self._fixed[3:])
        return plan

    def _launch(self, tasks: Tasks, *arguments: Matrix | float) -> Launch:
        return Launch(self._kernel, tasks.table, tasks.quota, self._stage, self._fixed + arguments)

    def run_rows(self, x: Matrix, out: Matrix, first: int, stop: int) -> bool:
        """Some rows of a round without restart, for a plan that is not staged."""
        return run_launch(self._launch(one_task(first, stop, self._last_column), x, x, 0.0, out), 0)

    def run(
        self,
        x: Matrix,
        out: Matrix,
        start: Matrix,
        restart: float = 0.0,
        *,
        progress: Callable[[float], None] | None = None,
        lingers: bool = True,
    ) -> bool:
        """One round from x into out, both with contiguous rows. False if it met a value that it does not expect."""
        return run_launch(self._launch(self._tasks, x, start, restart, out), self._tasks.threads - 1, lingers, progress)


def visits_for(operator: Operator, x: Matrix, rounds_left: int, threads: int | None) -> Visits | None:
    """The order in which to visit the nodes, or None for their own."""
    locality = operator.locality
    return None if locality is None else locality.visits(x.shape[1] * x.itemsize, rounds_left, threads)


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
    threads = thread_count(threads)
    key = x.dtype, x.shape, gaps, restarts, keeps_known, threads, visits is None
    plan = operator.plans.get(key)
    if plan is None:
        if len(operator.plans) >= _MOST_PLANS:
            operator.plans.clear()
        work = Work(x.dtype, len(x), x.shape[1], gaps, restarts, keeps_known, threads)
        plan = operator.plans[key] = Plan(operator, work, visits)
    return plan
