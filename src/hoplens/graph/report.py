"""The input report: whatever was merged, skipped or assumed on the way to a graph."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from hoplens.errors import counted


@dataclass(frozen=True)
class Report:
    """Counts and notes about the input. It prints as one line for each thing worth knowing.

    Attributes:
        merged: rows that repeat an edge, or list it the other way round.
        loops: edges from a node to itself.
        zero_weights: edges of weight 0, which were left out.
        isolated: nodes with no edge.
        only_in_edges: ids that the node table lacks.
        only_in_table: ids that no edge has.
        examples_in_edges: a few of the former, quoted.
        examples_in_table: a few of the latter.
        missing_cells: among the features.
        skipped_columns: those of the node table that are no features.
        notes: what was assumed.
        layout: how the table of the edges was understood, in words; empty if they came from no table.
    """

    merged: int = 0
    loops: int = 0
    zero_weights: int = 0
    isolated: int = 0
    only_in_edges: int = 0
    only_in_table: int = 0
    examples_in_edges: str = ""
    examples_in_table: str = ""
    missing_cells: int = 0
    skipped_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    layout: str = field(default="", compare=False)

    def adding(self, *notes: str, **counts: Any) -> Report:
        """Return a copy with more `notes`, and with the fields in `counts` set."""
        return replace(self, notes=(*self.notes, *notes), **counts)

    def built(self, listed: int, kept: int, loops: int, distinct: int, isolated: int) -> Report:
        """Return a copy that counts the edges `listed`, `kept` and `distinct`, the `loops` and the `isolated`."""
        return replace(self, zero_weights=listed - kept, loops=loops, merged=kept - loops - distinct, isolated=isolated)

    def lines(self) -> list[str]:
        """Return the report in words; empty when all is well."""
        facts = [
            (self.merged, "repeated edge", "merged (listed twice, or both ways)"),
            (self.loops, "loop", "found (a node counts itself once, loop or not)"),
            (self.zero_weights, "edge", "of weight zero left out"),
            (self.isolated if self.isolated > self.only_in_table else 0, "node", "isolated"),
            (self.only_in_table, "id", f"only in the node table (kept, isolated): {self.examples_in_table}"),
            (self.only_in_edges, "id", f"only in the edges (values missing): {self.examples_in_edges}"),
            (self.missing_cells, "cell", "missing"),
        ]
        return [*self.notes, *(f"{counted(count, noun)} {what}" for count, noun, what in facts if count)]

    def __str__(self) -> str:
        return "\n".join(self.lines()) or "nothing merged, skipped or assumed"
