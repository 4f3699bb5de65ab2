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
        labels: each node's number, or its likeliest class; under balanced accuracy, the likeliest for its rarity.
        probabilities: nodes x classes; None for numbers.
        classes: the classes, in the order of those columns; None for numbers.
        used_labels: whether known labels of other nodes went into it.
        notes: where the data differs from that of training.
        lower: with `interval=`, the lower end of each number's range.
        upper: the upper end.
        parts: "train", "val" or "test" for each node that had that part in training; else None.
    """

    used_labels: bool = False
    notes: tuple[str, ...] = ()
    lower: NDArray[np.float64] | None = None
    upper: NDArray[np.float64] | None = None
    parts: NDArray[Any] | None = None

    def only(self, rows: NDArray[Any]) -> Prediction:
        """Return the prediction for some of its `rows`."""

        def some(values: Any) -> Any:
            return values[rows] if isinstance(values, np.ndarray) else values

        prediction = Prediction(*map(some, self))
        vars(prediction).update({name: some(value) for name, value in vars(self).items()})
        return prediction

    def outputs(self) -> NDArray[Any]:
        """Return the probabilities, or the numbers as one column."""
        return self.labels[:, None] if self.probabilities is None else self.probabilities

    def columns(self) -> tuple[list[str], list[NDArray[Any]]]:
        """Return the names and the columns of a table: `id`, `prediction`, `p_CLASS` or the range, and `part`."""
        named = [("id", self.ids), ("prediction", self.labels)]
        if self.probabilities is not None and self.classes is not None:
            named += zip((f"p_{name}" for name in self.classes), self.probabilities.T, strict=True)
        if self.lower is not None and self.upper is not None:
            named += [("lower", self.lower), ("upper", self.upper)]
        if self.parts is not None:
            named.append(("part", np.where(np.equal(self.parts, np.array(None)), "", self.parts)))
        return [name for name, _ in named], [column for _, column in named]
