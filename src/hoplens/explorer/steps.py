"""The values at any round, or after any number of GCN layers. The latest are kept."""

from __future__ import annotations

import numpy as np

from hoplens.data.matrix import Features, Matrix
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule
from hoplens.errors import InputError
from hoplens.explorer.edits import typed_number

_KEPT_VALUES = 10_000_000  # beyond this, past rounds are computed again
WIDTH = 2  # of the vectors in the GCN chapter


def typed_matrix(cells: object) -> Matrix:
    if not (isinstance(cells, list) and len(cells) == WIDTH**2 and all(isinstance(cell, str) for cell in cells)):
        raise InputError(f"the matrix is a list of {WIDTH**2} texts")
    if not all(cell.strip() for cell in cells):
        raise InputError("each cell of the matrix needs a number")
    return np.array([typed_number(cell) for cell in cells]).reshape(WIDTH, WIDTH)


class Steps:
    def __init__(self, features: Features, rule: Rule, matrix: Matrix | None = None) -> None:
        """With a matrix W, a step is ReLU(round(h) @ W)."""
        self.features, self.rule, self.matrix = features, rule, matrix
        self._known = {0: features.values}

    def aggregated(self, k: int) -> Matrix:
        """The round of step k, before any matrix."""
        before = self.at(k - 1)
        return Rounds(self.features, self.rule).step(before, np.empty_like(before))

    def at(self, k: int) -> Matrix:
        most = max(_KEPT_VALUES // max(self.features.values.size, 1), 3)
        for step in range(max(known for known in self._known if known <= k) + 1, k + 1):
            values = self.aggregated(step)
            self._known[step] = values if self.matrix is None else np.maximum(values @ self.matrix, 0)
            if len(self._known) > most:
                del self._known[next(known for known in self._known if known not in (0, step - 1, step))]
        return self._known[k]
