"""Always the classes' shares, or the mean: what every other candidate must beat."""

from __future__ import annotations

import numpy as np

from hoplens.data.matrix import Matrix
from hoplens.data.supervision import Rows
from hoplens.io.model_file import Arrays
from hoplens.learn.candidates.learner import prior
from hoplens.learn.label_columns import KnownLabels
from hoplens.learn.problem import Deadline, Problem
from hoplens.learn.view import View


class Guess:
    def fit(self, problem: Problem, deadline: Deadline) -> Arrays:
        return {"prior": prior(problem.train)}

    def refit(self, learned: Arrays, view: View, known: KnownLabels, deadline: Deadline) -> Arrays:
        return {"prior": prior(known)}

    def outputs(self, learned: Arrays, view: View, known: KnownLabels | None, rows: Rows) -> Matrix:
        return np.tile(learned["prior"].astype(np.float32), (len(rows), 1))
