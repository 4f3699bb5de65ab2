"""How many rounds best remove noise, without labels.

Generalised cross-validation assumes that the graph knows nothing of the noise. A graph of nearest neighbours in
the same values breaks that: it joins nodes whose noise is alike. Then columns are held out of the graph.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Features, Matrix, as_array, column_bands
from hoplens.engine.rounds import Progress, Rounds
from hoplens.engine.rule import Rule
from hoplens.graph.graph import Graph, build, points_of
from hoplens.graph.points import Points

GCV, HELD_OUT = "GCV error", "estimated error"
_PROBES, _EXACT_TRACE = 16, 512  # random probes of the trace; up to this many nodes it is computed exactly
_FOLDS, _ALL_FOLDS_NODES = 5, 10_000  # a larger graph is rebuilt for one fold only
_LEAST_COLUMNS = 4  # with fewer, the graph that remains is another graph
_MOST_REGRESSED = 4000
_SPACE = 3  # up to so many coordinates are taken for places, unless the values give them exactly


class NoChoice(Exception):
    """Nothing sound can be said. The message says why."""


class Errors(NamedTuple):
    by_round: NDArray[np.float64]  # from round 0; NaN where it cannot be estimated
    metric: str


def denoising_errors(features: Features, rule: Rule, rounds: int, seed: int, progress: Progress | None) -> Errors:
    points = points_of(features.graph)
    if points is None:
        if _joins_nearest_values(features):
            raise NoChoice(
                "the graph joins the nodes whose values are nearest, so it shares their noise. "
                'Build it with Graph.from_points or `shape="points"`, and columns can be held out'
            )
    else:
        rows = np.arange(len(points.coordinates)) if points.ids is None else features.graph.positions(points.ids)
        if len(rows) == features.graph.num_nodes and rows.min() >= 0:
            points = points._replace(coordinates=points.coordinates[rows.argsort()], ids=None)
            x = as_array(features.values).astype(np.float64)
            if (loadings := _loadings(x, points.coordinates)) is not None:
                return Errors(_held_out(features.graph, x, points, loadings, rule, rounds, seed), HELD_OUT)
        elif points.coordinates.shape[1] > _SPACE:
            raise NoChoice("the graph was built from points, but its nodes are not just those")
    return Errors(_cross_validated(features, rule, rounds, seed, progress).mean(axis=1), GCV)


def _residuals(features: Features, rule: Rule, rounds: int, progress: Progress | None = None) -> Matrix:
    """The mean of (x - P^k x)^2 for each round from 0, and each column."""
    parts = []
    for band in column_bands(features, progress):
        x = band.features.values
        changes = [np.zeros(x.shape[1])]
        for h in Rounds(band.features, rule, progress=band.progress).each(rounds):
            changes.append(np.nansum(np.square(h - x, dtype=np.float64), axis=0))
        parts.append(np.array(changes) / np.maximum(np.count_nonzero(x == x, axis=0), 1))
    return np.hstack(parts)


def _cross_validated(
    features: Features, rule: Rule, rounds: int, seed: int, progress: Progress | None = None
) -> Matrix:
    """mean((x - P^k x)^2) / (1 - trace(P^k) / n)^2, for each round and column."""
    x, count = features.values, features.graph.num_nodes
    width = max(_PROBES, min(100_000 // count, 256))
    gaps = np.isnan(as_array(x[:, np.arange(width) % x.shape[1]]))
    if count <= _EXACT_TRACE and not gaps.any():
        probes = np.eye(count, dtype=np.float32)
    else:
        probes = np.random.default_rng(seed).integers(0, 2, (count, width), np.int8) * np.float32(2) - 1
        if rule.aggregate.takes_missing:  # each probe has the gaps of some column
            probes[gaps] = np.nan
    size = max(int(np.count_nonzero(np.nan_to_num(probes))), 1)
    passed = Rounds(Features(features.graph, probes), rule).each(rounds)
    freedom = np.array([np.nan, *(1 - np.nansum(probes * h, dtype=np.float64) / size for h in passed)])[:, None]
    errors = _residuals(features, rule, rounds, progress) / np.maximum(freedom, 1e-9) ** 2
    return np.where(freedom <= 1e-9, np.inf, errors)


def _joins_nearest_values(features: Features) -> bool:
    """Whether, in a sample of nodes, the few others with the nearest values are nearly all neighbours."""
    from sklearn.neighbors import NearestNeighbors

    graph, x = features.graph, features.values
    if not isinstance(x, np.ndarray) or graph.num_nodes < max(50, 4 * graph.degrees.mean()) or not np.isfinite(x).all():
        return False
    offsets, senders = graph.csr.offsets, graph.csr.senders
    sample = np.random.default_rng(0).choice(graph.num_nodes, 40, replace=False)
    for metric in ("euclidean", "cosine"):
        nearest = NearestNeighbors(n_neighbors=4, metric=metric, algorithm="brute").fit(x).kneighbors(x[sample])[1]
        found = [
            np.isin(row[row != v][:3], senders[offsets[v] : offsets[v + 1]])
            for v, row in zip(sample, nearest, strict=True)
        ]
        if np.mean(found) > 0.9:
            return True
    return False


def _loadings(x: Matrix, coordinates: Matrix) -> Matrix | None:
    """The matrix that makes the coordinates from the values: a choice of columns, or principal components.

    None if the coordinates do not come from the values.
    """
    from scipy import sparse

    if x.shape == coordinates.shape and np.allclose(x, coordinates):
        return sparse.eye_array(x.shape[1], format="csr")
    is_place, is_wide = coordinates.shape[1] <= _SPACE, 2 * x.shape[1] > len(x)
    if is_place and (is_wide or min(x.shape) > _MOST_REGRESSED):  # so many columns would fit any coordinates
        return None
    if min(x.shape) > _MOST_REGRESSED:
        raise NoChoice("there are too many columns to tell whether the graph's points were made from them")
    sample = slice(None, None, max(len(x) // max(4 * x.shape[1], 5000), 1))
    values, places = np.nan_to_num(x - np.nanmean(x, axis=0))[sample], (coordinates - coordinates.mean(axis=0))[sample]
    loadings = np.linalg.lstsq(values, places, rcond=1e-10)[0]
    unexplained = np.square(places - values @ loadings).sum(axis=0) / np.maximum(np.square(places).sum(axis=0), 1e-300)
    if is_place:
        return np.where(unexplained < 1e-6, loadings, 0) if (unexplained < 1e-6).any() else None
    if (unexplained < 0.01).any():
        return np.where(unexplained < 0.01, loadings, 0)
    if unexplained.min() < 0.5 * (1 - x.shape[1] / len(values)):
        raise NoChoice("the graph's points seem to be made from these values, by steps that cannot be repeated here")
    return None


def _held_out(
    graph: Graph, x: Matrix, points: Points, loadings: Matrix, rule: Rule, rounds: int, seed: int
) -> NDArray[np.float64]:
    """The squared error after each round.

    Columns that are held out of the graph show how large the noise is, and give a first estimate of the signal.
    But noise that shaped the graph takes more rounds to remove than theirs. So fresh noise of that size is added
    to that signal, the graph is built again from the sum, and the error of each round is measured.
    """
    rng, centred = np.random.default_rng(seed), np.nan_to_num(x - np.nanmean(x, axis=0))
    influence = abs(loadings).sum(axis=1) * centred.std(axis=0)
    if np.count_nonzero(influence > 1e-6 * influence.max()) < _LEAST_COLUMNS:
        raise NoChoice(
            f"the graph was built from these same values, and holding some out takes {_LEAST_COLUMNS} columns"
        )

    def rebuilt(change: Matrix) -> Graph:
        return build(points._replace(coordinates=points.coordinates + change @ loadings).edges(), graph.directed)

    order = rng.permutation(x.shape[1])
    folds = [order[i::_FOLDS] for i in range(min(_FOLDS if len(x) <= _ALL_FOLDS_NODES else 1, len(order)))]
    errors = []
    for held in folds:
        without = rebuilt(np.where(np.isin(np.arange(x.shape[1]), held), -centred, 0))
        errors.append(_cross_validated(Features(without, np.ascontiguousarray(x[:, held])), rule, rounds, seed))
    held_errors = np.hstack(errors)
    first = int(np.nanargmin(held_errors.mean(axis=1)))
    signal = Rounds(Features(graph, x), rule).run(first)
    noise = np.nanmean(np.square(x - signal), axis=0)
    held = np.concatenate(folds)
    noise *= held_errors[1:].min(axis=0).sum() / max(noise[held].sum(), 1e-300)
    noise[held] = held_errors[1:].min(axis=0)
    again = signal + np.sqrt(noise) * rng.standard_normal(x.shape)
    passed = Rounds(Features(rebuilt(np.nan_to_num(again - x)), again), rule).each(rounds)
    return np.array([np.nan, *(np.nanmean(np.square(h - signal)) for h in passed)])
