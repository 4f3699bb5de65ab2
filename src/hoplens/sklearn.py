"""Hop features as a step of a scikit-learn pipeline."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hoplens.data.by_node import ByNode
from hoplens.data.containers import unpacked
from hoplens.data.features import optional_features
from hoplens.data.join import node_rows
from hoplens.data.labels import Task
from hoplens.data.matrix import Features, is_sparse
from hoplens.data.supervision import own_columns
from hoplens.engine.aggregates import AggregateName
from hoplens.errors import InputError, whole_number
from hoplens.graph.graph import Graph
from hoplens.learn.hops import HopTable, checked_aggregates, hop_table
from hoplens.learn.label_columns import known_labels, label_columns
from hoplens.text import distinct_names

__all__ = ["HopFeatures"]
_KEPT_TABLES = 4


class _Tables(dict[Any, HopTable]):
    """The tables that a transformer and its clones have made. In a worker, all that it is sent share one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _worker_tables, ()


@cache
def _worker_tables() -> _Tables:
    return _Tables()


def _contents_key(features: Features) -> tuple[Any, ...]:
    """Changes when the graph or the features do, in place too."""
    x = features.values
    arrays = [*features.graph.csr, *((x.data, x.indices, x.indptr) if is_sparse(x) else (x,))]
    checks = [zlib.crc32(np.ascontiguousarray(array).reshape(-1).data) for array in arrays if array is not None]
    texts = {name: column.tolist() for name, column in features.texts.items()}
    return (*checks, x.shape, joblib.hash((features.column_names(), texts)))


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
    `y` given to `fit`, so cross-validation is sound.

    >>> import hoplens as hl
    >>> step = HopFeatures(*hl.example("six-nodes"), hops=1).fit([0, 1, 5], ["a", "a", "b"])
    >>> step.get_feature_names_out().tolist()
    ['1', '1_mean_1', 'degree', 'label_a_1', 'label_b_1']
    >>> step.transform([3]).round(2).tolist()
    [[3.0, 1.67, 3.0, 0.5, 0.5]]

    Args:
        graph: the graph, a PyG `Data` or an `AnnData`.
        x: the features of all its nodes, or None.
        hops: how far to look.
        aggregates: those to take at the first hop.
        use_labels: whether `y` gives label columns.
        task: "classes" or "numbers"; by default as `y` shows.
        seed: deals the nodes into the folds that keep a label from returning.
    """

    def __init__(
        self,
        graph: Graph,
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

    def _table(self, features: Features, hops: int) -> HopTable:
        aggregates = checked_aggregates(self.aggregates)
        key = _contents_key(features), hops, tuple(aggregates)
        table = self._tables.get(key)
        if table is None:
            for old in list(self._tables)[: 1 - _KEPT_TABLES]:
                self._tables.pop(old, None)
            table = self._tables[key] = hop_table(features, hops, aggregates)
        return table

    def fit(self, X: Any, y: Any = None) -> HopFeatures:
        """Take the labels `y` of the nodes whose ids are `X`. Returns the transformer."""
        features = optional_features(*unpacked(self.graph, self.x), without=own_columns(y))
        graph, hops = features.graph, whole_number(self.hops, "hops")
        rows, table = node_rows(graph, _node_ids(X), "X"), self._table(features, hops)
        self.graph_, self.blocks_, names = graph, [table.values], table.names
        if y is not None and self.use_labels:
            given = np.asarray(y)
            if given.shape not in ((len(rows),), (len(rows), 1)):
                raise InputError(f"y must hold a label for each of the {len(rows)} ids; received shape {given.shape}")
            labels = np.full(graph.num_nodes, None, object)
            labels[rows] = given.reshape(-1)
            known = known_labels(labels, None, ByNode(Features(graph, None), None), self.task)
            self.blocks_.append(label_columns(graph, known, hops, whole_number(self.seed, "seed")))
            names = distinct_names([*names, *known.column_names(hops)])
        self.names_ = names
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
