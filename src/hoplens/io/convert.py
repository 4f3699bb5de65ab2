"""Storing a graph, so that it opens at once and need not fit in memory."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from hoplens.data.dataset import Dataset
from hoplens.errors import InputError
from hoplens.graph.graph import Graph
from hoplens.io.edge_source import Scratch
from hoplens.io.formats import TEXT, format_of
from hoplens.io.inputs import File, as_source, read_inputs
from hoplens.io.options import ReadKeywords, ReadOptions
from hoplens.io.output import checked_output, replacing, writing
from hoplens.io.scratch import scratch_file
from hoplens.io.source import Source
from hoplens.io.store.build import build_store
from hoplens.io.store.file import StoredGraph, write_graph
from hoplens.io.store.streamed import StreamedEdges
from hoplens.runtime.resources import Budget, Size, capped, require_disk
from hoplens.text import lists_keywords


@contextmanager
def _on_disk(edges: File, options: ReadOptions, beside: Path) -> Iterator[Source]:
    """The source; a pipe is first copied to a scratch file, as it would otherwise be held in memory."""
    if isinstance(edges, Source) or not (edges == "-" or Path(edges).is_fifo()):
        yield as_source(edges, options)
        return
    with writing(beside), scratch_file(beside) as copy:
        with nullcontext(sys.stdin.buffer) if edges == "-" else open(edges, "rb") as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        source = as_source(copy, options)
        source.name = "standard input" if edges == "-" else str(edges)
        yield source


def read_through_store(
    edges: File, store: Path, *, nodes: File | None = None, features: File | None = None, **options: Any
) -> Dataset:
    """Read in little memory, with .npy features left in their file.

    The graph is built as a file at `store`, unless `edges` is one that serves.
    """
    chosen, folder = ReadOptions.of(options), store.resolve().parent
    with ExitStack() as stack:
        source = stack.enter_context(_on_disk(edges, chosen, store))
        kind = format_of(source, chosen)
        if kind is TEXT:
            require_disk(folder, source.size() // 2, "the conversion")
        scratch = Scratch(folder, Budget.now(), stack) if kind.streams else None
        inputs = read_inputs(source, nodes, features, chosen, scratch=scratch)
        if not isinstance(inputs.edges, StreamedEdges) or inputs.edges.stored is not None:
            return inputs.in_memory()
        with replacing(store) as partial, partial.open("wb") as file:
            build_store(file, inputs.edges, inputs.directed, Budget.now(), folder)
    return inputs.attach(StoredGraph(store, folder))


@lists_keywords(ReadKeywords)
def convert(
    edges: File | Graph,
    output: str | PathLike[str],
    *,
    memory: Size | None = None,
    nodes: File | None = None,
    features: File | None = None,
    **options: Unpack[ReadKeywords],
) -> Graph:
    """Store a graph as a .hop file, which `read_graph` and every command open without parsing.

    CSV, Parquet (a folder of parts too) and .npy edges are converted in streaming passes.

    Args:
        edges: a file, as for `read`, or a Graph.
        output: the .hop file.
        memory: a cap on the process's memory, such as "4GB". The default is what is available.
        nodes: a node table. It fixes the nodes and their order, and is not stored itself.
        features: a matrix, likewise.
        options: any of `ReadKeywords`.

    Returns:
        The stored graph.
    """
    inputs = [getattr(file, "path", None if isinstance(file, Graph) else file) for file in (edges, nodes, features)]
    path = checked_output(output, inputs, [".hop"])
    if isinstance(edges, Graph) and (options or nodes or features):
        raise InputError("a Graph is stored as it is; the other keywords are for reading files")
    with capped(memory):
        graph = edges
        if not isinstance(graph, Graph):
            graph = read_through_store(graph, path, nodes=nodes, features=features, **options).graph
        if not (isinstance(graph, StoredGraph) and graph.path == path.resolve()):
            with replacing(path) as partial, partial.open("wb") as file:
                write_graph(file, graph.spilled(path.resolve().parent) if isinstance(graph, StoredGraph) else graph)
        return StoredGraph(path)
