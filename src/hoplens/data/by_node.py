"""A value for each node, such as a label, from whatever form a user has it in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.features import is_table
from hoplens.data.join import Nodes, join
from hoplens.data.matrix import Features
from hoplens.data.placement import scattered
from hoplens.errors import InputError, counted, examples
from hoplens.graph.convert import on_cpu
from hoplens.graph.ids import as_ids


class ByNode:
    """Puts values in the order of the nodes. A vector follows the rows of x; a dict or a Series is joined by id."""

    def __init__(self, features: Features, x: Any) -> None:
        self.graph, self._nodes = features.graph, features.nodes
        self._index = x.index if hasattr(x, "iloc") else getattr(x, "obs_names", None)
        self.notes: list[str] = []

    def __call__(self, values: Any, name: str) -> NDArray[Any]:
        if hasattr(values, "iloc") and values.ndim == 1:
            is_plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"
            items = values.to_numpy() if is_plain else values.to_numpy(object, na_value=None)
            if self._index is not None and values.index.equals(self._index):
                return self._by_row(items, name)
            from hoplens.data.frames import index_ids

            return self._by_id(index_ids(self.graph, values), items, name)
        if isinstance(values, Mapping):
            return self._by_id(as_ids(iter(values), name), np.fromiter(values.values(), object), name)
        if isinstance(values, list | tuple):
            return self._by_row(
                np.fromiter((v[0] if isinstance(v, list) and len(v) == 1 else v for v in values), object), name
            )
        array = np.asarray(on_cpu(values))
        return self._by_row(array[:, 0] if array.shape[1:] == (1,) and not is_table(values) else array, name)

    def _by_row(self, items: NDArray[Any], name: str) -> NDArray[Any]:
        rows = self.graph.num_nodes if self._nodes is None else len(self._nodes)
        if items.shape != (rows,):
            raise InputError(f"{name} must be a vector of {rows}, one for each row of x; received {items.shape}")
        return scattered(items, self._nodes, self.graph.num_nodes)

    def _by_id(self, ids: NDArray[Any], items: NDArray[Any], name: str) -> NDArray[Any]:
        match = join(Nodes.of(self.graph), ids, name)
        if len(strangers := ids[match.only_in_table]):
            self.notes.append(
                f"{name}: left out {counted(len(strangers), 'id')} not in the graph: {examples(strangers)}"
            )
        matched = match.nodes >= 0
        return scattered(items[matched], match.nodes[matched], self.graph.num_nodes)
