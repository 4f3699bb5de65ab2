"""The candidates that `fit` tries, from the quickest on. A new one is one record here, and its learner."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from hoplens.learn.blocks import Block
from hoplens.learn.candidates.guess import Guess
from hoplens.learn.candidates.kernel import KernelRidge
from hoplens.learn.candidates.learner import Learner
from hoplens.learn.candidates.linear import Linear
from hoplens.learn.candidates.network import Network
from hoplens.learn.candidates.propagation import Propagation
from hoplens.learn.candidates.trees import TREE_COMPONENTS, Trees
from hoplens.learn.encoding import COMPONENTS
from hoplens.learn.problem import Problem
from hoplens.learn.relations import EDGES, EITHER_WAY
from hoplens.learn.settings import Settings
from hoplens.learn.split import Labels
from hoplens.learn.view import MOST_HOPS, SOURCES

_LEAST_SHARE = 1 / 8  # with less of their usual work, networks take most of the time and stay half trained
_FEW_LABELS = 100  # a class, or in all for numbers
_SOME_LABELS, _MANY_LABELS = 50, 500  # in all


class Candidate(NamedTuple):
    name: str
    learner: Learner
    hops: int
    reads_labels: bool = False  # it needs some known labels when it predicts
    suits: bool = True


def _settings(layers: int, hidden: int, dropout: float, weight_decay: float) -> Settings:
    return Settings(layers, hidden, dropout=dropout, weight_decay=weight_decay, epochs=300, patience=60)


NETWORKS = {
    "APPNP": Network("appnp", _settings(10, 64, 0.6, 5e-4)),
    "shallow": Network("residual", _settings(3, 64, 0.5, 5e-4), reads_labels=True),
    "middle": Network("residual", _settings(5, 48, 0.4, 2e-4)),
    "deep": Network("residual", _settings(8, 32, 0.2, 1e-4), reads_labels=True),
    "GCNII": Network(
        "gcn",
        Settings(
            layers=16,
            aggregate="symmetric",
            dropout=0.6,
            initial_residual=0.1,
            identity_mapping=0.5,
            graph_weight_decay=0.01,
            epochs=400,
            patience=100,
        ),
    ),
}
GUESS = Candidate("guessing", Guess(), 0)


def candidates_for(problem: Problem, share: float = 1.0) -> list[Candidate]:
    """`share` is that of the usual work which each network may take."""
    problem.view.teach(problem.train)
    view, train = problem.view, problem.train
    count, has_features = len(train.rows), view.has_features
    has_few, has_many = has_features and count < _FEW_LABELS * train.width, count >= _MANY_LABELS
    has_some = count >= _SOME_LABELS if has_features else has_many

    may_see_labels = view.data.times is None  # a network passes them along every edge, to earlier nodes too

    names, relations = tuple(view.relations.names), view.relations
    # APPNP and GCNII take one graph.
    whole = (EITHER_WAY if view.graph.directed and relations.dating is None else EDGES,)
    has_few = has_few and view.graph.num_edges > 0

    def sources(labels: Labels | None) -> list[str]:
        return [source for source in SOURCES if labels or source != "labels"]

    def linear(hops: int, labels: Labels | None = None) -> Linear:
        return Linear(view.blocks(hops, COMPONENTS, sources(labels)))

    def trees(hops: int, labels: Labels | None = None) -> Trees:
        return Trees(view.blocks(hops, TREE_COMPONENTS, sources(labels), extremes=True))

    def network(name: str, relations: tuple[str, ...] = names) -> Network:
        return replace(NETWORKS[name], relations=relations, share=share)

    extra = replace(trees(MOST_HOPS, train), is_extra=True, learning_rate=0.05)
    of_edges = replace(extra, blocks=(*view.blocks(0, TREE_COMPONENTS), Block("context")))
    kernel = KernelRidge(view.blocks(2, TREE_COMPONENTS))
    candidates: tuple[Candidate, ...] = (
        GUESS,
        Candidate("no graph: linear", linear(0), 0, suits=has_features),
        Candidate("linear on hops", linear(MOST_HOPS), MOST_HOPS),
        Candidate("linear on hops and labels", linear(MOST_HOPS, train), MOST_HOPS, reads_labels=True),
        Candidate("label propagation", Propagation(30, names), 30, reads_labels=True),
        Candidate("no graph: LightGBM", trees(0), 0, suits=has_features),
        Candidate("LightGBM on hops and labels", trees(MOST_HOPS, train), MOST_HOPS, reads_labels=True),
        Candidate("LightGBM on hops", trees(MOST_HOPS), MOST_HOPS),
        Candidate("extra trees on hops and labels", extra, MOST_HOPS, reads_labels=True, suits=not view.is_wide),
        Candidate("extra trees on the edges", of_edges, 1, suits=not view.is_wide and view.context.size > 0),
        Candidate("kernel on hops and labels", kernel, 2, reads_labels=True, suits=not view.is_wide and has_some),
        Candidate("APPNP", network("APPNP", whole), 10, suits=has_few),
        Candidate(
            "shallow network with labels", network("shallow"), 3, reads_labels=True, suits=has_some and may_see_labels
        ),
        Candidate("deep network with labels", network("deep"), 8, reads_labels=True, suits=has_many and may_see_labels),
        Candidate("network", network("middle"), 5, suits=has_features and has_many),
        Candidate("GCNII", network("GCNII", whole), 16, suits=has_few),
    )
    if share < _LEAST_SHARE:
        candidates = tuple(each for each in candidates if not isinstance(each.learner, Network))
    return [each for each in candidates if each.suits and (view.degrees.any() or not each.hops)]
