"""A trained model on a data set: its predictions, and its scores where the labels allow."""

from __future__ import annotations

from typing import NamedTuple

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset
from hoplens.data.prediction import Prediction
from hoplens.data.splits import TEST, VALIDATION
from hoplens.learn.model import Model
from hoplens.learn.scores import METRICS
from hoplens.learn.split import part_labels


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


def evaluate(model: Model, dataset: Dataset) -> Evaluation:
    """Predict for a data set with all its labels but those of test nodes, and score the result on its split.

    Args:
        model: a blend or a GCN, as `fit` or `load` gives it.
        dataset: as `read_dataset` gives it.

    Returns:
        The predictions, the scores and notes.
    """
    data = model.with_labels(as_dataset(dataset))
    prediction = model.predicted(data)
    outputs = prediction.outputs()[data.graph.positions(prediction.ids).argsort()]

    def score(part: int) -> float | None:
        labels = part_labels(data, part, model.classes) if data.targets else None
        if labels is None or not len(labels.rows):
            return None
        return METRICS[model.metric].score(outputs[labels.rows], labels)

    return Evaluation(
        prediction, None if prediction.used_labels else score(VALIDATION), score(TEST), list(prediction.notes)
    )
