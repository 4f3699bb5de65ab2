"""A subject with the user's edits and choice of roles: its classes, and the columns that the page offers."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hoplens.data.dataset import Dataset, has_quantities
from hoplens.data.matrix import as_array, is_sparse
from hoplens.errors import InputError, shown
from hoplens.explorer.edits import edited
from hoplens.explorer.roles import with_roles
from hoplens.explorer.subject import Subject
from hoplens.names import distinct_names
from hoplens.runtime.lazy import cached_property

MOST_CLASSES = 20
NO_CLASS, OTHER_CLASS = 255, 254
_FEW_COLUMNS = 8


def _quantities(data: Dataset) -> NDArray[np.float64] | None:
    """The labels as numbers, if they are numbers and not classes."""
    if not data.targets or not has_quantities(data):
        return None
    values = np.append(data.targets[0].numbers, np.nan)[data.targets[0].codes]
    return None if np.isinf(values).any() or np.isnan(values).all() else values


class Version:
    def __init__(self, subject: Subject, edits: Any, roles: Any) -> None:
        self.subject = subject
        self.edited = edited(subject.dataset, subject.names, edits)
        self.dataset, self.names = with_roles(self.edited.dataset, roles), self.edited.names
        self.graph = self.dataset.graph
        self.notes = [subject.respell(line) for line in subject.dataset.graph.report.lines()]
        labels = [] if self.dataset.labels is None else self.dataset.labels.tolist()
        self._quantities = _quantities(self.dataset)
        counts = Counter(str(label) for label in labels if label is not None and self._quantities is None)
        self.classes = sorted(name for name, _ in counts.most_common(MOST_CLASSES))
        places = {name: i for i, name in enumerate(self.classes)}
        codes = [NO_CLASS if label is None else places.get(str(label), OTHER_CLASS) for label in labels]
        self.codes = np.array(codes, np.uint8)
        of_labels = [f"label is {name}" for name in self.classes] if self._quantities is None else ["label"]
        self.columns = distinct_names([*self.dataset.columns, *of_labels]) or ["random values"]
        if len(counts) > MOST_CLASSES:
            self.notes.append(f"of {len(counts):,} classes, the {MOST_CLASSES} largest have a colour and a column")
        if not self.dataset.columns and not of_labels:
            self.notes.append("there are no features, so the values are random")

    @cached_property
    def x(self) -> Any:
        """All the features as a matrix. Without any, the columns that stand in for them."""
        if not self.dataset.columns:
            return np.column_stack([self.values(name) for name in self.columns])
        x = self.dataset.x.reshape(self.graph.num_nodes, len(self.dataset.columns))
        return sparse.csr_array(x, dtype=np.float64) if is_sparse(x) else as_array(x)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    def row(self, name: Any) -> int:
        if not isinstance(name, str) or name not in self.rows:
            raise InputError(f"there is no node {shown(name)}")
        return self.rows[name]

    def find(self, text: str, most: int = 12) -> list[str]:
        """The ids that hold the text, in any letter case, the closest first."""
        wanted = text.strip().casefold()
        found = [name for name in self.names if wanted in name.casefold()]
        return sorted(found, key=lambda name: (name != text.strip(), len(name), name))[:most]

    def values(self, column: str) -> NDArray[np.float64]:
        place, features = self.columns.index(column), len(self.dataset.columns)
        if place < features:
            return as_array(self.x[:, [place]]).ravel().astype(np.float64)
        if self._quantities is not None:
            values = self._quantities.copy()
        elif self.classes:
            values = np.where(self.codes == NO_CLASS, np.nan, self.codes == place - features)
        else:
            values = np.random.default_rng(0).standard_normal(self.edited.origins.max(initial=0) + 1).round(2)
            values = values[self.edited.origins]
        for row, value in self.edited.values.get(column, {}).items():
            values[row] = value
        return values

    @cached_property
    def first_column(self) -> str:
        """Of many columns, the one that differs most between the classes, or else the fullest."""
        if self._quantities is not None and len(self.dataset.columns) != 1:
            return self.columns[-1]
        if len(self.dataset.columns) <= _FEW_COLUMNS or not self.graph.num_nodes:
            return self.columns[0]
        x = self.x.copy()
        np.nan_to_num(x.data if is_sparse(x) else x, copy=False)
        if not self.classes:
            return self.columns[int(np.argmax((x != 0).sum(axis=0)))]
        _, groups, sizes = np.unique(self.codes, return_inverse=True, return_counts=True)
        sums = as_array(sparse.csc_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1))) @ x)
        overall = sums.sum(axis=0) ** 2 / len(groups)
        between, total = (sums**2 / sizes[:, None]).sum(axis=0) - overall, (x * x).sum(axis=0) - overall
        return self.columns[int(np.argmax(between / np.where(total > 0, total, np.inf)))]
