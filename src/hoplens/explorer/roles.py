"""Choosing which of a data set's columns is the label, which the split, and which are features."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from hoplens.data.dataset import Dataset
from hoplens.data.matrix import as_array
from hoplens.errors import InputError, shown

AS_READ = "(as read)"
_MOST_OFFERED = 200


def offered(dataset: Dataset) -> dict[str, list[str]]:
    """The choices for each role. The thousands of columns of a bag of words are not offered one by one."""
    numeric = dataset.columns if len(dataset.columns) <= _MOST_OFFERED else []
    return {
        "label": [*([] if dataset.labels is None else [AS_READ]), *dataset.texts, *numeric],
        "split": [*([] if dataset.split is None else [AS_READ]), *dataset.texts],
        "features": [*numeric, *dataset.texts],
    }


def _cells(dataset: Dataset, name: Any, as_read: Any) -> Any:
    if name == AS_READ:
        return as_read
    if name == "":
        return None
    if name in list(dataset.texts):
        return dataset.texts[name]
    if name not in dataset.columns:
        raise InputError(f"there is no column {shown(name)}")
    x = dataset.x.reshape(dataset.graph.num_nodes, len(dataset.columns))
    values = as_array(x[:, [dataset.columns.index(name)]]).astype(np.float64).ravel().tolist()
    return np.array([None if value != value else repr(value).removesuffix(".0") for value in values], object)


def with_roles(dataset: Dataset, roles: Any) -> Dataset:
    """`roles` may name a "label", a "split", and columns to do "without". A label or split is never a feature."""
    if not isinstance(roles, dict) or not isinstance(roles.get("without", []), list):
        raise InputError(f"the roles of the columns are not readable: {shown(roles)}")
    if not roles:
        return dataset
    label, split = roles.get("label", AS_READ), roles.get("split", AS_READ)
    taken = [label, split, *roles.get("without", [])]
    kept = [i for i, name in enumerate(dataset.columns) if name not in taken]
    x = dataset.x.reshape(dataset.graph.num_nodes, len(dataset.columns))[:, kept] if kept else None
    return replace(
        dataset,
        x=x,
        columns=[dataset.columns[i] for i in kept],
        labels=_cells(dataset, label, dataset.labels),
        split=_cells(dataset, split, dataset.split),
        texts={name: cells for name, cells in dataset.texts.items() if name not in taken},
    )
