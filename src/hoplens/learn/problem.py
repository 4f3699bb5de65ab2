"""What a candidate learns from. It holds no test label."""

from __future__ import annotations

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.dataset import Dataset, by_id
from hoplens.data.matrix import Matrix
from hoplens.data.schema import Schema
from hoplens.learn.leaks import check_leaks
from hoplens.learn.relations import Relations
from hoplens.learn.scores import Metric, metric_for
from hoplens.learn.split import Labels, Split, split_of
from hoplens.learn.view import View

_MOST_VALIDATION = 30_000


class Scale(NamedTuple):
    """Between the user's numbers and the candidates' own, which are standardised. Probabilities pass unchanged."""

    mean: float = 0.0
    spread: float = 1.0
    log_limit: float | None = None  # on a log scale: the highest logarithm that is predicted
    lift: float = 0.0  # on a log scale: from the mean of the logarithms to the logarithm of the mean

    @staticmethod
    def of(train: Labels, is_log: bool = False) -> Scale:
        if train.classes is not None:
            return Scale()
        values = np.log(train.targets) if is_log else train.targets
        return Scale(float(values.mean()), float(values.std()) or 1.0, float(values.max() + 1) if is_log else None)

    def scaled(self, labels: Labels) -> Labels:
        if self.log_limit is not None:
            labels = labels.take(labels.targets > 0)
            labels = labels._replace(targets=np.log(labels.targets))
        return labels if labels.classes else labels._replace(targets=(labels.targets - self.mean) / self.spread)

    def restored(self, outputs: Matrix, is_lifted: bool = True) -> Matrix:
        values = outputs.astype(np.float64) * self.spread + self.mean
        return values if self.log_limit is None else np.exp(np.minimum(values + self.lift * is_lifted, self.log_limit))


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
    truth: Labels  # those of validation, in the user's units
    clusters: NDArray[np.intp]

    @staticmethod
    def of(view: View, split: Split, scale: Scale, metric: Metric) -> Problem:
        truth = split.validation.sampled(_MOST_VALIDATION)
        return Problem(view, scale.scaled(split.train), scale.scaled(truth), scale, metric, truth, split.clusters)

    def squared_error(self, outputs: Matrix) -> float:
        return squared_error(outputs, self.validation)

    def score(self, outputs: Matrix) -> float:
        """Of a candidate's outputs for the validation nodes."""
        return self.metric.score(self.scale.restored(outputs), self.truth)

    def influence(self, outputs: Matrix) -> Matrix:
        return self.metric.influence(self.scale.restored(outputs), self.truth)


def squared_error(outputs: Matrix, labels: Labels) -> float:
    """The Brier score, or the mean squared error."""
    return float(np.square(outputs - labels.matrix()).sum(axis=1).mean())


def posed(
    data: Dataset, seed: int, device: object = "cpu", score: str | None = None, earlier: View | None = None
) -> tuple[Problem, Split]:
    """The problem of a data set, and its split, with notes on both. Their rows follow the nodes in order of id.

    An `earlier` view, of the same data with another label, shares its features.
    """
    data = by_id(data)
    relations = earlier.relations if earlier else Relations(data)
    split, (schema, notes) = split_of(data, relations.together(), seed), Schema.of(data)
    notes += check_leaks(data, split.train.joined(split.validation))
    view = (
        earlier.for_another_label(data, split.folds)
        if earlier
        else View(data, relations, schema, None, seed, device, split.folds)
    )
    problem = Problem.of(view, split, Scale.of(split.train), metric_for(split.train, score))
    return problem, split._replace(notes=split.notes + notes)
