"""The columns that a model was trained on, with their types. They are imposed on new data, never guessed again."""

from __future__ import annotations

from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hoplens.data.arrow import is_list
from hoplens.data.columns import Kind, as_texts, case_twins, coded_items, places_among, read_column, side_by_side
from hoplens.data.dataset import Dataset, column_of, node_place
from hoplens.data.features import as_working_matrix
from hoplens.data.items import HASHED, ngram_counts
from hoplens.data.matrix import Features, Matrix, as_array, in_memory, is_sparse, refuse_infinite
from hoplens.data.numbers import notation_for
from hoplens.errors import InputError, examples, shown
from hoplens.graph.ids import hashed
from hoplens.names import reserved_columns

TOKEN = "token_"  # starts the name of each column of a file of tokens
MOST_INDICATORS = 64  # of one column
_MANY_UNSEEN = 0.2  # a share of a column's cells that is worth a note


class ColumnType(NamedTuple):
    kind: Kind
    style: str | None = None
    values: tuple[str | None, ...] = ()  # the categories or items that have an indicator; None stands for all others


class Schema(NamedTuple):
    columns: list[str] | None  # the names of the numbers; None if they had none
    width: int  # how many there are
    types: dict[str, ColumnType]  # of the table's columns

    @staticmethod
    def of(data: Dataset) -> tuple[Schema, list[str]]:
        """The schema, and notes on its categories."""
        types, notes = dict[str, ColumnType](), list[str]()
        for name, (cells, kind, style) in data.table.items():
            if kind in ("category", "list"):
                values = _indicated(name, kind, *coded_items(cells, style, is_single=kind == "category")[1:], notes)
                types |= {} if values is None else {name: ColumnType(kind, style, values)}
            elif kind:
                types[name] = ColumnType(kind, style)
        return Schema(data.columns if data.has_names else None, len(data.columns), types), notes

    @property
    def categories(self) -> dict[str, tuple[str | None, ...]]:
        return {name: each.values for name, each in self.types.items() if each.kind in ("category", "list")}

    def many_valued(self) -> list[str]:
        """The columns of more categories than have indicators."""
        return [name for name, each in self.types.items() if each.kind == "category" and None in each.values]

    def indicator_names(self) -> list[str]:
        return [f"{name}_{value or 'other'}" for name, values in self.categories.items() for value in values]

    def numbers(self, data: Dataset) -> Any:
        """The numbers, dense or sparse. They are matched by name if both sides have names."""
        x = np.empty((data.graph.num_nodes, 0)) if data.x is None or not self.width else in_memory(data.x)
        x = x[:, None] if x.ndim == 1 else x
        if self.width and self.columns is not None and data.has_names and not self._fits(data):
            x = self._imposed(data, x, self.columns)
        if x.shape[1] != self.width:
            raise InputError(f"the model was trained on {self.width:,} columns; received {x.shape[1]:,}")
        return as_working_matrix(x, "sparse")[0]

    def _fits(self, data: Dataset) -> bool:
        read = ((self.types[name].style, each.style) for name, each in data.table.items() if name in self.types)
        read = ((own, theirs) for own, theirs in read if own in (".", ",", "day first", "month first"))
        return data.columns == self.columns and all(own == theirs for own, theirs in read)

    def _imposed(self, data: Dataset, x: Any, names: list[str]) -> Any:
        from scipy.sparse import csr_array, hstack

        found, wanted = dict[str, NDArray[Any]](), set(names)
        for name, (cells, _, _) in data.table.items():
            if name in wanted or (is_list(cells) and f"{name}_0" in wanted):
                own = self.types.get(name, ColumnType("number"))
                notation, kind = notation_for(name, own.style), "date" if own.kind == "date" else "number"
                found |= read_column(cells, name, notation, node_place(data.graph), cast(Kind, kind))[1]
        places = {name: i for i, name in enumerate(data.columns)}
        if is_sparse(x) and all(name.startswith(TOKEN) for name in names):  # one that is not there has the count 0
            return hstack([x, csr_array((x.shape[0], 1))], "csr")[:, [places.get(name, -1) for name in names]]
        if absent := [name for name in names if name not in found and name not in places]:
            received = examples(data.table or data.columns, 6) or "no numbers"
            raise InputError(f"the model needs the columns {examples(absent, 6)}; received {received}")
        if not found:
            return x[:, [places[name] for name in names]]
        return side_by_side([found[n] if n in found else as_array(x[:, [places[n]]]).ravel() for n in names])

    def cells(self, data: Dataset, name: str) -> pa.Array:
        if name not in data.table and name not in data.columns:
            raise InputError(f"the model needs the text column {shown(name)}, which these features lack")
        cells = column_of(data, name).cells
        return cells if is_list(cells) else as_texts(cells, name, node_place(data.graph))

    def _places(self, data: Dataset, name: str) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The row of each value or item in a column, and its indicator; -1 if training never saw it."""
        kind, style, values = self.types[name]
        rows, codes, found = coded_items(self.cells(data, name), style, is_single=kind == "category")
        places = places_among(found, values)
        if None in values:
            places[places < 0] = values.index(None)
        return rows, places[codes]

    def write_indicators(self, data: Dataset, out: Matrix) -> Matrix:
        """Fill a column for each indicator. An empty cell, or a value that training never saw, is missing in all."""
        first = 0
        for name, values in self.categories.items():
            (rows, places), block = self._places(data, name), out[:, first : first + len(values)]
            block[:] = np.nan
            block[rows[places >= 0]] = 0
            block[rows[places >= 0], places[places >= 0]] = 1
            first += len(values)
        return out

    def hashed_counts(self, data: Dataset) -> Any:
        """The n-grams of the text columns, and the items of long lists, as a sparse matrix; None if there are none."""
        from scipy import sparse

        parts = []
        for name, (kind, style, values) in self.types.items():
            if kind == "text":
                parts.append(ngram_counts(self.cells(data, name), str(style)))
            elif kind == "list" and None in values:
                rows, codes, found = coded_items(self.cells(data, name), style)
                places = (hashed(np.array(found, object), 0) % np.uint64(HASHED)).astype(np.intp)[codes]
                parts.append(
                    sparse.csr_array((np.ones(len(rows), np.float32), (rows, places)), (data.graph.num_nodes, HASHED))
                )
        return sparse.csr_array(sparse.hstack(parts, "csr")) if parts else None

    def indicators(self, data: Dataset) -> Matrix:
        return self.write_indicators(data, np.empty((data.graph.num_nodes, len(self.indicator_names())), np.float32))

    def finite_numbers(self, data: Dataset) -> Any:
        refuse_infinite(Features(data.graph, x := self.numbers(data), names=self.columns))
        return x

    def matrix(self, data: Dataset) -> Any:
        """The numbers, then the indicators."""
        from scipy import sparse

        x = self.finite_numbers(data)
        if not self.categories:
            return x
        parts = [x, self.indicators(data)]
        return sparse.csr_array(sparse.hstack(parts)) if is_sparse(x) else np.hstack(parts)

    def differences(self, data: Dataset) -> list[str]:
        """Notes on what new data holds that training did not."""
        names, used = list(data.table), {*(self.columns or ()), *self.types, *(each.name for each in data.targets)}
        used |= {*data.reading.get("link", ()), data.reading.get("group")}
        reserved = reserved_columns(names)
        offered = dict.fromkeys([*data.columns, *(name for i, name in enumerate(names) if i not in reserved)])
        notes = []
        if self.columns is not None and data.has_names and (unused := [name for name in offered if name not in used]):
            notes.append(f"the model does not use {examples(unused, 6)}")
        for name in self.categories:
            places = self._places(data, name)[1]
            if (share := np.count_nonzero(places < 0) / max(len(places), 1)) >= _MANY_UNSEEN:
                notes.append(f"{share:.0%} of the values of {shown(name)} are new to the model, and count as missing")
        return notes


def _indicated(
    name: str, kind: Kind, codes: NDArray[np.intp], found: list[str], notes: list[str]
) -> tuple[str | None, ...] | None:
    """The values of a column that get an indicator; None if it is left out."""
    counts = np.bincount(codes[codes >= 0], minlength=len(found))
    if kind == "category" and len(found) > MOST_INDICATORS and 2 * len(found) > counts.sum():
        notes.append(f"the text column {shown(name)} was left out: most of its values occur only once")
        return None
    if twins := case_twins(found):
        notes.append(
            f"in {shown(name)}, {shown(twins[0])} and {shown(twins[1])} differ only in case, and are two values"
        )
    if len(found) <= MOST_INDICATORS:
        return tuple(found)
    commonest = np.sort(np.argsort(-counts, kind="stable")[: MOST_INDICATORS - 1])
    notes.append(
        f"the text column {shown(name)} has {len(found):,} values; "
        f"all but the {len(commonest)} commonest share one indicator"
    )
    return (*(found[i] for i in commonest), None)
