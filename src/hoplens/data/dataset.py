"""A graph together with what is known of its nodes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.features import optional_features
from hoplens.data.matrix import Features, in_memory, is_sparse, numbered_columns
from hoplens.errors import InputError, examples
from hoplens.graph.graph import Graph


@dataclass(frozen=True)
class Dataset:
    """A graph, and what is known of its nodes. Row i of each array belongs to graph.ids[i].

    Attributes:
        graph: the graph, with the report of how it was read.
        x: the features as an array or a sparse matrix, or None if there are none.
        columns: the features' names.
        labels: each node's label as text, or None for an unlabelled node. Numbers are spelled as Python reads them.
        split: each node's part ("train", "val", "test") as the table spells it, or None.
        texts: the node table's text columns by name, with None for an empty cell.
    """

    graph: Graph
    x: Any = None
    columns: list[str] = field(default_factory=list)
    labels: NDArray[Any] | None = None
    split: NDArray[Any] | None = None
    texts: dict[str, NDArray[Any]] = field(default_factory=dict)

    @property
    def has_names(self) -> bool:
        """False for a matrix, whose columns are only numbered."""
        return self.x is None or self.columns != numbered_columns(self.x)

    def describe(self) -> dict[str, Any]:
        """Return what `hoplens info` shows: the counts of nodes, edges and components, the degrees and the columns."""
        graph = self.graph
        degrees = graph.degrees if graph.num_nodes else np.zeros(1, int)
        return {
            "nodes": graph.num_nodes,
            "edges": graph.num_edges,
            "components": graph.num_components,
            "largest_component": int(np.bincount(graph.components).max(initial=0)),
            "directed": graph.directed,
            "weighted": graph.weighted,
            "degree": {
                "min": degrees.min(),
                "median": np.median(degrees),
                "mean": degrees.mean(),
                "max": degrees.max(),
            },
            "features": len(self.columns),
            "columns": self.columns,
        }

    def padded(self) -> Dataset:
        """Return the data set in memory, with rows of missing values for the nodes that only the edges name."""
        count = self.graph.num_nodes
        return replace(
            self,
            x=_padded(in_memory(self.x), count, np.nan),
            labels=_padded(self.labels, count, None),
            split=_padded(self.split, count, None),
            texts={name: _padded(column, count, None) for name, column in self.texts.items()},
        )

    def features(self) -> Any:
        """Return x, which must exist."""
        if self.x is None:
            skipped = self.graph.report.skipped_columns
            raise InputError(
                "there are no features: give a table with a numeric column (`nodes=`) or a matrix (`features=`)"
                + (f"; these columns hold text: {examples(skipped, 6)}" if skipped else "")
            )
        return self.x

    def all_features(self) -> Features:
        """Return the numbers and the text columns under their names, in a form that any call takes for x."""
        features = optional_features(self.graph, self.x)
        return features._replace(names=self.columns if self.has_names else None, texts=self.texts)

    def labels_and_split(self) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """Return the labels, which must exist, and the split if there is one."""
        if self.labels is None:
            raise InputError("there are no labels: name a column of the node table with `label=`")
        return self.labels, self.split


def _padded(values: Any, rows: int, missing: Any) -> Any:
    if values is None or values.shape[0] == rows:
        return values
    dtype = object if missing is None else values.dtype if values.dtype.kind == "f" else np.float64
    more = np.full((rows - values.shape[0], *values.shape[1:]), missing, dtype)
    return np.concatenate([values.toarray() if is_sparse(values) else values, more])
