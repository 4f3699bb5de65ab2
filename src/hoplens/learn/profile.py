"""What a model remembers of its training data, to tell which rows it has learned from, and when new data differs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Matrix, as_array, is_sparse
from hoplens.data.splits import NO_PART, Parts
from hoplens.errors import counted, examples
from hoplens.graph.ids import hashed
from hoplens.learn.encoding import sample_of
from hoplens.learn.view import View

_MOST_COLUMNS = 512
_KEY_COLUMNS = 16
_LEAST_ROWS = 20  # fewer say little of a distribution
_FAR = 0.3  # a share of a column's cells that lie outside nearly all of training's, or that are newly missing
_DEGREE_FACTOR = 1.7


class Profile(NamedTuple):
    keys: NDArray[np.uint64]  # of the labelled nodes, ascending. They hold no label.
    parts: Parts  # theirs
    columns: Matrix  # for each of the first numbers: its 1% and 99% quantiles, and its share of gaps
    graph: NDArray[np.float64]  # the mean degree, and the share of the nodes of which nothing is known

    @staticmethod
    def of(view: View, parts: Parts) -> Profile:
        keys, values = _keys(view)[parts != NO_PART], _sample(view)
        filled = np.where(np.isnan(values).all(axis=0), 0, values)
        columns = np.vstack(
            [np.nanquantile(filled, (0.01, 0.99), axis=0).reshape(2, -1), np.isnan(values).mean(axis=0)]
        )
        graph = np.array([view.graph.degrees.mean(), _is_blank(view).mean()])
        return Profile(np.sort(keys), parts[parts != NO_PART][keys.argsort()], columns, graph)

    def parts_of(self, view: View) -> Parts:
        """The part that each node had in training. A node is known again by its id together with its values."""
        keys = _keys(view)
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        parts = np.where(self.keys[places] == keys, self.parts[places], NO_PART).astype(np.int8)
        # With few distinct values, some nodes of another graph agree by chance. Those of the same graph all do.
        same_ids = np.isin(keys >> np.uint64(16), self.keys >> np.uint64(16))
        return parts if (parts != NO_PART).sum() >= 0.8 * same_ids.sum() else np.full(len(keys), NO_PART, np.int8)

    def differences(self, view: View) -> list[str]:
        notes, blank, degree = [], _is_blank(view), view.graph.degrees.mean() if view.graph.num_nodes else 0
        if len(blank) and blank.mean() > self.graph[1] + 0.05:
            notes.append(
                f"{counted(int(blank.sum()), 'node')} in the edges have no values, so their neighbours' predictions "
                "are worse than they could be. Give all the rows and edges, and choose the new ones with `only=`"
            )
        if not 1 / _DEGREE_FACTOR < (degree + 0.5) / (self.graph[0] + 0.5) < _DEGREE_FACTOR:
            notes.append(f"a node has {degree:.1f} neighbours on average, against {self.graph[0]:.1f} in training")
        values, (low, high, gaps) = _sample(view), self.columns
        values = values[~np.isnan(values).all(axis=1)] if values.shape[1] > 1 else values
        if len(values) >= _LEAST_ROWS:
            names = np.array(view.schema.columns or range(1, view.schema.width + 1), object)[: values.shape[1]]
            is_far = ((values < low) | (values > high)).mean(axis=0) > _FAR
            if len(far := names[is_far & (names != view.data.reading.get("time"))]):
                notes.append(f"many values of {examples(far, 6)} lie outside the range of training")
            if len(gappy := names[np.isnan(values).mean(axis=0) > gaps + _FAR]):
                notes.append(f"{examples(gappy, 6)} have far more gaps than in training")
        return notes


def _sample(view: View) -> Matrix:
    return as_array(sample_of(view.numbers, 0)[:, :_MOST_COLUMNS]).astype(np.float64)


def _is_blank(view: View) -> NDArray[np.bool_]:
    x = view.numbers
    if is_sparse(x) or not x.shape[1]:
        return np.zeros(x.shape[0], bool)
    return np.isnan(x[:, :8]).all(axis=1) & np.isnan(x[:, -8:]).all(axis=1)


def _keys(view: View) -> NDArray[np.uint64]:
    """48 bits from each node's id, and 16 from its numbers or, if there are none, its degree."""
    x = view.numbers
    if not x.shape[1]:
        sums = view.graph.degrees
    else:  # whole numbers, whose sum is the same in any order
        with np.errstate(over="ignore"):
            bits = np.nan_to_num(as_array(x[:, :_KEY_COLUMNS])).astype(np.float32).view(np.int32)
        sums = bits @ (1 + np.arange(bits.shape[1])) + (x != 0).sum(axis=1)
    return hashed(view.graph.ids, 0) << np.uint64(16) | hashed(sums, 0) >> np.uint64(48)
