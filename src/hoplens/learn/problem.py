"""What a candidate learns from. It holds no test label."""

from __future__ import annotations

import time
from typing import NamedTuple

import numpy as np

from hoplens.data.dataset import Dataset, by_id
from hoplens.data.matrix import Matrix
from hoplens.data.schema import Schema
from hoplens.learn.leaks import check_leaks
from hoplens.learn.scores import Metric, class_weights, metric_for
from hoplens.learn.split import Labels, Split, split_of
from hoplens.learn.view import View

_MOST_VALIDATION = 30_000


class Scale(NamedTuple):
    """Between the user's labels and the candidates' own: standardised numbers, or the classes' probabilities."""

    mean: float = 0.0
    spread: float = 1.0
    class_weights: list[float] | None = None  # where each class has the same say, however rare

    @staticmethod
    def of(train: Labels, metric: Metric) -> Scale:
        if train.classes is None:
            return Scale(float(train.targets.mean()), float(train.targets.std()) or 1.0)
        weights = class_weights(metric, train)
        return Scale(class_weights=None if weights is None else weights.tolist())

    def scaled(self, labels: Labels) -> Labels:
        return labels if labels.classes else labels._replace(targets=(labels.targets - self.mean) / self.spread)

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
    train: Labels  # this and the next: on the candidates' scale
    validation: Labels
    scale: Scale
    metric: Metric

    def squared_error(self, outputs: Matrix) -> float:
        return squared_error(outputs, self.validation)

    def score(self, outputs: Matrix) -> float:
        """Of a candidate's outputs for the validation nodes. No score depends on the labels' units."""
        return self.metric.score(self._weighed(outputs), self.validation)

    def influence(self, outputs: Matrix) -> Matrix:
        return self.metric.influence(self._weighed(outputs), self.validation)

    def _weighed(self, outputs: Matrix) -> Matrix:
        return outputs if self.train.classes is None else self.scale.restored(outputs)


def squared_error(outputs: Matrix, labels: Labels) -> float:
    """The Brier score, or the mean squared error."""
    return float(np.square(outputs - labels.matrix()).sum(axis=1).mean())


def posed(data: Dataset, seed: int, device: object = "cpu") -> tuple[Problem, Split]:
    """The problem of a data set, and its split, with notes on both. Their rows follow the nodes in order of id."""
    data = by_id(data)
    split, (schema, notes) = split_of(data, seed), Schema.of(data)
    notes += check_leaks(data, split.train.joined(split.validation))
    metric = metric_for(split.train)
    scale = Scale.of(split.train, metric)
    train, validation = scale.scaled(split.train), scale.scaled(split.validation).sampled(_MOST_VALIDATION)
    problem = Problem(View(data, schema, None, seed, device), train, validation, scale, metric)
    return problem, split._replace(notes=split.notes + notes)
