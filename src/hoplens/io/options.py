"""How to read the input. Each field is a keyword of `read` and a flag of every command."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypedDict

from hoplens.data.columns import KINDS, Kind
from hoplens.data.labels import Task, check_task
from hoplens.errors import InputError, examples, shown
from hoplens.graph.points import Metric

SHAPES = ("edges", "matrix", "lists", "points")
POINT_OPTIONS = ("knn", "radius", "coordinates", "metric")
NODE_OPTIONS = frozenset(
    {"id", "columns", "label", "split", "time", "group", "link", "unlabelled", "types"}
)  # for any table of nodes


class ReadKeywords(TypedDict, total=False):
    """The options of reading. Each is also a flag of every command, and one that can have no effect is refused.

    Attributes:
        directed: only an edge's target receives. By default a graph is undirected.
        shape: what a table is; by default as its content shows.
        bipartite: whether the two ends are two kinds of node, with ids of their own.
        knn: for points, join each to so many of its nearest; by default 15.
        radius: join the points within this distance instead.
        coordinates: the node table's columns that place its rows, which are then joined to their nearest. For a
            file of points, by default every numeric column.
        metric: the distance between points.
        link: columns of the node table. Each joins the nodes that share a value in it, or an item of its lists.
        edge_columns: the edge list's numbers and dates to use; by default all.
        edge_kind: the edge list's column that splits the edges into relations.
        source: the edge list's column of senders.
        target: its column of receivers.
        weight: its column of weights; by default `weight`.
        unweighted: ignore any weights.
        text_ids: take ids as they are spelled, so that 7.0 is not 7.
        header: whether the edge list starts with a header.
        nodes_header: whether the node table does.
        id: the node table's column of ids; by default `id`, or the one that matches the graph.
        columns: the features to use; by default every numeric column.
        label: the column of labels, or several, which are never features.
        split: the column that says train, val or test.
        time: the column of dates or numbers that says when each node is. The latest labels then validate and test.
        group: a column whose groups are never on both sides of the split.
        unlabelled: the labels that mean "no label", such as -1.
        task: whether the labels are classes or numbers.
        encoding: that of text files; by default UTF-8.
        decimal: the decimal mark, where the file does not show it.
        sheet: the xlsx sheet of the edge list.
        nodes_sheet: that of the node table.
        key: which matrix to read, of a file that holds several.
        types: the types of some columns, in place of what their cells show: {"zip": "category"}, or "zip=category".
        keep_text: text columns are features too. That is the default of `read_dataset`, but not of `read`.
    """

    directed: bool
    shape: Literal["edges", "matrix", "lists", "points"] | None
    bipartite: bool | None
    knn: int | None
    radius: float | None
    coordinates: str | Sequence[str] | None
    metric: Metric | None
    link: str | Sequence[str] | None
    edge_columns: str | Sequence[str] | None
    edge_kind: str | None
    source: str | None
    target: str | None
    weight: str | None
    unweighted: bool
    text_ids: bool
    header: bool | None
    nodes_header: bool | None
    id: str | None
    columns: str | Sequence[str] | None
    label: str | Sequence[str] | None
    split: str | None
    time: str | None
    group: str | None
    unlabelled: str | int | Sequence[str | int] | None
    task: Task | None
    encoding: str
    decimal: Literal[".", ","] | None
    sheet: str | None
    nodes_sheet: str | None
    key: str | None
    types: str | Mapping[str, Kind] | None
    keep_text: bool


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """`ReadKeywords`, checked and with their defaults."""

    directed: bool = False
    shape: Literal["edges", "matrix", "lists", "points"] | None = None
    bipartite: bool | None = None
    knn: int | None = None
    radius: float | None = None
    coordinates: str | Sequence[str] | None = None
    metric: Metric | None = None
    link: str | Sequence[str] | None = None
    edge_columns: str | Sequence[str] | None = None
    edge_kind: str | None = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    unweighted: bool = False
    text_ids: bool = False
    header: bool | None = None
    nodes_header: bool | None = None
    id: str | None = None
    columns: str | Sequence[str] | None = None
    label: str | Sequence[str] | None = None
    split: str | None = None
    time: str | None = None
    group: str | None = None
    unlabelled: str | int | Sequence[str | int] | None = None
    task: Task | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None
    nodes_sheet: str | None = None
    key: str | None = None
    types: str | Mapping[str, Kind] | None = None
    keep_text: bool = False

    def __post_init__(self) -> None:
        check_task(self.task)
        if self.shape not in (None, *SHAPES):
            raise InputError(f"`shape=` must be one of {', '.join(SHAPES)}; received {shown(self.shape)}")
        if self.shape == "points":
            self.refuse(("source", "target", "weight", "bipartite"), "the input is points")
        elif self.coordinates is None:
            self.refuse(POINT_OPTIONS, 'it goes with `coordinates=` or `shape="points"`')
        if not self.keep_text:
            self.refuse(("time", "group", "link", "edge_columns", "edge_kind"), "it is for hop features and learning")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"`decimal=` must be '.' or ','; received {shown(self.decimal)}")
        for name in "directed", "bipartite", "unweighted", "text_ids", "header", "nodes_header":
            if getattr(self, name) not in (None, True, False):
                raise InputError(f"`{name}=` must be True or False; received {shown(getattr(self, name))}")
        if self.weight is not None and self.unweighted:
            raise InputError("`weight=` names a column of weights, so it cannot go with `unweighted=True`")

    @staticmethod
    def of(keywords: Mapping[str, Any]) -> ReadOptions:
        if unknown := keywords.keys() - {option.name for option in fields(ReadOptions)}:
            raise TypeError(f"unexpected keyword arguments: {examples(sorted(unknown))}")
        return ReadOptions(**keywords)

    def kinds(self) -> dict[str, Kind]:
        """The types that the user gives to columns."""
        pairs = (item.rpartition("=")[::2] for item in listed(self.types) or ())
        given: Mapping[str, Any] = self.types if isinstance(self.types, Mapping) else dict(pairs)
        if unknown := [kind for kind in given.values() if kind not in KINDS]:
            raise InputError(
                f"`types=` takes COLUMN=TYPE, with one of {', '.join(KINDS)}; received {examples(unknown)}"
            )
        return dict(given)

    def node_columns(self) -> list[str]:
        """The columns of the node table to which the user has given a role other than the ids' or a feature's."""
        single = [str(name) for name in (self.split, self.time, self.group) if name is not None]
        return [*(listed(self.label) or ()), *single, *(listed(self.link) or ())]

    def remembered(self) -> dict[str, Any]:
        """The options that a model repeats for new data, in the types of JSON."""
        names = ["unlabelled", "edge_kind", *(() if self.shape == "points" else POINT_OPTIONS)]
        found = {name: getattr(self, name) for name in self.given() if name in names}
        return found | {name: listed(found[name]) for name in ("unlabelled", "coordinates") if name in found}

    def given(self) -> list[str]:
        """The options that differ from their defaults."""
        return [option.name for option in fields(self) if getattr(self, option.name) != option.default]

    def refuse(self, names: Sequence[str] | frozenset[str], why: str) -> None:
        """Raise if one of these options was given, though it can have no effect."""
        if useless := [name for name in self.given() if name in names]:
            raise InputError(f"`{useless[0]}=` has no effect: {why}")


def listed(value: Any) -> list[str] | None:
    """The items of an option that takes several: a sequence, or text with commas."""
    if value is None:
        return None
    items = value.split(",") if isinstance(value, str) else value if hasattr(value, "__iter__") else [value]
    return [str(item).strip() for item in items]
