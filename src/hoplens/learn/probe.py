"""The linear probe: how well a ridge regression reads the labels from each round's values."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Features, Matrix, as_array, is_sparse
from hoplens.data.supervision import Supervision
from hoplens.engine.rounds import Progress, Rounds
from hoplens.engine.rule import Rule
from hoplens.learn.ridge import PENALTIES, ridge
from hoplens.learn.view import View

_EXACT_SIZE = 800  # with more training rows and more columns than this, the probe reads their components
_MOST_DENSE = 20_000_000  # values of sparse features


def smoothed(
    features: Features, view: View, rule: Rule, rounds: int, train: int, progress: Progress | None
) -> Iterator[Matrix]:
    """What the probe reads at round 0, 1, ...: the values, or where they are very many, their components."""
    x, encoding = features.values, view.encoding
    is_small = min(train, x.shape[1]) <= _EXACT_SIZE and not (is_sparse(x) and x.shape[0] * x.shape[1] > _MOST_DENSE)

    def reduced(h: Any) -> Matrix:
        plain = encoding.plain_values(h)
        parts = [np.nan_to_num(plain) @ encoding.plain_basis if encoding.plain_basis.size else plain]
        if len(encoding.words):
            words = h if len(encoding.words) == h.shape[1] else h[:, encoding.words]
            words = words if is_sparse(words) else np.nan_to_num(words)
            parts.append(words.astype(np.float32) @ (encoding.word_basis * encoding.rarity[:, None]))
        return np.hstack(parts)

    def passed(start: Matrix) -> Iterator[Matrix]:
        return chain([start], Rounds(features._replace(values=start, names=None), rule, progress=progress).each(rounds))

    if is_small or not view.is_wide:
        return chain([x := as_array(x)], Rounds(features._replace(values=x), rule, progress=progress).each(rounds))
    if rule.aggregate.is_linear and not np.isnan(x.data if is_sparse(x) else x).any():
        return passed(reduced(x))  # the round and the projection commute
    return map(reduced, passed(as_array(x)))


class Probe:
    """Fits the same labels to one set of features after another."""

    def __init__(self, labels: Supervision, start: Matrix, keeps_scale: bool) -> None:
        self._labels = labels
        spread = np.nan_to_num(np.fmax.reduce(start) - np.fmin.reduce(start))
        if keeps_scale:  # components, of which the first are meant to count most
            spread[:] = spread.max()
        self._scale = (1 / np.where(spread > 0, spread, 1)).astype(start.dtype)  # so that units do not matter
        known = labels.targets[labels.train]
        y = known[:, None] if labels.classes is None else known[:, None] == np.arange(len(labels.classes))
        weights = labels.class_weights()
        self._weights = None if weights is None else weights[known]
        self._offset = np.average(y, axis=0, weights=self._weights)
        self._y = self._weighted((y - self._offset).astype(start.dtype))

    def _weighted(self, rows: Matrix) -> Matrix:
        return rows if self._weights is None else rows * np.sqrt(self._weights, dtype=rows.dtype)[:, None]

    def _prepared(self, rows: Matrix, mean: NDArray[Any]) -> Matrix:
        rows -= mean
        rows *= self._scale
        rows[np.isnan(rows)] = 0  # a missing value counts as the training mean
        return rows

    def scores(self, h: Matrix) -> tuple[float, float]:
        """The validation and test scores of a fit to the training nodes, with the penalty that validates best."""
        labels = self._labels
        x = h.take(labels.train, axis=0)
        weights = np.ones(len(x)) if self._weights is None else self._weights
        mean = np.einsum("i,ij->j", weights, x) / len(x)
        for column in np.flatnonzero(np.isnan(mean)):
            known = ~np.isnan(x[:, column])
            mean[column] = np.average(x[known, column], weights=weights[known]) if known.any() else np.nan
        centre = mean.astype(h.dtype)
        x = self._weighted(self._prepared(x, centre))
        size = max(x.max(), -x.min()) or 1  # under 'sum' the squares would overflow
        solutions = ridge(np.divide(x, size, out=x), self._y) / size
        x = self._prepared(h.take(labels.validation, axis=0), centre)
        scores = [labels.score(x @ solutions[:, i] + self._offset, labels.validation) for i in range(len(PENALTIES))]
        best = int(np.argmax(scores))
        outputs = self._prepared(h.take(labels.test, axis=0), centre) @ solutions[:, best] + self._offset
        return scores[best], labels.score(outputs, labels.test)
