"""Scores, by scikit-learn, and the one standard error.

A score is close to a sum over the nodes. A node's term in that sum is its influence: the standard error follows from
the influences' spread, and that of a difference between two models from the differences of theirs.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.columns import meaning
from hoplens.data.matrix import Matrix
from hoplens.errors import InputError, shown
from hoplens.learn.split import Labels

Vector = NDArray[Any]
_UNBALANCED = 2 / 3  # the share of the commonest class from which accuracy says little


class Metric(NamedTuple):
    name: str
    function: str  # in sklearn.metrics
    said: Callable[[Matrix], Vector]  # what it reads of a model's outputs
    influences: Callable[[Vector, Vector], Vector]  # from the truth and what was said; they add up to 0
    sign: int = 1  # -1 if lower is better
    positive: int = 1  # which of two classes is looked for
    class_weights: list[float] | None = None  # where each class has the same say, however rare

    def named(self, outputs: Matrix) -> Vector:
        """The class to name for each node. The weights bear on this alone, and never on the probabilities."""
        return _likeliest(outputs if self.class_weights is None else outputs * np.array(self.class_weights))

    def why_undefined(self, labels: Labels) -> str | None:
        if not len(labels.rows):
            return "none of them has a label"
        truth = self._truth(labels)
        if truth.min() == truth.max() and self.function not in ("accuracy_score", "mean_absolute_error"):
            return f"they all have the same label, and {self.name} needs them to differ"
        return None

    def score(self, outputs: Matrix, labels: Labels) -> float:
        """The score of `outputs`, a row for each of the labels; NaN if it is undefined."""
        from sklearn import config_context, metrics

        if self.why_undefined(labels) or not np.isfinite(outputs).all():
            return float("nan")
        truth = self._truth(labels)
        options = {"labels": np.unique(truth), "average": "macro"} if self.function == "recall_score" else {}
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return float(getattr(metrics, self.function)(truth, self._said(outputs), **options))

    def merit(self, score: float) -> float:
        """The higher, the better."""
        return self.sign * score if score == score else -np.inf

    def influence(self, outputs: Matrix, labels: Labels) -> Vector:
        with np.errstate(all="ignore"):
            return np.nan_to_num(self.influences(self._truth(labels), self._said(outputs)), posinf=0, neginf=0)

    def error(self, outputs: Matrix, labels: Labels, clusters: NDArray[np.intp] | None) -> float:
        """The score's standard error. `clusters` has one for every node of the graph."""
        own = None if clusters is None else clusters[labels.rows]
        return standard_error(self.influence(outputs, labels), own, 1.0 if self.sign > 0 else 0.0)

    def _said(self, outputs: Matrix) -> Vector:
        if self.said is _likeliest:
            return self.named(outputs)
        return -self.said(outputs) if self.said is _odds and not self.positive else self.said(outputs)

    def _truth(self, labels: Labels) -> Vector:
        return labels.targets == self.positive if self.said is _odds else labels.targets


def standard_error(influences: Vector, clusters: NDArray[np.intp] | None = None, unit: float = 1.0) -> float:
    """Of a score, or of a difference. Errors may be alike within a cluster, and a few that all agree leave doubt."""
    variance = np.square(influences).sum()
    if clusters is not None and (count := len(np.unique(clusters))) > 1:
        variance = max(variance, np.square(np.bincount(clusters, influences)).sum() * count / (count - 1))
    return float(np.sqrt(variance + unit**2 / len(influences) ** 2))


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


def _of_average_precision(truth: Vector, said: Vector) -> Vector:
    """A node counts as a positive at its own precision, and changes the precision of each positive below it."""
    _, places, counts = np.unique(-said, return_inverse=True, return_counts=True)
    positives, ranked = np.bincount(places, truth), np.cumsum(counts)
    precision = np.cumsum(positives) / ranked

    def from_here_on(terms: Vector) -> Vector:
        return np.cumsum((positives * terms / ranked)[::-1])[::-1][places]

    own = truth * (precision[places] - positives @ precision / truth.sum())
    return (own + truth * from_here_on(np.ones(len(counts))) - from_here_on(precision)) / truth.sum()


def _of_absolute_error(truth: Vector, said: Vector) -> Vector:
    return _of_means(np.abs(truth - said), np.zeros(len(truth), int))


Score = Literal["accuracy", "balanced", "auc", "ap", "r2", "mae"]
SCORES: dict[str, Metric] = {
    "accuracy": Metric("accuracy", "accuracy_score", _likeliest, _of_accuracy),
    "balanced": Metric("balanced accuracy", "recall_score", _likeliest, _of_balanced_accuracy),
    "auc": Metric("ROC AUC", "roc_auc_score", _odds, _of_auc),
    "ap": Metric("average precision", "average_precision_score", _odds, _of_average_precision),
    "r2": Metric("R squared", "r2_score", _number, _of_r_squared),
    "mae": Metric("mean absolute error", "mean_absolute_error", _number, _of_absolute_error, sign=-1),
}
METRICS = {each.name: each for each in SCORES.values()}


def metric_for(train: Labels, score: str | None = None) -> Metric:
    """The one that the user asks for, or else the one that suits the training labels."""
    if score is not None and score not in list(SCORES):
        raise InputError(f"`score=` must be one of {', '.join(SCORES)}; received {shown(score)}")
    suited = ["r2", "mae"] if train.classes is None else ["accuracy", "balanced", *["auc", "ap"] * (train.width == 2)]
    if score is not None and score not in suited:
        kind = "numbers" if train.classes is None else f"{train.width} classes"
        raise InputError(
            f"the labels are {kind}, so `score=` must be one of {', '.join(suited)}; received {shown(score)}"
        )
    if train.classes is None:
        return SCORES[score or "r2"]
    counts = np.bincount(train.targets, minlength=train.width)
    usual = "accuracy" if counts.max() < _UNBALANCED * counts.sum() else "auc" if train.width == 2 else "balanced"
    metric = SCORES[score or usual]
    if metric is SCORES["balanced"]:
        return metric._replace(class_weights=(counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)).tolist())
    is_flag = [meaning(each) for each in train.classes] == [0, 1]
    return metric._replace(positive=1 if is_flag or train.width != 2 else int(counts[1] <= counts[0]))


def guess_score(metric: Metric, train: Labels, test: Labels) -> float:
    """The score of always guessing the commonest class of the training nodes, or their mean."""
    guess = np.median(train.targets, keepdims=True) if metric.sign < 0 else train.prior()
    return metric.score(np.tile(guess, (len(test.rows), 1)), test)
