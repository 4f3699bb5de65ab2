"""The candidates that `fit` tries, from the quickest on. A new one is one record here, and its learner."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from hoplens.learn.candidates.guess import Guess
from hoplens.learn.candidates.learner import Learner
from hoplens.learn.candidates.linear import Linear
from hoplens.learn.candidates.network import Network
from hoplens.learn.candidates.propagation import Propagation
from hoplens.learn.candidates.trees import Trees
from hoplens.learn.columns import Columns
from hoplens.learn.problem import Problem

_FEW_LABELS = 100  # a class, or in all for numbers
_SOME_LABELS, _MANY_LABELS = 50, 500  # in all


class Candidate(NamedTuple):
    name: str
    learner: Learner
    hops: int
    reads_labels: bool = False  # it needs some known labels when it predicts
    suits: Callable[[Problem], bool] = lambda problem: True


def _has_features(problem: Problem) -> bool:
    return problem.view.has_features


def _has_few_labels(problem: Problem) -> bool:
    return _has_features(problem) and len(problem.train.rows) < _FEW_LABELS * problem.train.width


def _has_some_labels(problem: Problem) -> bool:
    return len(problem.train.rows) >= (_SOME_LABELS if _has_features(problem) else _MANY_LABELS)


def _has_many_labels(problem: Problem) -> bool:
    return len(problem.train.rows) >= _MANY_LABELS


_NO_GRAPH, _VALUES, _ALL = Columns(0), Columns(3, labels=False), Columns(3)
_APPNP = Network("appnp", layers=10, hidden=64, dropout=0.6, weight_decay=5e-4)
_GCNII = Network("gcnii", layers=16, hidden=64, dropout=0.6, weight_decay=5e-4, epochs=400, patience=100)
_SHALLOW = Network("residual", layers=3, hidden=64, dropout=0.5, weight_decay=5e-4, reads_labels=True)
_MIDDLE = Network("residual", layers=5, hidden=48, dropout=0.4, weight_decay=2e-4)
_DEEP = Network("residual", layers=8, hidden=32, dropout=0.2, weight_decay=1e-4, reads_labels=True)
GUESS = Candidate("guessing", Guess(), 0)
CANDIDATES = (
    GUESS,
    Candidate("no graph: linear", Linear(_NO_GRAPH), 0, suits=_has_features),
    Candidate("linear on hops", Linear(_VALUES), 3),
    Candidate("linear on hops and labels", Linear(_ALL), 3, reads_labels=True),
    Candidate("label propagation", Propagation(30), 30, reads_labels=True),
    Candidate("no graph: LightGBM", Trees(_NO_GRAPH), 0, suits=_has_features),
    Candidate("LightGBM on hops and labels", Trees(_ALL), 3, reads_labels=True),
    Candidate("LightGBM on hops", Trees(_VALUES), 3),
    Candidate("APPNP", _APPNP, 10, suits=_has_few_labels),
    Candidate("shallow network with labels", _SHALLOW, 3, reads_labels=True, suits=_has_some_labels),
    Candidate("deep network with labels", _DEEP, 8, reads_labels=True, suits=_has_many_labels),
    Candidate("network", _MIDDLE, 5, suits=lambda problem: _has_features(problem) and _has_many_labels(problem)),
    Candidate("GCNII", _GCNII, 16, suits=_has_few_labels),
)

_LEARNERS: dict[str, Any] = {kind.__name__: kind for kind in (Guess, Linear, Network, Propagation, Trees)}


def described(learner: Learner) -> dict[str, Any]:
    """A learner as JSON. A stored model keeps its own settings, whatever becomes of the table."""
    return {"kind": type(learner).__name__, **vars(learner)}


def learner_from(description: dict[str, Any]) -> Learner:
    settings: dict[str, Any] = {
        name: Columns(*value) if name == "columns" else value for name, value in description.items()
    }
    return _LEARNERS[settings.pop("kind")](**settings)
