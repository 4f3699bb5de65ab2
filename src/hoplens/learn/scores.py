"""Scores, by scikit-learn, and the one standard error.

A score is close to a sum over the nodes. A node's term in that sum is its influence: the standard error follows from
the influences' spread, and that of a difference between two models from the differences of theirs.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Matrix
from hoplens.learn.split import Labels

Vector = NDArray[Any]
_UNBALANCED = 2 / 3  # the share of the commonest class from which accuracy says little


class Metric(NamedTuple):
    name: str
    function: str  # in sklearn.metrics
    said: Callable[[Matrix], Vector]  # what it reads of a model's outputs
    influences: Callable[[Vector, Vector], Vector]  # from the truth and what was said; they add up to 0

    def score(self, outputs: Matrix, labels: Labels) -> float:
        """The score of `outputs`, a row for each of the labels: one column for numbers, else one for each class."""
        from sklearn import config_context, metrics

        truth, said, options = self._truth(labels), self.said(outputs), dict[str, Any]()
        if not len(truth) or not np.isfinite(said).all():
            return float("nan")
        if self is BALANCED_ACCURACY:
            options = {"labels": np.unique(truth), "average": "macro"}
        elif self is not ACCURACY and truth.min() == truth.max():
            return 0.0 if self is R_SQUARED else 0.5
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return float(getattr(metrics, self.function)(truth, said, **options))

    def influence(self, outputs: Matrix, labels: Labels) -> Vector:
        with np.errstate(all="ignore"):
            return np.nan_to_num(self.influences(self._truth(labels), self.said(outputs)), posinf=0, neginf=0)

    def _truth(self, labels: Labels) -> Vector:
        return labels.targets == 1 if self.said is _odds else labels.targets


def standard_error(influences: Vector) -> float:
    """Of a score, or of a difference. A few nodes that all agree still leave doubt."""
    return float(np.hypot(np.linalg.norm(influences), 1 / len(influences)))


def _likeliest(outputs: Matrix) -> Vector:
    return outputs.argmax(axis=1)


def _odds(outputs: Matrix) -> Vector:
    return outputs[:, 1].astype(np.float64) - outputs[:, 0]


def _number(outputs: Matrix) -> Vector:
    return outputs[:, 0].astype(np.float64)


def _of_means(terms: Vector, groups: Vector) -> Vector:
    """The influences on the sum of each group's mean."""
    counts = np.bincount(groups)[groups]
    return (terms - np.bincount(groups, terms)[groups] / counts) / counts


def _of_accuracy(truth: Vector, said: Vector) -> Vector:
    return _of_means(truth == said, np.zeros(len(truth), int))


def _of_balanced_accuracy(truth: Vector, said: Vector) -> Vector:
    return _of_means(truth == said, truth) / len(np.unique(truth))


def _of_auc(truth: Vector, said: Vector) -> Vector:
    """DeLong's: each node's share of the other class that it is rightly ordered with."""

    def share_below(others: Vector) -> Vector:
        others = np.sort(others)
        return (others.searchsorted(said, "left") + others.searchsorted(said, "right")) / (2 * len(others))

    return _of_means(np.where(truth, share_below(said[~truth]), 1 - share_below(said[truth])), truth.astype(int))


def _of_r_squared(truth: Vector, said: Vector) -> Vector:
    errors, spreads = (truth - said) ** 2, (truth - truth.mean()) ** 2
    return (errors.sum() / spreads.sum() * spreads - errors) / spreads.sum()


ACCURACY = Metric("accuracy", "accuracy_score", _likeliest, _of_accuracy)
BALANCED_ACCURACY = Metric("balanced accuracy", "recall_score", _likeliest, _of_balanced_accuracy)
AUC = Metric("ROC AUC", "roc_auc_score", _odds, _of_auc)
R_SQUARED = Metric("R squared", "r2_score", _number, _of_r_squared)
METRICS = {each.name: each for each in (ACCURACY, BALANCED_ACCURACY, AUC, R_SQUARED)}


def metric_for(train: Labels) -> Metric:
    if train.classes is None:
        return R_SQUARED
    if np.bincount(train.targets).max() < _UNBALANCED * len(train.rows):
        return ACCURACY
    return AUC if train.width == 2 else BALANCED_ACCURACY


def class_weights(metric: Metric, train: Labels) -> NDArray[np.float64] | None:
    """For balanced accuracy: weights that give each class the same say, 1 on average over the training nodes."""
    if metric is not BALANCED_ACCURACY:
        return None
    counts = np.bincount(train.targets, minlength=train.width)
    return len(train.rows) / np.count_nonzero(counts) / np.maximum(counts, 1)


def guess_score(metric: Metric, train: Labels, test: Labels) -> float:
    """The score of always guessing the commonest class of the training nodes, or their mean."""
    return metric.score(np.tile(train.prior(), (len(test.rows), 1)), test)
