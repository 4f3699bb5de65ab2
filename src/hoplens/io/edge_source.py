"""What every reader of edges is told, and what it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

from numpy.typing import NDArray

from hoplens.data.edge_rows import EdgeRows
from hoplens.data.join import Nodes
from hoplens.graph.edges import EdgeChunk, Edges
from hoplens.graph.ids import Ids
from hoplens.graph.points import Points
from hoplens.graph.report import Report
from hoplens.io.options import ReadOptions
from hoplens.io.tables.table import Table
from hoplens.runtime.resources import Budget


class EdgeSource(Protocol):
    """Numbered edges, in memory (`Edges`) or passed over from disk (`StreamedEdges`)."""

    @property
    def num_nodes(self) -> int: ...

    @property
    def total(self) -> int:
        """How many edges are listed, repeats and all."""

    @property
    def report(self) -> Report: ...

    def all_ids(self) -> Ids: ...

    def chunks(self) -> Iterator[EdgeChunk]:
        """The edges, some at a time, with row numbers for ends."""

    def renumbered(self, rows: NDArray[Any], ids: Ids | None, count: int) -> Self:
        """The same edges among `count` nodes, of which node i is now rows[i]."""

    def reporting(self, report: Report) -> Self: ...

    def in_memory(self) -> Edges: ...


class Scratch(NamedTuple):
    """Where edges that need not fit in memory may wait."""

    folder: Path
    budget: Budget
    files: ExitStack  # closes them


@dataclass(frozen=True)
class Request:
    options: ReadOptions
    scratch: Scratch | None = None  # None: hold the edges in memory
    # The nodes of the node table, given the edges' ids. They help to tell whether a first row is a header.
    table_nodes: Callable[[Ids], Nodes] | None = None


class Contents(NamedTuple):
    """What a file holds."""

    edges: EdgeSource
    attributes: Table | None = None  # its own table of nodes
    x: Any = None  # its own features, a row for each of its nodes
    columns: list[str] | None = None
    nameless: bool = False  # its nodes have places but no ids, as in a bare matrix
    points: Points | None = None  # what the edges were made from
    directed: bool | None = None  # None: as the options say
    edge_rows: EdgeRows | None = None  # the edges' other columns, as yet without their ends
