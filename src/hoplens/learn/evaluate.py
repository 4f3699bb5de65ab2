"""A trained model on a data set: its predictions, and its scores where the labels allow."""

from __future__ import annotations

from typing import Any, NamedTuple

from hoplens.data.by_node import ByNode
from hoplens.data.dataset import Dataset
from hoplens.data.prediction import Prediction
from hoplens.data.splits import without_test_labels
from hoplens.data.supervision import score_outputs
from hoplens.errors import examples
from hoplens.learn.model import Model


class Evaluation(NamedTuple):
    """What `evaluate` returns.

    Attributes:
        prediction: for every node.
        validation_score: None if there are no validation nodes, or the model read their labels.
        test_score: None if there are no test nodes.
        notes: where the data differs from that of training, and which blend was used.
    """

    prediction: Prediction
    validation_score: float | None
    test_score: float | None
    notes: list[str]


def evaluate(model: Any, dataset: Dataset) -> Evaluation:
    """Predict for a data set with all its labels but those of test nodes, and score the result on its split.

    Args:
        model: a blend or a GCN, as `fit` or `load` gives it.
        dataset: as `read_dataset` gives it. Read it as that of training was: see `model.directed` and `.weighted`.

    Returns:
        The predictions, the scores and notes.
    """
    features, notes = dataset.all_features(), []
    by_node = ByNode(features, None)
    prediction = model.predict(dataset.graph, features, without_test_labels(dataset.labels, dataset.split, by_node))
    scores = score_outputs(prediction.outputs(), model.classes, model.metric, dataset.labels, dataset.split, by_node)
    if model.weighted != dataset.graph.weighted:
        notes.append(f"the model was trained {'with' if model.weighted else 'without'} edge weights, unlike this graph")
    if unused := model.schema.unused(features):
        notes.append(f"the model does not use {examples(unused, 6)}")
    if prediction.used_labels:
        notes.append("used the blend that reads the known labels, other than those of test nodes")
    elif isinstance(model, Model):
        notes.append("no labels are known, so the blend that needs none was used (`label=` names a column of them)")
    validation_score = None if prediction.used_labels else scores["validation_score"]
    return Evaluation(prediction, validation_score, scores["test_score"], notes)
