"""MATLAB's .mat: a square matrix, perhaps with features and labels beside it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from hoplens.data.arrow import from_numpy
from hoplens.data.matrix import as_array, is_sparse
from hoplens.errors import InputError, counted, examples, shown
from hoplens.io.edge_source import Contents, Request
from hoplens.io.matrices import adjacency_edges, chosen_key
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source
from hoplens.io.tables.table import Table

_LABELS = ("label", "labels", "gnd", "group", "y")
_FEATURES = ("features", "feature", "attributes", "fea", "x")


def _matrices(variables: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if isinstance(value, dict):  # a struct, such as SuiteSparse's Problem
            yield from _matrices(value, f"{prefix}{name}.")
        elif getattr(value, "ndim", 0) in (1, 2) and value.dtype.kind in "biuf":
            if is_sparse(value):
                value.check_format(full_check=True)
            yield prefix + name, value.tocsr() if is_sparse(value) else value


def _load(source: Source) -> dict[str, Any]:
    from scipy.io import loadmat

    if source.start.startswith(b"MATLAB 7.3"):
        raise InputError(f"{source.name} is a MATLAB 7.3 file, which SciPy does not read; save it again with -v7")
    with source.reading("MATLAB .mat"):
        return dict(_matrices(loadmat(source.seekable(), appendmat=False, simplify_cells=True)))


def _labels(values: Any) -> Any:
    """A vector of labels, from one or from a column for each class. None if a node has several."""
    values = as_array(values).astype(np.float64)
    if values.ndim == 1 or values.shape[1] == 1:
        return values.ravel()
    classes = np.count_nonzero(values, axis=1)
    return None if classes.max() > 1 else np.where(classes, values.argmax(axis=1) + 1, np.nan)


def edges(source: Source, request: Request) -> Contents:
    matrices = _load(source)
    square = [name for name, matrix in matrices.items() if matrix.shape == (matrix.shape[0],) * 2]
    key = chosen_key(source, matrices, square, request.options.key, "square matrix")
    found = adjacency_edges(source, matrices.pop(key), request.options)
    beside = {name.casefold(): name for name, matrix in matrices.items() if matrix.shape[0] == found.num_nodes}
    notes, x, table = [f"took {shown(key)} for the graph"], None, None
    if name := next((beside[name] for name in _FEATURES if name in beside), None):
        x = matrices.pop(name)
        notes.append(f"took {shown(name)} for the features")
    name = next((beside[name] for name in _LABELS if name in beside), None)
    if name and (labels := _labels(matrices[name])) is not None:
        table = Table.of(source.name, ["id", "label"], [from_numpy(found.all_ids()), from_numpy(labels)], "node")
        notes.append(f"took {shown(name)} for the labels")
        del matrices[name]
    if matrices:
        notes.append(f"{counted(len(matrices), 'variable')} left alone: {examples(matrices, 6)}")
    report = found.report.adding(f"{source.name}: {'; '.join(notes)}")
    return Contents(found.reporting(report), table, x, nameless=True)


def features(source: Source, options: ReadOptions) -> Any:
    matrices = _load(source)
    usual = [name for name in matrices if name.casefold() in _FEATURES] or list(matrices)
    return matrices[chosen_key(source, matrices, usual, options.key, "matrix")]
