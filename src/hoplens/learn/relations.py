"""The ways in which a data set's nodes are neighbours, by name, and what each node's edges say of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.columns import coded_items
from hoplens.data.dataset import Dataset
from hoplens.data.edge_rows import EdgeRows
from hoplens.data.matrix import Features, Matrix
from hoplens.engine.aggregates import MEAN
from hoplens.engine.links import EarlierLink, Link
from hoplens.engine.neighbours import aggregate_neighbours
from hoplens.errors import InputError, shown
from hoplens.graph.edges import Edges
from hoplens.graph.graph import Graph, build, edges_of, with_entries
from hoplens.graph.ids import first_repeat
from hoplens.learn.reach import Neighbourhoods
from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.threads import parallel_map

Relation = Graph | Link | EarlierLink
EDGES, OUT, EITHER_WAY, NEARBY = "edges", "out", "either way", "nearby"
STATISTICS = ("sum", "mean", "min", "max", "negative")  # of an edge column; the last counts the values below 0


def mean_of(relation: Relation, x: Matrix) -> Matrix:
    """Each node's mean of its neighbours, or 0, for values without gaps."""
    if not isinstance(relation, Graph):
        return relation.sums(x) / np.maximum(relation.degrees, 1).astype(x.dtype)[:, None]
    aggregate_neighbours(Features(relation, x), [MEAN], [out := np.empty_like(x)])
    out[relation.degrees == 0] = 0
    return out


def neighbourhoods(relations: Sequence[Relation]) -> Neighbourhoods:
    """All the relations together. Each in which a node has neighbours has the same say."""
    shares = np.maximum(np.sum([each.degrees > 0 for each in relations], axis=0), 1).astype(np.float32)[:, None]

    def step(x: Matrix) -> Matrix:
        first, *others = (mean_of(relation, x) for relation in relations)
        return sum(others, first) / shares if others else first

    return Neighbourhoods(step, np.sum([each.degrees for each in relations], axis=0))


class Relations:
    """Each is made once.

    Where nodes have times, a label passes only to a later node; and where edges have dates too, a node hears only
    those that are dated no later than it is.
    """

    def __init__(self, data: Dataset) -> None:
        self._data, self._times = data, None if data.times is None else np.nan_to_num(data.times, nan=np.inf)
        self._made: dict[tuple[str, str], Any] = {}
        rows, links = data.edge_rows, list(data.reading.get("link", ()))
        kinds = list(rows.kind_names) if rows and rows.kind_names else [EDGES] * (data.graph.num_edges > 0 or not links)
        self.of_edges = [each for kind in kinds for each in (kind, _reversed(kind))[: 1 + data.graph.directed]]
        self.names = [*self.of_edges, *[NEARBY] * (data.nearby is not None), *links]
        self.dating = rows.dating if rows and data.times is not None else None
        if clash := first_repeat(np.array(self.names, object)):
            raise InputError(
                f"two relations would both be called {shown(self.names[clash[0]])}; rename a kind or a link"
            )

    def __getitem__(self, name: str) -> Graph | Link:
        if (name, "") not in self._made:
            self._made[name, ""] = self._relation(name)
        return self._made[name, ""]

    def onward(self, name: str) -> Graph | Link:
        """For values that have passed edges before: a later node's may have passed a later edge."""
        relation, times = self[name], self._times
        if self.dating is None or times is None or not isinstance(relation, Graph):
            return relation
        if (name, "onward") not in self._made:
            self._made[name, "onward"] = with_entries(
                relation, times[relation.csr.senders] <= times[relation.csr.receivers()]
            )
        return self._made[name, "onward"]

    def for_labels(self, name: str) -> Relation:
        relation, times = self[name], self._times
        if times is None:
            return relation
        if (name, "labels") not in self._made:
            if isinstance(relation, Graph):
                found: Relation = with_entries(relation, times[relation.csr.senders] < times[relation.csr.receivers()])
            else:
                found = relation.earlier(times)
            self._made[name, "labels"] = found
        return self._made[name, "labels"]

    def together(self) -> Neighbourhoods:
        return neighbourhoods([self[name] for name in self.names])

    def _is_of_edges(self, name: str) -> bool:
        kind = self._data.reading.get("edge_kind")
        return name in (EDGES, OUT) or (
            kind is not None and name.startswith(f"{kind} ") and name not in self._data.table
        )

    def _relation(self, name: str) -> Graph | Link:
        data, graph = self._data, self._data.graph
        if name == EITHER_WAY:
            return build(edges_of(graph), False) if graph.directed else graph
        if name == NEARBY and data.nearby is not None:
            return data.nearby
        if name in (EDGES, OUT) and self.dating is None:
            return graph if name == EDGES else graph.transpose
        if self._is_of_edges(name):
            rows, _ = self._received(name, both_ways=self.dating is not None)
            edges = Edges(
                graph.num_nodes, graph.ids, rows.sources, rows.targets, rows.weights if graph.weighted else None
            )
            return build(edges, graph.directed or self.dating is not None)
        if name not in data.table:
            raise InputError(f"the model needs the relation {shown(name)}; read the data with the options of training")
        separator = data.reading.get("separators", {}).get(name, "")  # a column of many categories has none
        nodes, items, _ = coded_items(data.table[name].cells, separator, is_single=not separator)
        return Link(graph.num_nodes, nodes, items)

    def _received(self, name: str, both_ways: bool) -> tuple[EdgeRows, bool]:
        """The rows that a relation's targets receive; and whether their sources receive them too, unlisted."""
        data = self._data
        rows = data.edge_rows or EdgeRows({}, (), None, (), *edges_of(data.graph)[2:5])
        is_out = name == OUT or (name.endswith(f" {OUT}") and name not in rows.kind_names)
        if name not in (EDGES, OUT):
            if rows.kinds is None:
                raise InputError(f"the model needs the edges' kinds, such as {shown(name)}: give `edge_kind=`")
            kind = name.removesuffix(f" {OUT}") if is_out else name
            rows = rows.only(rows.kinds == (rows.kind_names.index(kind) if kind in rows.kind_names else -1))
        rows = rows._replace(sources=rows.targets, targets=rows.sources) if is_out else rows
        is_mirrored = not data.graph.directed
        if is_mirrored and both_ways:
            order = np.append(np.arange(len(rows.sources)), np.flatnonzero(rows.sources != rows.targets))
            is_back, rows, is_mirrored = np.arange(len(order)) >= len(rows.sources), rows.only(order), False
            ends = np.where(is_back, [rows.targets, rows.sources], [rows.sources, rows.targets])
            rows = rows._replace(sources=ends[0], targets=ends[1])
        if self.dating is not None and self._times is not None:
            rows = rows.only(~(rows.columns[self.dating] > self._times[rows.targets]))
        return rows, is_mirrored

    def edge_totals(self, names: Sequence[str]) -> list[tuple[NDArray[np.float64], dict[str, Matrix]]]:
        """For some relations: each node's count of rows, and for each column its count of values and `STATISTICS`."""

        def totals(name: str) -> tuple[NDArray[np.float64], dict[str, Matrix]]:
            rows, is_mirrored = self._received(name, both_ways=self.dating is not None)
            count, width = self._data.graph.num_nodes, len(rows.columns)
            found = np.tile(np.array([0, *[0, 0, np.inf, -np.inf, 0] * width]), (count, 1))
            values = np.column_stack([*rows.columns.values(), np.empty((len(rows.sources), 0))])
            _add_rows(rows.sources, rows.targets, is_mirrored, values, found)
            return found[:, 0], {column: _statistics(found[:, 1 + 5 * i :]) for i, column in enumerate(rows.columns)}

        missing = [name for name in names if (name, "totals") not in self._made]
        self._made |= {
            (name, "totals"): each for name, each in zip(missing, parallel_map(totals, missing), strict=True)
        }
        return [self._made[name, "totals"] for name in names]

    def recent(self, name: str, column: str, days: float) -> Matrix:
        rows, count = self._received(name, both_ways=True)[0], self._data.graph.num_nodes
        ages = np.broadcast_to(self.latest(column), (count, 1))[rows.targets, 0] - rows.columns[column]
        return np.bincount(rows.targets, np.nan_to_num(np.exp(-np.maximum(ages, 0) / days)), count)[:, None]

    def latest(self, column: str) -> NDArray[np.float64] | float:
        """The moment from which the age of a date on an edge is counted: the node's time, or else the last date."""
        assert self._data.edge_rows is not None
        last = float(np.fmax.reduce(self._data.edge_rows.columns[column], initial=-np.inf))
        return last if self._times is None or self.dating is None else self._times[:, None]


def _reversed(kind: str) -> str:
    return OUT if kind == EDGES else f"{kind} {OUT}"


def _statistics(totals: Matrix) -> Matrix:
    count, total, least, greatest, negative = totals[:, :5].T
    gap = np.where(count > 0, 0, np.nan)
    return np.array([total, total / (count + gap), least + gap, greatest + gap, negative]).T


@Kernel
def _add_rows(sources: In, targets: In, is_mirrored: bool, values: In, totals: Out) -> None:
    """A node's totals are its count of rows; then for each column a count, sum, least, greatest and negatives."""
    for row in range(len(targets)):
        for end in range(2 if is_mirrored and sources[row] != targets[row] else 1):
            node = sources[row] if end else targets[row]
            totals[node, 0] += 1
            for column in range(values.shape[1]):
                value, at = values[row, column], 1 + 5 * column
                if value == value:
                    totals[node, at] += 1
                    totals[node, at + 1] += value
                    totals[node, at + 2] = min(totals[node, at + 2], value)
                    totals[node, at + 3] = max(totals[node, at + 3], value)
                    totals[node, at + 4] += value < 0
