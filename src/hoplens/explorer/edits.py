"""The user's edits to a graph, such as ["add-edge", "ann", "bo"], and the data set that they lead to."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hoplens.data.arrow import from_texts
from hoplens.data.dataset import Dataset, node_place, taken
from hoplens.data.labels import target_of_values
from hoplens.data.matrix import is_sparse
from hoplens.data.numbers import Notation, numbers
from hoplens.errors import InputError, shown
from hoplens.graph.convert import entries
from hoplens.graph.edges import Edges
from hoplens.graph.graph import build

MOST_EDITS = 2000


class Edited(NamedTuple):
    dataset: Dataset
    names: list[str]
    origins: NDArray[np.intp]  # each node's row before the edits; beyond the last for a new node
    values: dict[str, dict[int, float]]  # by column and row: those that the user has set


def typed_number(text: str) -> float:
    """A number as a person types it: 1.5, 1,5, 1/2 or −4. Nothing at all is a missing value."""
    if not text.strip():
        return np.nan
    parts = [part.strip() for part in text.split("/", 1)]
    try:
        notation = Notation() if "," in text else Notation(".")
        values = numbers(from_texts(parts), "", notation, str, required=True)
    except InputError:
        values = None
    with np.errstate(all="ignore"):
        value = np.nan if values is None else float(np.divide.reduce(values))
    if not abs(value) < 1e150:
        raise InputError(f"{shown(text)} is not one clear number; write it as 1500, 1.5, -4 or 1/2")
    return value


class _Draft:
    """The graph between two edits. Rows are never reused, so that a removed node takes its edges with it."""

    def __init__(self, dataset: Dataset, names: list[str]) -> None:
        self._dataset, self._names = dataset, list(names)
        self._rows = {name: row for row, name in enumerate(names)}
        self._edges = entries(dataset.graph.csr)
        self._weights: dict[tuple[int, int], float] = {}  # of the edges that have changed; 0 if removed
        self._removed: dict[tuple[int, int], float] = {}  # the weight that an edge gets back
        self._values: dict[str, dict[int, float]] = defaultdict(dict)
        self._labels: dict[int, str | None] = {}

    def _row(self, name: str) -> int:
        if name not in self._rows:
            raise InputError(f"there is no node {shown(name)}")
        return self._rows[name]

    def _name(self, row: int, name: str) -> None:
        if name in self._rows or not name:
            raise InputError(f"there is already a node {shown(name)}" if name else "a node needs a name")
        self._rows[name] = row
        self._names[row : row + 1] = [name]

    def _pair(self, source: str, target: str) -> tuple[int, int]:
        a, b = self._row(source), self._row(target)
        return (a, b) if self._dataset.graph.directed else (min(a, b), max(a, b))

    def _weight(self, pair: tuple[int, int]) -> float:
        sources, targets, weights = self._edges
        return self._weights.get(pair, weights[(sources == pair[0]) & (targets == pair[1])].sum())

    def apply(self, edit: Any) -> None:
        match edit:
            case ["value", str(node), str(text), str(column)]:
                self._values[column][self._row(node)] = typed_number(text)
            case ["label", str(node), str(label)]:
                self._labels[self._row(node)] = label or None
            case ["add-node", str(node), *_]:
                self._name(len(self._names), node)
            case ["rename", str(node), str(name)]:
                self._name(self._row(node), name)
                del self._rows[node]
            case ["remove-node", str(node)]:
                self._row(node)
                del self._rows[node]
            case ["add-edge", str(source), str(target)]:
                pair = self._pair(source, target)
                self._weights[pair] = self._weight(pair) or self._removed.get(pair) or 1.0
            case ["weight", str(source), str(target), str(text)]:
                if not (weight := typed_number(text)) > 0:
                    raise InputError(f"a weight must be above 0; received {shown(text)}")
                self._weights[self._pair(source, target)] = weight
            case ["remove-edge", str(source), str(target)]:
                pair = self._pair(source, target)
                self._removed[pair], self._weights[pair] = self._weight(pair), 0.0
            case _:
                raise InputError(f"this edit is not possible: {shown(edit)}")

    def _kept_edges(self, origins: NDArray[np.intp]) -> Edges:
        sources, targets, weights = self._edges
        pairs = np.array(list(self._weights), np.int64).reshape(-1, 2)
        kept = ~np.isin(sources.astype(np.int64) << 32 | targets, pairs[:, 0] << 32 | pairs[:, 1])
        kept &= (sources <= targets) | self._dataset.graph.directed
        ends = np.concatenate([np.column_stack([sources, targets])[kept], pairs])
        weights = np.append(weights[kept], list(self._weights.values()))
        stays = np.isin(ends, origins).all(axis=1)
        sources, targets = origins.searchsorted(ends[stays].T)
        ids = np.array([self._names[row] for row in origins], object)
        return Edges(len(origins), ids, sources, targets, weights[stays])

    def _features(self) -> Any:
        x, columns = self._dataset.x, self._dataset.columns
        if x is None:
            return None
        x, added = x.reshape(x.shape[0], len(columns)), (len(self._names) - x.shape[0], len(columns))
        x = sparse.vstack([x, sparse.csr_array(added)], "lil") if is_sparse(x) else np.vstack([x, np.zeros(added)])
        for column in self._values.keys() & set(columns):
            for row, value in self._values[column].items():
                x[row, columns.index(column)] = value
        return sparse.csr_array(x) if is_sparse(x) else x

    def finished(self) -> Edited:
        old, origins = self._dataset, np.array(sorted(self._rows.values()), np.intp)

        x, graph = self._features(), build(self._kept_edges(origins), old.graph.directed)
        table = {name: column for name, column in old.table.items() if name not in self._values}  # x has their values
        dataset = replace(
            taken(replace(old, x=None, table=table, edge_rows=None, nearby=None), graph, origins),
            x=None if x is None else x[origins],
        )
        if self._labels:
            labels = np.full(len(self._names), None, object)
            labels[: old.graph.num_nodes] = old.labels
            labels[list(self._labels)] = list(self._labels.values())
            name = old.targets[0].name if old.targets else "label"
            dataset = replace(dataset, targets=(target_of_values(labels[origins], name, node_place(graph), old.task),))
        places = {origin: row for row, origin in enumerate(origins.tolist())}
        values = {
            column: {places[row]: value for row, value in cells.items() if row in places}
            for column, cells in self._values.items()
        }
        return Edited(dataset, dataset.graph.ids.tolist(), origins, values)


def edited(dataset: Dataset, names: list[str], edits: Any) -> Edited:
    if not isinstance(edits, list) or len(edits) > MOST_EDITS:
        raise InputError(f"the page takes a list of at most {MOST_EDITS:,} edits")
    if not edits:
        return Edited(dataset, names, np.arange(len(names)), {})
    draft = _Draft(dataset, names)
    for edit in edits:
        draft.apply(edit)
    return draft.finished()
