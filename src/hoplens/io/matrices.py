"""Matrices in files: .npy, .npz and Matrix Market. Nothing is ever unpickled."""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from hoplens.data.arrow import from_numpy
from hoplens.data.matrix import is_sparse
from hoplens.errors import InputError, examples, shown
from hoplens.graph.convert import direction_report, matrix_edges
from hoplens.graph.edges import Edges
from hoplens.graph.ids import as_ids
from hoplens.io.array_file import ArrayFile
from hoplens.io.collect import EdgeBatch, EdgeStream, collect
from hoplens.io.edge_source import Contents, Request
from hoplens.io.limits import FREE_ARRAY_BYTES, unpacked_zip_size
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source
from hoplens.io.store.streamed import CHUNK_EDGES
from hoplens.io.tables.bipartite import prefixed, two_mode_edges
from hoplens.runtime.resources import require_memory
from hoplens.runtime.threads import spans

# A file may declare this many rows or columns, or this many for each entry that it really holds.
FREE_SIZE, SIZE_PER_ENTRY = 20_000_000, 100
_BYTES_PER_ENTRY = 48


def check_size(source: Source, shape: tuple[int, ...], entries: int) -> None:
    if max(shape) > max(FREE_SIZE, SIZE_PER_ENTRY * entries):
        raise InputError(
            f"{source.name} declares the size {' x '.join(map(str, shape))} but holds only {entries:,} entries; "
            f"the limit is {FREE_SIZE:,}, or {SIZE_PER_ENTRY} for each entry. An edge list takes ids of any size"
        )


def chosen_key(source: Source, held: Collection[str], usual: Sequence[str], key: str | None, what: str) -> str:
    """The name of the matrix to read, in a file that holds several: `key`, or else the only usual one."""
    if key is not None and key not in held:
        raise InputError(f"`key=`: {source.name} has no {shown(key)}; it has {examples(held, 12)}")
    if key is None and len(usual) != 1:
        found = f"more than one {what}" if usual else f"no usual {what}"
        raise InputError(f"{source.name} holds {found}; name one of {examples(usual or held, 12)} with `key=`")
    return key or usual[0]


def adjacency_edges(source: Source, matrix: Any, options: ReadOptions, unweighted: bool = False) -> Edges:
    """The edges of a matrix whose entry [a, b] is the weight of a -> b."""
    entries = matrix.nnz if is_sparse(matrix) else np.count_nonzero(matrix)
    require_memory(_BYTES_PER_ENTRY * entries + 2 * matrix.size, f"the edges of {source.name}")
    matrix = matrix != 0 if unweighted or options.unweighted else matrix
    try:
        if options.bipartite:
            return two_mode_edges(matrix, np.arange(matrix.shape[0]), np.arange(matrix.shape[1]))
        if matrix.ndim == 2 and matrix.shape[0] != matrix.shape[1]:
            hint = "; if its rows and columns are two kinds of node, say `bipartite=True`"
            raise InputError(f"an adjacency matrix must be square; received shape {matrix.shape}{hint}")
        return matrix_edges(matrix)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None


def read_npy(source: Source, options: ReadOptions | None = None) -> Any:
    """An ArrayFile, or an array if the content is no plain file."""
    with source.reading(".npy (of numbers, without pickled objects)"):
        if source.stamp is not None and source.is_plain_file():
            return ArrayFile.open(source.stamp)
        return np.load(source.seekable(), allow_pickle=False)


def _array_edges(source: Source, array: Any, request: Request) -> Contents:
    """An array is a list of pairs if one of its sides is 2, and else an adjacency matrix."""
    options = request.options
    if array.ndim == 2 and array.dtype.kind in "biuf" and options.shape != "lists":
        is_square = array.shape[0] == array.shape[1] > 2
        if options.shape == "matrix" or (is_square and options.shape is None):
            edges = adjacency_edges(source, np.asarray(array), options)
            note = f"{source.name}: read as an adjacency matrix"
            return Contents(edges.reporting(edges.report.adding(note)), nameless=not options.bipartite)
        if 2 in array.shape and array.dtype.kind != "b":
            pairs = array if array.shape[1] == 2 else array.T
            return Contents(collect(EdgeStream(_pair_batches(source, pairs, options), source.name), request))
    raise InputError(
        f"{source.name} must hold integers of shape (edges, 2) or (2, edges), or a square matrix; "
        f"received {array.dtype} {array.shape}"
    )


def _pair_batches(source: Source, pairs: Any, options: ReadOptions) -> Iterator[EdgeBatch]:
    for part in spans(len(pairs), CHUNK_EDGES):
        sources, targets = (as_ids(ends, source.name) for ends in pairs[part, :].T)
        if options.bipartite:
            sources, targets = prefixed("source", from_numpy(sources)), prefixed("target", from_numpy(targets))
        yield EdgeBatch(sources, targets, None)


def npy_edges(source: Source, request: Request) -> Contents:
    return _array_edges(source, read_npy(source), request)


def read_npz(source: Source, options: ReadOptions) -> Any:
    """SciPy's sparse matrix, or one of the dense arrays that numpy.savez has put together."""
    from scipy import sparse

    with source.reading(".npz (of numbers, without pickled objects)"):
        with np.load(source.seekable(), allow_pickle=False) as archive:
            require_memory(2 * unpacked_zip_size(source.name, archive.zip, FREE_ARRAY_BYTES), f"reading {source.name}")
            if not {"format", "shape", "data"} <= set(archive.files):
                return archive[
                    chosen_key(source, archive.files, archive.files, options.key, "dense NumPy array (.npz)")
                ]
        matrix = sparse.load_npz(source.seekable())
        check_size(source, matrix.shape, matrix.data.size)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    return matrix


def npz_edges(source: Source, request: Request) -> Contents:
    matrix = read_npz(source, request.options)
    if isinstance(matrix, np.ndarray):
        return _array_edges(source, matrix, request)
    return Contents(adjacency_edges(source, matrix, request.options))


def _matrix_market(source: Source) -> tuple[Any, str, str]:
    """The matrix, the kind of its values, and its symmetry."""
    from scipy.io import mminfo, mmread

    with source.reading("Matrix Market"), source.text() as text:
        data = re.sub(r"(?i)^\s*%+MatrixMarket", "%%MatrixMarket", text.read(), count=1).encode() + b"\n"
        rows, columns, entries, _, field, symmetry = mminfo(io.BytesIO(data))
        if entries > 2 * len(data):
            raise InputError(f"{source.name} is truncated: it declares {entries:,} entries in {len(data):,} bytes")
        check_size(source, (rows, columns), entries)
        return mmread(io.BytesIO(_with_plain_numbers(source, data, field))), field, symmetry


def _with_plain_numbers(source: Source, data: bytes, field: str) -> bytes:
    """SciPy stops at a character that it does not expect in a number, and keeps what it has read so far."""
    start = re.match(rb"(?:\s*%[^\n]*\n)*+", data).end()  # type: ignore[union-attr]
    allowed = b"0123456789+- \t\n" + (b"" if field == "integer" else b".eE")
    if not data[start:].translate(None, allowed):
        return data
    body = re.sub(rb"(?<=[\d.])[dD](?=[-+]?\d)", b"e", data[start:])  # Fortran's exponent
    value = rb"[-+]?\d+(\.0*)?" if field == "integer" else rb"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:nan|inf))"
    if odd := re.search(rb"(?<!\S)(?!(?:%s)\s)\S+" % value, body):
        line = data.count(b"\n", 0, start) + body.count(b"\n", 0, odd.start()) + 1
        raise InputError(
            f"{source.name}, line {line}: {shown(odd[0].decode())} is no number of the declared type, {field}"
        )
    return data[:start] + body


def read_market(source: Source, options: ReadOptions) -> Any:
    return _matrix_market(source)[0]


def market_edges(source: Source, request: Request) -> Contents:
    options = request.options
    matrix, field, symmetry = _matrix_market(source)
    if options.bipartite:
        rows, columns = (np.arange(1, size + 1) for size in matrix.shape)
        return Contents(two_mode_edges(matrix != 0 if options.unweighted else matrix, rows, columns))
    edges = adjacency_edges(source, matrix, options, unweighted=field == "pattern")
    if symmetry == "symmetric" and not options.directed:  # the reader has mirrored what the file lists once
        listed = edges.sources >= edges.targets
        weights = None if edges.weights is None else edges.weights[listed]
        edges = edges._replace(sources=edges.sources[listed], targets=edges.targets[listed], weights=weights)
    report = direction_report(symmetry == "general", options.directed)
    return Contents(edges._replace(ids=np.arange(1, edges.num_nodes + 1), report=report))
