"""The edges as they were listed, repeats and all, with what was written on them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_NONE = np.empty(0, np.int32)


class EdgeRows(NamedTuple):
    columns: dict[str, NDArray[Any]]  # numbers, which may be negative
    dates: tuple[str, ...] = ()  # those of them that are dates
    kinds: NDArray[np.intp] | None = None  # each row's place among `kind_names`, or -1
    kind_names: tuple[str, ...] = ()  # each with the column's name before it
    sources: NDArray[np.integer] = _NONE
    targets: NDArray[np.integer] = _NONE
    weights: NDArray[np.float64] | None = None
    dating: str | None = None  # the column that is compared with the nodes' times

    def only(self, chosen: NDArray[Any] | slice) -> EdgeRows:
        kinds = None if self.kinds is None else self.kinds[chosen]
        weights = None if self.weights is None else self.weights[chosen]
        columns = {name: values[chosen] for name, values in self.columns.items()}
        ends = self.sources[chosen], self.targets[chosen]
        return self._replace(columns=columns, kinds=kinds, sources=ends[0], targets=ends[1], weights=weights)

    def renumbered(self, places: NDArray[np.integer]) -> EdgeRows:
        """Node i is now places[i]."""
        return self._replace(sources=places[self.sources], targets=places[self.targets])
