"""A trained model on a data set: its predictions, and its scores where the labels allow."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset
from hoplens.data.placement import inverse
from hoplens.data.prediction import Prediction
from hoplens.data.splits import TEST, TRAIN, VALIDATION
from hoplens.errors import InputError, counted
from hoplens.learn.model import Model
from hoplens.learn.scores import guess_score
from hoplens.learn.split import part_labels


class _Fields(NamedTuple):
    prediction: Prediction
    validation_score: float | None
    test_score: float | None
    notes: list[str]


class Evaluation(_Fields):
    """What `evaluate` returns.

    Attributes:
        prediction: for every node.
        validation_score: None if there are no validation nodes, or the model read their labels.
        test_score: on the labels that it was not shown. None if there are none, or a note says why.
        notes: where the data differs from that of training, and which blend was used.
        test_error: the test score's standard error.
        guess_score: that of always guessing the commonest class among those nodes, or their mean.
        test_nodes: how many were scored.
    """

    test_error: float | None = None
    guess_score: float | None = None
    test_nodes: int = 0


def evaluate(model: Model, dataset: Dataset) -> Evaluation:
    """Score a model on labels that it is not shown: those of the test nodes or, with no split, all that are new to it.

    Args:
        model: a blend or a GCN, as `fit` or `load` gives it.
        dataset: as `read_dataset` gives it.

    Returns:
        The predictions, the scores and notes.
    """
    if not isinstance(model, Model):
        raise InputError("`evaluate` takes one model; of several labels, give each in turn: models[label]")
    data = model.aligned(as_dataset(dataset))
    if data.targets and (data.parts is None or not (data.parts == TEST).any()):
        is_learned, notes = _was_learned(model, data), data.notes
        if model.profile is None:
            notes += ("this model cannot tell which nodes it learned from; if any are here, give a split",)
        elif not is_learned.any() and model.profile.shares_ids(model.view_of(data)):
            notes += ("some ids are those of training but their nodes differ, so they were taken for new ones",)
        data = replace(data, parts=np.where(is_learned, TRAIN, TEST).astype(np.int8), notes=notes)
    return scored(model, data, model.predicted(data))


def _was_learned(model: Model, data: Dataset) -> NDArray[np.bool_]:
    if model.profile is None:
        return np.zeros(data.graph.num_nodes, bool)
    return np.isin(model.profile.parts_of(model.view_of(data)), (TRAIN, VALIDATION))


def scored(model: Model, data: Dataset, prediction: Prediction) -> Evaluation:
    """The scores of a prediction on the split of aligned data."""
    metric, notes = model.scoring, list(prediction.notes)
    if not data.targets or data.parts is None:
        return Evaluation(prediction, None, None, notes)
    outputs = prediction.outputs() if data.order is None else prediction.outputs()[inverse(data.order)]
    validation, test = (part_labels(data, part, model.classes) for part in (VALIDATION, TEST))
    is_unseen = not (prediction.used_labels or metric.why_undefined(validation))
    validation_score = metric.score(outputs[validation.rows], validation) if is_unseen else None
    if (is_learned := _was_learned(model, data)[test.rows]).any():
        notes.append(f"left out {counted(int(is_learned.sum()), 'test node')} that the model has learned from")
        test = test.take(~is_learned)
    if reason := metric.why_undefined(test):
        reason = reason if len(test.rows) else "no labelled node is new to the model"
        return Evaluation(prediction, validation_score, None, [*notes, f"there is no test score: {reason}"])
    outputs, clusters = outputs[test.rows], model.view_of(data).relations.together().clusters(model.seed, 0)
    score, guess = metric.score(outputs, test), guess_score(metric, test, test)
    if metric.merit(score) < metric.merit(guess):
        notes.append("the model does worse here than always guessing the same, so do not rely on it for this data")
    found = Evaluation(prediction, validation_score, score, notes)
    found.test_error, found.guess_score, found.test_nodes = metric.error(outputs, test, clusters), guess, len(test.rows)
    return found
