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
from hoplens.engine.propagate import history
from hoplens.errors import counted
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
    has_rounds: bool = True  # else the model passes no messages, and nor do the controls


def size_of(state: Matrix) -> float:
    """The root mean square."""
    return float(np.sqrt(np.mean(np.square(state)))) if np.isfinite(state).all() else np.inf


def contrast_of(state: Matrix, classes: NDArray[np.intp]) -> float:
    """The share of a state's squared size that lies between the classes."""
    return measures.separation(state, classes) * float(state.var(axis=0).mean()) / (size_of(state) ** 2 or 1)


def causes_in(seen: Pass) -> dict[Cause, str]:
    """Each cause for which there is evidence, with that in words."""
    if seen.features is not None and not np.isfinite(seen.features).all():
        return {}
    found = dict(_of_depth(seen)) if len(seen.states) > 1 else {}
    return found | dict(_overfitting(seen))


def _of_depth(seen: Pass) -> Iterator[tuple[Cause, str]]:
    first, last = seen.states[0], seen.states[-1]
    if not first.any():
        yield "fading", "no signal leaves the first layer"
        return
    if not (growth := size_of(last) / size_of(first)) < EXPLODED:
        grown = f"grow {growth:.2g} times from the first layer to the last" if growth < np.inf else "are not finite"
        yield "exploding", f"the states {grown}"
        return
    alone = list(history(seen.graph, first, rounds=(len(seen.states) - 1) * seen.has_rounds, aggregate=seen.aggregate))
    own, plain = _left(seen.states, seen.classes), _left(alone, seen.classes)
    if seen.output is not None and _is_bypassed(seen.states, seen.output, seen.classes):
        return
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


def _is_bypassed(states: Sequence[Matrix], output: Matrix, classes: NDArray[np.intp] | None) -> bool:
    """Whether the output keeps its size and the classes apart by another way, such as jumping knowledge."""
    if classes is None or not np.isfinite(output).all() or np.array_equal(output, states[-1]):
        return False
    left = _left([*states[:-1], output], classes)
    return left.size > FADED and left.contrast > 0.5 and measures.separation(output, classes) > 0.5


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
        contrasts = np.array([contrast_of(each, classes) for each in states])
        if between.max() > _BEYOND_CHANCE * classes.max() / np.count_nonzero(classes >= 0):
            contrast = contrasts[-1] / contrasts.max()
    return _Left(sizes[-1] / sizes[0], (variances[-1] / (variances[0] or 1)) ** 0.5, contrast)


def _overfitting(seen: Pass) -> Iterator[tuple[Cause, str]]:
    """The control names the class with the nearest mean in training, after up to two of the model's rounds."""
    graph, aggregate, states, _, classes, parts, features, output, has_rounds = seen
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
        steps = history(graph, features, rounds=min(len(states), 2) * has_rounds, aggregate=aggregate)
        control, rounds = max((by_means(x), -k) for k, x in enumerate(steps))
        if control - reached > max(_LEAST_LOSS, held.sum() ** -0.5):
            scores = f"{learned:.0%} of the training nodes right and {reached:.0%} of the others"
            yield (
                "overfitting",
                f"it gets {scores}; the nearest class mean gets {control:.0%} after {counted(-rounds, 'round')}",
            )
