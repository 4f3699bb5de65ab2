"""How nodes stand to the known labels, and regions of the graph that stand to them in a like way.

A region is where a smooth random field is high. The more rounds smooth the field, the larger its regions are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Matrix

Mask = NDArray[np.bool_]
Step = Callable[[Matrix], Matrix]  # each node's mean of its neighbours; 0 if it has none
BEYOND = 6  # the remoteness of a node with no label within three hops
_ROUNDS, _RESTART = 30, 0.2  # of the walks that measure reach
_LADDER = (0, 2, 5, 12, 30, 70, 160, 400)  # the rounds of smoothing that are tried
_MOST_WORK = 1.5e9  # rounds times nodes and entries
_FIELDS = 8
_ALIKE = 0.3  # profiles that lie less than this share of a level apart are alike
_CLUSTERS, _CLUSTER_ROUNDS = 32, 8


class Neighbourhoods(NamedTuple):
    step: Step
    degrees: NDArray[np.number]

    def reach(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """The share of each node's short random walks that end at one of `rows`."""
        start = np.zeros((len(self.degrees), 1))
        start[rows] = 1
        found = start
        for _ in range(_ROUNDS):
            found = _RESTART * start + (1 - _RESTART) * self.step(found)
        return self.step(found)[:, 0]

    def remoteness(self, is_known: Mask, hops: int = 3) -> NDArray[np.intp]:
        """0 to 3 for a node with at least 8, 4, 2 or 1 known neighbours; 4 and 5 for a label 2 and 3 hops away."""
        near = self.step(is_known[:, None].astype(np.float64))
        level = 4 - np.searchsorted([0.5, 1.5, 3.5, 7.5], np.maximum(near[:, 0] * self.degrees, near[:, 0] > 0))
        for further in range(4, 3 + hops):
            near = self.step(near)
            level[(level == further) & (near[:, 0] <= 0)] += 1
        return level

    def fields(self, seed: int, count: int = _FIELDS) -> Iterator[tuple[int, Matrix]]:
        """Ever smoother random fields, with their rounds. Each node's row has length 1, so none is favoured."""
        values: Matrix = np.random.default_rng(seed).standard_normal((len(self.degrees), count), np.float32)
        done = 0
        size, is_alone = len(self.degrees) + min(self.degrees.sum(), 64 * len(self.degrees)), self.degrees[:, None] == 0
        for rounds in (each for each in _LADDER if each * size <= _MOST_WORK or not each):
            for _ in range(rounds - done):
                values = np.where(is_alone, values, 0.25 * values + 0.75 * self.step(values))
            values, done = values - np.median(values, axis=0), rounds
            values /= np.abs(values).mean() or 1
            yield rounds, values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-30)

    def clusters(self, seed: int, least_rounds: int) -> NDArray[np.intp]:
        """A cluster for each node, such that neighbours mostly share theirs."""
        for rounds, fields in self.fields(seed + 1, _CLUSTERS):
            if rounds >= max(least_rounds, _CLUSTER_ROUNDS):
                return fields.argmax(axis=1)
        return fields.argmax(axis=1)


def distance(levels: NDArray[np.intp], others: NDArray[np.intp]) -> float:
    """How many levels of remoteness two sets of nodes lie apart: the earth mover's distance."""
    shares = [np.bincount(each, minlength=BEYOND + 1) / len(each) for each in (levels, others)]
    return float(np.abs(np.cumsum(shares[0] - shares[1])).sum())


def is_further(levels: NDArray[np.intp], others: NDArray[np.intp]) -> bool:
    """Whether some nodes lie further from the labels than others do, beyond chance."""
    noise = np.append(levels, others).std() * (1 / len(levels) + 1 / len(others)) ** 0.5
    return bool(levels.mean() - others.mean() > _ALIKE + 2 * noise)


class Regions(NamedTuple):
    rounds: int
    ranks: NDArray[np.floating]  # the nodes with the highest are held out
    fields: Matrix

    def folds(self) -> NDArray[np.intp]:
        """Regions of the same size all over the graph, in five folds."""
        return self.fields[:, 1:6].argmax(axis=1)


def regions_like(around: Neighbourhoods, is_known: Mask, is_wanted: Mask, share: float, seed: int) -> Regions | None:
    """Regions in which a `share` of the known nodes stand to the rest as the wanted nodes stand to all of them.

    None if the wanted nodes are scattered among the known ones.
    """
    own = around.remoteness(is_known, hops=1)
    if not is_wanted.any() or not is_further(own[is_wanted], own[is_known]):
        return None
    wanted, rows = around.remoteness(is_known)[is_wanted], np.flatnonzero(is_known)

    def misfit(regions: Regions) -> float:
        held = rows[regions.ranks[rows].argsort()[-max(int(share * len(rows)), 1) :]]
        rest = is_known.copy()
        rest[held] = False
        return distance(around.remoteness(rest)[held], wanted)

    tried: list[tuple[float, Regions]] = []
    for rounds, fields in around.fields(seed):
        ranks = fields[:, 0]
        if not rounds:  # single nodes, with a leaning to those that are as remote as the wanted ones already
            shares = [np.bincount(own[each], minlength=BEYOND) / each.sum() for each in (is_wanted, is_known)]
            leaning = np.log((shares[0] + 0.01) / (shares[1] + 0.01))
            ranks = np.random.default_rng(seed).gumbel(size=len(own)) + leaning[own]
        tried.append((misfit(regions := Regions(rounds, ranks, fields)), regions))
        if tried[-1][0] < _ALIKE:  # smaller regions are more, so their score is steadier
            break
    least = min(found for found, _ in tried)
    return next(regions for found, regions in tried if found <= least + _ALIKE / 3)
