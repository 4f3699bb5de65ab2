"""The columns that a model was trained on, and finding them again in other features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.indicators import Categories, find_categories, indicator_names, write_indicators
from hoplens.data.matrix import Features, Matrix, as_array, is_sparse, refuse_infinite
from hoplens.errors import InputError, examples


def with_names(features: Features, names: Sequence[Any] | None) -> Features:
    """The features under the names that the user gives to the columns of an array."""
    if names is not None and len(names) != features.values.shape[1]:
        raise InputError(f"there are {features.values.shape[1]} columns, and {len(names)} names for them")
    return features if names is None else features._replace(names=names)


class Schema(NamedTuple):
    columns: list[str] | None  # the names of the numeric columns; None if they had none
    width: int  # how many there are
    categories: Categories

    @staticmethod
    def of(features: Features) -> tuple[Schema, list[str]]:
        """The schema, and notes on text that it leaves out."""
        categories, notes = find_categories(features.texts)
        names = None if features.names is None else features.column_names()
        return Schema(names, features.values.shape[1], categories), notes

    def unused(self, features: Features) -> list[str]:
        """The named columns of these features that the schema lacks."""
        if self.columns is None or features.names is None:
            return []
        used = {*self.columns, *self.categories}
        return [name for name in (*features.column_names(), *features.texts) if name not in used]

    def numbers(self, features: Features) -> Any:
        """The numeric columns, dense or sparse. They are matched by name if both sides have names."""
        x = features.values
        if not self.width:
            return np.empty((x.shape[0], 0))
        if self.columns is not None and features.names is not None and features.column_names() != self.columns:
            empty = [name for name, cells in features.texts.items() if all(cell is None for cell in cells)]
            places = {name: i for i, name in enumerate([*features.column_names(), *empty])}
            if absent := [name for name in self.columns if name not in places]:
                received = examples(features.column_names(), 6) or "no numbers"
                raise InputError(f"the model needs the columns {examples(absent, 6)}; received {received}")
            if empty:
                x = np.hstack([as_array(x), np.full((x.shape[0], len(empty)), np.nan)])
            x = x[:, [places[name] for name in self.columns]]
        if x.shape[1] != self.width:
            raise InputError(f"the model was trained on {self.width:,} columns; received {x.shape[1]:,}")
        refuse_infinite(Features(features.graph, x, names=self.columns))
        return x

    def indicators(self, features: Features) -> Matrix:
        """The text columns as indicators. A value that training never saw counts as missing."""
        out = np.empty((features.graph.num_nodes, len(indicator_names(self.categories))), np.float32)
        write_indicators({name: _text_column(features, name) for name in self.categories}, self.categories, out)
        return out

    def matrix(self, features: Features) -> Any:
        """The numbers, then the indicators."""
        from scipy import sparse

        x = self.numbers(features)
        if not self.categories:
            return x
        parts = [x, self.indicators(features)]
        return sparse.csr_array(sparse.hstack(parts)) if is_sparse(x) else np.hstack(parts)


def _text_column(features: Features, name: str) -> NDArray[Any]:
    if name in features.texts:
        return features.texts[name]
    if features.names is None or name not in features.column_names():
        raise InputError(f"the model needs the text column {examples([name])}, which these features lack")
    # Here its cells happen to be all numerals, or all empty.
    values = as_array(features.values[:, [features.column_names().index(name)]]).ravel().tolist()
    return np.array([None if value != value else repr(value).removesuffix(".0") for value in values], object)
