"""The rule. Every aggregate, in every part of hoplens, is this one loop:

    out[v] = (own[v] * x[v] + sum of weight[e] * scale[u] * x[u] over v's neighbours u) / divisor[v]

or the largest, the smallest or the standard deviation of those values, mixed with the starting values under `restart`.
`operator.py` says what the coefficients are for each aggregate.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from hoplens.engine.aggregates import Reduction
from hoplens.runtime.board import arrive, depart, finish_task, take_task, taken
from hoplens.runtime.jit import In, InRows, Kernel, Out, OutRows
from hoplens.runtime.simd import (
    absolute,
    add,
    add_product,
    all_finite,
    at,
    divide,
    filled,
    following,
    if_above,
    if_known,
    larger,
    load,
    multiply,
    prefetch,
    prefetch_cell,
    prefetch_item,
    square_root,
    store,
    subtract,
)

BLOCK = 192  # a longer row is summed in blocks of this many entries, and the blocks with Kahan's method
ROUNDING = 1e-5  # a variance under this share of the mean square around the rounded centre is rounding: it is 0
AHEAD = 20  # entries between fetching a neighbour's row and using it


class Variant(NamedTuple):
    """What a kernel is compiled for. These are constants in it, so the branches not taken cost nothing."""

    half: int  # the lanes in half a tile
    tiled: bool  # a row takes more than one tile
    weighted: bool  # `weight` is read
    scaled: bool  # `scale` is read
    gaps: bool  # NaN is left out
    reduction: Reduction
    restarts: bool  # `start` is mixed in
    keeps_known: bool  # `start` stands wherever it is known
    long: bool  # some row has more than BLOCK entries
    far: bool  # the features lie outside the nearest caches, so rows are fetched ahead
    ordered: bool  # row i of the CSR, of `own` and of `divisor` belongs to node order[i]
    staged: bool  # a queue is one tile of x, which each thread first copies into whole cache lines of its own
    per_line: int  # the values in a cache line
    two_sets: bool  # the receivers are other nodes than the senders, so they have no row in x


@cache
def round_kernel(variant: Variant) -> Kernel:
    half, tiled, weighted, scaled, gaps, reduction, restarts, keeps_known, long, far, ordered = variant[:-3]
    staged, per_line, two_sets = variant[-3:]
    sign = {Reduction.MAX: 1, Reduction.MIN: -1}.get(reduction, 0)  # a minimum is the maximum of the negatives
    spread = reduction is Reduction.STD

    @Kernel
    def one_round(
        board: Out,
        signal: Out,
        turn: int,
        quota: int,
        queue: int,
        stage: Out,
        held: int,
        tasks: In,
        offsets: In,
        senders: In,
        weight: In,
        scale: In,
        own: In,
        divisor: In,
        order: In,
        average: bool,
        span: int,
        x: InRows,
        start: InRows,
        restart: float,
        out: OutRows,
    ) -> int:
        """Work on the tasks of a `Launch`: some rows of the CSR, and the tiles that start from one column to another.

        A task is flawed if a value was infinite, or NaN without `gaps`.
        """
        zero = filled(x, half, 0.0)
        span = span if half > 1 else 1
        source, width = (stage, 2 * half) if staged else (x, span)
        last_entry, is_caller = len(senders) - 1, quota > 0

        def pass_rows(first: int, stop: int, first_column: int, last_column: int) -> bool:
            clean = True
            for row in range(first, stop):
                v = at(order, row) if ordered else row
                begin, end = at(offsets, row), at(offsets, row + 1)
                own_weight = at(own, row if len(own) > 1 else 0)
                column = first_column if tiled or staged else 0
                while True:
                    place = 0 if staged else column
                    if ordered or staged:
                        soon = at(order, min(row + 2, stop - 1)) if ordered else row + 2
                        prefetch(source, soon, place, width, zero)
                        prefetch(out, soon, column, span, zero)
                        if restarts or keeps_known:
                            prefetch(start, soon, column, span, zero)
                    mine = zero if two_sets else load(source, v, place, width, zero)
                    # A standard deviation takes two sweeps. The first finds the values' mean and size. The
                    # second sums their deviations from that `centre`, in that `unit`, to keep the squares in range.
                    centre, unit, is_second_sweep = zero, filled(x, half, 1.0), False
                    while True:
                        known, sizes = if_known(mine, own_weight, zero), zero
                        if sign:
                            total = filled(x, half, -np.inf)
                            if own_weight:
                                total = larger(total, multiply(mine, sign))
                        else:
                            message = mine
                            if spread:
                                message = multiply(subtract(mine, centre), unit if own_weight else zero)
                            message = if_known(mine, message, zero) if gaps else message
                            total = multiply(message, own_weight)
                            sizes = multiply(total, message) if is_second_sweep else absolute(total)
                        earlier = earlier_known = earlier_sizes = zero

                        e = begin
                        while True:
                            block_end = min(e + BLOCK, end) if long else end
                            while e < block_end:
                                if far and not is_second_sweep:
                                    coming = at(senders, min(e + AHEAD, last_entry))
                                    if staged:
                                        for cell in range(0, 2 * half, per_line):
                                            prefetch_cell(source, coming, cell)
                                    else:
                                        prefetch(source, coming, place, width, zero)
                                    if scaled:
                                        prefetch_item(scale, coming)
                                u = at(senders, e)
                                message = load(source, u, place, width, zero)
                                if sign:
                                    total = larger(total, multiply(message, sign))
                                else:
                                    if weighted:
                                        factor = at(weight, e) * at(scale, u) if scaled else at(weight, e)
                                    else:
                                        factor = at(scale, u) if scaled else 1
                                    if spread:
                                        message = multiply(subtract(message, centre), unit)
                                    if gaps:
                                        known = add(known, if_known(message, factor, zero))
                                        message = if_known(message, message, zero)
                                    total = add_product(total, message, factor)
                                    if spread:
                                        size = multiply(message, message) if is_second_sweep else absolute(message)
                                        sizes = add_product(sizes, size, factor)
                                e = following(e)
                            if not long or e == end:
                                break
                            if not sign:  # move the block into `earlier`; what rounding drops stays behind
                                moved = add(earlier, total)
                                earlier, total = moved, add(subtract(earlier, moved), total)
                                moved = add(earlier_known, known)
                                earlier_known, known = moved, add(subtract(earlier_known, moved), known)
                                moved = add(earlier_sizes, sizes)
                                earlier_sizes, sizes = moved, add(subtract(earlier_sizes, moved), sizes)
                        if long and not sign and end - begin > BLOCK:
                            total = add(total, earlier)
                            known = add(known, earlier_known)
                            sizes = add(sizes, earlier_sizes)

                        if sign:
                            clean &= all_finite(if_known(mine, mine, zero))
                            value = if_above(total, -np.inf, multiply(total, sign), np.nan)
                        elif gaps:
                            clean &= all_finite(total)
                            value = divide(total, known) if average else divide(total, at(divisor, row))
                            value = if_above(known, 0, value, np.nan)
                        else:
                            value = divide(total, at(divisor, row))
                            # A node with nothing to aggregate is meant to get a gap.
                            clean &= all_finite(value) if at(divisor, row) else all_finite(if_known(mine, mine, zero))
                        if not spread:
                            break
                        size = divide(sizes, known) if gaps else divide(sizes, at(divisor, row))
                        if is_second_sweep:
                            variance = subtract(size, multiply(value, value))
                            deviation = if_above(variance, multiply(size, ROUNDING), square_root(variance), zero)
                            value = if_known(value, divide(deviation, unit), value)
                            break
                        clean &= all_finite(sizes)
                        centre, is_second_sweep = if_known(value, value, zero), True
                        unit = divide(unit, larger(filled(x, half, 1e-37 if x.itemsize == 4 else 1e-307), size))

                    if keeps_known:
                        origin = load(start, v, column, span, zero)
                        value = if_known(origin, origin, value)
                    elif restarts:
                        origin = load(start, v, column, span, zero)
                        value = if_known(origin, add_product(multiply(value, 1 - restart), origin, restart), value)
                    store(out, v, column, span, value)

                    if not tiled or column == last_column:
                        break
                    column = min(column + span, last_column)
            return clean

        arrive(signal, turn, is_caller)
        (queues, length, _), passed = tasks.shape, 0
        while quota and passed < queues:
            # The last few tasks of a tile are not worth a copy of it. Whoever has begun it will finish it.
            if staged and held != queue and 4 * taken(board, queue) <= 3 * length:
                held, column = queue, tasks[queue, 0, 2]
                for u in range(len(stage)):
                    prefetch(x, u + 8, column, span, zero)
                    store(stage, u, 0, width, load(x, u, column, span, zero))
            place = length if staged and held != queue else take_task(board, queue)
            if place < length:
                task = tasks[queue, place]
                finish_task(board, pass_rows(task[0], task[1], task[2], task[3]))
                held, quota = queue, quota - 1
            else:
                queue, passed = (queue + 1) % queues, passed + 1
        if quota:
            depart(board, queues * length, signal, turn, is_caller)
        return held

    return one_round
