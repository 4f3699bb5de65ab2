"""Matrices in files: .npy, SciPy's sparse .npz and Matrix Market. Nothing is ever unpickled."""

from __future__ import annotations

import io
import re
from typing import Any

import numpy as np

from hoplens.errors import InputError
from hoplens.graph.convert import direction_report, matrix_edges
from hoplens.graph.edges import Edges, number_edges
from hoplens.graph.ids import as_ids
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source

# A file may declare this many rows or columns, or this many for each entry that it really holds.
FREE_SIZE, SIZE_PER_ENTRY = 20_000_000, 100


def _check_size(source: Source, shape: tuple[int, ...], entries: int) -> None:
    if max(shape) > max(FREE_SIZE, SIZE_PER_ENTRY * entries):
        raise InputError(
            f"{source.name} declares the size {' x '.join(map(str, shape))} but holds only {entries:,} entries; "
            f"the limit is {FREE_SIZE:,}, or {SIZE_PER_ENTRY} for each entry. An edge list takes ids of any size"
        )


def _read_npy(source: Source) -> Any:
    with source.blamed(".npy (of numbers, without pickled objects)"):
        file = source.seekable()
        if isinstance(file, str):
            return np.load(file, mmap_mode="r", allow_pickle=False)
        return np.load(file, allow_pickle=False)


def _read_npz(source: Source) -> Any:
    from scipy import sparse

    with source.blamed("sparse .npz (from scipy.sparse.save_npz)"):
        matrix = sparse.load_npz(source.seekable())
        _check_size(source, matrix.shape, matrix.data.size)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    return matrix


def _read_matrix_market(source: Source) -> tuple[Any, str, str]:
    """The matrix, the kind of its values, and its symmetry."""
    from scipy.io import mminfo, mmread

    with source.blamed("Matrix Market"), source.text() as text:
        data = re.sub(r"(?i)^\s*%+MatrixMarket", "%%MatrixMarket", text.read(), count=1).encode() + b"\n"
        rows, columns, entries, _, field, symmetry = mminfo(io.BytesIO(data))
        if entries > 2 * len(data):
            raise InputError(f"{source.name} is truncated: it declares {entries:,} entries in {len(data):,} bytes")
        _check_size(source, (rows, columns), entries)
        return mmread(io.BytesIO(data)), field, symmetry


def read_matrix(source: Source) -> Any:
    """A matrix of features: a mapped or dense array, or sparse CSR."""
    if source.format == "npy":
        matrix = _read_npy(source)
    elif source.format == "npz":
        matrix = _read_npz(source)
    elif source.format == "mtx":
        matrix = _read_matrix_market(source)[0]
    else:
        raise InputError(f"--features takes .npy or sparse .npz; give a table such as {source.name} as --nodes")
    if matrix.ndim not in (1, 2) or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{source.name} must hold a vector or matrix of real numbers; received {matrix.dtype} {matrix.shape}"
        )
    return matrix if isinstance(matrix, np.ndarray) else matrix.tocsr()


def npy_pairs(source: Source) -> Any:
    """The edges in a .npy file, as an array of shape (edges, 2)."""
    array = _read_npy(source)
    if array.ndim != 2 or 2 not in array.shape or array.dtype.kind not in "iuf":
        raise InputError(
            f"{source.name} must hold integers of shape (edges, 2) or (2, edges); received {array.dtype} {array.shape}"
        )
    return array if array.shape[1] == 2 else array.T


def read_matrix_edges(source: Source, options: ReadOptions) -> Edges:
    """The edges in any of the matrix formats."""
    if source.format == "npy":
        pairs = npy_pairs(source)
        return number_edges(as_ids(pairs[:, 0], source.name), as_ids(pairs[:, 1], source.name))
    matrix, field, symmetry = (_read_npz(source), "", "") if source.format == "npz" else _read_matrix_market(source)
    unweighted = options.unweighted or field == "pattern"
    try:
        edges = matrix_edges(matrix != 0 if unweighted else matrix)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
    if source.format == "npz":
        return edges
    if symmetry == "symmetric" and not options.directed:  # the reader has mirrored what the file lists once
        listed = edges.sources >= edges.targets
        weights = None if edges.weights is None else edges.weights[listed]
        edges = edges._replace(sources=edges.sources[listed], targets=edges.targets[listed], weights=weights)
    report = direction_report(symmetry == "general", options.directed)
    return edges._replace(ids=np.arange(1, edges.num_nodes + 1), report=report)
