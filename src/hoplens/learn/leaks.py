"""Features that give the label away. One that equals it is refused; one that predicts it almost alone is named."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.arrow import is_text
from hoplens.data.columns import coded_words, places_among
from hoplens.data.dataset import Dataset, target_of
from hoplens.data.matrix import as_array, is_sparse
from hoplens.errors import InputError, shown
from hoplens.graph.graph import points_of
from hoplens.learn.relations import STATISTICS, Relations
from hoplens.learn.split import Labels

_SAMPLE = 1000  # labelled nodes
_MOST_COLUMNS = 512  # of more, only those that could equal the label are looked at
_BY_CHANCE = 1e-3  # a few labels may equal a column by chance; this bounds the risk of refusing for that
_ALMOST_ALONE = 0.97  # of the labels' variance
_MOST_EDGES = 5_000_000  # whose columns are summed for this
_LEAST_LABELS = 30  # to say so


def _columns(data: Dataset, rows: NDArray[np.intp], label: NDArray[np.float64]) -> Iterator[tuple[str, Any, Any]]:
    """What each column is called, its values as numbers, and where it equals the label."""
    points = points_of(data.graph)
    for i, values in enumerate(() if points is None else points.coordinates.T):
        if len(values) == data.graph.num_nodes:
            yield f"coordinate {i + 1} of the graph's points", None, np.isclose(values[rows], label, 1e-6, 0)
    if data.x is not None:
        x = data.x.reshape(data.graph.num_nodes, -1)[rows]
        chosen = np.arange(x.shape[1])
        if len(chosen) > _MOST_COLUMNS:
            filled = np.bincount(x.indices, x.data != 0, len(chosen)) if is_sparse(x) else (x != 0).sum(axis=0)
            chosen = np.flatnonzero(filled == np.count_nonzero(label))[:_MOST_COLUMNS]
        for i, values in zip(chosen, as_array(x[:, chosen]).T, strict=True):
            yield f"the column {shown(data.columns[i])}", values, np.isclose(values, label, 1e-6, 0)
    relations = Relations(data)
    of_edges = (
        relations.of_edges
        if data.edge_rows and data.edge_rows.columns and len(data.edge_rows.sources) < _MOST_EDGES
        else []
    )
    for _, columns in relations.edge_totals(of_edges):
        for name, statistics in columns.items():
            means = statistics[rows, STATISTICS.index("mean")]
            yield f"the edges' column {shown(name)}", means, np.False_  # a label may well be made of them
    target = target_of(data)
    for name, column in data.table.items():
        if column.kind == "category" or (name in data.reading.get("link", ()) and is_text(column.cells)):
            codes, found = coded_words(column.cells)
            is_equal = np.append(places_among(found, target.values), -2)[codes[rows]] == target.codes[rows]
            yield f"the column {shown(name)}", np.where(codes < 0, np.nan, codes)[rows], is_equal


def check_leaks(data: Dataset, known: Labels) -> list[str]:
    """Refuse a feature that equals the known labels. Returns notes on those that come close."""
    known = known.take(np.random.default_rng(0).permutation(len(known.rows))[:_SAMPLE])
    target, y = target_of(data), known.matrix()
    counts = np.unique(known.targets, return_counts=True)[1]
    chance = np.exp(counts @ np.log(counts / len(y))) * (len(data.columns) + len(data.table) + 1)
    close = []
    for name, values, is_equal in _columns(data, known.rows, target.numbers[target.codes[known.rows]]):
        if chance < _BY_CHANCE and is_equal.all():
            raise InputError(f"{name} equals the labels, so any score would be false. Leave it out")
        if values is not None and len(y) >= _LEAST_LABELS:
            # Nodes that lie next to each other in this column differ little in their labels if it predicts them.
            steps = np.diff(y[values.argsort(kind="stable")], axis=0)
            if np.square(steps).sum() < 2 * (1 - _ALMOST_ALONE) * np.square(y - y.mean(axis=0)).sum():
                close.append(name.removeprefix("the column "))
    if not close:
        return []
    named = " and ".join(close[:3])
    return [f"{named} predicts the labels almost alone; leave it out if it is known only once the label is"]
