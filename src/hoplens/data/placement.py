"""Moving values between the order of a table's rows and that of a graph's nodes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.join import Nodes, join, with_isolated
from hoplens.data.matrix import Matrix, as_array, is_sparse, working_type
from hoplens.graph.graph import Graph
from hoplens.graph.ids import Ids, is_range, joined
from hoplens.runtime.buffers import empty, row_major, take_rows


class Placement(NamedTuple):
    """A result has the table's rows, and after them a row for each node that the table lacks."""

    graph: Graph  # with an isolated node for each id that only the table has
    ids: Ids  # of the result's rows
    rows: NDArray[np.int32] | None = None  # the result's row of each node; None: the orders agree

    @staticmethod
    def of(graph: Graph, ids: Ids) -> Placement:
        if len(ids) == graph.num_nodes and np.array_equal(ids, graph.ids):
            return Placement(graph, ids)
        match = join(Nodes.of(graph), ids, "the table")
        return Placement(
            graph=with_isolated(graph, ids[match.only_in_table]),
            ids=joined(ids, graph.ids[match.only_in_graph]),
            rows=np.append(match.table_order(), match.only_in_table).astype(np.int32),
        )

    @staticmethod
    def of_cells(graph: Graph, names: Ids) -> Placement:
        """For rows whose names a graph may not have taken over, as when it was made from their matrix."""
        if len(names) == graph.num_nodes and is_range(graph.ids) and (Nodes.of(graph).find(names) < 0).any():
            return Placement(graph, names)
        return Placement.of(graph, names)

    def in_graph_order(self, values: Any) -> Any:
        """A matrix with a row for each node: missing values for those that the table lacks."""
        if self.rows is not None:
            return take_or_missing(values, self.rows)
        return values if is_sparse(values) else row_major(values, working_type(values.dtype))

    def in_table_order(self, values: Matrix) -> Matrix:
        return values if self.rows is None else take_rows(values, inverse(self.rows), empty(values.shape, values.dtype))


def inverse(order: NDArray[Any]) -> NDArray[Any]:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def take_or_missing(values: Any, rows: NDArray[Any]) -> Any:
    """values[rows], with missing values for a row beyond the last. A sparse matrix stays so if there is none."""
    is_absent = rows >= values.shape[0]
    if is_sparse(values) and not is_absent.any():
        return values[rows]
    values = as_array(values[:, None] if values.ndim == 1 else values)
    values = row_major(values, working_type(values.dtype))
    taken = take_rows(values, rows, empty((len(rows), values.shape[1]), values.dtype))
    taken[is_absent] = np.nan
    return taken
