"""The rule. Every aggregate, in every part of hoplens, is this one loop:

    out[v] = (own[v] * x[v] + sum of weight[e] * scale[u] * x[u] over v's neighbours u) / divisor[v]

or the largest or smallest of those values, mixed with the starting values under `restart`.
`operator.py` says what the coefficients are for each aggregate.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.simd import (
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
    prefetch_item,
    store,
    subtract,
)

BLOCK = 192  # a longer row is summed in blocks of this many entries, and the blocks with Kahan's method
AHEAD = 20  # entries between fetching a neighbour's row and using it


class Variant(NamedTuple):
    """What a kernel is compiled for. These are constants in it, so the branches not taken cost nothing."""

    half: int  # the lanes in half a tile
    tiled: bool  # a row takes more than one tile
    weighted: bool  # `weight` is read
    scaled: bool  # `scale` is read
    gaps: bool  # NaN is left out
    sign: int  # 1 for the maximum, -1 for the minimum, 0 for a sum
    restarts: bool
    long: bool  # some row has more than BLOCK entries
    far: bool  # the features lie outside the nearest caches, so rows are fetched ahead
    ordered: bool  # row i of the CSR, of `own` and of `divisor` belongs to node order[i]


@cache
def round_kernel(variant: Variant) -> Kernel:
    half, tiled, weighted, scaled, gaps, sign, restarts, long, far, ordered = variant

    @Kernel
    def one_round(
        offsets: In,
        senders: In,
        weight: In,
        scale: In,
        own: In,
        divisor: In,
        order: In,
        average: bool,
        span: int,
        x: In,
        start: In,
        restart: float,
        out: Out,
        first: int,
        stop: int,
        first_column: int,
        last_column: int,
    ) -> bool:
        """Compute rows first..stop of the CSR, for the tiles that start from first_column to last_column.

        False if a value was infinite, or NaN without `gaps`.
        """
        zero = filled(x, half, 0.0)
        span = span if half > 1 else 1
        last_entry = len(senders) - 1
        clean = True
        for row in range(first, stop):
            v = at(order, row) if ordered else row
            begin, end = at(offsets, row), at(offsets, row + 1)
            own_weight = at(own, row if len(own) > 1 else 0)
            column = first_column if tiled else 0
            while True:
                if ordered:
                    soon = at(order, min(row + 2, stop - 1))
                    prefetch(x, soon, column, span, zero)
                    prefetch(out, soon, column, span, zero)
                    if restarts:
                        prefetch(start, soon, column, span, zero)
                mine = load(x, v, column, span, zero)
                if sign:
                    total = filled(x, half, -np.inf)
                    if own_weight:
                        total = larger(total, multiply(mine, sign))
                else:
                    total = multiply(if_known(mine, mine, zero) if gaps else mine, own_weight)
                known = if_known(mine, own_weight, zero)
                earlier = earlier_known = zero

                e = begin
                while True:
                    block_end = min(e + BLOCK, end) if long else end
                    while e < block_end:
                        if far:
                            coming = at(senders, min(e + AHEAD, last_entry))
                            prefetch(x, coming, column, span, zero)
                            if scaled:
                                prefetch_item(scale, coming)
                        u = at(senders, e)
                        message = load(x, u, column, span, zero)
                        if sign:
                            total = larger(total, multiply(message, sign))
                        else:
                            if weighted:
                                factor = at(weight, e) * at(scale, u) if scaled else at(weight, e)
                            else:
                                factor = at(scale, u) if scaled else 1
                            if gaps:
                                known = add(known, if_known(message, factor, zero))
                                message = if_known(message, message, zero)
                            total = add_product(total, message, factor)
                        e = following(e)
                    if not long or e == end:
                        break
                    if not sign:  # move the block into `earlier`; what rounding drops stays behind
                        moved = add(earlier, total)
                        earlier, total = moved, add(subtract(earlier, moved), total)
                        moved = add(earlier_known, known)
                        earlier_known, known = moved, add(subtract(earlier_known, moved), known)
                if long and end - begin > BLOCK:
                    total, known = add(total, earlier), add(known, earlier_known)

                if sign:
                    clean &= all_finite(if_known(mine, mine, zero))
                    value = if_above(total, -np.inf, multiply(total, sign), np.nan)
                elif gaps:
                    clean &= all_finite(total)
                    share = divide(total, known) if average else divide(total, at(divisor, row))
                    value = if_above(known, 0, share, np.nan)
                else:
                    value = divide(total, at(divisor, row))
                    clean &= all_finite(value)
                if restarts:
                    origin = load(start, v, column, span, zero)
                    value = if_known(origin, add_product(multiply(value, 1 - restart), origin, restart), value)
                store(out, v, column, span, value)

                if not tiled or column == last_column:
                    break
                column = min(column + span, last_column)
        return clean

    return one_round
