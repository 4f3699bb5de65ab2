"""Ridge regression on hop features. For classes, a softmax of its scores gives the probabilities."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hoplens.data.matrix import Matrix
from hoplens.io.model_file import Arrays
from hoplens.learn.blocks import Block
from hoplens.learn.candidates.learner import calibrated, in_parts, temperature
from hoplens.learn.problem import Deadline, Problem, squared_error
from hoplens.learn.ridge import Ridge, centred, ridge
from hoplens.learn.split import Labels, Rows
from hoplens.learn.view import View, gathered

_MOST_ROWS, _MOST_LEFT_OUT = 50_000, 10_000


@dataclass(frozen=True)
class Linear:
    blocks: tuple[Block, ...]

    @staticmethod
    def _block_scale(matrices: list[Matrix]) -> Callable[[Matrix], Matrix]:
        """Each block gets the same say, however many columns it has and however much averaging has shrunk them."""
        widths = [matrix.shape[1] for matrix in matrices]

        def scale_of(x: Matrix) -> Matrix:
            sizes = np.sqrt(np.add.reduceat(np.einsum("ij,ij->j", x, x) / len(x), np.cumsum([0, *widths[:-1]])))
            return np.repeat(1 / np.where(sizes > 1e-4, sizes * np.minimum(widths, 16) ** -0.5, np.inf), widths)

        return scale_of

    def _sampled(self, known: Labels) -> Labels:
        return known.sampled(_MOST_ROWS)

    def _read(self, learned: Arrays, view: View, known: Labels | None, rows: Rows) -> Matrix:
        """The columns that the regression reads."""
        return gathered(view.matrices(self.blocks, known), rows)

    def _ridge(self, view: View, known: Labels, train: Labels, leaves_out: bool = False) -> tuple[Ridge, Arrays]:
        """The fit, and what `_read` needs to have learned."""
        scale_of = self._block_scale(view.matrices(self.blocks, known))
        return ridge(self._read({}, view, known, train.rows), train.matrix(), scale_of, leaves_out=leaves_out), {}

    def fit(self, problem: Problem, deadline: Deadline) -> Arrays:
        view, train, validation = problem.view, problem.train, problem.validation
        fitted, kept = self._ridge(view, train, self._sampled(train))
        scores = fitted.scores(self._read(kept, view, train, validation.rows))
        return kept | _learned(fitted, *_best(scores, validation))

    def refit(self, learned: Arrays, view: View, known: Labels, deadline: Deadline) -> Arrays:
        """For classes, the penalty and the temperature suit only the old labels' shares, so they are chosen anew."""
        train = self._sampled(known)
        fitted, kept = self._ridge(view, known, train, leaves_out=train.classes is not None)
        if fitted.left_out is None:
            return kept | _learned(fitted, int(learned["penalty"]), 0.0)
        some = np.arange(0, len(train.rows), len(train.rows) // _MOST_LEFT_OUT + 1)
        return kept | _learned(fitted, *_best(fitted.left_out[:, some], train.take(some)))

    def outputs(self, learned: Arrays, view: View, known: Labels | None, rows: Rows) -> Matrix:
        def part(rows: Rows) -> Matrix:
            x = centred(self._read(learned, view, known, rows), learned["centre"])
            return calibrated(x @ learned["weights"] + learned["offset"], float(learned["factor"]))

        return in_parts(part, rows)


def _best(scores: Matrix, labels: Labels) -> tuple[int, float]:
    """The penalty whose scores give the least squared error, and its temperature."""
    factors = [0.0 if labels.classes is None else temperature(each, labels) for each in scores]
    best = int(np.argmin([squared_error(calibrated(*pair), labels) for pair in zip(scores, factors, strict=True)]))
    return best, factors[best]


def _learned(fitted: Ridge, penalty: int, factor: float) -> Arrays:
    chosen = {"penalty": np.array(penalty), "factor": np.array(factor)}
    return {"centre": fitted.centre, "offset": fitted.offset, "weights": fitted.weights[:, penalty], **chosen}
