"""The linear probe: how well a ridge regression reads the labels from each round's values."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from hoplens.data.matrix import Features, Matrix, as_array, is_sparse
from hoplens.engine.rounds import Progress, Rounds
from hoplens.engine.rule import Rule
from hoplens.learn.ridge import ridge
from hoplens.learn.scores import Metric
from hoplens.learn.split import Split
from hoplens.learn.view import View

_EXACT_SIZE = 800  # with more training rows and more columns than this, the probe reads their components
_MOST_DENSE = 20_000_000  # values of sparse features


def smoothed(view: View, rule: Rule, rounds: int, train: int, progress: Progress | None) -> Iterator[Matrix]:
    """What the probe reads at round 0, 1, ...: the values, or where they are very many, their components."""
    x, encoding = view.numbers, view.encoding
    features = Features(view.graph, x, names=view.schema.columns)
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
        return chain(
            [x := np.ascontiguousarray(as_array(x))],
            Rounds(features._replace(values=x), rule, progress=progress).each(rounds),
        )
    if rule.aggregate.is_linear and not np.isnan(x.data if is_sparse(x) else x).any():
        return passed(reduced(x))  # the round and the projection commute
    return map(reduced, passed(as_array(x)))


class Probe:
    """Fits the same labels to one set of features after another."""

    def __init__(self, split: Split, metric: Metric, start: Matrix, keeps_scale: bool) -> None:
        self._split, self._metric = split, metric._replace(class_weights=None)  # the fit has the weights
        spread = np.nan_to_num(np.fmax.reduce(start) - np.fmin.reduce(start))
        if keeps_scale:  # components, of which the first are meant to count most
            spread[:] = spread.max()
        self._scale = 1 / np.where(spread > 0, spread, 1)  # so that units do not matter
        self._weights = None if metric.class_weights is None else np.array(metric.class_weights)[split.train.targets]

    def _scale_of(self, x: Matrix) -> Matrix:
        """Under 'sum' the squares would overflow."""
        return self._scale / ((np.maximum(x.max(axis=0), -x.min(axis=0)) * self._scale).max() or 1)

    def scores(self, h: Matrix) -> tuple[float, float, float]:
        """With the penalty that validates best: the validation score, its standard error, and the test score."""
        (train, validation, test, *_), metric = self._split, self._metric
        fitted = ridge(h.take(train.rows, axis=0), train.matrix(), self._scale_of, self._weights)
        outputs = fitted.scores(h.take(validation.rows, axis=0))
        scores = [metric.score(each, validation) for each in outputs]
        best = int(np.argmax([metric.merit(score) for score in scores]))
        error = metric.error(outputs[best], validation, None)
        return scores[best], error, metric.score(fitted.scores(h.take(test.rows, axis=0))[best], test)
