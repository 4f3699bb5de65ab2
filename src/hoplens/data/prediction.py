"""What a model says of each node."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.graph.ids import Ids


class _Fields(NamedTuple):
    ids: Ids
    labels: NDArray[Any]
    probabilities: NDArray[np.float32] | None
    classes: list[Any] | None


class Prediction(_Fields):
    """What a model says of each node.

    Attributes:
        ids: the nodes: in the order of the table's rows, or else of the graph.
        labels: the likeliest class of each node, or its number.
        probabilities: nodes x classes; None for numbers.
        classes: the classes, in the order of those columns; None for numbers.
        used_labels: whether known labels of other nodes went into it.
        notes: where the data differs from that of training.
    """

    used_labels: bool = False
    notes: tuple[str, ...] = ()

    @staticmethod
    def of(ids: Ids, outputs: NDArray[Any], classes: list[Any] | None, used_labels: bool = False) -> Prediction:
        """Return that of these `ids` from `outputs`: a column for each of `classes`, or one of numbers.

        `used_labels` says whether known labels went into them.
        """
        if classes is None:
            prediction = Prediction(ids, outputs[:, 0].astype(np.float64), None, None)
        else:
            labels = np.fromiter(classes, object)[outputs.argmax(axis=1)]
            prediction = Prediction(ids, labels, outputs.astype(np.float32), classes)
        prediction.used_labels = used_labels
        return prediction

    def outputs(self) -> NDArray[Any]:
        """Return the probabilities, or the numbers as one column."""
        return self.labels[:, None] if self.probabilities is None else self.probabilities

    def columns(self) -> tuple[list[str], list[NDArray[Any]]]:
        """Return the names and the columns of a table: `id`, `prediction`, and a `p_CLASS` for each class."""
        names, columns = ["id", "prediction"], [self.ids, self.labels]
        if self.probabilities is None or self.classes is None:
            return names, columns
        return [*names, *(f"p_{name}" for name in self.classes)], [*columns, *self.probabilities.T]
