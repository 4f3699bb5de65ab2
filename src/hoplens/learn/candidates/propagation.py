"""Label propagation: the known labels spread under the symmetric rule with restart, as in Zhou et al. 2004."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hoplens.data.matrix import Features, Matrix
from hoplens.engine.aggregates import SYMMETRIC
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule
from hoplens.graph.graph import Graph
from hoplens.io.model_file import Arrays
from hoplens.learn.problem import Deadline, Problem
from hoplens.learn.relations import neighbourhoods
from hoplens.learn.split import Labels, Rows
from hoplens.learn.view import View

_RESTARTS = (0.1, 0.5, 0.02)
_POWERS = (0.5, 1.0, 1.5, 2.0, 3.0)  # sharpen or soften the classes' shares


@dataclass(frozen=True)
class Propagation:
    rounds: int
    relations: Sequence[str]

    def _shares(self, view: View, known: Labels, restart: float, usual: Matrix, rows: Rows) -> Matrix:
        """Among the labels that reach each of `rows`. A node that none reaches gets the usual."""
        start = np.zeros((view.graph.num_nodes, known.width + 1), np.float32)
        start[known.rows] = np.column_stack([known.matrix(), np.ones(len(known.rows))])
        relations = [view.relations.for_labels(name) for name in self.relations]
        if len(relations) == 1 and isinstance(relations[0], Graph):
            reached = Rounds(Features(relations[0], start), Rule(SYMMETRIC, restart)).run(self.rounds)
        else:
            step, reached = neighbourhoods(relations).step, start
            for _ in range(self.rounds):
                reached = restart * start + (1 - restart) * step(reached)
        reached = reached[rows].astype(np.float64)
        return (reached[:, :-1] + 1e-30 * usual) / (reached[:, -1:] + 1e-30)

    def _sharpened(self, shares: Matrix, power: float) -> Matrix:
        if shares.shape[1] == 1:
            return shares
        raised = (np.maximum(shares, 0) + 1e-6) ** power
        return raised / raised.sum(axis=1, keepdims=True)

    def fit(self, problem: Problem, deadline: Deadline) -> Arrays:
        usual = problem.train.prior()
        errors: dict[tuple[float, float], float] = {}
        for restart in _RESTARTS:
            shares = self._shares(problem.view, problem.train, restart, usual, problem.validation.rows)
            errors |= {(restart, power): problem.squared_error(self._sharpened(shares, power)) for power in _POWERS}
            if deadline.is_past():
                break
        return {"prior": usual, "choices": np.array(min(errors, key=errors.__getitem__))}

    def refit(self, learned: Arrays, view: View, known: Labels, deadline: Deadline) -> Arrays:
        return learned

    def outputs(self, learned: Arrays, view: View, known: Labels | None, rows: Rows) -> Matrix:
        assert known is not None
        restart, power = learned["choices"].tolist()
        return self._sharpened(self._shares(view, known, restart, learned["prior"], rows), power).astype(np.float32)
