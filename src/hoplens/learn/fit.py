"""The best prediction with no tuning."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset, target_of
from hoplens.data.forms import GraphLike
from hoplens.data.labels import Task
from hoplens.engine.rounds import Progress
from hoplens.errors import InputError, shown
from hoplens.learn.candidates.table import candidates_for
from hoplens.learn.model import Entry, Member, Model
from hoplens.learn.problem import Deadline, Problem, posed
from hoplens.learn.scores import guess_score, standard_error
from hoplens.learn.split import Split
from hoplens.learn.trials import Trials

_SMALL_VALIDATION = 100


def fit(
    graph: Dataset | GraphLike,
    x: Any = None,
    labels: Any = None,
    split: Any = None,
    task: Task | None = None,
    seed: int = 0,
    time_limit: float | None = 120,
    *,
    refit: bool = True,
    columns: Sequence[str] | None = None,
    device: Any = "cpu",
    progress: Progress | None = None,
) -> Model:
    """Try a fixed set of models, from none of the graph to deep networks, and blend those that validation supports.

    It learns from the training labels, chooses on the validation labels, and reads the test labels only to report.
    Ctrl-C keeps the best so far.

    >>> import hoplens as hl
    >>> graph, x = hl.example("barbell")
    >>> model = hl.fit(graph, x, ["left"] * 5 + [None] + ["right"] * 5)
    >>> model.predict(graph, x).labels[[0, 10]].tolist()
    ['left', 'right']

    Args:
        graph: a `Dataset`, which holds the next three too; or the graph, a PyG `Data` or an `AnnData`.
        x: an array, a sparse matrix, or a table with numbers, text and gaps; or None.
        labels: classes or numbers, with None or NaN for an unlabelled node: the name of a column of x, a vector that
            follows its rows, or a dict or pandas Series by id. A column that has the name of the labels is no feature.
        split: "train", "val", "test" or nothing for each node, in the same forms; or a dict from those three words
            to masks or lists of ids. The default is a seeded 60/20/20 split within each class.
        task: "classes" or "numbers". By default, fractions or very many distinct integers are numbers.
        seed: the same seed gives the same model on the same machine, unless the time limit cut it short.
        time_limit: in seconds; None for no limit.
        refit: once all is chosen, learn from the validation labels too. False matches published results' method.
        columns: names for the columns of an array, by which `predict` will match them.
        device: where the networks are trained.
        progress: called with each share of the work that is done.

    Returns:
        The model, with its leaderboard, its scores and its `prediction` for this graph.
    """
    if time_limit is not None and not (isinstance(time_limit, Real) and float(time_limit) > 0):
        raise InputError(f"`time_limit=` must be a number of seconds above 0; received {shown(time_limit)}")
    if device != "cpu":
        from hoplens.learn.training import checked_device

        checked_device(device)
    clock = Deadline() if time_limit is None else Deadline(0.95 * float(time_limit))
    problem, parts = posed(as_dataset(graph, x, labels, split, task, columns), seed, device)
    if (count := len(parts.validation.rows)) < _SMALL_VALIDATION:
        parts.notes.append(f"with only {count} validation nodes, the order of the leaderboard is largely chance")
    trials = Trials(problem, clock, progress)
    trials.try_all(candidates_for(problem))
    return model_of(trials, problem, parts, trials.blend(), trials.blend(with_labels=False), refit)


def model_of(
    trials: Trials,
    problem: Problem,
    split: Split,
    weights: dict[str, float],
    without_labels: dict[str, float],
    refit: bool,
) -> Model:
    """The model that blends some of the trials, with its predictions and its scores."""
    view, no_graph = problem.view, trials.best_without_graph()
    known, names = problem.train, [*weights, no_graph, *without_labels]
    if refit:
        known = problem.scale.scaled(split.train.joined(split.validation))
        trials.refit(names, known)

    def validated(blend: dict[str, float]) -> float:
        return problem.score(np.sum([weight * trials.done[name].outputs for name, weight in blend.items()], axis=0))

    leaderboard = [
        Entry(
            name=name,
            hops=trial.candidate.hops,
            validation_score=validated({name: 1}),
            seconds=trial.seconds,
            weight=weights.get(name, 0.0),
        )
        for name, trial in trials.done.items()
    ]
    model = Model(
        leaderboard=sorted(leaderboard, key=lambda entry: -entry["validation_score"]),
        metric=problem.metric.name,
        validation_score=validated(weights),
        validation_score_without_labels=validated(without_labels),
        no_graph_validation_score=validated({no_graph: 1}),
        classes=known.classes,
        label=target_of(view.data).name,
        was_cut=trials.was_cut,
        notes=[*split.notes, *trials.notes()],
        directed=view.graph.directed,
        weighted=view.graph.weighted,
        refitted=refit,
        seed=view.seed,
        device=view.device,
        schema=view.schema,
        encoding=view.given_encoding,
        scale=problem.scale,
        members={name: Member(trials.done[name].candidate.learner, trials.done[name].learned) for name in names},
        weights=weights,
        weights_without_labels=without_labels,
    )
    # The only step that reads the test labels.
    outputs, test = model.blended(weights, view, known, np.arange(view.graph.num_nodes)), split.test
    model.prediction = model.prediction_of(view.data, outputs, known)
    if len(test.rows):
        outputs, metric = outputs[test.rows], problem.metric
        model.test_score = metric.score(outputs, test)
        model.test_error = standard_error(metric.influence(outputs, test))
        model.no_graph_score = metric.score(model.blended({no_graph: 1}, view, None, test.rows), test)
        model.guess_score = guess_score(metric, split.train, test)
    return model
