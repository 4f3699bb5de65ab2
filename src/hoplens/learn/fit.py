"""The best prediction with no tuning."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from hoplens.data.by_node import ByNode
from hoplens.data.containers import unpacked
from hoplens.data.features import optional_features
from hoplens.data.forms import GraphLike
from hoplens.data.labels import Task
from hoplens.data.prediction import Prediction
from hoplens.data.schema import Schema, with_names
from hoplens.data.supervision import Supervision, own_columns, supervision
from hoplens.engine.rounds import Progress
from hoplens.errors import InputError, shown
from hoplens.learn.label_columns import KnownLabels
from hoplens.learn.model import Entry, Member, Model
from hoplens.learn.problem import Deadline, Problem, Scale
from hoplens.learn.trials import Trials
from hoplens.learn.view import View

_SMALL_VALIDATION = 100


def fit(
    graph: GraphLike,
    x: Any,
    labels: Any,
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
        graph: the graph, a PyG `Data` or an `AnnData`.
        x: an array, a sparse matrix, or a table with numbers, text and gaps; or None.
        labels: classes or numbers, with None or NaN for an unlabelled node: a vector that follows the rows of x, or
            a dict or pandas Series by id. A column of x that has the name of the labels is no feature.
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
        from hoplens.nn.inputs import checked_device

        checked_device(device)
    clock = Deadline() if time_limit is None else Deadline(0.95 * float(time_limit))
    graph, x = unpacked(graph, x)
    features = with_names(optional_features(graph, x, own_columns(labels, split)), columns)
    given = supervision(ByNode(features, x), labels, split, task=task, seed=seed)
    (schema, notes), scale = Schema.of(features), Scale.of(given)
    view = View(features, schema, None, seed, device)
    problem = Problem.of(view, given, scale)

    trials = Trials(problem, clock, progress)
    trials.try_all()
    weights, without_labels, no_graph = trials.blend(), trials.blend(with_labels=False), trials.best_without_graph()
    known, names = problem.train, [*weights, no_graph, *without_labels]
    if refit:
        known = scale.known(given.targets, np.union1d(given.train, given.validation), given.classes)
        trials.refit(names, known)

    def validated(outputs: Any) -> float:
        return given.score(scale.restored(outputs), problem.validation.rows)

    leaderboard = [
        Entry(
            name=name,
            hops=trial.candidate.hops,
            validation_score=validated(trial.outputs),
            seconds=trial.seconds,
            weight=weights.get(name, 0.0),
        )
        for name, trial in trials.done.items()
    ]
    if len(given.validation) < _SMALL_VALIDATION:
        notes.append(
            f"with only {len(given.validation)} validation nodes, the order of the leaderboard is largely chance"
        )
    model = Model(
        leaderboard=sorted(leaderboard, key=lambda entry: -entry["validation_score"]),
        metric=given.metric,
        validation_score=validated(sum(weight * trials.done[name].outputs for name, weight in weights.items())),
        classes=given.classes,
        was_cut=trials.was_cut,
        notes=[*given.notes, *notes, *trials.notes()],
        directed=view.graph.directed,
        weighted=view.graph.weighted,
        refitted=refit,
        seed=seed,
        schema=schema,
        encoding=view.encoding,
        scale=scale,
        members={name: Member(trials.done[name].candidate.learner, trials.done[name].learned) for name in names},
        weights=weights,
        weights_without_labels=without_labels,
    )
    _predict_and_test(model, view, known, given, no_graph)
    return model


def _predict_and_test(model: Model, view: View, known: KnownLabels, given: Supervision, no_graph: str) -> None:
    """The only step that reads the test labels."""
    outputs, test = model.blended(model.weights, view, known, np.arange(view.graph.num_nodes)), given.test
    model.prediction = Prediction.of(view.graph.ids, outputs, model.classes, used_labels=True)
    if len(test):
        outputs = model.prediction.outputs()[test]
        model.test_score = given.score(outputs, test)
        model.test_error = given.standard_error(given.resampled_scores(outputs, test), len(test))
        model.no_graph_score = given.score(model.blended({no_graph: 1}, view, None, test), test)
        model.guess_score = given.guess_score(test)
