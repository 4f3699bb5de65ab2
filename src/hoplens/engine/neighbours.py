"""Several aggregates over each node's neighbours at once, so that the features are fetched from memory only once."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hoplens.data.matrix import Features, Matrix
from hoplens.engine.aggregates import Aggregate
from hoplens.engine.operator import operator_of
from hoplens.engine.plan import plan_for
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule
from hoplens.engine.tasks import row_ranges
from hoplens.runtime.caches import caches
from hoplens.runtime.threads import parallel_map

_STEP_BYTES = 1 << 20  # of neighbours' rows, which stay in cache from one aggregate to the next
_SEARCHED = 1 << 17  # so few values are searched for a gap beforehand; in more, the kernel finds it


def aggregate_neighbours(features: Features, aggregates: Sequence[Aggregate], outs: Sequence[Matrix]) -> None:
    """One round without self for each of `aggregates`, into the matrix beside it."""
    x = features.values
    if not x.size:
        return
    has_gaps = x.size <= _SEARCHED and np.isnan(x.min())
    for gaps in (True,) if has_gaps else (False, True):
        if _together(features, aggregates, outs, gaps):
            return
    for aggregate, out in zip(aggregates, outs, strict=True):  # these explain what is wrong, or use float64
        Rounds(features, Rule(aggregate, include_self=False)).step(x, out)


def _together(features: Features, aggregates: Sequence[Aggregate], outs: Sequence[Matrix], gaps: bool) -> bool:
    x, offsets = features.values, features.graph.csr.offsets
    operators = [operator_of(features.graph, aggregate, include_self=False) for aggregate in aggregates]
    if any(each.needs_float64 or (gaps and not each.aggregate.takes_missing) for each in operators):
        return False
    plans = [plan_for(operator, x, gaps=gaps) for operator in operators]
    pairs = list(zip(plans, outs, strict=True))
    share_rows = all(plan.in_order == plans[0].in_order and not plan.is_staged for plan in plans)
    if len(plans) == 1 or x.nbytes < caches().shared // 4 or not share_rows:
        return all(plan.run(x, out, x) for plan, out in pairs)
    rows_per_step = max(_STEP_BYTES * len(x) // (x[0].nbytes * (int(offsets[-1]) + len(x))), 16)

    def work(rows: tuple[int, int]) -> bool:
        steps = pairwise([*range(*rows, rows_per_step), rows[1]])
        return all(plan.run_rows(x, out, first, stop) for first, stop in steps for plan, out in pairs)

    return all(parallel_map(work, row_ranges(offsets, x[0].nbytes)))
