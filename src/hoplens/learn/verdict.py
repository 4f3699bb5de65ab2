"""Does the graph help? The same learner is fitted with and without hop features, and compared on the same nodes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset, each_label
from hoplens.data.forms import GraphLike
from hoplens.data.labels import Task
from hoplens.data.matrix import Features, Matrix
from hoplens.engine.aggregates import SUM
from hoplens.engine.links import Link
from hoplens.engine.neighbours import aggregate_neighbours
from hoplens.errors import counted, shown
from hoplens.graph.graph import Graph
from hoplens.learn.blocks import edge_blocks
from hoplens.learn.candidates.learner import Learner
from hoplens.learn.candidates.linear import Linear
from hoplens.learn.candidates.trees import TREE_COMPONENTS, Trees
from hoplens.learn.problem import Deadline, Problem, posed
from hoplens.learn.relations import EDGES, NEARBY, OUT
from hoplens.learn.scores import standard_error
from hoplens.learn.split import Labels
from hoplens.learn.view import MOST_HOPS, SOURCES, View

LEAST_VALIDATION = 20
_SURE = 2.6  # standard errors: chance gives so large a gain to the best of several tries about once in 50 runs
_LEAST_GAIN = 0.005
_NO_GAIN = 0.02  # "does not help" rules out a gain of this size
_COMPONENTS = 128
_MOST_TREE_WORK, _MOST_TREE_ROWS = 300, 10_000  # columns times classes, and training rows
_SOURCES = {
    "values": "neighbours' values",
    "labels": "neighbours' labels",
    "edges": "the edges' columns",
    "degree": "degree",
}
_RELATIONS = {EDGES: "the edges", OUT: "those that a node sends to", NEARBY: "the coordinates"}


class Gain(NamedTuple):
    """The validation score with the graph less that without, and its standard error."""

    size: float
    error: float
    tries: int  # how many relations had a chance at it

    @property
    def is_sure(self) -> bool:
        return self.size > max((_SURE + 0.3 * np.log(self.tries)) * self.error, _LEAST_GAIN)


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether the graph helps to predict the labels.

    Attributes:
        helps: True; False if a gain of 0.02 is ruled out; None if the labels are too few to tell.
        hops: how far to look; 0 unless the graph helps.
        with_graph: the validation score with hop features.
        without_graph: that of the same learner on the nodes' own features, or of the best constant if that is higher.
        error: the standard error of their difference.
        sources: the gain from each of "values", "labels", "edges" and "degree" alone, for those that surely help.
        relations: the gain from each relation alone, likewise.
        through: for each of those relations, the source that gives the most.
        tried: each relation that was tried, in words.
        homophily: how far neighbours share their labels beyond chance, from 1 through 0 to below; NaN if unknown.
        learner: what was fitted, in words.
        metric: the name of the scores.
        nodes: how many validation nodes there were.
        notes: what was assumed.
    """

    helps: bool | None
    hops: int
    with_graph: float
    without_graph: float
    error: float
    sources: dict[str, float]
    relations: dict[str, float]
    through: dict[str, str]
    tried: list[str]
    homophily: float
    learner: str
    metric: str
    nodes: int
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), *self.notes])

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
        if self.helps and len(self.tried) > 1:
            lines += [
                f"The relation {shown(name)} helps ({gain:+.3f}), most through {_SOURCES[self.through[name]]}."
                for name, gain in self.relations.items()
            ] or ["No one relation helps alone."]
        if not self.helps or len(self.tried) > 1:
            far = (
                ""
                if self.helps
                else f", up to {MOST_HOPS} hops out and 2 for a link; nothing further away was looked at"
            )
            lines.append(f"It tried the neighbours' values, labels and degrees along {', '.join(self.tried)}{far}.")
        if self.homophily == self.homophily:
            lines.append(f"Homophily is {self.homophily:.2f}: 1 if neighbours always agree, and 0 if only by chance.")
        return lines


def homophily(relation: Graph | Link, known: Labels) -> float:
    """Newman's assortativity over the edges between labelled nodes.

    For classes it is the share of the edges within a class, adjusted for the classes' sizes; for numbers, the
    correlation between the two ends.
    """
    labelled = known.matrix().astype(np.float64)
    squares = np.square(labelled).sum(axis=1)
    sent = np.zeros((len(relation.degrees), known.width + 2))
    sent[known.rows] = np.column_stack([labelled, squares, np.ones(len(labelled))])
    received = np.empty_like(sent)
    if isinstance(relation, Graph):
        aggregate_neighbours(Features(relation, sent), [SUM], [received])
    else:
        received = relation.sums(sent)
    received = np.nan_to_num(received[known.rows])
    heard, total = received[:, -1], received[:, -1].sum()
    if not total:
        return float("nan")
    senders, receivers = received[:, :-2].sum(axis=0) / total, heard @ labelled / total
    together = (labelled * received[:, :-2]).sum() / total - senders @ receivers
    spreads = (received[:, -2].sum() / total - senders @ senders) * (heard @ squares / total - receivers @ receivers)
    return float(together / spreads**0.5) if spreads > 1e-20 else float("nan")


class _Reading(NamedTuple):
    """Which hop features the learner is given."""

    hops: int
    sources: tuple[str, ...] = SOURCES
    relations: tuple[str, ...] | None = None


def _in_words(name: str, view: View) -> str:
    rows = view.data.edge_rows
    if name == EDGES and view.graph.directed:
        return "the edges that a node receives" + (" with their columns" if rows and rows.columns else "")
    if name == EDGES and rows and rows.columns:
        return "the edges with their columns"
    return _RELATIONS.get(name, shown(name))


def judge(problem: Problem) -> Verdict:
    view, train, validation = problem.view, problem.train, problem.validation
    rows, width, names = validation.rows, train.width, view.relations.names
    view.teach(train)
    # Trees see what a linear model cannot, but would take too long on many columns or classes.
    has_trees = (
        not view.is_wide and min(view.plain_width, _MOST_TREE_WORK) * (width if width > 2 else 1) <= _MOST_TREE_WORK
    )
    has_trees = has_trees and len(rows) >= LEAST_VALIDATION

    @cache
    def outputs(reading: _Reading) -> Matrix:
        learners: list[Learner] = [Linear(view.blocks(reading.hops, _COMPONENTS, *reading[1:]))]
        if has_trees:
            blocks = view.blocks(reading.hops, TREE_COMPONENTS, *reading[1:], extremes=True)
            learners.append(Trees(blocks, 100, 0.05, _MOST_TREE_ROWS))
        found = np.mean([each.outputs(each.fit(problem, Deadline()), view, train, rows) for each in learners], axis=0)
        if reading.hops:
            return found
        # Where the classes' shares differ from those in training, mere noise could beat a model with no graph.
        return max(found, np.tile(validation.prior(), (len(rows), 1)), key=problem.score)

    @cache
    def score(reading: _Reading) -> float:
        return problem.score(outputs(reading))

    def gain(reading: _Reading, over: _Reading) -> Gain:
        influences = problem.influence(outputs(reading)) - problem.influence(outputs(over))
        return Gain(score(reading) - score(over), standard_error(influences, problem.clusters[rows]), len(names))

    def sure_gains(readings: dict[str, _Reading]) -> dict[str, float]:
        gains = sorted(
            ((name, gain(reading, own)) for name, reading in readings.items()), key=lambda pair: -pair[1].size
        )
        return {name: each.size for name, each in gains if each.is_sure}

    own, by_hops = _Reading(0), [_Reading(hops) for hops in range(1, MOST_HOPS + 1)]
    top = max(reversed(by_hops), key=score)  # the furthest first, as its blocks hold those of the others
    hops = next(each for each in by_hops if not gain(top, each).size > gain(top, each).error).hops
    lacking = {"values": not view.has_features, "edges": not edge_blocks(view.data, view.relations)}
    alone = {name: _Reading(hops, (name,)) for name in SOURCES if not lacking.get(name)}
    apart = (
        {name: _Reading(hops, tuple(alone), (name,)) for name in names}
        if len(names) > 1
        else {names[0]: _Reading(hops)}
    )
    best = max([top, *alone.values(), *(apart.values() if len(names) > 1 else ())], key=score)
    found, helps = gain(best, own), None
    if not view.degrees.any():
        helps = False
    elif len(rows) >= LEAST_VALIDATION and (found.is_sure or found.size + 2 * found.error < _NO_GAIN):
        helps = found.is_sure
    relations = sure_gains(apart) if helps else {}

    def through(relation: str) -> str:
        return max(alone, key=lambda source: score(alone[source]._replace(relations=apart[relation].relations)))

    return Verdict(
        helps=helps,
        hops=hops if helps else 0,
        with_graph=score(best),
        without_graph=score(own),
        error=found.error,
        sources=sure_gains(alone) if helps else {},
        relations=relations,
        through={name: through(name) for name in relations},
        tried=[_in_words(name, view) for name in names],
        homophily=homophily(view.relations[next(iter(relations), names[0])], train.joined(validation)),
        learner="ridge regression and LightGBM" if has_trees else "ridge regression",
        metric=problem.metric.name,
        nodes=len(rows),
    )


def verdict(
    graph: Dataset | GraphLike,
    x: Any = None,
    labels: Any = None,
    split: Any = None,
    *,
    task: Task | None = None,
    seed: int = 0,
) -> Any:
    """Say whether the graph helps to predict the labels, what in it does, and how far to look.

    The same learner is fitted with and without hop features, and the two are compared on the validation nodes.

    Args:
        graph: a `Dataset`; or the graph, a PyG `Data` or an `AnnData`.
        x: the features, as for `fit`.
        labels: classes or numbers, as for `fit`.
        split: the training, validation and test nodes, as for `fit`.
        task: "classes" or "numbers"; by default as the labels show.
        seed: for the default split and the folds.

    Returns:
        The verdict. Printing it gives the evidence in words. For several labels, a dict of one for each.
    """
    data = as_dataset(graph, x, labels, split, task)
    if len(data.targets) > 1:
        return {name: verdict(each, seed=seed) for name, each in each_label(data).items()}
    problem, parts = posed(data, seed)
    return replace(judge(problem), notes=tuple(parts.notes))
