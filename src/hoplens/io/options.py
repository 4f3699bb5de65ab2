"""How to read the input. Each field is a keyword of `read` and a flag of every command."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    directed: bool = False
    source: str | None = None  # the edge list's columns
    target: str | None = None
    weight: str | None = None
    unweighted: bool = False
    header: bool | None = None  # whether the edge list's first row is a header; None: decide
    nodes_header: bool | None = None
    id: str | None = None  # the node table's columns
    columns: str | Sequence[str] | None = None
    label: str | None = None
    split: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None  # "." or ","; None: decide
    sheet: str | None = None  # of an xlsx edge list
    nodes_sheet: str | None = None

    def column_names(self) -> list[str] | None:
        """The feature columns asked for."""
        if self.columns is None:
            return None
        names = self.columns.split(",") if isinstance(self.columns, str) else self.columns
        return [str(name).strip() for name in names]
