"""The types of what users may pass, for their type checkers. Other libraries' classes are known by a method."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

from hoplens.graph.graph import Graph


class _SparseMatrix(Protocol):
    def tocsr(self) -> Any: ...


class _Tensor(Protocol):
    def detach(self) -> Any: ...


class _AnnData(Protocol):
    def obs_names_make_unique(self) -> Any: ...


class _PygData(Protocol):
    def is_undirected(self) -> Any: ...


GraphLike = Graph | _PygData | _AnnData
Numbers = NDArray[Any] | Sequence[Any] | _SparseMatrix | _Tensor | _AnnData | None  # these give an array back
Table = TypeVar("Table")  # a DataFrame or Series of any library gives its like back
