"""Storing a graph, so that it opens at once and need not fit in memory."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hoplens.graph.graph import Graph
from hoplens.io.options import ReadOptions
from hoplens.io.output import checked_output, replacing, writing
from hoplens.io.read import Dataset, File, as_source, checked_options, join_nodes, read_unpadded
from hoplens.io.source import Source
from hoplens.io.store.build import build_store
from hoplens.io.store.file import StoredGraph, write_graph
from hoplens.io.store.streamed import STREAMED_FORMATS, spilled_edges, stored_edges
from hoplens.runtime.resources import Budget, require_disk


@contextmanager
def _on_disk(edges: File, options: ReadOptions, folder: Path) -> Iterator[Source]:
    """The source; a pipe is first copied to a scratch file, as it would otherwise be held in memory."""
    if isinstance(edges, Source) or not (edges == "-" or Path(edges).is_fifo()):
        yield as_source(edges, options)
        return
    with writing(folder), TemporaryDirectory(dir=folder) as scratch:
        with (
            nullcontext(sys.stdin.buffer) if edges == "-" else open(edges, "rb") as pipe,
            open(Path(scratch, "piped"), "wb") as copy,
        ):
            shutil.copyfileobj(pipe, copy)
        source = as_source(copy.name, options)
        source.name = "standard input" if edges == "-" else str(edges)
        yield source


def read_through_store(
    edges: File, store: Path, memory: Any, *, nodes: File | None = None, features: File | None = None, **options: Any
) -> Dataset:
    """`read_dataset` within a memory cap: the graph is built as a file at `store`, unless `edges` is a store
    that serves as it is. The features get no rows for nodes that only the edges name."""
    chosen = checked_options(options)
    folder, directed = store.resolve().parent, chosen.directed
    with ExitStack() as stack:
        source = stack.enter_context(_on_disk(edges, chosen, folder))
        if source.format == "hop":
            graph = source.stored_graph()
            found, directed = stored_edges(graph, chosen), graph.directed
        elif source.format in STREAMED_FORMATS:
            if source.format == "text":
                require_disk(folder, source.size() // 2, "the conversion")
            found = stack.enter_context(spilled_edges(source, chosen, Budget.of(memory), folder, nodes is not None))
        else:  # a format whose reader holds it all
            return read_unpadded(source, nodes=nodes, features=features, **options)
        found, attach = join_nodes(found, nodes, features, chosen)
        if found.stored is not None:
            return attach(found.stored.reporting(found.report))
        with replacing(store) as partial, partial.open("wb") as file:
            build_store(file, found, directed, Budget.of(memory), folder)
    return attach(StoredGraph(store))


def convert(
    edges: File | Graph,
    output: str | PathLike[str],
    *,
    memory: Any = None,
    nodes: File | None = None,
    features: File | None = None,
    **options: Any,
) -> Graph:
    """Store a graph as a .hop file, which `read_graph` and every command open by memory mapping.

    CSV, Parquet (a folder of parts too) and .npy edges are converted in streaming passes.

    Args:
        memory: a cap on the process's memory, such as "4GB". The default is what is available.
        nodes, features: they fix the nodes and their order, as in `read`, and are not stored themselves.
        options: as for `read_dataset`.
    """
    inputs = [getattr(file, "path", None if isinstance(file, Graph) else file) for file in (edges, nodes, features)]
    path = checked_output(output, inputs, [".hop"])
    graph = (
        edges
        if isinstance(edges, Graph)
        else read_through_store(edges, path, memory, nodes=nodes, features=features, **options).graph
    )
    if isinstance(graph, StoredGraph) and graph.path == path.resolve():
        return graph
    with replacing(path) as partial, partial.open("wb") as file:
        if isinstance(graph, StoredGraph):
            _ = graph.csr
            with graph.path.open("rb") as original:
                shutil.copyfileobj(original, file)
        else:
            write_graph(file, graph)
    return StoredGraph(path)
