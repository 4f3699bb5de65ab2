"""Does the graph help? The same learner is fitted with and without hop features, and compared on the same nodes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Features
from hoplens.data.supervision import Supervision
from hoplens.engine.aggregates import SUM
from hoplens.engine.neighbours import aggregate_neighbours
from hoplens.errors import counted
from hoplens.graph.graph import Graph
from hoplens.learn.candidates.learner import Learner, prior
from hoplens.learn.candidates.linear import Linear
from hoplens.learn.candidates.trees import Trees
from hoplens.learn.columns import Columns
from hoplens.learn.label_columns import KnownLabels
from hoplens.learn.problem import Deadline, Problem, Scale
from hoplens.learn.view import MOST_HOPS, View

LEAST_VALIDATION = 20
_SURE = 2.6  # standard errors: chance gives so large a gain to the best of several tries about once in 50 runs
_LEAST_GAIN = 0.005
_NO_GAIN = 0.02  # "does not help" rules out a gain of this size
_COMPONENTS = 128
_MOST_TREE_WORK, _MOST_TREE_ROWS = 300, 10_000  # columns times classes, and training rows
_SOURCES = {"values": "neighbours' values", "labels": "neighbours' labels", "degree": "degree"}


class Gain(NamedTuple):
    """The validation score with the graph less that without, and its standard error."""

    size: float
    error: float

    @property
    def is_sure(self) -> bool:
        return self.size > max(_SURE * self.error, _LEAST_GAIN)


@dataclass(frozen=True)
class Verdict:
    """Whether the graph helps to predict the labels.

    Attributes:
        helps: True; False if a gain of 0.02 is ruled out; None if the labels are too few to tell.
        hops: how far to look; 0 unless the graph helps.
        with_graph: the validation score with hop features.
        without_graph: that of the same learner on the nodes' own features, or of the best constant if that is higher.
        error: the standard error of their difference.
        sources: the gain from each of "values", "labels" and "degree" alone, for those that surely help.
        homophily: how far neighbours share their labels beyond chance, from 1 through 0 to below; NaN if unknown.
        learner: what was fitted, in words.
        metric: the name of the scores.
        nodes: how many validation nodes there were.
    """

    helps: bool | None
    hops: int
    with_graph: float
    without_graph: float
    error: float
    sources: dict[str, float]
    homophily: float
    learner: str
    metric: str
    nodes: int

    def lines(self) -> list[str]:
        """Return the verdict and its evidence, in words."""
        scores = (
            f"{self.metric} {self.without_graph:.3f} without it, {self.with_graph:.3f} with hop features "
            f"({self.with_graph - self.without_graph:+.3f} ± {self.error:.3f}; {self.learner}, "
            f"on {counted(self.nodes, 'validation node')})."
        )
        opening = {
            True: "The graph helps:",
            False: "The graph does not help here:",
            None: "There are too few labels to tell whether the graph helps:",
        }
        lines = [f"{opening[self.helps]} {scores}"]
        if self.helps:
            sources = ", ".join(f"{_SOURCES[name]} ({gain:+.3f})" for name, gain in self.sources.items())
            further = ", the furthest tried" if self.hops == MOST_HOPS else ""
            what = f"Alone, these help: {sources}." if sources else "No one kind of column helps alone."
            lines.append(f"Look {counted(self.hops, 'hop')} out{further}. {what}")
        if self.homophily == self.homophily:
            lines.append(f"Homophily is {self.homophily:.2f}: 1 if neighbours always agree, and 0 if only by chance.")
        return lines


def homophily(graph: Graph, known: KnownLabels) -> float:
    """Newman's assortativity over the edges between labelled nodes.

    For classes it is the share of the edges within a class, adjusted for the classes' sizes; for numbers, the
    correlation between the two ends.
    """
    labelled = known.matrix().astype(np.float64)
    squares = np.square(labelled).sum(axis=1)
    sent = np.zeros((graph.num_nodes, known.width + 2))
    sent[known.rows] = np.column_stack([labelled, squares, np.ones(len(labelled))])
    aggregate_neighbours(Features(graph, sent), [SUM], [received := np.empty_like(sent)])
    received = np.nan_to_num(received[known.rows])
    heard, total = received[:, -1], received[:, -1].sum()
    if not total:
        return float("nan")
    senders, receivers = received[:, :-2].sum(axis=0) / total, heard @ labelled / total
    together = (labelled * received[:, :-2]).sum() / total - senders @ receivers
    spreads = (received[:, -2].sum() / total - senders @ senders) * (heard @ squares / total - receivers @ receivers)
    return float(together / spreads**0.5) if spreads > 1e-20 else float("nan")


def judge(view: View, labels: Supervision) -> Verdict:
    scale = Scale.of(labels)
    problem = Problem.of(view, labels, scale)
    rows, width = problem.validation.rows, problem.train.width
    # Trees see what a linear model cannot, but would take too long on many columns or classes.
    has_trees = not view.is_wide and view.own.shape[1] * (width if width > 2 else 1) <= _MOST_TREE_WORK
    has_trees = has_trees and len(rows) >= LEAST_VALIDATION

    @cache
    def scores(columns: Columns) -> NDArray[np.float64]:
        """The validation score, then the scores on resampled nodes."""
        learners: list[Learner] = [Linear(columns, _COMPONENTS)]
        learners += [Trees(columns, iterations=100, learning_rate=0.05, most_rows=_MOST_TREE_ROWS)] if has_trees else []
        each = [learner.outputs(learner.fit(problem, Deadline()), view, problem.train, rows) for learner in learners]
        outputs = scale.restored(np.mean(each, axis=0))
        if not columns.hops:  # where the classes' shares differ from those in training, mere noise could beat it
            constant = np.tile(prior(problem.validation) * scale.spread + scale.mean, (len(rows), 1))
            outputs = max(outputs, constant, key=lambda each: labels.score(each, rows))
        return np.append(labels.score(outputs, rows), labels.resampled_scores(outputs, rows))

    def gain(columns: Columns, over: Columns) -> Gain:
        differences = scores(columns) - scores(over)
        return Gain(float(differences[0]), labels.standard_error(differences[1:], len(rows)))

    own, by_hops = Columns(0), [Columns(hops) for hops in range(1, MOST_HOPS + 1)]
    top = max(by_hops, key=lambda columns: scores(columns)[0])
    enough = next(columns for columns in by_hops if gain(top, columns).size <= gain(top, columns).error)
    kinds = [name for name in _SOURCES if name != "values" or view.has_features]
    alone = {name: Columns(enough.hops, **{other: other == name for other in _SOURCES}) for name in kinds}
    best = max([top, *alone.values()], key=lambda columns: scores(columns)[0])
    found, helps = gain(best, own), None
    if not view.graph.num_edges:
        helps = False
    elif len(rows) >= LEAST_VALIDATION and (found.is_sure or found.size + 2 * found.error < _NO_GAIN):
        helps = found.is_sure
    sources = {name: gain(columns, own) for name, columns in alone.items()} if helps else {}
    return Verdict(
        helps=helps,
        hops=enough.hops if helps else 0,
        with_graph=float(scores(best)[0]),
        without_graph=float(scores(own)[0]),
        error=found.error,
        sources={
            name: each.size for name, each in sorted(sources.items(), key=lambda pair: -pair[1].size) if each.is_sure
        },
        homophily=homophily(
            view.graph, scale.known(labels.targets, np.union1d(labels.train, labels.validation), labels.classes)
        ),
        learner="ridge regression and LightGBM" if has_trees else "ridge regression",
        metric=labels.metric,
        nodes=len(rows),
    )
