"""Joining a table to a graph by id. Files and DataFrames both come through here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.errors import InputError, examples
from hoplens.graph.csr import Csr
from hoplens.graph.graph import Graph
from hoplens.graph.ids import Finder, Ids, joined, require_distinct


def find_column(names: Sequence[object], wanted: str) -> int | None:
    """The place of the column called `wanted`: as spelled, or else in any letter case."""
    spelled = [str(name) for name in names]
    if wanted in spelled:
        return spelled.index(wanted)
    folded = [name.strip().casefold() for name in spelled]
    return folded.index(wanted.casefold()) if wanted.casefold() in folded else None


def rivals(column: NDArray[Any], row_numbers: Ids) -> bool:
    """Whether a column holds the row numbers in another order, so that either could be the ids."""
    return np.array_equal(np.sort(column), row_numbers) and not np.array_equal(column, row_numbers)


def match(table_ids: Ids, node_ids: Ids, table: str) -> tuple[NDArray[np.int32], Ids]:
    """Order the nodes as the table does, with those that it lacks after them.

    Returns the new row of each of `node_ids`, and all the ids in the new order.
    """
    require_distinct(table_ids, table)
    rows = Finder(table_ids)(node_ids)
    absent = rows < 0
    if len(rows) and absent.all():
        raise InputError(
            f"the edges and {table} have no id in common: the edges have {examples(node_ids)}; "
            f"the table has {examples(table_ids) or 'none'}"
        )
    rows[absent] = len(table_ids) + np.arange(np.count_nonzero(absent))
    return rows, joined(table_ids, node_ids[absent])


def with_isolated(graph: Graph, ids: Ids) -> Graph:
    """The graph with more nodes at its end, which have no edges."""
    if not len(ids):
        return graph
    offsets, senders, weights, own = graph.csr
    own = None if own is None else np.pad(own, (0, len(ids)), constant_values=1)
    csr = Csr(np.pad(offsets, (0, len(ids)), "edge"), senders, weights, own)
    report = graph.report.adding(isolated=graph.report.isolated + len(ids))
    return Graph(csr, joined(graph.ids, ids), graph.directed, report)
