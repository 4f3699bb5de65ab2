"""The immutable graph."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from itertools import count
from typing import Any, Literal, NoReturn, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from hoplens.errors import InputError, counted, shown
from hoplens.graph import convert
from hoplens.graph.csr import Csr, build_csr
from hoplens.graph.edges import Edges, number_edges, without_zero_weights
from hoplens.graph.ids import Finder, Ids, as_ids
from hoplens.graph.points import Metric, Points, checked_points
from hoplens.graph.report import Report
from hoplens.runtime.buffers import frozen
from hoplens.runtime.lazy import cached_property

T = TypeVar("T")
_serials = count(1)
_living: WeakValueDictionary[int, Graph] = WeakValueDictionary()


class Graph:
    """Nodes with ids, and the edges along which they receive messages.

    Make one with `from_edges`, `from_scipy`, `from_networkx`, `from_edge_index` or `hoplens.read_graph`.
    A graph never changes, so what is derived from it is computed once and kept on it.

    >>> graph = Graph.from_edges([("ann", "bo"), ("bo", "cy"), ("cy", "bo")])
    >>> graph.ids.tolist(), graph.num_edges, graph.report.merged
    (['ann', 'bo', 'cy'], 2, 1)

    Attributes:
        num_nodes: how many nodes.
        directed: whether edges have directions.
        report: what was merged, skipped or assumed when it was made.
    """

    csr: Csr
    directed: bool
    num_nodes: int
    report: Report
    _serial: int
    _ids: Ids | Callable[[], Ids] | None
    _derived: dict[Hashable, Any]

    def __init__(self, csr: Csr, ids: Ids | Callable[[], Ids] | None, directed: bool, report: Report) -> None:
        """Not public: kernels trust `csr`. `ids` may be a function that loads them, or None for 0..n-1."""
        if not isinstance(csr, Csr):
            raise InputError("make a graph with Graph.from_edges(pairs) or another of the from_ methods")
        for array in csr:
            if array is not None:
                frozen(array)
        vars(self)["csr"] = csr
        self._begin(len(csr.offsets) - 1, ids, directed, report)

    def _begin(self, num_nodes: int, ids: Ids | Callable[[], Ids] | None, directed: bool, report: Report) -> None:
        vars(self).update(num_nodes=num_nodes, _ids=ids, directed=directed, report=report, _derived={})
        _living[vars(self).setdefault("_serial", next(_serials))] = self

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError(f"a Graph is immutable, so {name!r} cannot change")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.csr, None if self._ids is None else self.ids, self.directed, self.report)

    def __repr__(self) -> str:
        return f"<Graph: {self.summary()}>"

    def summary(self) -> str:
        """Return the size and kind of the graph, in words."""
        kind = ("directed" if self.directed else "undirected") + (", weighted" if self.weighted else "")
        return f"{counted(self.num_nodes, 'node')}, {counted(self.num_edges, 'edge')}, {kind}"

    @staticmethod
    def from_edges(pairs: Any, *, nodes: Any = None, weights: Any = None, directed: bool = False) -> Graph:
        """A graph from a list of edges.

        Args:
            pairs: (source, target) pairs of any hashable ids, an array of two columns, or a table.
            nodes: a count, for the ids 0..count-1; or the ids in the order wanted. By default those of the pairs,
                ascending.
            weights: a number of 0 or more for each pair.
            directed: whether edges keep their directions. Only the target then receives.

        Returns:
            The graph.
        """
        return build(number_edges(*convert.split_pairs(pairs), nodes, weights), directed)

    @staticmethod
    def from_scipy(
        matrix: Any,
        *,
        nodes: Any = None,
        directed: bool | None = None,
        rows: Literal["senders", "receivers"] = "senders",
    ) -> Graph:
        """A graph from a square matrix, sparse or dense.

        Args:
            matrix: entry [a, b] is the weight of the edge a -> b.
            nodes: the ids of its rows; by default 0..n-1.
            directed: whether edges keep their directions. By default only with rows="receivers".
            rows: "receivers" reverses the edges, so that row i lists whom i hears. A round without self is then
                the row-normalised `W @ x` of scikit-learn, scanpy and libpysal, without W's diagonal.

        Returns:
            The graph. For a matrix that is not symmetric, its report says which reading was taken.
        """
        return build(*convert.oriented(convert.matrix_edges(matrix, nodes), rows, directed))

    @staticmethod
    def from_points(
        points: Any,
        k: int = 15,
        radius: float | None = None,
        metric: Metric = "euclidean",
        directed: bool = False,
        *,
        nodes: Any = None,
    ) -> Graph:
        """A graph that joins each point to its nearest neighbours.

        >>> Graph.from_points([[0.0], [1.0], [5.0]], k=1).degrees.tolist()
        [1, 2, 1]

        Args:
            points: a row of coordinates for each point: an array; a table, whose ids are its column `id` or its
                index, and whose `label` and `split` are left out; or an AnnData, of which obsm["X_pca"] is taken, or
                else X.
            k: how many neighbours.
            radius: join all points within this distance instead.
            metric: "euclidean", "cosine" (1 - similarity), or "haversine": latitude and longitude in degrees, and km.
            directed: a point hears only its own neighbours, and not those that have it for one.
            nodes: the points' ids.

        Returns:
            The graph, which remembers its points for `choose_rounds`.
        """
        checked = checked_points(points, nodes, k, radius, metric)
        return with_points(build(checked.edges(), directed), checked)

    @staticmethod
    def from_networkx(g: Any, *, weight: str | None = "weight", directed: bool = False) -> Graph:
        """A graph from NetworkX.

        Args:
            g: any NetworkX graph.
            weight: the edge attribute that holds the weights; None ignores them.
            directed: whether edges keep their directions. Only the target then receives.

        Returns:
            The graph, with the nodes of g in its order.
        """
        return build(convert.networkx_edges(g, weight, directed), directed)

    @staticmethod
    def from_edge_index(
        edge_index: Any, num_nodes: int | None = None, *, weights: Any = None, directed: bool = False
    ) -> Graph:
        """A graph from an edge index, as in PyTorch Geometric.

        Args:
            edge_index: a 2 x E array or tensor of node numbers. Row 0 sends.
            num_nodes: by default one more than the highest number.
            weights: a number of 0 or more for each edge.
            directed: whether edges keep their directions. Only the target then receives.

        Returns:
            The graph.
        """
        return build(convert.indexed_edges(edge_index, num_nodes, weights), directed)

    @cached_property
    def ids(self) -> Ids:
        """The node ids. Row i of any array of features belongs to ids[i]."""
        ids = self._ids() if callable(self._ids) else self._ids
        return frozen(np.arange(self.num_nodes) if ids is None else ids)

    @property
    def num_edges(self) -> int:
        """The number of distinct edges, without loops."""
        return len(self.csr.senders) // (1 if self.directed else 2)

    @property
    def weighted(self) -> bool:
        """Whether any edge or loop weighs other than 1."""
        return self.csr.weights is not None or self.csr.own is not None

    @cached_property
    def degrees(self) -> NDArray[np.int64]:
        """How many neighbours each node receives from."""
        return frozen(np.diff(self.csr.offsets))

    @cached_property
    def components(self) -> NDArray[np.int32]:
        """The number of each node's connected component, from 0, with directions ignored."""
        from hoplens.graph.components import label_components

        return frozen(label_components(self.csr, self.directed))

    @property
    def num_components(self) -> int:
        """The number of connected components."""
        return int(self.components.max(initial=-1)) + 1

    @cached_property
    def transpose(self) -> Graph:
        """The graph with each edge reversed."""
        if not self.directed:
            return self
        csr = build_csr(self.num_nodes, self.csr.receivers(), self.csr.senders, self.csr.weights, True)
        return Graph(csr._replace(own=self.csr.own), self._ids, True, self.report)

    def positions(self, ids: Any) -> NDArray[np.int32]:
        """Return the row of each of `ids`, or -1 for one that is not in the graph."""
        wanted = as_ids(ids)
        if self._ids is None and wanted.dtype != object:
            return np.where((wanted >= 0) & (wanted < self.num_nodes), wanted, -1).astype(np.int32)
        return derived(self, "finder", lambda: Finder(self.ids))(wanted)

    def ids_at(self, rows: NDArray[Any]) -> Ids:
        """Return the ids at these `rows`."""
        return rows.astype(np.int64) if self._ids is None else self.ids[rows]

    def position(self, node: Any) -> int:
        """Return the row of the `node` with this id."""
        row = int(self.positions([node])[0])
        if row < 0:
            hint = f"; its ids are like {shown(self.ids[0])}" if self.num_nodes else ""
            raise InputError(f"the graph has no node {shown(node)}{hint}")
        return row

    def to_scipy(self) -> Any:
        """Return a SciPy CSR array: entry [a, b] is the weight of a -> b. The diagonal holds weighted loops."""
        return convert.to_matrix(self.csr)

    def to_networkx(self) -> Any:
        """Return a NetworkX Graph or DiGraph under the same ids, with a `weight` attribute if it is weighted."""
        return convert.to_networkx(self.csr, self.ids, self.directed, self.weighted)

    def to_edge_index(self, *, weights: bool = False) -> Any:
        """The edges as row numbers, with an undirected edge both ways.

        Args:
            weights: whether to return the weights too. Weighted loops are then included.

        Returns:
            A 2 x E int64 array in which row 0 sends; with `weights`, a pair of it and the weight of each column.
        """
        if weights:
            sources, targets, values = convert.entries(self.csr)
            return np.stack([sources, targets], dtype=np.int64), values
        return np.stack([self.csr.senders, self.csr.receivers()], dtype=np.int64)


def derived(graph: Graph, key: Hashable, make: Callable[[], T]) -> T:
    """What `make` returns, computed once for this graph and key."""
    try:
        return graph._derived[key]
    except KeyError:
        return graph._derived.setdefault(key, make())


def serial_of(graph: Graph) -> int:
    """A number that stands for the graph where only numbers can pass, as in a compiled torch model."""
    return graph._serial


def by_serial(serial: int) -> Graph:
    if serial not in _living:
        raise InputError("the Graph no longer exists; keep a reference to it while a compiled model uses it")
    return _living[serial]


def build(edges: Edges, directed: bool) -> Graph:
    """The graph of numbered edges, with its report."""
    sources, targets, weights = without_zero_weights(edges.sources, edges.targets, edges.weights)
    csr = build_csr(edges.num_nodes, sources, targets, weights, directed)
    loops, distinct = int(np.count_nonzero(sources == targets)), len(csr.senders) // (1 if directed else 2)
    report = edges.report.built(len(edges.sources), len(sources), loops, distinct, csr.count_isolated(directed))
    return Graph(csr, edges.ids, bool(directed), report)


def without_edges(ids: Ids, report: Report) -> Graph:
    return Graph(Csr(np.zeros(len(ids) + 1, np.int64), np.empty(0, np.int32), None, None), ids, False, report)


def reordered(graph: Graph, order: NDArray[Any]) -> Graph:
    """The same graph, in which node i is the old node order[i]."""
    csr, places = graph.csr, np.argsort(order).astype(np.int32)
    moved = build_csr(graph.num_nodes, places[csr.senders], places[csr.receivers()], csr.weights, True)
    own = None if csr.own is None else csr.own[order]
    result, points = Graph(moved._replace(own=own), graph.ids[order], graph.directed, graph.report), points_of(graph)
    if points is None or len(points.coordinates) != len(order):
        return result
    return with_points(result, points._replace(coordinates=points.coordinates[order], ids=result.ids))


def with_entries(graph: Graph, kept: NDArray[np.bool_]) -> Graph:
    """The directed graph of some of a graph's entries."""
    offsets, senders, weights, own = graph.csr
    csr = Csr(np.append(0, np.cumsum(kept))[offsets], senders[kept], None if weights is None else weights[kept], own)
    return Graph(csr, graph._ids, True, graph.report)


def edges_of(graph: Graph) -> Edges:
    """Each edge once, and each weighted loop."""
    sources, targets, weights = convert.entries(graph.csr)
    once = (sources <= targets) | graph.directed
    return Edges(graph.num_nodes, graph.ids, sources[once], targets[once], weights[once] if graph.weighted else None)


def with_points(graph: Graph, points: Points) -> Graph:
    """Note what a new graph was made from. Neighbours that chose each other are no repeats in the input."""
    graph = Graph(graph.csr, graph._ids, graph.directed, graph.report.adding(merged=0))
    derived(graph, "points", lambda: points)
    return graph


def points_of(graph: Graph) -> Points | None:
    return derived(graph, "points", lambda: None)


def require_graph(graph: Any) -> None:
    """Raise unless `graph` is a Graph."""
    if not isinstance(graph, Graph):
        raise InputError(
            f"graph must be a hoplens.Graph; received {type(graph).__name__}. "
            "Make one with Graph.from_edges, from_scipy, from_points, from_networkx or from_edge_index"
        )
