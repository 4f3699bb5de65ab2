"""A scene is one column of one graph under one rule. It answers the page's three questions."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.analysis.diagnose import affordable_rounds
from hoplens.analysis.limit import Limit, NoLimit, find_limit
from hoplens.analysis.local import explanation, influence_vector
from hoplens.analysis.measures import distance_weights, share, squared_distance, variance
from hoplens.data.matrix import Features
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule
from hoplens.errors import InputError, shown
from hoplens.explorer.layout import Points, layout
from hoplens.explorer.subject import Edited, Subject
from hoplens.graph.graph import Graph
from hoplens.graph.neighbourhood import induced, rings
from hoplens.runtime.lazy import cached_property

Json = dict[str, Any]
MOST_DRAWN_NODES, MOST_DRAWN_EDGES = 50_000, 400_000
_NEIGHBOURHOOD = 150  # nodes drawn of a graph that is too large to draw
_TRACKS = 60  # nodes that get a line in the chart
_SHOWN_TERMS = 8
_KEPT_VALUES = 10_000_000  # of past rounds; beyond this they are computed again


def packed(values: NDArray[Any], dtype: str) -> str:
    """An array as base64, which the page reads into a typed array."""
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()


class Scene:
    def __init__(self, subject: Subject, edited: Edited, rule: Rule, most_drawn: int = MOST_DRAWN_NODES) -> None:
        self._subject, self._edited, self._rule = subject, edited, rule
        self._graph = graph = edited.graph
        if not graph.num_nodes:
            raise InputError("the graph has no nodes")
        named = Graph(graph.csr, lambda: np.array(edited.names, object), graph.directed, graph.report)
        self._features = Features(graph, edited.values[:, None])
        Rounds(self._features._replace(graph=named), Rule(rule.aggregate)).check_input()
        self._known = {0: self._features.values}
        self._is_whole = (
            max(graph.num_nodes, subject.dataset.graph.num_nodes) <= most_drawn and graph.num_edges <= MOST_DRAWN_EDGES
        )
        self._drawn: dict[str | None, NDArray[Any]] = {}
        self._tracks: dict[tuple[int, int], list[float]] = {}

    def _values(self, k: int) -> NDArray[np.float64]:
        """All the values at round k."""
        if k not in self._known:
            passes = Rounds(self._features, self._rule)
            for done in range(max(known for known in self._known if known < k), k):
                self._known[done + 1] = passes.step(self._known[done], np.empty_like(self._known[0]))
                if len(self._known) > max(_KEPT_VALUES // self._graph.num_nodes, 4):
                    del self._known[next(known for known in self._known if known not in (0, done, done + 1))]
        return self._known[k][:, 0]

    @cached_property
    def _limit(self) -> Limit | None:
        try:
            return find_limit(self._features, self._rule, affordable_rounds(self._features, 2e9))
        except NoLimit:
            return None

    def _row(self, name: Any) -> int:
        try:
            return self._edited.names.index(name)
        except ValueError:
            raise InputError(f"there is no node {shown(name)}") from None

    def drawn(self, focus: str | None) -> NDArray[Any]:
        """The rows of the nodes to draw, ascending: all, or the nearest to `focus`."""
        key = None if self._is_whole else focus
        if key not in self._drawn:
            rows = np.arange(self._graph.num_nodes)
            if not self._is_whole:
                typical = int(np.abs(self._graph.degrees - 8).argmin())
                near = rings(self._graph.csr, typical if focus is None else self._row(focus), 6, _NEIGHBOURHOOD)
                rows = np.sort(np.concatenate(near)[:_NEIGHBOURHOOD])
            self._drawn = {key: rows}
        return self._drawn[key]

    def _points(self, part: Graph) -> Points:
        if not self._is_whole:
            return layout(part)
        known = self._subject.points  # a node that the user has added is placed by the page
        return np.vstack([known, np.zeros((1, 2))])[self._edited.origins.clip(max=len(known))]

    def overview(self, horizon: int, focus: str | None) -> Json:
        """The picture, and the charts up to round `horizon`."""
        graph, rows = self._graph, self.drawn(focus)
        part = graph if self._is_whole else induced(graph, rows)
        edges = part.to_edge_index()
        tracked = np.unique(np.linspace(0, graph.num_nodes - 1, _TRACKS).astype(int))
        weights, variances, distances, tracks = distance_weights(graph, self._rule), [], [], []
        for k in range(horizon + 1):
            values = self._values(k)
            variances.append(variance(values))
            distances.append(squared_distance(values[:, None], self._limit, weights) if self._limit else np.nan)
            tracks.append(values[tracked])
        end = self._limit.rows()[:, 0] if self._limit else np.full(graph.num_nodes, np.nan)
        start = self._values(0)
        both = np.append(start, end)
        settled = not distances[0] > 1e-28 * np.nansum(weights * start**2) and self._limit
        return {
            "title": self._subject.title,
            "summary": graph.summary(),
            "notes": self._subject.notes,
            "columns": self._subject.columns,
            "nodes": graph.num_nodes,
            "directed": graph.directed,
            "weighted": graph.weighted,
            "whole": self._is_whole,
            "ids": [self._edited.names[row] for row in rows],
            "points": packed(self._points(part), "<f4"),
            "edges": packed((edges if graph.directed else edges[:, edges[0] < edges[1]]).T, "<i4"),
            "range": [np.fmin.reduce(both), np.fmax.reduce(both)],
            "variance": variances,
            "remaining": [0.0 if settled else share(distance, distances[0]) for distance in distances],
            "tracks": np.array(tracks).T,
            "limits": end[tracked],
            "average": np.nansum(start) / max(int(np.count_nonzero(start == start)), 1),
        }

    def round(self, k: int, focus: str | None) -> Json:
        """The values of the drawn nodes at round k."""
        return {"values": packed(self._values(k)[self.drawn(focus)], "<f8")}

    def track(self, name: Any, horizon: int) -> Json:
        """One node's value at each round, and its limit."""
        row = self._row(name)
        if (row, horizon) not in self._tracks:
            self._tracks[row, horizon] = [self._values(k)[row] for k in range(horizon + 1)]
        limit = self._limit.rows(slice(row, row + 1))[0, 0] if self._limit else None
        return {"track": self._tracks[row, horizon], "limit": limit, "start": self._values(0)[row]}

    def node(self, name: Any, k: int, focus: str | None, with_reach: bool = True) -> Json:
        """The arithmetic that gave one node its value in round k (at round 0: will give it the next), and its reach."""
        row, step = self._row(name), max(k, 1)
        before, after = self._values(step - 1), self._values(step)
        told = explanation(self._graph, row, self._rule, step, before, self._values(0)[row], after[row])
        terms, others, subtotal = told.largest(_SHOWN_TERMS)
        names, position = self._edited.names, self._graph.position
        answer: Json = {
            "terms": [[names[position(term.node)], term.value, term.weight] for term in terms],
            "others": [others, subtotal] if others else None,
            "divisor": told.divisor,
            "restart": told.restart,
            "result": told.result,
        }
        if with_reach:
            if not self._rule.aggregate.is_linear:
                reached = np.concatenate(rings(self._graph.csr, row, k))
                weights = np.ones(len(reached))
            else:
                reached, weights = influence_vector(self._graph, row, k, self._rule)
            rows = self.drawn(focus)
            places = rows.searchsorted(reached).clip(max=len(rows) - 1)
            seen = rows[places] == reached
            answer["reach"] = [len(reached), packed(places[seen], "<i4"), packed(weights[seen], "<f4")]
        return answer

    def table(self, k: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Every node's id, and its value at round k."""
        return np.array(self._edited.names, object), self._values(k)
