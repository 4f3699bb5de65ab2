"""Rounds, one after another: buffers, missing values, overflow, and each round's variance."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from hoplens.data.matrix import FLOAT64, Features, Matrix, first_cell, refuse_infinite, refuse_missing
from hoplens.engine.moments import column_variances
from hoplens.engine.operator import operator_of
from hoplens.engine.plan import plan_for, visits_for
from hoplens.engine.rule import Rule
from hoplens.errors import InputError
from hoplens.runtime.buffers import empty, take_rows
from hoplens.runtime.caches import caches

Progress = Callable[[float], None]  # called with the number of rounds, or the part of one, just done
_ROUNDS_TO_MOVE = 6  # from so many rounds on, moving the features into the order of visits and back pays


class Rounds:
    """Passes rounds on one set of features."""

    __slots__ = (
        "_features",
        "_gaps",
        "_operator",
        "_progress",
        "_rule",
        "_start",
        "_threads",
        "done",
        "variances",
    )

    def __init__(
        self,
        features: Features,
        rule: Rule,
        threads: int | None = None,
        measure: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """With `measure`, `variances` gathers each column's variance, from round 0 on."""
        self._features, self._rule, self._threads, self._progress = features, rule, threads, progress
        self._operator = operator_of(features.graph, rule.aggregate, rule.include_self)
        self._start = features.values
        self._gaps = self._operator.makes_gaps
        self.done = 0
        if self._operator.needs_float64:
            self._start = self._start.astype(FLOAT64, copy=False)
        if self._gaps:
            self.check_input()
        self.variances = [column_variances(features.values, threads)] if measure else None

    @property
    def has_gaps(self) -> bool:
        """Whether the rounds so far have met a missing value."""
        return self._gaps

    def check_input(self) -> None:
        """Raise if the features hold values that the rule refuses."""
        refuse_infinite(self._features)
        if not self._rule.aggregate.takes_missing:
            refuse_missing(self._features, f"the {self._rule.aggregate.name!r} aggregate")

    def step(self, x: Matrix, out: Matrix, rounds_left: int = 1) -> Matrix:
        """Pass the next round, from x into out.

        The input is not scanned beforehand: the kernel notices NaN and infinity at no cost, and only then
        do we look for the cause.
        """
        if x.size:
            if x.dtype != self._start.dtype:
                wide = self.step(x.astype(FLOAT64), empty(x.shape, FLOAT64), rounds_left)
                with np.errstate(over="ignore"):
                    out[:] = wide
                if np.isinf(out).any():
                    raise InputError(f"the values overflow {out.dtype} in round {self.done}; use float64")
                return out
            while not self._run(x, out, rounds_left):
                self._explain_failure()
        elif self.variances is not None:
            self.variances.append(self.variances[0])
        self.done += 1
        return out

    def _run(self, x: Matrix, out: Matrix, rounds_left: int) -> bool:
        plan = plan_for(
            self._operator,
            x,
            gaps=self._gaps,
            restarts=self._rule.restart > 0,
            keeps_known=self._rule.keep_known,
            rounds_left=rounds_left,
            threads=self._threads,
        )
        clean = plan.run(x, out, self._start, self._rule.restart, progress=self._progress)
        if clean and self.variances is not None:
            self.variances.append(column_variances(out, self._threads))
        return clean

    def _explain_failure(self) -> None:
        """Raise, unless the cause is a missing value: from then on they are left out."""
        if (
            self._gaps
            or self.done
            or not self._rule.aggregate.takes_missing
            or not first_cell(self._features, np.isnan)
        ):
            self.check_input()
            hint = "use float64 or fewer rounds" if self._start.itemsize == 4 else "use fewer rounds"
            raise InputError(f"the values overflow {self._start.dtype} in round {self.done + 1}; {hint}")
        self._gaps = True

    def run(self, rounds: int, out: Matrix | None = None) -> Matrix:
        """The values after `rounds`, in `out`. Several rounds alternate between it and one more buffer."""
        x = self._features.values
        if out is None:
            out = empty(x.shape, x.dtype)
        if rounds == 1:
            return self.step(x, out)
        if rounds == 0:
            self.check_input()
            out[:] = x
            return out
        if not out.flags.c_contiguous:  # only the last round writes to some columns of a wider matrix
            return self.step(self.run(rounds - 1), out)
        spare, operator = empty(x.shape, x.dtype), self._operator
        moves = rounds >= _ROUNDS_TO_MOVE and not self._rule.start_share and x.nbytes > caches().shared
        visits = visits_for(operator, x, rounds, self._threads) if moves else None
        if visits is None:
            return self._alternate(x, rounds, out, spare)
        self._operator = operator.renumbered(visits)
        moved = take_rows(x, visits.order, out if rounds % 2 else spare, self._threads)
        self._alternate(moved, rounds, spare, out)
        self._operator = operator
        return take_rows(spare, visits.places, out, self._threads)

    def _alternate(self, x: Matrix, rounds: int, last: Matrix, other: Matrix) -> Matrix:
        for left in range(rounds, 0, -1):
            x = self.step(x, last if left % 2 else other, left)
        return last

    def each(self, rounds: int) -> Iterator[Matrix]:
        """The values at round 1, 2, ..., in two buffers that are used in turn."""
        x = self._features.values
        ring = [empty(x.shape, x.dtype) for _ in range(min(2, rounds))]
        for i in range(rounds):
            x = self.step(x, ring[i % 2], rounds - i)
            yield x
