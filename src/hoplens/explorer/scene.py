"""A scene is one column of one version of a graph under one rule. It answers the questions about the figure."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.analysis.diagnose import affordable_rounds
from hoplens.analysis.limit import Limit, NoLimit, find_limit
from hoplens.analysis.measures import distance_weights, share, squared_distance, variance
from hoplens.data.matrix import Features, Matrix
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule
from hoplens.explorer.layout import Places, layout
from hoplens.explorer.packing import Json, packed
from hoplens.explorer.projection import Projection
from hoplens.explorer.roles import offered
from hoplens.explorer.steps import Steps
from hoplens.explorer.version import Version
from hoplens.explorer.working import as_fraction, limit_working, node_working, reach
from hoplens.graph.convert import entries
from hoplens.graph.graph import Graph
from hoplens.graph.neighbourhood import induced, rings
from hoplens.runtime.lazy import cached_property

MOST_DRAWN_NODES, MOST_DRAWN_EDGES = 50_000, 400_000
_NEIGHBOURHOOD = 150  # nodes drawn of a graph that is too large to draw
_TRACKS = 60  # nodes that get a line in the chart
_MOST_SHARES = 8  # nodes whose shares in a value are written out


def _extent(values: NDArray[Any]) -> list[float]:
    return [np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)]


class Scene:
    def __init__(self, version: Version, column: str, rule: Rule, matrix: Matrix | None, most_drawn: int) -> None:
        """With a matrix, each node holds its value and its degree, and a step is a GCN layer."""
        self.version, self.column, self.rule = version, column, rule
        self._graph = graph = version.graph
        start = version.values(column)[:, None]
        features = Features(
            graph, start if matrix is None else np.column_stack([start, graph.degrees]), names=[column] * 2
        )
        Rounds(features, Rule(rule.aggregate)).check_input()
        self._steps = Steps(features, rule, matrix)
        most_nodes = max(graph.num_nodes, version.subject.dataset.graph.num_nodes)
        self.is_whole = most_nodes <= most_drawn and graph.num_edges <= MOST_DRAWN_EDGES
        self._drawn: dict[str | None, NDArray[Any]] = {}

    def _values(self, k: int) -> NDArray[np.float64]:
        return self._steps.at(k)[:, 0]

    @cached_property
    def _limit(self) -> Limit | None:
        features = self._steps.features
        if self._steps.matrix is not None or not self._graph.num_nodes:
            return None
        try:
            return find_limit(features, self.rule, affordable_rounds(features, 2e9))
        except NoLimit:
            return None

    @cached_property
    def _projection(self) -> Projection:
        return Projection(self.version, self.rule)

    def drawn(self, focus: str | None) -> NDArray[Any]:
        """The rows of the nodes to draw, ascending: all, or the nearest to `focus`."""
        key = None if self.is_whole else focus
        if key not in self._drawn:
            rows = np.arange(self._graph.num_nodes)
            if not self.is_whole:
                typical = int(np.abs(self._graph.degrees - 8).argmin())
                near = rings(self._graph.csr, typical if focus is None else self.version.row(focus), 6, _NEIGHBOURHOOD)
                rows = np.sort(np.concatenate(near)[:_NEIGHBOURHOOD])
            self._drawn = {key: rows}
        return self._drawn[key]

    def points(self, part: Graph) -> Places:
        if not self.is_whole:
            return layout(part)
        known = self.version.subject.points  # a node that the user has added is placed by the page
        return np.vstack([known, np.zeros((1, 2))])[self.version.edited.origins.clip(max=len(known))]

    def picture(self, focus: str | None) -> Json:
        """What no round changes."""
        version, graph, rows = self.version, self._graph, self.drawn(focus)
        part = graph if self.is_whole else induced(graph, rows)
        sources, targets, weights = entries(part.csr)
        once = (sources < targets) | (graph.directed & (sources != targets))
        return {
            "title": version.subject.title,
            "own": version.subject.is_own,
            "summary": graph.summary(),
            "notes": version.notes,
            "columns": version.columns,
            "column": self.column,
            "features": len(version.dataset.columns),
            "roles": offered(version.edited.dataset),
            "labelled": version.dataset.labels is not None,
            "classes": version.classes,
            "codes": packed(version.codes[rows], "u1") if version.classes else None,
            "nodes": graph.num_nodes,
            "directed": graph.directed,
            "whole": self.is_whole,
            "ids": [version.names[row] for row in rows],
            "points": packed(self.points(part), "<f4"),
            "edges": packed(np.column_stack([sources, targets])[once], "<i4"),
            "weights": packed(weights[once], "<f8") if graph.weighted else None,
        }

    def charts(self, horizon: int) -> Json:
        """The measures and some nodes' values, up to round `horizon`."""
        count, limit = self._graph.num_nodes, self._limit
        tracked = np.unique(np.linspace(0, count - 1, min(count, _TRACKS)).astype(int))
        weights, start = distance_weights(self._graph, self.rule), self._values(0)
        rounding = 1e-28 * np.nansum(start**2) / max(count, 1)  # a variance this small is 0
        variances, distances, tracks = [], [], []
        for k in range(horizon + 1):
            spread = variance(self._steps.at(k))
            variances.append(0.0 if spread < rounding else spread)
            distance = squared_distance(self._steps.at(k), limit, weights) if limit else np.nan
            distances.append(0.0 if distance <= rounding * weights.sum() else distance)
            tracks.append(self._values(k)[tracked])
        end = limit.rows()[:, 0] if limit else np.full(count, np.nan)
        is_fixed = not self.rule.aggregate.grows and self._steps.matrix is None
        return {
            "range": _extent(np.append(start, end)) if is_fixed else None,
            "variance": variances,
            "remaining": [share(distance, distances[0]) if limit else None for distance in distances],
            "tracks": np.array(tracks).T,
            "limits": end[tracked],
            "working": limit_working(self._steps),
        }

    def round(self, k: int, focus: str | None) -> Json:
        """The values of the drawn nodes at round k."""
        return {"values": packed(self._steps.at(k)[self.drawn(focus)].T, "<f8"), "range": _extent(self._values(k))}

    def projected(self, k: int, focus: str | None) -> Json:
        return {"points": packed(self._projection.points(k)[self.drawn(focus)], "<f4")}

    def track(self, name: Any, horizon: int) -> Json:
        """One node's value at each round, its limit and its label."""
        row, labels = self.version.row(name), self.version.dataset.labels
        return {
            "track": [self._values(k)[row] for k in range(horizon + 1)],
            "limit": self._limit.rows(slice(row, row + 1))[0, 0] if self._limit else None,
            "label": None if labels is None or labels[row] is None else str(labels[row]),
        }

    def node(self, name: Any, k: int, focus: str | None, with_reach: bool = True) -> Json:
        """The arithmetic that gave one node its value in round k (at round 0: will give it the next), and its reach."""
        row, names = self.version.row(name), self.version.names
        answer = node_working(self._steps, names, row, max(k, 1))
        if with_reach:
            reached, weights, is_exact = reach(self._steps, row, k)
            rows = self.drawn(focus)
            places = rows.searchsorted(reached).clip(max=len(rows) - 1)
            seen = rows[places] == reached
            answer["reach"] = [len(reached), packed(places[seen], "<i4"), packed(weights[seen], "<f4")]
            if is_exact and k > 1 and len(reached) <= _MOST_SHARES and all(shares := [*map(as_fraction, weights)]):
                answer["shares"] = [[names[u], share] for u, share in zip(reached, shares, strict=True)]
        return answer
