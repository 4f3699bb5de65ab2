"""Choosing which of a data set's columns is the label, which the split, and which are features."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from hoplens.data.dataset import Dataset, with_label_column, with_split_column, without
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


def with_roles(dataset: Dataset, roles: Any) -> Dataset:
    """`roles` may name a "label", a "split", and columns to do "without". A label or split is never a feature."""
    if not isinstance(roles, dict) or not isinstance(roles.get("without", []), list):
        raise InputError(f"the roles of the columns are not readable: {shown(roles)}")
    label, split = str(roles.get("label", AS_READ)), str(roles.get("split", AS_READ))
    if label != AS_READ:
        dataset = with_label_column(dataset, label) if label else replace(dataset, targets=())
    if split != AS_READ:
        dataset = with_split_column(dataset, split) if split else replace(dataset, parts=None)
    return without(dataset, [str(name) for name in roles["without"]]) if roles.get("without") else dataset
