"""Hop features as a step of a scikit-learn pipeline."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hoplens.data.align import as_dataset
from hoplens.data.columns import NUMERIC_KINDS
from hoplens.data.dataset import Dataset, without
from hoplens.data.join import node_rows
from hoplens.data.labels import Task, target_of_values
from hoplens.data.matrix import Matrix, is_sparse
from hoplens.engine.aggregates import AggregateName
from hoplens.errors import InputError
from hoplens.graph.graph import Graph
from hoplens.learn.hops import HopTable, hop_table, known_labels, label_blocks, value_blocks
from hoplens.learn.relations import Relations
from hoplens.names import distinct_names

__all__ = ["HopFeatures"]
_KEPT_TABLES = 4


class _Tables(dict[Any, HopTable]):
    """The tables that a transformer and its clones have made. In a worker, all that it is sent share one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _worker_tables, ()


@cache
def _worker_tables() -> _Tables:
    return _Tables()


def _contents_key(data: Dataset) -> tuple[Any, ...]:
    """Changes when the graph or the features do, in place too."""
    x = data.x
    rows = data.edge_rows
    arrays = [
        *data.graph.csr,
        data.times,
        *((rows.sources, rows.targets, rows.kinds, *rows.columns.values()) if rows else ()),
    ]
    arrays += [*(data.nearby.csr if data.nearby else ()), *((x.data, x.indices, x.indptr) if is_sparse(x) else (x,))]
    checks = [zlib.crc32(np.ascontiguousarray(array).reshape(-1).data) for array in arrays if array is not None]
    return (
        *checks,
        joblib.hash(
            (
                data.columns,
                data.reading,
                {name: each.cells.to_pylist() for name, each in data.table.items() if each.kind not in NUMERIC_KINDS},
            )
        ),
    )


def _fill_gaps(values: Matrix) -> None:
    """Each gap takes its column's mean."""
    for column in values.T:
        if (is_gap := np.isnan(column)).any():
            column[is_gap] = 0 if is_gap.all() else column[~is_gap].mean()


def _node_ids(nodes: Any) -> NDArray[Any]:
    ids = (
        nodes.to_numpy()
        if hasattr(nodes, "to_numpy")
        else np.asarray(nodes, None if hasattr(nodes, "dtype") else object)
    )
    if ids.ndim != 1 and ids.shape[1:] != (1,):
        raise InputError(f"X must be node ids, as a vector or one column; received shape {ids.shape}")
    return ids.reshape(-1)


class HopFeatures(TransformerMixin, BaseEstimator):
    """Holds a graph and all its features. `fit` and `transform` take node ids, and give those nodes' `hop_features`.

    The columns that need no labels are computed once, for all clones and folds. The label columns use only the
    `y` given to `fit`, so cross-validation is sound. Where no neighbour or no label gives a value, the column's mean
    stands in, so that there are no gaps but those in the node's own columns.

    >>> import hoplens as hl
    >>> step = HopFeatures(*hl.example("six-nodes"), hops=1).fit([0, 1, 5], ["a", "a", "b"])
    >>> step.get_feature_names_out().tolist()
    ['1', '1_mean_1', 'degree', 'label_a_1', 'label_b_1']
    >>> step.transform([3]).round(2).tolist()
    [[3.0, 1.67, 3.0, 0.5, 0.5]]

    Args:
        graph: a `Dataset`, whose own labels are not used; or the graph, a PyG `Data` or an `AnnData`.
        x: the features of all its nodes, or None.
        hops: how far to look.
        aggregates: those to take at the first hop.
        use_labels: whether `y` gives label columns.
        task: "classes" or "numbers"; by default as `y` shows.
        seed: deals the nodes into the folds that keep a label from returning.
    """

    def __init__(
        self,
        graph: Dataset | Graph,
        x: Any = None,
        hops: int = 2,
        aggregates: Sequence[AggregateName] = ("mean",),
        *,
        use_labels: bool = True,
        task: Task | None = None,
        seed: int = 0,
    ) -> None:
        self.graph = graph
        self.x = x
        self.hops = hops
        self.aggregates = aggregates
        self.use_labels = use_labels
        self.task = task
        self.seed = seed
        self._tables = _Tables()

    def __sklearn_clone__(self) -> HopFeatures:
        """Share the graph, the features and the tables, which the default would copy."""
        clone = type(self)(**self.get_params(deep=False))
        clone._tables = self._tables
        if hasattr(self, "_sklearn_output_config"):
            clone._sklearn_output_config = dict(self._sklearn_output_config)
        return clone

    def _table(self, data: Dataset, relations: Relations) -> HopTable:
        blocks = value_blocks(data, relations, self.hops, self.aggregates)
        key = _contents_key(data), tuple(blocks), self.seed
        table = self._tables.get(key)
        if table is None:
            for old in list(self._tables)[: 1 - _KEPT_TABLES]:
                self._tables.pop(old, None)
            table = self._tables[key] = hop_table(data, relations, blocks, {}, self.seed)
            _fill_gaps(table.values[:, table.own_width :])
        return table

    def fit(self, X: Any, y: Any = None) -> HopFeatures:
        """Take the labels `y`, in one column or several, of the nodes whose ids are `X`. Returns the transformer."""
        names = [str(name) for name in getattr(y, "columns", [getattr(y, "name", None)])]
        data = without(as_dataset(self.graph, self.x).all_features(), names)
        rows, relations = node_rows(data.graph, _node_ids(X), "X"), Relations(data)
        tables = [self._table(data, relations)]
        if y is not None and self.use_labels:
            given = np.asarray(y)
            if given.shape[:1] != (len(rows),) or given.ndim > 2:
                raise InputError(f"y must hold a label for each of the {len(rows)} ids; received shape {given.shape}")
            labels = np.full((data.graph.num_nodes, given.size // max(len(rows), 1)), None, object)
            labels[rows] = given.reshape(len(rows), -1)
            names = names if len(names) == labels.shape[1] else [f"label{i + 1}" for i in range(labels.shape[1])]
            targets = (target_of_values(each, name, str, self.task) for name, each in zip(names, labels.T, strict=True))
            data = replace(data, targets=tuple(targets), task=self.task)
            blocks = label_blocks(data, relations, self.hops)
            tables.append(hop_table(data, relations, blocks, known_labels(data)[0], self.seed))
            _fill_gaps(tables[-1].values)
        self.graph_, self.blocks_, self.n_features_in_ = data.graph, [table.values for table in tables], 1
        self.names_ = distinct_names([name for table in tables for name in table.names])
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """Return a row for each of the node ids `X`."""
        check_is_fitted(self)
        rows = node_rows(self.graph_, _node_ids(X), "X")
        return np.hstack([block[rows] for block in self.blocks_], dtype=self.blocks_[0].dtype)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Return the names of the columns. `input_features` is ignored."""
        check_is_fitted(self)
        return np.array(self.names_, object)
