"""What the hidden states of one pass say of a network. Each cause is set against what plain rounds alone would do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.analysis import measures
from hoplens.analysis.causes import EXPLODED, FADED, Cause
from hoplens.data.matrix import Matrix
from hoplens.data.splits import TRAIN, Parts
from hoplens.engine.aggregates import AggregateName
from hoplens.engine.propagate import history, propagate
from hoplens.graph.graph import Graph

_VANISHED = 1e-3  # of a gradient, or of the differences between nodes beyond what rounds explain
_MERGED = 0.01  # of the most contrast that the classes had
_BEYOND_CHANCE = 3  # times the share of the variance that lies between random classes
_LEARNED_BY_HEART, _LEAST_LOSS = 0.95, 0.05  # accuracies


class Pass(NamedTuple):
    graph: Graph
    aggregate: AggregateName
    states: Sequence[Matrix]  # the hidden ones, one round apart
    gradients: Sequence[float]  # their sizes; NaN where there is none
    classes: NDArray[np.intp] | None
    parts: Parts | None
    features: Matrix | None
    output: Matrix | None


def size_of(state: Matrix) -> float:
    """The root mean square."""
    return float(np.sqrt(np.mean(np.square(state)))) if np.isfinite(state).all() else np.inf


def causes_in(seen: Pass) -> dict[Cause, str]:
    """Each cause for which there is evidence, with that in words."""
    found = dict(_of_depth(seen)) if len(seen.states) > 1 and seen.states[0].any() else {}
    return found | dict(_overfitting(seen))


def _of_depth(seen: Pass) -> Iterator[tuple[Cause, str]]:
    growth = size_of(seen.states[-1]) / size_of(seen.states[0])
    if not growth < EXPLODED:
        yield "exploding", f"the states grow {growth:.2g} times from the first layer to the last"
        return
    alone = list(history(seen.graph, seen.states[0], rounds=len(seen.states) - 1, aggregate=seen.aggregate))
    own, plain = _left(seen.states, seen.classes), _left(alone, seen.classes)
    gradients = [size for size in seen.gradients if size == size]
    if own.size < FADED * plain.size:
        yield "fading", f"the last layer has {own.size:.1g} of the first one's size; rounds alone keep {plain.size:.1g}"
    elif own.spread < _VANISHED * plain.spread and plain.spread > _VANISHED:
        yield "fading", f"{own.spread:.1g} of the nodes' differences are left; rounds alone keep {plain.spread:.1g}"
    elif own.contrast < _VANISHED * plain.contrast and plain.contrast > _MERGED:
        yield "fading", f"{own.contrast:.1g} of the classes' contrast is left; rounds alone keep {plain.contrast:.1g}"
    elif len(gradients) > 1 and gradients[0] < _VANISHED * min(plain.spread, 1) * gradients[-1]:
        yield "fading", f"the first layer gets {gradients[0] / gradients[-1]:.1g} of the last one's gradient"
    if max(own.contrast, plain.contrast) < _MERGED:
        yield (
            "smoothing",
            f"{own.contrast:.1g} of the classes' contrast is left, and {plain.contrast:.1g} by rounds alone",
        )


class _Left(NamedTuple):
    """The shares that reach the last of some states."""

    size: float  # of the first state's
    spread: float  # likewise, of the differences between nodes
    contrast: float  # the variance between the classes for a state's size, of the most; 1 where there never was any


def _left(states: Sequence[Matrix], classes: NDArray[np.intp] | None) -> _Left:
    sizes, variances = np.array([(size_of(each), measures.variance(each)) for each in states]).T
    contrast = 1.0
    if classes is not None:
        between = np.array([measures.separation(each, classes) for each in states])
        contrasts = between * variances / np.where(sizes > 0, sizes, 1) ** 2
        if between.max() > _BEYOND_CHANCE * classes.max() / np.count_nonzero(classes >= 0):
            contrast = contrasts[-1] / contrasts.max()
    return _Left(sizes[-1] / sizes[0], (variances[-1] / (variances[0] or 1)) ** 0.5, contrast)


def _overfitting(seen: Pass) -> Iterator[tuple[Cause, str]]:
    """The control names each node's class by the nearest mean of the training nodes, after up to two plain rounds."""
    graph, aggregate, _, _, classes, parts, features, output = seen
    if classes is None or parts is None or features is None or output is None or output.shape[1] <= classes.max():
        return
    train, held = (classes >= 0) & (parts == TRAIN), (classes >= 0) & (parts > TRAIN)
    if not train.any() or not held.any():
        return
    learned, reached = (np.mean(output[rows].argmax(axis=1) == classes[rows]) for rows in (train, held))

    def by_means(x: Matrix) -> float:
        known = np.unique(classes[train])
        means = np.array([x[train & (classes == each)].mean(axis=0) for each in known])
        return float(
            np.mean(known[(2 * x[held] @ means.T - np.square(means).sum(axis=1)).argmax(axis=1)] == classes[held])
        )

    if learned >= _LEARNED_BY_HEART:
        control = max(by_means(propagate(graph, features, rounds=k, aggregate=aggregate)) for k in range(3))
        if control - reached > max(_LEAST_LOSS, held.sum() ** -0.5):
            scores = f"{learned:.0%} of the training nodes right and {reached:.0%} of the others"
            yield "overfitting", f"it gets {scores}, of which the nearest class mean gets {control:.0%}"
