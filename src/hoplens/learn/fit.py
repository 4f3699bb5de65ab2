"""The best prediction with no tuning."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset, by_id, each_label, target_of
from hoplens.data.forms import GraphLike
from hoplens.data.labels import Task
from hoplens.data.matrix import Matrix, report_share
from hoplens.data.splits import NO_PART, TEST, TRAIN
from hoplens.engine.rounds import Progress
from hoplens.errors import InputError, shown
from hoplens.learn.blend import ENOUGH_TO_JUDGE, Blend, blends_by_reach, calibrated_blend, mixed, recalibrated
from hoplens.learn.candidates.table import candidates_for
from hoplens.learn.candidates.trees import TREE_COMPONENTS, Trees
from hoplens.learn.model import Entry, Model, check_interval
from hoplens.learn.problem import Deadline, Problem, Scale, posed
from hoplens.learn.profile import Profile
from hoplens.learn.scores import SCORES, Score, guess_score, standard_error
from hoplens.learn.several import Models
from hoplens.learn.split import Labels, Split
from hoplens.learn.stored import Member
from hoplens.learn.trials import Trials
from hoplens.learn.view import View

_SMALL_VALIDATION = 100
_SKEWED = 1.0
_FEW_ALONE = 0.03
_LAST_LESSON = "once it was scored, the model learned from the test labels too, for the nodes to predict"


def fit(
    graph: Dataset | GraphLike,
    x: Any = None,
    labels: Any = None,
    split: Any = None,
    task: Task | None = None,
    seed: int = 0,
    time_limit: float | None = 120,
    *,
    score: Score | None = None,
    interval: float | None = None,
    refit: bool = True,
    columns: Sequence[str] | None = None,
    device: Any = "cpu",
    progress: Progress | None = None,
) -> Any:
    """Try a fixed set of models, from none of the graph to deep networks, and blend those that validation supports.

    It learns from the training labels, chooses on the validation labels, and is scored on the test labels.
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
            to masks or lists of ids. By default the held-out nodes stand to the labels as the unlabelled ones do.
        task: "classes" or "numbers". By default, fractions or very many distinct integers are numbers.
        seed: the same seed gives the same model on the same machine, unless the time limit cut it short.
        time_limit: in seconds; None for no limit.
        score: what is chosen on and reported; by default the one that suits the labels.
        interval: for numbers, give its `prediction` a range that holds this share of the labels, such as 0.9.
        refit: once all is chosen, learn from the validation labels too; and once it is scored, from the test labels,
            unless the split is yours. False matches published results' method.
        columns: names for the columns of an array, by which `predict` will match them.
        device: where the networks are trained.
        progress: called with each share of the work that is done.

    Returns:
        The model, with its leaderboard, its scores and its `prediction` for this graph. For a data set with several
        labels, `Models`.
    """
    if time_limit is not None and not (isinstance(time_limit, Real) and float(time_limit) > 0):
        raise InputError(f"`time_limit=` must be a number of seconds above 0; received {shown(time_limit)}")
    if device != "cpu":
        from hoplens.learn.training import checked_device

        checked_device(device)
    clock = Deadline() if time_limit is None else Deadline(0.95 * float(time_limit))
    data = as_dataset(graph, x, labels, split, task, columns)
    if len(data.targets) < 2:
        return _fitted(*posed(data, seed, device, score), clock, 1.0, refit, interval, progress)
    data, count, models, view = by_id(data), len(data.targets), Models(), None
    score = score or ("auc" if data.task != "numbers" and all(len(each.values) == 2 for each in data.targets) else None)
    for name, each in each_label(data).items():
        try:
            problem, parts = posed(each, seed, device, score, view)
        except InputError as error:
            raise InputError(f"the label {shown(name)}: {error}") from None
        is_stopped = any("Ctrl-C" in note for model in models.values() for note in model.notes)
        own_clock, view = Deadline(0 if is_stopped else clock.seconds_left / (count - len(models))), problem.view
        advance = progress and partial(report_share, progress, 1 / count)
        models[name] = _fitted(problem, parts, own_clock, 1 / count / 2, refit, interval, advance)
    return models


def _fitted(
    problem: Problem,
    parts: Split,
    clock: Deadline,
    share: float,
    refit: bool,
    interval: float | None,
    progress: Progress | None,
) -> Model:
    check_interval(interval, problem.train.classes)
    if (count := len(parts.validation.rows)) < _SMALL_VALIDATION:
        parts.notes.append(f"with only {count} validation nodes, the order of the leaderboard is largely chance")
    problem = _on_the_better_scale(problem, parts, clock)
    trials = Trials(problem, clock, progress)
    trials.try_all(candidates_for(problem, share))
    try:
        return _blended(trials, problem, parts, refit, interval)
    except KeyboardInterrupt:  # little is left to do, and all would be lost
        if trials.labels_learned > len(parts.train.rows) + len(parts.validation.rows):
            raise
        trials.is_interrupted = True
        return _blended(trials, problem, parts, refit, interval)


def _on_the_better_scale(problem: Problem, split: Split, clock: Deadline) -> Problem:
    """A positive, skewed label is tried on a log scale too, with quick trees. It stays there unless that is worse."""
    values, view = split.train.targets, problem.view
    if split.train.classes or min(values.min(), split.validation.targets.min()) <= 0:
        return problem
    if np.mean(problem.train.targets**3) < _SKEWED:
        return problem
    logged = Problem.of(view, split, Scale.of(split.train, is_log=True), problem.metric)
    trees = Trees(view.blocks(1, TREE_COMPONENTS), 150, 0.05, 20_000)
    plain, found = (
        trees.outputs(trees.fit(each, Deadline(clock.seconds_left / 10)), view, each.train, each.validation.rows)
        for each in (problem, logged)
    )
    if problem.metric.sign > 0:
        lift = float(np.var(found - logged.validation.matrix())) * logged.scale.spread**2 / 2
        logged = logged._replace(scale=logged.scale._replace(lift=lift))
    error = standard_error(problem.influence(plain) - logged.influence(found), unit=0)
    if problem.metric.merit(problem.score(plain)) > problem.metric.merit(logged.score(found)) + error:
        return problem
    split.notes.append(
        "the labels are positive and skewed, and were learned on a log scale, which validates as well or better"
    )
    return logged


def _blended(trials: Trials, problem: Problem, split: Split, refit: bool, interval: float | None) -> Model:
    if trials.blends is None:
        bounds, blends = blends_by_reach(problem, trials.outputs(), trials.outputs(False), trials.outputs_given)
        if refit and len(split.validation.rows) > len(split.train.rows):
            blends = recalibrated(problem, bounds, blends, trials.outputs_given)
        trials.blends = bounds, blends
    return model_of(trials, problem, split, *trials.blends, refit, interval)


def model_of(
    trials: Trials,
    problem: Problem,
    split: Split,
    bounds: list[float],
    blends: list[Blend],
    refit: bool,
    interval: float | None,
) -> Model:
    """The model that blends some of the trials, with its predictions and its scores."""
    view, metric, no_graph, held = problem.view, problem.metric, trials.best_without_graph(), trials.outputs()
    names = list(dict.fromkeys(name for blend in reversed(blends) for name in blend.weights))
    names += [no_graph] * (no_graph not in names)
    alone = None  # where the other blends have met too few nodes without edges
    if bounds and np.count_nonzero(view.degrees[problem.validation.rows] == 0) < ENOUGH_TO_JUDGE:
        alone = calibrated_blend(problem, {no_graph: 1.0}, held[no_graph], problem.validation.matrix())
    levels = np.searchsorted(bounds, view.reach(problem.train)[problem.validation.rows]) if bounds else 0
    by_level = [mixed(blend.weights, held) for blend in blends]
    known = problem.train
    if refit:
        known = problem.scale.scaled(split.train.joined(split.validation))
        trials.refit(names, known)

    def members() -> dict[str, Member]:
        return {name: Member(trials.done[name].candidate.learner, trials.done[name].learned) for name in names}

    leaderboard = [
        Entry(
            name=name,
            hops=trial.candidate.hops,
            validation_score=problem.score(trial.outputs),
            seconds=trial.seconds,
            weight=blends[-1].weights.get(name, 0.0),
            was_cut=trial.was_cut,
        )
        for name, trial in trials.done.items()
    ]
    parts = split.parts(view.graph.num_nodes)
    model = Model(
        leaderboard=sorted(leaderboard, key=lambda entry: -metric.merit(entry["validation_score"])),
        scoring=metric,
        validation_score=problem.score(np.choose(np.reshape(levels, (-1, 1)), by_level)),
        validation_score_without_labels=problem.score(by_level[0]),
        no_graph_validation_score=problem.score(held[no_graph]),
        classes=known.classes,
        label=target_of(view.data).name,
        notes=list(split.notes),
        directed=view.graph.directed,
        weighted=view.graph.weighted,
        reading=view.data.reading,
        refitted=refit,
        seed=view.seed,
        device=view.device,
        schema=view.schema,
        encoders=copy(view.encoders),
        scale=problem.scale,
        profile=Profile.of(view, parts),
        members=members(),
        bounds=bounds,
        blends=blends,
        alone=alone,
    )
    outputs, levels = model.blended(view, known, np.arange(view.graph.num_nodes))
    is_wanted = parts == NO_PART
    if reason := metric.why_undefined(split.test):
        model.notes += [f"the test nodes give no score: {reason}"] * bool(len(split.test.rows))
    else:
        _score(model, view, split, outputs, no_graph, is_wanted & (view.data.parts is None))
    if reason := metric.why_undefined(problem.truth):
        model.notes.append(f"the validation nodes give no score: {reason}")
    if refit and view.data.parts is None and is_wanted.any() and not trials.is_interrupted:
        everything = problem.scale.scaled(split.train.joined(split.validation).joined(_learnable(split.test)))
        try:
            trials.refit(names, everything)
            last = replace(model, members=members(), encoders=copy(view.encoders), notes=[*model.notes, _LAST_LESSON])
            last.profile = Profile.of(view, np.where(parts == TEST, TRAIN, parts).astype(np.int8))
            outputs[is_wanted], levels[is_wanted] = last.blended(view, everything, np.flatnonzero(is_wanted))
            model = last
        except KeyboardInterrupt:
            trials.is_interrupted = True
    model.was_cut, model.notes = trials.was_cut, model.notes + trials.notes() + list(model.range_notes(interval))
    model.prediction = model.prediction_of(view.data, outputs, levels, known, parts, interval)
    return model


def _learnable(labels: Labels) -> Labels:
    return labels if labels.classes is None else labels.take(labels.targets < labels.width)


def _score(
    model: Model, view: View, split: Split, outputs: Matrix, no_graph: str, is_wanted: NDArray[np.bool_]
) -> None:
    """As large a share of the test nodes is scored without its edges as the wanted nodes have none."""
    metric, test, (learner, learned) = model.scoring, split.test, model.members[no_graph]
    outputs, without_graph = outputs[test.rows], learner.outputs(learned, view, None, test.rows)
    is_alone = view.degrees == 0
    more = is_alone[is_wanted].mean() - is_alone[test.rows].mean() if is_wanted.any() and model.alone else 0
    if more > _FEW_ALONE:
        chosen = np.random.default_rng(model.seed).random(len(outputs)) < more
        outputs[chosen] = without_graph[chosen]
        model.notes.append(
            f"many nodes to predict have no edges, so {more:.0%} of the test nodes were scored without theirs"
        )
    outputs = model.scale.restored(outputs)
    model.test_score, model.test_error = metric.score(outputs, test), metric.error(outputs, test, split.clusters)
    model.no_graph_score = metric.score(model.scale.restored(without_graph), test)
    model.guess_score = guess_score(metric, split.train, test)
    model.test_nodes = len(test.rows)
    if metric.name == "ROC AUC":
        model.average_precision = SCORES["ap"]._replace(positive=metric.positive).score(outputs, test)
        model.positive_share = float(np.mean(test.targets == metric.positive))
