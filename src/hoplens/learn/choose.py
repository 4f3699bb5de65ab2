"""How many rounds to use."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.analysis.denoise import GCV, NoChoice, denoising_errors
from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset
from hoplens.data.features import features_of
from hoplens.data.forms import GraphLike
from hoplens.data.labels import Task
from hoplens.engine.aggregates import AggregateName
from hoplens.engine.rounds import Progress
from hoplens.engine.rule import Rule, checked_rule
from hoplens.errors import InputError, counted, whole_number
from hoplens.learn.probe import Probe, smoothed
from hoplens.learn.problem import posed
from hoplens.learn.scores import guess_score
from hoplens.learn.verdict import Verdict, judge


@dataclass(frozen=True, repr=False)
class Choice:
    """What `choose_rounds` returns. Printing it gives the advice in words.

    Attributes:
        rounds: the rounds of smoothing that should replace x; None where nothing sound can be said, or there is no x.
        scores: of round 0, 1, ...: on the validation nodes, or without labels an error, for which lower is better.
        metric: the name of the scores.
        notes: what was assumed.
        test_score: that of the chosen round, on the test nodes.
        no_graph_score: that of round 0.
        guess_score: that of always guessing the commonest class, or the mean.
        verdict: with labels, the evidence on whether the graph helps.
    """

    rounds: int | None
    scores: NDArray[np.float64]
    metric: str
    notes: tuple[str, ...]
    test_score: float | None = None
    no_graph_score: float | None = None
    guess_score: float | None = None
    verdict: Verdict | None = None

    @property
    def validation_score(self) -> float | None:
        """That of the chosen round."""
        return None if self.verdict is None or self.rounds is None else float(self.scores[self.rounds])

    @property
    def graph_helps(self) -> bool | None:
        """Whether hop features beat the nodes' own; None where the labels are too few to tell, or there are none."""
        return self.verdict.helps if self.verdict else None

    @property
    def hops(self) -> int | None:
        """How far to look when own and neighbours' values stand side by side; None without labels."""
        return self.verdict.hops if self.verdict else None

    def advice(self) -> list[str]:
        """Return the choice and its evidence, in words."""
        lines = self.verdict.lines() if self.verdict else []
        if self.rounds is None:
            return lines
        rounds = counted(self.rounds, "round")
        if self.verdict is None:
            method = "generalised cross-validation" if self.metric == GCV else "from columns held out of the graph"
            lines += [
                f"If the values are a smooth signal plus independent noise, use {rounds} to remove the noise.",
                f"This is {method}: it cannot choose 0 rounds, or tell whether smoothing helps.",
            ]
        elif self.rounds:
            lines.append(
                f"To smooth the values, use {rounds} "
                f"(validation {self.metric} {self.validation_score:.3f}, from {self.scores[0]:.3f})."
            )
        else:
            instead = " Keep them, and add hop features." if self.graph_helps else ""
            lines.append(f"Do not smooth the values: no round clearly beats round 0 in a linear model.{instead}")
        if self.test_score is not None:
            guess = "the mean" if self.metric == "R squared" else "the commonest class"
            unsmoothed = f"; at round 0 {self.no_graph_score:.3f}" if self.rounds else ""
            lines.append(
                f"That linear model's test {self.metric}: {self.test_score:.3f}{unsmoothed}; "
                f"always guessing {guess} {self.guess_score:z.3f}."
            )
        if 0 < self.rounds == len(self.scores) - 1:
            lines.append("That is the last round tried: more may be better still.")
        return lines

    def __repr__(self) -> str:
        return "\n".join([*self.advice(), *self.notes])


def choose_rounds(
    graph: Dataset | GraphLike,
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
    """Say whether the graph helps, how far to look, and how many rounds of smoothing to pass.

    With labels, the same learner is fitted with and without hop features; and a ridge regression is fitted to each
    round's values. The validation nodes decide both. Without labels, cross-validation chooses the round that best
    removes independent noise:  mean((x - P^k x)^2) / (1 - trace(P^k) / n)^2.

    >>> import hoplens as hl
    >>> graph, x = hl.example("barbell")
    >>> hl.choose_rounds(graph, x).rounds
    1

    Args:
        graph: a `Dataset`; or the graph, a PyG `Data` or an `AnnData`.
        x: the features. With labels they may hold text and gaps, or be None.
        labels: classes or numbers, as for `fit`.
        split: the training, validation and test nodes, as for `fit`.
        rounds: the most rounds to try.
        aggregate: as for `propagate`, like the next three. They shape the smoothing, not the verdict.
        restart: the share of the starting values that each round mixes back in.
        include_self: False leaves the node itself out.
        keep_known: True lets only the gaps change.
        task: "classes" or "numbers"; by default as the labels show.
        seed: for the default split, the folds and the probes.
        progress: called with each amount of rounds done.

    Returns:
        The choice, with `.graph_helps`, `.hops`, `.rounds` and the scores behind them.
    """
    rule, rounds = checked_rule(aggregate, restart, include_self, keep_known), whole_number(rounds, "rounds")
    if labels is not None or (isinstance(graph, Dataset) and graph.targets):
        return _by_labels(as_dataset(graph, x, labels, split, task), rule, rounds, seed, progress)
    graph, x = (graph.graph, as_dataset(graph, x).features()) if isinstance(graph, Dataset) else (graph, x)
    features = features_of(graph, x, form="sparse")
    if 0 in features.values.shape:
        raise InputError(f"there is nothing to choose from in features of shape {features.values.shape}")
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


def _by_labels(data: Dataset, rule: Rule, rounds: int, seed: int, progress: Progress | None) -> Choice:
    problem, split = posed(data, seed)
    view, metric, verdict, notes = problem.view, problem.metric, judge(problem), tuple(split.notes)
    if (
        not view.schema.width
        or (not view.graph.num_edges and view.degrees.any())
        or metric.why_undefined(split.validation)
    ):
        return Choice(None, np.full(rounds + 1, np.nan), metric.name, notes, verdict=verdict)
    steps = smoothed(view, rule, rounds, len(split.train.rows), progress)
    start = next(steps)
    probe = Probe(split, metric, start, keeps_scale=start.shape[1] != view.schema.width)
    scores, errors, tests = np.array([probe.scores(h) for h in chain([start], steps)]).T
    # The best of many tries is partly luck. So take the fewest rounds that come within half a standard error
    # of it, and none unless it beats round 0 by a whole one.
    top, error = scores.max(), errors[scores.argmax()]
    best = 0 if scores[0] >= top - error else int(np.argmax(scores >= top - error / 2))
    if scores[best] < top:
        notes += (f"round {scores.argmax()} scored {top:.3f} on validation, which is too close to tell apart",)
    if reason := metric.why_undefined(split.test):
        return Choice(best, scores, metric.name, (*notes, f"the test nodes give no score: {reason}"), verdict=verdict)
    return Choice(
        rounds=best,
        scores=scores,
        metric=metric.name,
        notes=notes,
        test_score=float(tests[best]),
        no_graph_score=float(tests[0]),
        guess_score=guess_score(metric, split.train, split.test),
        verdict=verdict,
    )
