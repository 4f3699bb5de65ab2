"""How candidates are averaged. A node's blend follows the labels within its own reach."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from hoplens.data.matrix import Matrix
from hoplens.learn.problem import Problem
from hoplens.learn.scores import standard_error
from hoplens.learn.split import Labels

_RESAMPLES = 40
_LEAST_WEIGHT = 0.04
_PULL = 2.0  # towards equal weights, as so many validation nodes
_BOUNDS = (0, 1 / 20, 1 / 3)  # between the levels of reach, as shares of that which evenly scattered labels give
_THINNED = (5, 30)  # with one in so many labels, the validation nodes stand in for nodes that few labels reach
_ENOUGH_TO_BLEND, ENOUGH_TO_JUDGE = 500, 40  # validation nodes at one level
_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)  # of the blend with labels, beside that without
_POWERS = np.geomspace(0.4, 4, 41)
_QUANTILES = 400
Weights = dict[str, float]
Outputs = Mapping[str, Matrix]  # of each candidate, for the validation nodes


class Blend(NamedTuple):
    """For the nodes at one level of reach."""

    weights: Weights
    power: float = 1.0  # this and the next calibrate the probabilities: each is raised, and then multiplied
    factors: list[float] | None = None
    errors: list[float] | None = None  # for numbers: evenly spaced quantiles of the held-out errors' sizes

    def finished(self, outputs: Matrix) -> Matrix:
        if outputs.shape[1] == 1:
            return outputs
        raised = np.maximum(outputs, 1e-12) ** self.power * np.array(self.factors or 1)
        return raised / raised.sum(axis=1, keepdims=True)

    def half_width(self, share: float) -> float:
        """Of a range that holds this share of the held-out labels, with an allowance for their being few."""
        assert self.errors is not None
        return float(np.quantile(self.errors, min(share * (1 + 1 / len(self.errors)), 1)))


def blend_weights(outputs: Mapping[str, Matrix], truth: Matrix, is_absolute: bool = False) -> dict[str, float]:
    """Weights that add up to 1 and give the least squared error on the validation nodes; the largest first.

    A few nodes can favour a candidate by chance. So the weights are pulled together, by a force that more nodes
    outweigh, and averaged over bootstrap samples.
    """
    errors = np.stack([each - truth for each in outputs.values()], axis=2).astype(np.float64)
    if is_absolute:  # a squared error, divided by its usual size at that node
        sizes = np.abs(errors).mean(axis=2, keepdims=True)
        errors /= np.sqrt(sizes + 0.1 * sizes.mean() + 1e-12)
    products = np.einsum("nci,ncj->nij", errors, errors)
    count, size = len(truth), len(outputs)
    unit = products.mean(axis=0).diagonal().min() + 1e-12
    # Of a rare class, the few nodes that have it are all the evidence.
    evidence = count if truth.shape[1] == 1 else min(count, max(2 * (count - truth.sum(axis=0).max()), 1))
    rng, total = np.random.default_rng(0), np.zeros(size)
    for _ in range(_RESAMPLES):
        drawn = np.bincount(rng.integers(0, count, count), minlength=count)
        gram = np.tensordot(drawn, products, 1) / (count * unit) + np.eye(size) * (_PULL / evidence + 1e-6)
        # The least w'Gw on the simplex has the direction of the least w'Gw - 2 sum(w) over w >= 0.
        root = np.linalg.cholesky(gram)
        weights = nnls(root.T, np.linalg.solve(root, np.ones(size)))[0]
        total += weights / weights.sum()
    total[total < min(_LEAST_WEIGHT * _RESAMPLES, total.max())] = 0
    named = zip(outputs, (total / total.sum()).tolist(), strict=True)
    return {name: weight for name, weight in sorted(named, key=lambda pair: -pair[1]) if weight}


def mixed(weights: Weights, outputs: Outputs) -> Matrix:
    return np.sum([weight * outputs[name].astype(np.float64) for name, weight in weights.items()], axis=0)


def calibrated_blend(
    problem: Problem, weights: Weights, outputs: Matrix, truth: Matrix, keeps_order: bool = False
) -> Blend:
    """From the mixed outputs for held-out nodes.

    Probabilities move towards the classes' shares, or away from them, but little unless many nodes speak for it. With
    `keeps_order`, those shares count as equal, so that no node changes its class.
    """
    if truth.shape[1] == 1:
        sizes = np.abs(outputs - truth).ravel()
        return Blend(weights, errors=np.quantile(sizes, np.linspace(0, 1, min(len(sizes), _QUANTILES))).tolist())
    shares = np.ones(truth.shape[1]) if keeps_order else problem.train.joined(problem.validation).prior()

    def loss(blend: Blend) -> float:
        return float(-np.log((blend.finished(outputs) * truth).sum(axis=1) + 1e-3).sum() + 4 * np.log(blend.power) ** 2)

    return min((Blend(weights, power, (shares ** (1 - power)).tolist()) for power in _POWERS.tolist()), key=loss)


def chosen_weights(problem: Problem, outputs: Outputs, rows: NDArray[np.bool_] | slice = slice(None)) -> Weights:
    """The blend for some validation nodes; or one candidate, if it surely beats that by the score that counts."""
    metric, truth = problem.metric, problem.truth.take(np.arange(len(problem.truth.rows))[rows])
    outputs = {name: each[rows] for name, each in outputs.items()}
    weights = blend_weights(outputs, problem.validation.matrix()[rows], is_absolute=metric.sign < 0)
    blend = problem.scale.restored(mixed(weights, outputs))
    merits = {name: metric.merit(metric.score(problem.scale.restored(each), truth)) for name, each in outputs.items()}
    best = max(merits, key=merits.__getitem__)
    influences = metric.influence(problem.scale.restored(outputs[best]), truth) - metric.influence(blend, truth)
    is_better = merits[best] > metric.merit(metric.score(blend, truth)) + 2.5 * standard_error(influences)
    return {best: 1.0} if is_better else weights


def blends_by_reach(
    problem: Problem, outputs: Outputs, free: Outputs, outputs_given: Callable[[Weights, Labels], Matrix | None]
) -> tuple[list[float], list[Blend]]:
    """The bounds between the levels of reach, and a blend for each level, from none to the usual.

    `free` are the candidates that read no labels. `outputs_given` mixes outputs under other known labels, if there is
    time. A level with many validation nodes gets its own weights. Another gets as little of the blend with labels as
    does about as well as any share, so that a few known labels cannot make a prediction worse.
    """
    view, train, rows, truth = problem.view, problem.train, problem.validation.rows, problem.validation.matrix()
    bounds = [bound * len(train.rows) / view.graph.num_nodes for bound in _BOUNDS]
    levels = np.searchsorted(bounds, view.reach(train)[rows])

    def those(chosen: NDArray[np.bool_], enough: int) -> NDArray[np.bool_]:
        return chosen if chosen.sum() >= enough else np.ones(len(rows), bool)

    remote, near = those(levels < 2, _ENOUGH_TO_BLEND), those(levels > 0, ENOUGH_TO_JUDGE)
    without, usual = chosen_weights(problem, free, remote), chosen_weights(problem, outputs, near)
    alone, scenes = mixed(without, free), [(levels, mixed(usual, outputs))]
    for one_in in _THINNED:
        few = train.sampled(max(len(train.rows) // one_in, 1))
        if (found := outputs_given(usual, few)) is not None:
            scenes.append((np.searchsorted(bounds, view.reach(few)[rows]), found))
    blends = [calibrated_blend(problem, without, alone[remote], truth[remote])]
    for level in range(1, len(bounds) + 1):
        is_here = levels == level
        if level == len(bounds) or is_here.sum() >= _ENOUGH_TO_BLEND:
            weights = chosen_weights(problem, outputs, is_here) if is_here.sum() >= _ENOUGH_TO_BLEND else usual
            is_here = those(is_here, ENOUGH_TO_JUDGE)
            blends.append(calibrated_blend(problem, weights, mixed(weights, outputs)[is_here], truth[is_here]))
            continue
        here = np.concatenate([np.flatnonzero(each == level) for each, _ in scenes])
        if len(here) < ENOUGH_TO_JUDGE:  # as the validation nodes at large say, if they are as remote
            is_remote = np.median(levels) <= level
            blends.append(calibrated_blend(problem, usual, scenes[0][1], truth) if is_remote else blends[0])
            continue
        aided = np.concatenate([found[each == level] for each, found in scenes])
        mixes = [share * aided + (1 - share) * alone[here] for share in _SHARES]
        losses = [np.square(each - truth[here]).sum(axis=1) for each in mixes]
        best = min(losses, key=np.mean)
        i = next(i for i, each in enumerate(losses) if np.mean(each - best) <= np.std(each - best) / len(here) ** 0.5)
        shares = {name: _SHARES[i] * usual.get(name, 0) + (1 - _SHARES[i]) * without.get(name, 0) for name in outputs}
        blends.append(
            calibrated_blend(problem, {name: each for name, each in shares.items() if each}, mixes[i], truth[here])
        )
    return bounds, blends


def recalibrated(
    problem: Problem,
    bounds: list[float],
    blends: list[Blend],
    outputs_given: Callable[[Weights, Labels], Matrix | None],
) -> list[Blend]:
    """For a model that will know several times as many labels as it was validated with, and so be right more often.

    Each quarter of the validation nodes is predicted with the labels of the others known too.
    """
    validation, blends = problem.validation, list(blends)
    quarters = np.arange(len(validation.rows)) % 4
    known = [problem.train.joined(validation.take(quarters != quarter)) for quarter in range(4)]
    reach = np.choose(quarters, [problem.view.reach(each)[validation.rows] for each in known])
    for level, blend in enumerate(blends):
        is_here = np.searchsorted(bounds, reach) == level
        found = (
            [outputs_given(blend.weights, each) for each in known] if level and is_here.sum() >= ENOUGH_TO_JUDGE else []
        )
        if found and all(each is not None for each in found):
            outputs = np.choose(quarters[:, None], np.array(found))
            blends[level] = calibrated_blend(problem, blend.weights, outputs[is_here], validation.matrix()[is_here])
    return blends
