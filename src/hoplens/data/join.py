"""The one join by id. Files, DataFrames, labels, splits and lists of nodes all come through here."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from hoplens.errors import InputError, examples
from hoplens.graph.csr import Csr
from hoplens.graph.graph import Graph
from hoplens.graph.ids import Finder, Ids, as_ids, joined, require_distinct
from hoplens.runtime.resources import require_memory

Rows = NDArray[np.int32]
_INTEGER = re.compile(r"0|-?[1-9][0-9]*")


class Nodes(NamedTuple):
    """The nodes that something is joined to: those of a graph, or of edges that are not one yet."""

    size: int
    positions: Callable[[Ids], Rows]  # the row of each id, just as it is spelled, or -1
    ids_at: Callable[[NDArray[Any]], Ids]

    @staticmethod
    def of(nodes: Graph | Ids) -> Nodes:
        if isinstance(nodes, Graph):
            return Nodes(nodes.num_nodes, nodes.positions, nodes.ids_at)
        return Nodes(len(nodes), Finder(nodes), nodes.__getitem__)

    def find(self, ids: Ids) -> Rows:
        """The row of each id, or -1. Where no node has an id as it is spelled, 7 finds "7" and "7" finds 7."""
        rows = self.positions(ids)
        absent = np.flatnonzero(rows < 0)
        if len(absent) and (ids.dtype == object or self.first().dtype == object):
            rows[absent] = self.positions(as_ids(map(_respelled, ids[absent].tolist())))
        return rows

    def has(self, cell: str) -> bool:
        return bool(self.find(np.array([cell], object))[0] >= 0)

    def first(self) -> Ids:
        """A few ids, for a message."""
        return self.ids_at(np.arange(min(self.size, 4)))


def _respelled(node: Any) -> Any:
    """The other way in which a file may hold this id."""
    if isinstance(node, str):
        text = unicodedata.normalize("NFC", node.strip())
        return int(text) if len(text) < 40 and _INTEGER.fullmatch(text) else text
    return str(node) if isinstance(node, int | np.integer | UUID) else node


class Join(NamedTuple):
    """How the rows of a table match some nodes, and what does not match."""

    nodes: Rows  # the node of each row, or -1
    only_in_table: NDArray[np.intp]  # the rows with no node
    only_in_graph: NDArray[np.intp]  # the nodes with no row

    def table_order(self) -> Rows:
        """Each node's place when nodes follow the table's rows, with those that it lacks after them."""
        matched = np.flatnonzero(self.nodes >= 0)
        places = np.empty(len(matched) + len(self.only_in_graph), np.int32)
        places[self.nodes[matched]] = matched
        places[self.only_in_graph] = len(self.nodes) + np.arange(len(self.only_in_graph))
        return places


def join(nodes: Nodes, ids: Ids, name: str) -> Join:
    """Match the ids of the table called `name` to the nodes. No id in common, or an id twice, is an error."""
    require_memory(48 * (nodes.size + len(ids)), f"joining {name} to the graph")
    rows = nodes.find(ids)
    unmatched = np.flatnonzero(rows < 0)
    if nodes.size and len(unmatched) == len(ids):
        raise InputError(
            f"the graph and {name} have no id in common: "
            f"the graph has {examples(nodes.first())}; the other has {examples(ids) or 'none'}"
        )
    require_distinct(ids[unmatched], name)
    uses = np.bincount(rows[rows >= 0], minlength=nodes.size)
    if uses.max(initial=0) > 1:
        raise InputError(f"{name} holds an id more than once: {examples(nodes.ids_at(np.flatnonzero(uses > 1)))}")
    return Join(rows, unmatched, np.flatnonzero(uses == 0))


def node_rows(graph: Graph | Ids, ids: Any, name: str) -> Rows:
    """The rows of some nodes, which must all exist. `name` is the argument that lists them."""
    wanted = as_ids(ids, name)
    rows = Nodes.of(graph).find(wanted)
    if (rows < 0).any():
        raise InputError(f"{name} names ids that are not in the graph: {examples(wanted[rows < 0])}")
    return rows


def with_isolated(graph: Graph, ids: Ids) -> Graph:
    """The graph with more nodes at its end, which have no edges."""
    if not len(ids):
        return graph
    offsets, senders, weights, own = graph.csr
    own = None if own is None else np.pad(own, (0, len(ids)), constant_values=1)
    csr = Csr(np.pad(offsets, (0, len(ids)), "edge"), senders, weights, own)
    report = graph.report.adding(isolated=graph.report.isolated + len(ids))
    return Graph(csr, joined(graph.ids, ids), graph.directed, report)
