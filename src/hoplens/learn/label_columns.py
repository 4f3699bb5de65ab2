"""What is known of the neighbours' labels, as columns that never hand a node its own label back."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.by_node import ByNode
from hoplens.data.labels import Task
from hoplens.data.matrix import Features, Matrix
from hoplens.data.splits import TRAIN, given_parts
from hoplens.data.supervision import coded_labels
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule
from hoplens.errors import InputError
from hoplens.graph.graph import Graph

FOLDS = 10
MOST_CLASSES = 1000


class KnownLabels(NamedTuple):
    rows: NDArray[np.intp]  # the nodes whose labels may be used
    targets: NDArray[Any]  # their class numbers, or their values
    classes: list[Any] | None  # None: the labels are numbers

    @property
    def width(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    def matrix(self) -> Matrix:
        """A row for each of `rows`: an indicator of each class, or the value."""
        if self.classes is None:
            return self.targets[:, None].astype(np.float64)
        return (self.targets[:, None] == np.arange(self.width)).astype(np.float32)

    def column_names(self, hops: int) -> list[str]:
        return [f"label_{name}_{hop}" for hop in range(1, hops + 1) for name in self.classes or ["mean"]]


def known_labels(labels: Any, split: Any, by_node: ByNode, task: Task | None) -> KnownLabels:
    """The user's labels; given a split, only those of the training nodes, which alone decide the classes too."""
    values = by_node(labels, "labels")
    if split is not None:
        values = values.astype(object)
        values[given_parts(split, by_node) != TRAIN] = None
    found, are_numbers = coded_labels(values, ByNode(Features(by_node.graph, None), None), task)
    rows = np.flatnonzero(found.codes >= 0)
    if are_numbers:
        assert found.numbers is not None
        return KnownLabels(rows, found.numbers[found.codes[rows]], None)
    if len(found.values) > MOST_CLASSES:
        raise InputError(f"label columns take at most {MOST_CLASSES:,} classes; received {len(found.values):,}")
    return KnownLabels(rows, found.codes[rows], found.values)


def label_columns(graph: Graph, known: KnownLabels, hops: int, seed: int, folds: int = FOLDS) -> Matrix:
    """For each hop, the share of each class (or the mean label) among the labelled nodes at the end of a walk.

    A walk of two steps can return. So the nodes are dealt into folds, by the seed alone, and beyond the first hop
    a node's row is computed with the labels of its whole fold hidden.
    """
    labelled, width = known.matrix(), known.width
    start = np.zeros((graph.num_nodes, width + 1), labelled.dtype)  # the last column counts the labelled nodes
    start[known.rows, :width] = labelled
    start[known.rows, width] = 1
    out = np.full((graph.num_nodes, hops, width), np.nan, labelled.dtype)

    def walks(values: Matrix, steps: int) -> Any:
        return Rounds(Features(graph, values), Rule(include_self=False)).each(steps)

    def shares(reached: Matrix) -> Matrix:
        with np.errstate(invalid="ignore"):
            return reached[:, :width] / reached[:, width:]

    if hops:
        out[:, 0] = shares(next(walks(start, 1)))
    dealt = np.random.default_rng(seed).permutation(graph.num_nodes)
    for fold in range(folds if hops > 1 else 0):
        rows = np.sort(dealt[fold::folds])
        hidden = start[rows]
        start[rows] = 0
        for hop, reached in enumerate(walks(start, hops)):
            if hop:
                out[rows, hop] = shares(reached[rows])
        start[rows] = hidden
    return out.reshape(graph.num_nodes, hops * width)
