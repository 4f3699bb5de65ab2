"""Always the classes' shares, or the mean: what every other candidate must beat."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hoplens.data.matrix import Matrix
from hoplens.io.model_file import Arrays
from hoplens.learn.problem import Deadline, Problem
from hoplens.learn.split import Labels, Rows
from hoplens.learn.view import View


@dataclass(frozen=True)
class Guess:
    def fit(self, problem: Problem, deadline: Deadline) -> Arrays:
        return {"prior": problem.train.prior()}

    def refit(self, learned: Arrays, view: View, known: Labels, deadline: Deadline) -> Arrays:
        return {"prior": known.prior()}

    def outputs(self, learned: Arrays, view: View, known: Labels | None, rows: Rows) -> Matrix:
        return np.tile(learned["prior"].astype(np.float32), (len(rows), 1))
