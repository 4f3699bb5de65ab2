"""How to read the input. Each field is a keyword of `read` and a flag of every command."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from hoplens.data.labels import Task, check_task
from hoplens.errors import InputError, examples, shown
from hoplens.graph.points import Metric

SHAPES = ("edges", "matrix", "lists", "points")
POINT_OPTIONS = ("knn", "radius", "coordinates", "metric")
NODE_OPTIONS = frozenset({"id", "columns", "label", "split", "unlabelled"})  # for any table of nodes


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    directed: bool = False
    shape: Literal["edges", "matrix", "lists", "points"] | None = None  # of a table; None: decide
    bipartite: bool | None = None  # whether the two ends are two kinds of node; None: ask if they may be
    knn: int | None = None  # this and the next three: for points
    radius: float | None = None
    coordinates: str | Sequence[str] | None = None
    metric: Metric | None = None
    source: str | None = None  # the edge list's columns
    target: str | None = None
    weight: str | None = None
    unweighted: bool = False
    text_ids: bool = False  # 7.0 is not 7, and NA among numbers is an id
    header: bool | None = None  # whether the edge list's first row is a header; None: decide
    nodes_header: bool | None = None
    id: str | None = None  # the node table's columns
    columns: str | Sequence[str] | None = None
    label: str | None = None
    split: str | None = None
    unlabelled: str | int | Sequence[str | int] | None = None  # the labels that mean "no label"
    task: Task | None = None
    encoding: str = "utf-8"
    decimal: str | None = None  # "." or ","; None: decide
    sheet: str | None = None  # of an xlsx edge list
    nodes_sheet: str | None = None
    key: str | None = None  # which matrix of a file that holds several
    keep_text: bool = False  # the caller uses text columns too, so `columns` may name them and none is "skipped"

    def __post_init__(self) -> None:
        check_task(self.task)
        if self.shape not in (None, *SHAPES):
            raise InputError(f"`shape=` must be one of {', '.join(SHAPES)}; received {shown(self.shape)}")
        if self.shape == "points":
            self.refuse(("source", "target", "weight", "bipartite"), "the input is points")
        else:
            self.refuse(POINT_OPTIONS, 'it goes with `shape="points"`')
        if self.decimal not in (None, ".", ","):
            raise InputError(f"`decimal=` must be '.' or ','; received {shown(self.decimal)}")
        for name in "directed", "bipartite", "unweighted", "text_ids", "header", "nodes_header":
            if getattr(self, name) not in (None, True, False):
                raise InputError(f"`{name}=` must be True or False; received {shown(getattr(self, name))}")
        if self.weight is not None and self.unweighted:
            raise InputError("`weight=` names a column of weights, so it cannot go with `unweighted=True`")

    @staticmethod
    def of(keywords: dict[str, Any]) -> ReadOptions:
        if unknown := keywords.keys() - {option.name for option in fields(ReadOptions)}:
            raise TypeError(f"unexpected keyword arguments: {examples(sorted(unknown))}")
        return ReadOptions(**keywords)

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
