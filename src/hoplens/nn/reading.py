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
    first, last, rounds = seen.states[0], seen.states[-1], len(seen.states) - 1
    growth = size_of(last) / size_of(first)
    if not growth < EXPLODED:
        yield "exploding", f"the states grow {growth:.2g} times from the first layer to the last"
        return
    alone = list(history(seen.graph, first, rounds=rounds, aggregate=seen.aggregate))
    spread, own_spread = (
        (measures.variance(each) / (measures.variance(first) or 1)) ** 0.5 for each in (alone[-1], last)
    )
    gradients = [size for size in seen.gradients if size == size]
    if growth < FADED * (kept := size_of(alone[-1]) / size_of(first)):
        yield "fading", f"the last layer has {growth:.1g} of the first one's size, where rounds alone keep {kept:.1g}"
    elif own_spread < _VANISHED * spread and spread > _VANISHED:
        yield (
            "fading",
            f"{own_spread:.1g} of the differences between nodes are left, where rounds alone keep {spread:.1g}",
        )
    elif len(gradients) > 1 and gradients[0] < _VANISHED * min(spread, 1) * gradients[-1]:
        yield "fading", f"the first layer gets {gradients[0] / gradients[-1]:.1g} of the last one's gradient"
    if (classes := seen.classes) is None:
        return
    chance = classes.max() / np.count_nonzero(classes >= 0)

    def contrast_left(states: Sequence[Matrix]) -> float:
        """Of the variance between the classes, for the states' size: the last, over the most."""
        between = [measures.separation(each, classes) for each in states]
        contrasts = [
            share * measures.variance(each) / (size_of(each) ** 2 or 1)
            for share, each in zip(between, states, strict=True)
        ]
        return contrasts[-1] / max(contrasts) if max(between) > _BEYOND_CHANCE * chance else 1.0

    if (own := contrast_left(seen.states)) < _MERGED and (plain := contrast_left(alone)) < _MERGED:
        yield (
            "smoothing",
            f"{own:.1g} of the contrast between the classes is left, and {rounds} rounds alone leave {plain:.1g}",
        )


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
