"""How many rounds to use."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.analysis.denoise import GCV, HELD_OUT, NoChoice, denoising_errors
from hoplens.learn.probe import Probe
from hoplens.data.by_node import ByNode
from hoplens.data.containers import unpacked
from hoplens.data.features import features_of
from hoplens.data.labels import Task
from hoplens.data.matrix import Features, refuse_infinite
from hoplens.data.supervision import Supervision, own_columns, supervision
from hoplens.engine.aggregates import AggregateName
from hoplens.engine.rounds import Progress, Rounds
from hoplens.engine.rule import Rule, checked_rule
from hoplens.errors import InputError, counted, whole_number
from hoplens.graph.graph import Graph


@dataclass(frozen=True, repr=False)
class Choice:
    rounds: int | None
    scores: NDArray[np.float64]  # of round 0, 1, ...: on the validation nodes, or the GCV error (lower is better)
    metric: str
    notes: tuple[str, ...]
    test_score: float | None = None  # this and the next two are on the test nodes
    no_graph_score: float | None = None
    guess_score: float | None = None  # of always guessing the commonest class, or the mean

    @property
    def validation_score(self) -> float | None:
        return None if self.metric in (GCV, HELD_OUT) else float(self.scores[self.rounds])

    def advice(self) -> list[str]:
        """The choice and its evidence, in words."""
        if self.rounds is None:
            return []
        rounds = counted(self.rounds, "round")
        if self.metric in (GCV, HELD_OUT):
            lines = [
                f"If the values are a smooth signal plus independent noise, use {rounds} to remove the noise.",
                "This is generalised cross-validation: it cannot choose 0 rounds, or tell whether smoothing helps.",
            ]
        else:
            verdict = f"Use {rounds}" if self.rounds else "Use 0 rounds: the graph does not help here"
            lines = [f"{verdict} (validation {self.metric} {self.validation_score:.3f})."]
        if self.test_score is not None:
            guess = "the mean" if self.metric == "R squared" else "the commonest class"
            lines.append(
                f"Test {self.metric}: {self.test_score:.3f}; with no graph {self.no_graph_score:.3f}; "
                f"always guessing {guess} {self.guess_score:.3f}."
            )
        if 0 < self.rounds == len(self.scores) - 1:
            lines.append("That is the last round tried: more may be better still.")
        return lines

    def __repr__(self) -> str:
        return "\n".join([*self.advice(), *self.notes])


def choose_rounds(
    graph: Graph,
    x: Any = None,
    labels: Any = None,
    split: Any = None,
    *,
    rounds: int = 16,
    aggregate: AggregateName = "mean",
    restart: float = 0.0,
    include_self: bool = True,
    keep_known: bool = False,
    task: Task | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Choice:
    """Choose how many rounds to pass, up to `rounds`.

    With labels, a ridge regression is fitted to each round's values on the training nodes, and the
    validation nodes choose. Without, generalised cross-validation chooses the round that best removes
    independent noise:  mean((x - P^k x)^2) / (1 - trace(P^k) / n)^2.

    >>> import hoplens as hl
    >>> graph, x = hl.example("barbell")
    >>> hl.choose_rounds(graph, x).rounds
    1

    Args:
        labels: classes or numbers, None or NaN for an unlabelled node: a vector that follows the rows of x,
            or a dict or pandas Series by id. A column of x that has the name of the labels is no feature.
        split: "train", "val", "test" or nothing for each node, in the same forms; or a dict from those
            three words to masks or lists of ids. The default is a seeded 60/20/20 split within each class.
        task: "classes" or "numbers". By default, fractions or very many distinct integers are numbers.
    """
    rule, rounds = checked_rule(aggregate, restart, include_self, keep_known), whole_number(rounds, "rounds")
    graph, x = unpacked(graph, x)
    features = features_of(graph, x, without=own_columns(labels, split))
    if not features.values.size:
        raise InputError(f"there is nothing to choose from in features of shape {features.values.shape}")
    if labels is not None:
        return _by_labels(
            features, rule, rounds, supervision(ByNode(features, x), labels, split, task=task, seed=seed), progress
        )
    if split is not None or task is not None:
        raise InputError("`split=` and `task=` have no effect without labels")
    if not features.graph.num_edges:
        raise InputError("the graph has no edges, so no round changes anything")
    if not can_cross_validate(rule, rounds):
        raise InputError("without labels, choosing needs 'mean' or 'symmetric', a restart below 1, and 1 round or more")
    try:
        errors = denoising_errors(features, rule, rounds, whole_number(seed, "seed"), progress)
    except NoChoice as reason:
        return Choice(None, np.full(rounds + 1, np.nan), GCV, (f"no round was chosen: {reason}",))
    return Choice(int(np.nanargmin(errors.by_round)), errors.by_round, errors.metric, ())


def can_cross_validate(rule: Rule, rounds: int) -> bool:
    return rule.aggregate.has_closed_limit and rule.start_share < 1 and rounds > 0


def _by_labels(features: Features, rule: Rule, rounds: int, labels: Supervision, progress: Progress | None) -> Choice:
    refuse_infinite(features)
    probe = Probe(labels, features.values)
    steps = chain([features.values], Rounds(features, rule, progress=progress).each(rounds))
    scores, tests = np.array([probe.scores(h) for h in steps]).T
    # The best of many tries is partly luck. So take the fewest rounds that come within half a standard error
    # of it, and none unless it beats round 0 by a whole one.
    top = scores.max()
    error = (max(top, 0.01) * max(1 - top, 0) / len(labels.validation)) ** 0.5
    best = 0 if scores[0] >= top - error else int(np.argmax(scores >= top - error / 2))
    notes = labels.notes
    if scores[best] < top:
        notes += (f"round {scores.argmax()} scored {top:.3f} on validation, which is too close to tell apart",)
    if not len(labels.test):
        return Choice(best, scores, labels.metric, (*notes, "there are no labelled test nodes"))
    return Choice(
        best, scores, labels.metric, notes, float(tests[best]), float(tests[0]), labels.guess_score(labels.test)
    )
