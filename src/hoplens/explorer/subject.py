"""What the page looks at: a data set, the columns that it offers, and the user's edits to it."""

from __future__ import annotations

from math import isfinite
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.dataset import Dataset
from hoplens.data.matrix import as_array
from hoplens.errors import InputError, as_flags, shown
from hoplens.explorer.layout import Points, layout
from hoplens.graph.convert import entries
from hoplens.graph.edges import Edges
from hoplens.graph.graph import Graph, build
from hoplens.runtime.lazy import cached_property

MOST_EDITS = 2000
_MOST_CLASSES = 20


class Edited(NamedTuple):
    graph: Graph
    names: list[str]  # the ids, as the page knows them
    values: NDArray[np.float64]
    origins: NDArray[np.intp]  # each node's row before the edits; beyond the last for a new node


class Subject:
    def __init__(self, title: str, dataset: Dataset) -> None:
        self.title, self.dataset = title, dataset
        classes = [] if dataset.labels is None else sorted({label for label in dataset.labels if label is not None})
        self._classes = classes if len(classes) <= _MOST_CLASSES else []
        self.columns = [*dataset.columns, *(f"label is {name}" for name in self._classes)] or ["random values"]
        self.notes = [as_flags(line) for line in dataset.graph.report.lines()]
        if dataset.x is None and not self._classes:
            self.notes.append("there are no features, so the values are random")

    @cached_property
    def names(self) -> list[str]:
        ids = self.dataset.graph.ids.tolist()
        names = [str(node) for node in ids]
        return names if len(set(names)) == len(names) else [repr(node) for node in ids]

    @cached_property
    def points(self) -> Points:
        return layout(self.dataset.graph)

    def _values(self, column: int) -> NDArray[np.float64]:
        x, labels, features = self.dataset.x, self.dataset.labels, len(self.dataset.columns)
        if column >= len(self.columns):
            raise InputError(f"there is no column number {column}")
        if column < features:
            return as_array(x if x.ndim == 1 else x[:, column : column + 1]).ravel().astype(np.float64)
        if labels is not None and self._classes:
            return np.where(np.equal(labels, np.array(None)), np.nan, labels == self._classes[column - features])
        return np.random.default_rng(0).standard_normal(self.dataset.graph.num_nodes).round(2)

    def edited(self, column: int, edits: Any) -> Edited:
        """Apply edits such as ["value", id, 2.5, column], ["add-node", id] and ["remove-edge", id, id]."""
        graph, values = self.dataset.graph, self._values(column)
        if not isinstance(edits, list) or len(edits) > MOST_EDITS:
            raise InputError(f"the page takes a list of at most {MOST_EDITS:,} edits")
        if not edits:
            return Edited(graph, self.names, values, np.arange(graph.num_nodes))
        names, rows = list(self.names), {name: i for i, name in enumerate(self.names)}
        sources, targets, weights = entries(graph.csr)

        def row(name: str) -> int:
            if name not in rows:
                raise InputError(f"there is no node {shown(name)}")
            return rows[name]

        for edit in edits:
            kept: Any = slice(None)
            match edit:
                case ["value", str(node), None | int() | float() as value, int(edited_column)]:
                    if value is not None and not (abs(value) < 1e300 and isfinite(value)):
                        raise InputError(f"a value must be finite; received {shown(value)}")
                    if edited_column == column:
                        values[row(node)] = np.nan if value is None else value
                case ["add-node", str(node)] if node not in rows:
                    rows[node], names, values = len(names), [*names, node], np.append(values, 0)
                case ["remove-node", str(node)]:
                    kept = (sources != row(node)) & (targets != row(node))
                    del rows[node]
                case ["add-edge" | "remove-edge" as action, str(source), str(target)]:
                    a, b = row(source), row(target)
                    kept = ~((sources == a) & (targets == b) | (sources == b) & (targets == a) & (not graph.directed))
                    if action == "add-edge":
                        sources, targets, weights = np.append(sources, a), np.append(targets, b), np.append(weights, 1)
                        kept = np.append(kept, True)
                case _:
                    raise InputError(f"this edit is not possible: {shown(edit)}")
            sources, targets, weights = sources[kept], targets[kept], weights[kept]
        origins = np.array(sorted(rows.values()), np.intp)
        edges = Edges(len(origins), None, origins.searchsorted(sources), origins.searchsorted(targets), weights)
        return Edited(build(edges, graph.directed), [names[i] for i in origins], values[origins], origins)
