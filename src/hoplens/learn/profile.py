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
    graph: NDArray[np.float64]  # the mean degree, the share of the nodes of which nothing is known, and their count

    @staticmethod
    def of(view: View, parts: Parts) -> Profile:
        keys, values = _keys(view)[parts != NO_PART], _sample(view)
        filled = np.where(np.isnan(values).all(axis=0), 0, values)
        columns = np.vstack(
            [np.nanquantile(filled, (0.01, 0.99), axis=0).reshape(2, -1), np.isnan(values).mean(axis=0)]
        )
        graph = np.array([view.degrees.mean(), _is_blank(view).mean(), len(parts)])
        return Profile(np.sort(keys), parts[parts != NO_PART][keys.argsort()], columns, graph)

    def parts_of(self, view: View) -> Parts:
        """The part that each node had in training. Ids tell that only if their nodes are largely as they were."""
        keys, none = _keys(view), np.full(view.graph.num_nodes, NO_PART, np.int8)
        places = (self.keys >> 16).searchsorted(keys >> 16).clip(max=len(self.keys) - 1)
        is_known = self.keys[places] >> 16 == keys >> 16
        for shift in (8, 0) if is_known.any() else ():  # the values; if they tell nothing, the neighbours
            own, theirs = ((each >> shift & 255).astype(np.intp) for each in (self.keys, keys))
            chance = np.square(np.bincount(own) / len(own)).sum()
            if chance < 0.9 and np.mean((own[places] == theirs)[is_known]) < (1 + chance) / 2:
                return none
            if chance < 0.9:
                break
        return np.where(is_known, self.parts[places], none)

    def shares_ids(self, view: View) -> bool:
        return bool(np.isin(_keys(view) >> 16, self.keys >> 16).any())

    def differences(self, view: View) -> list[str]:
        notes, blank, degree = [], _is_blank(view), view.degrees.mean() if view.graph.num_nodes else 0
        if len(blank) and blank.mean() > self.graph[1] + 0.05:
            notes.append(
                f"{counted(int(blank.sum()), 'node')} in the edges have no values, so their neighbours' predictions "
                "are worse than they could be. Give all the rows and edges, and choose the new ones with `only=`"
            )
        elif view.data.reading.keys() & {"coordinates", "link"} and len(blank) < self.graph[2] / 10:
            notes.append(
                f"these {counted(len(blank), 'row')} were joined only to each other, where training had "
                f"{self.graph[2]:,.0f}. Give all the rows, and choose the new ones with `only=`"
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
    """48 bits from each node's id; 8 from its numbers, coarsely; and 8 from one neighbour that is likely to stay."""
    x, ids, (offsets, senders, *_) = view.numbers, hashed(view.graph.ids, 0), view.graph.csr
    with np.errstate(over="ignore"):
        bits = np.nan_to_num(as_array(x[:, :_KEY_COLUMNS])).astype(np.float32).view(np.int32)
    values = hashed((bits + (1 << 19) >> 20) @ (1 + np.arange(bits.shape[1])) + (x != 0).sum(axis=1) * is_sparse(x), 0)
    least = np.minimum.reduceat(np.append(ids[senders], ids.max(initial=0)), offsets[:-1]) * (view.graph.degrees > 0)
    return ids << 16 | (values & 255) << 8 | least & 255
