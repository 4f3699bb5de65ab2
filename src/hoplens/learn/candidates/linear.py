"""Ridge regression on hop features. For classes, a softmax of its scores gives the probabilities."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hoplens.data.matrix import Matrix
from hoplens.data.supervision import Rows
from hoplens.io.model_file import Arrays
from hoplens.learn.candidates.learner import calibrated, in_parts, temperature
from hoplens.learn.columns import Columns, gathered
from hoplens.learn.label_columns import KnownLabels
from hoplens.learn.problem import Deadline, Problem, sampled
from hoplens.learn.ridge import PENALTIES, ridge
from hoplens.learn.view import View

_MOST_ROWS = 50_000


@dataclass(frozen=True)
class Linear:
    columns: Columns
    components: int = 256

    def _solutions(self, view: View, known: KnownLabels) -> tuple[Arrays, Matrix]:
        """The centre of the columns and of the labels; and the coefficients for each penalty."""
        blocks, train = self.columns.blocks(view, known, self.components), sampled(known, _MOST_ROWS)
        x, y = gathered(blocks, train.rows), train.matrix().astype(np.float32)
        is_gap = np.isnan(x)
        x[is_gap] = 0
        centre = (x.sum(axis=0, dtype=np.float64) / np.maximum(len(x) - is_gap.sum(axis=0), 1)).astype(np.float32)
        x -= centre
        x[is_gap] = 0
        # Each block gets the same say, however many columns it has and however much averaging has shrunk them.
        widths, squares = [block.shape[1] for block in blocks], np.einsum("ij,ij->j", x, x) / len(x)
        sizes = np.sqrt(np.add.reduceat(squares, np.cumsum([0, *widths[:-1]])))
        sizes = np.where(sizes > 1e-4, sizes * np.minimum(widths, 16) ** -0.5, np.inf)
        scale = np.repeat(1 / sizes, widths).astype(np.float32)
        x *= scale
        return {"centre": centre, "offset": y.mean(axis=0)}, ridge(x, y - y.mean(axis=0)) * scale[:, None, None]

    def _centred(self, learned: Arrays, view: View, known: KnownLabels | None, rows: Rows) -> Matrix:
        x = gathered(self.columns.blocks(view, known, self.components), rows)
        x -= learned["centre"]
        x[np.isnan(x)] = 0
        return x

    def fit(self, problem: Problem, deadline: Deadline) -> Arrays:
        view, train, validation = problem
        learned, solutions = self._solutions(view, train)
        x = self._centred(learned, view, train, validation.rows)
        scores = np.moveaxis(np.tensordot(x, solutions, 1) + learned["offset"], 1, 0)
        factors = (
            [0.0] * len(PENALTIES) if train.classes is None else [temperature(each, validation) for each in scores]
        )
        best = int(np.argmin([problem.squared_error(calibrated(*pair)) for pair in zip(scores, factors, strict=True)]))
        return {**learned, "weights": solutions[:, best], "penalty": np.array(best), "factor": np.array(factors[best])}

    def refit(self, learned: Arrays, view: View, known: KnownLabels, deadline: Deadline) -> Arrays:
        centres, solutions = self._solutions(view, known)
        return {**learned, **centres, "weights": solutions[:, int(learned["penalty"])]}

    def outputs(self, learned: Arrays, view: View, known: KnownLabels | None, rows: Rows) -> Matrix:
        def part(rows: Rows) -> Matrix:
            scores = self._centred(learned, view, known, rows) @ learned["weights"] + learned["offset"]
            return calibrated(scores, float(learned["factor"]))

        return in_parts(part, rows)
