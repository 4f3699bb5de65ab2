"""A data set that the page can look at, as it was given."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hoplens.data.dataset import Dataset
from hoplens.data.matrix import is_sparse
from hoplens.errors import as_flags
from hoplens.explorer.layout import Places, layout
from hoplens.graph.graph import Graph
from hoplens.runtime.lazy import cached_property


@dataclass
class Subject:
    title: str
    dataset: Dataset
    is_own: bool = True  # it is the user's, and no example or drawing
    respell: Callable[[str], str] = as_flags  # names an argument as the user would give it
    given_points: Places | None = None

    @staticmethod
    def blank(title: str) -> Subject:
        return Subject(title, Dataset(Graph.from_edges([], nodes=0), np.empty((0, 1)), ["x"]), is_own=False)

    @cached_property
    def names(self) -> list[str]:
        """The ids, as the page knows them."""
        ids = self.dataset.graph.ids.tolist()
        names = [str(node) for node in ids]
        return names if len(set(names)) == len(names) else [repr(node) for node in ids]

    @cached_property
    def points(self) -> Places:
        return layout(self.dataset.graph) if self.given_points is None else self.given_points

    @cached_property
    def key(self) -> str:
        """What its edits are kept under. They must never meet other data than that which they were made on."""
        if not self.is_own:
            return self.title.replace(" ", "-")
        graph, x = self.dataset.graph, self.dataset.x
        digest = hashlib.sha256(repr((self.names, graph.directed, self.dataset.columns)).encode())
        for array in *graph.csr, *((x.data, x.indices, x.indptr) if is_sparse(x) else [x]):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:32]
