"""A graph together with what is known of its nodes: the one carrier between reading and learning."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.arrow import from_numpy, is_text, take
from hoplens.data.columns import Column, Kind, as_texts, coded_words, read_column, words
from hoplens.data.edge_rows import EdgeRows
from hoplens.data.labels import Target, Task, target_of_cells
from hoplens.data.matrix import Matrix, as_array, in_memory, is_sparse, numbered_columns
from hoplens.data.numbers import notation_for
from hoplens.data.placement import inverse, take_or_missing
from hoplens.data.splits import NO_PART, TEST, Parts, part_names, parts_named
from hoplens.errors import InputError, examples, shown
from hoplens.graph.graph import Graph, reordered
from hoplens.graph.ids import Ids, ascending_order, is_range
from hoplens.runtime.lazy import cached_property


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """A graph, and what is known of its nodes. Row i of each array belongs to graph.ids[i]. `read_dataset` makes one.

    Attributes:
        graph: the graph, with the report of how it was read.
        x: the features that are numbers, as an array or a sparse matrix; None if there are none.
        columns: their names.
        table: the node table's columns by name, each with its cells as they were spelled, and its type.
        edge_rows: the edges as listed, where they have columns, kinds or repeats.
        nearby: the graph of the coordinates, where there are edges too.
        targets: each column of labels, coded.
        parts: the split, coded; None if the user gave none.
        times: each node's time, where `time=` names a column: a number, or days since 1970.
        groups: each node's group, where `group=` names a column.
        reading: the options by which the graph, the times and the groups were made of the table. A model repeats them.
        task: whether the labels are classes or numbers, if the user said so.
        notes: what was assumed while labels were joined to it.
        order: the node of each of the user's rows, where those do not follow the graph.
        like: makes a table of the user's kind from values, their columns' names and their ids.
    """

    graph: Graph
    x: Any = None
    columns: list[str] = field(default_factory=list)
    _: KW_ONLY
    table: dict[str, Column] = field(default_factory=dict)
    edge_rows: EdgeRows | None = None
    nearby: Graph | None = None
    targets: tuple[Target, ...] = ()
    parts: Parts | None = None
    times: NDArray[np.float64] | None = None
    groups: NDArray[np.intp] | None = None
    reading: dict[str, Any] = field(default_factory=dict)
    task: Task | None = None
    notes: tuple[str, ...] = ()
    order: NDArray[np.integer] | None = None
    like: Callable[[Matrix, Sequence[str], Ids], Any] | None = None

    def __repr__(self) -> str:
        labels = "".join(f"; labels {shown(target.name)}" for target in self.targets if target.name)
        return f"<Dataset: {self.graph.summary()}; {len(self.types) or len(self.columns):,} columns{labels}>"

    @property
    def types(self) -> dict[str, Kind]:
        """The type of each of the table's columns that is a feature."""
        return {name: column.kind for name, column in self.table.items() if column.kind}

    @cached_property
    def texts(self) -> dict[str, NDArray[np.object_]]:
        """The features that are categories, lists or text, as spelled, with None for an empty cell."""
        worded = {name: each.cells for name, each in self.table.items() if each.kind in ("category", "list", "text")}
        return {name: words(cells) for name, cells in worded.items() if is_text(cells)}

    @cached_property
    def labels(self) -> NDArray[np.object_] | None:
        """Each node's label, or None for an unlabelled node. From a file they are text. Several give a matrix."""
        labels = [target.labels() for target in self.targets]
        return np.column_stack(labels) if len(labels) > 1 else next(iter(labels), None)

    @property
    def split(self) -> NDArray[np.object_] | None:
        """Each node's part: "train", "val", "test" or None."""
        return None if self.parts is None else part_names(self.parts)

    @property
    def has_names(self) -> bool:
        """False for a matrix, whose columns are only numbered."""
        return self.x is None or self.columns != numbered_columns(self.x)

    def describe(self) -> dict[str, Any]:
        """Return what `hoplens info` shows: the counts of nodes, edges and components, the degrees and the columns."""
        graph = self.graph
        degrees = graph.degrees if graph.num_nodes else np.zeros(1, int)
        return {
            "nodes": graph.num_nodes,
            "edges": graph.num_edges,
            "components": graph.num_components,
            "largest_component": int(np.bincount(graph.components).max(initial=0)),
            "directed": graph.directed,
            "weighted": graph.weighted,
            "degree": {
                "min": degrees.min(),
                "median": np.median(degrees),
                "mean": degrees.mean(),
                "max": degrees.max(),
            },
            "features": len(self.columns),
            "columns": self.columns,
            "types": self.types,
            "edge_columns": list(self.edge_rows.columns) if self.edge_rows else [],
        }

    def padded(self) -> Dataset:
        """Return the data set in memory, with rows of missing values for the nodes that only the edges name."""
        return taken(replace(self, x=in_memory(self.x)), self.graph, np.arange(self.graph.num_nodes))

    def features(self) -> Any:
        """Return x, which must exist."""
        if self.x is None:
            skipped = self.graph.report.skipped_columns
            raise InputError(
                "there are no features: give a table with a numeric column (`nodes=`) or a matrix (`features=`)"
                + (f"; these columns hold text: {examples(skipped, 6)}" if skipped else "")
            )
        return self.x

    def all_features(self) -> Dataset:
        """Return the numbers and the text columns without the labels, in a form that any call takes for x."""
        table = {
            name: column for name, column in self.table.items() if column.kind or name in self.reading.get("link", ())
        }
        return replace(self, table=table, targets=(), parts=None, task=None, notes=(), order=None, like=None)

    def labels_and_split(self) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """Return the labels, which must exist, and the split if there is one."""
        return target_of(self).labels(), self.split


def target_of(data: Dataset) -> Target:
    if not data.targets:
        raise InputError("there are no labels: name a column of the node table with `label=`")
    if len(data.targets) > 1:
        raise InputError(f"this takes one label at a time; received {examples(each.name for each in data.targets)}")
    return data.targets[0]


def with_target(data: Dataset, name: str | None) -> Dataset:
    """The data with only the labels of this name, if it has them."""
    return replace(data, targets=tuple(each for each in data.targets if each.name == name))


def each_label(data: Dataset) -> dict[str, Dataset]:
    return {str(each.name): replace(data, targets=(each,)) for each in data.targets}


def has_quantities(data: Dataset, shown: NDArray[np.bool_] | None = None) -> bool:
    """Whether the labels are numbers: as the user says, or as the nodes `shown` tell; by default all but the test's."""
    if data.task is not None:
        return data.task == "numbers"
    shown = data.parts != TEST if shown is None and data.parts is not None else shown
    return target_of(data).are_quantities(slice(None) if shown is None else shown)


def node_place(graph: Graph) -> Callable[[int], str]:
    return lambda row: f"node {shown(graph.ids[row])}"


def taken(data: Dataset, graph: Graph, rows: NDArray[Any]) -> Dataset:
    """The data on a graph whose node i is the row rows[i]. A row beyond the last has nothing known."""
    is_same = is_range(rows)

    def is_whole(values: Any) -> bool:
        return values is None or (is_same and (values.shape[0] if is_sparse(values) else len(values)) == len(rows))

    def by_row(values: Any, missing: Any) -> Any:
        return None if values is None else np.append(values, missing).take(rows, mode="clip")

    edge_rows, nearby = data.edge_rows, data.nearby
    if not is_same and (edge_rows or nearby):  # the nodes are in another order
        edge_rows, nearby = edge_rows and edge_rows.renumbered(inverse(rows)), nearby and reordered(nearby, rows)
    x = data.x if is_whole(data.x) else take_or_missing(data.x, rows)
    return replace(
        data,
        graph=graph,
        edge_rows=edge_rows,
        nearby=nearby,
        x=x if x is None or data.x.ndim == 2 else x.reshape(-1),
        table={
            name: column if is_whole(column.cells) else column._replace(cells=take(column.cells, rows))
            for name, column in data.table.items()
        },
        targets=tuple(target if is_whole(target.codes) else target.take(rows) for target in data.targets),
        parts=by_row(data.parts, np.int8(NO_PART)),
        times=by_row(data.times, np.nan),
        groups=by_row(data.groups, -1),
    )


def by_id(data: Dataset) -> Dataset:
    """The data with its nodes in the order of their ids, so that what is learned cannot depend on the rows' order."""
    rows = ascending_order(data.graph.ids)
    if is_range(rows):
        return data
    places = inverse(rows)
    moved = taken(data, reordered(data.graph, rows), rows)
    return replace(moved, order=places if data.order is None else places[data.order])


def in_user_order(data: Dataset, values: NDArray[Any]) -> NDArray[Any]:
    return values if data.order is None else values[data.order]


def without(data: Dataset, names: Collection[str | None]) -> Dataset:
    """The data with these columns as no features."""
    vectors = tuple(f"{name}_" for name in names if name in data.types and data.types[name] == "vector")
    kept = [i for i, name in enumerate(data.columns) if name not in names and not name.startswith(vectors)]
    table = {name: Column(column.cells) if name in names else column for name, column in data.table.items()}
    if len(kept) == len(data.columns):
        return replace(data, table=table)
    x = data.x[:, kept] if kept else None
    return replace(data, x=x, columns=[data.columns[i] for i in kept], table=table)


def column_of(data: Dataset, name: str) -> Column:
    if name in data.table:
        return data.table[name]
    if name not in data.columns:
        raise InputError(f"there is no column {shown(name)}; there are {examples(data.table, 12) or 'no names'}")
    x = data.x.reshape(data.graph.num_nodes, len(data.columns))
    return Column(from_numpy(as_array(x[:, [data.columns.index(name)]]).ravel()), "number")


def with_label_column(data: Dataset, name: str, unlabelled: Collection[str] | None = None) -> Dataset:
    """The data with one of its table's columns as the labels."""
    column = column_of(data, name)
    target, notes = target_of_cells(
        column.cells,
        name,
        notation_for(name, column.style),
        node_place(data.graph),
        task=data.task,
        unlabelled=unlabelled,
        keeps_types=True,
    )
    return replace(without(data, [name]), targets=(target,), notes=(*data.notes, *notes))


def with_split_column(data: Dataset, name: str) -> Dataset:
    """The data with one of its table's columns as the split."""
    cells = as_texts(column_of(data, name).cells, name, node_place(data.graph))
    return replace(without(data, [name]), parts=parts_named(words(cells)))


def with_time_column(data: Dataset, name: str) -> Dataset:
    """The data with one of its table's columns, of dates or numbers, as the nodes' times. It stays a feature."""
    (cells, kind, style), place = column_of(data, name), node_place(data.graph)
    found = read_column(cells, name, notation_for(name, style), place, kind if kind in ("number", "date") else None)[1]
    times = (found or read_column(cells, name, notation_for(name, style), place, "date")[1]).get(name)
    if times is None:
        raise InputError(f"`time=`: the column {shown(name)} holds neither dates nor numbers")
    return replace(data, times=times.astype(np.float64), reading=data.reading | {"time": name})


def has_dates(data: Dataset) -> bool:
    """Whether the nodes' times are dates, rather than numbers."""
    name = data.reading["time"]
    return (
        read_column(column_of(data, name).cells, name, notation_for(name, column_of(data, name).style), str)[0].kind
        != "number"
    )


def with_group_column(data: Dataset, name: str) -> Dataset:
    """The data with one of its table's columns as the nodes' groups. It is then no feature."""
    groups = coded_words(as_texts(column_of(data, name).cells, name, node_place(data.graph)))[0]
    return replace(without(data, [name]), groups=groups, reading=data.reading | {"group": name})
