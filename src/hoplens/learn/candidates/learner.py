"""What every kind of learner can do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from scipy.special import softmax

from hoplens.data.matrix import Matrix
from hoplens.io.model_file import Arrays
from hoplens.learn.problem import Deadline, Problem
from hoplens.learn.split import Labels, Rows
from hoplens.learn.view import View
from hoplens.runtime.threads import spans

_ROWS_AT_ONCE = 50_000


class Learner(Protocol):
    """Its constructor takes plain settings. All that it learns is arrays, so that no model needs a pickle."""

    def fit(self, problem: Problem, deadline: Deadline) -> Arrays:
        """Learn from the training labels, and settle its own choices on the validation labels."""

    def refit(self, learned: Arrays, view: View, known: Labels, deadline: Deadline) -> Arrays:
        """Learn from more labels, with the choices that were settled."""

    def outputs(self, learned: Arrays, view: View, known: Labels | None, rows: Rows) -> Matrix:
        """For each of `rows`, the classes' probabilities or the standardised number."""


def in_parts(outputs: Callable[[Rows], Any], rows: Rows) -> Matrix:
    """So that the columns of a large graph are never gathered all at once."""
    return np.concatenate(
        [outputs(rows[part]) for part in spans(len(rows), _ROWS_AT_ONCE) or [slice(0)]], dtype=np.float32
    )


def calibrated(scores: Matrix, factor: float) -> Matrix:
    """The classes' probabilities from their scores. A number stays as it is."""
    return scores if scores.shape[1] == 1 else softmax(factor * scores, axis=1)


def temperature(scores: Matrix, known: Labels) -> float:
    """The factor under which a softmax of the scores of these nodes gives the best probabilities."""
    factors = np.geomspace(0.1, 16, 30) / (scores.std(axis=1).mean() or 1)
    truth, below_top = (
        np.array(each.T, np.float32, order="C") for each in (known.matrix(), scores - scores.max(axis=1)[:, None])
    )

    def squared_error(factor: float) -> float:
        odds = np.exp(np.float32(factor) * below_top)
        return np.square(odds / odds.sum(axis=0) - truth).sum(dtype=np.float64)

    return float(min(factors, key=squared_error))
