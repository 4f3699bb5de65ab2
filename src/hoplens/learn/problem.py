"""What a candidate learns from. It holds no test label."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Matrix
from hoplens.data.supervision import Rows, Supervision
from hoplens.learn.label_columns import KnownLabels
from hoplens.learn.view import View

_MOST_VALIDATION = 30_000


class Scale(NamedTuple):
    """Between the user's labels and the candidates' own: standardised numbers, or the classes' probabilities."""

    mean: float = 0.0
    spread: float = 1.0
    class_weights: list[float] | None = None  # where each class has the same say, however rare

    @staticmethod
    def of(labels: Supervision) -> Scale:
        if labels.classes is None:
            values = labels.targets[labels.train]
            return Scale(float(values.mean()), float(values.std()) or 1.0)
        weights = labels.class_weights()
        return Scale(class_weights=None if weights is None else weights.tolist())

    def known(self, targets: NDArray[Any], rows: Rows, classes: list[Any] | None) -> KnownLabels:
        return KnownLabels(rows, targets[rows] if classes else (targets[rows] - self.mean) / self.spread, classes)

    def restored(self, outputs: Matrix) -> Matrix:
        if self.class_weights is None:
            return outputs.astype(np.float64) * self.spread + self.mean
        weighed = outputs * np.array(self.class_weights)
        return weighed / weighed.sum(axis=1, keepdims=True)


class Deadline:
    """A moment at which work stops. It remembers whether any did."""

    def __init__(self, seconds: float = float("inf")) -> None:
        self._at = time.monotonic() + seconds
        self.has_cut = False

    @property
    def seconds_left(self) -> float:
        return self._at - time.monotonic()

    def is_past(self) -> bool:
        self.has_cut = self.has_cut or self.seconds_left <= 0
        return self.has_cut


class Problem(NamedTuple):
    view: View
    train: KnownLabels
    validation: KnownLabels

    @staticmethod
    def of(view: View, labels: Supervision, scale: Scale) -> Problem:
        validation = scale.known(labels.targets, labels.validation, labels.classes)
        return Problem(
            view, scale.known(labels.targets, labels.train, labels.classes), sampled(validation, _MOST_VALIDATION)
        )

    def squared_error(self, outputs: Matrix) -> float:
        """On the validation nodes: the Brier score, or the mean squared error."""
        return float(np.square(outputs - self.validation.matrix()).sum(axis=1).mean())


def sampled(known: KnownLabels, most: int) -> KnownLabels:
    """At most so many of the labels."""
    if len(known.rows) <= most:
        return known
    chosen = np.sort(np.random.default_rng(0).choice(len(known.rows), most, replace=False))
    return KnownLabels(known.rows[chosen], known.targets[chosen], known.classes)
