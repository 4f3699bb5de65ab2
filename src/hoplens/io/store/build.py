"""Building a stored graph from streamed edges: the steps of graph/csr.py, with the runs kept on disk."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hoplens.graph.csr import Keying, MergedRows, RowTotals, deal, entries_per_edge, merge
from hoplens.graph.edges import EdgeChunk, without_zero_weights
from hoplens.io.store.file import StoreWriter
from hoplens.io.store.streamed import BYTES_PER_NODE, CHUNK_EDGES, WORKING_BYTES, StreamedEdges
from hoplens.runtime.resources import Budget, require_disk
from hoplens.runtime.threads import MOST_IN_FLIGHT, stream_map, thread_count

_BYTES_PER_EDGE = 96  # while a run is gathered and dealt
_BYTES_PER_KEY = 64  # while a range is merged
_MOST_RUN = 1 << 23  # edges


def _gathered(chunks: Iterator[EdgeChunk], size: int) -> Iterator[EdgeChunk]:
    """The same edges, in chunks of about `size`."""
    held: list[EdgeChunk] = []
    count = 0
    for chunk in chain(chunks, [None]):
        if chunk is not None:
            held.append(chunk)
            count += len(chunk[0])
        if held and (chunk is None or count >= size):
            sources, targets, weights = zip(*held, strict=True)
            held, count = [], 0
            yield (
                np.concatenate(sources),
                np.concatenate(targets),
                None if weights[0] is None else np.concatenate(weights),
            )


def _read(file: IO[bytes], places: NDArray[np.int64], dtype: DTypeLike) -> NDArray[Any]:
    """The values from each start to each stop in `places`, one after another."""
    values, filled = np.empty(int((places[:, 1] - places[:, 0]).sum()), dtype), 0
    for start, stop in places[places[:, 1] > places[:, 0]].tolist():
        file.seek(start * values.itemsize)
        file.readinto(values[filled : filled + stop - start])  # type: ignore[attr-defined]
        filled += stop - start
    return values


def build_store(file: IO[bytes], edges: StreamedEdges, directed: bool, budget: Budget, folder: Path) -> None:
    """Write the store of some edges, with scratch files in `folder`."""
    keying = Keying.of(edges.num_nodes, edges.total, edges.weighted, directed)
    entries = edges.total * entries_per_edge(directed)
    weight_bytes = 8 if edges.weighted else 0
    held = WORKING_BYTES + BYTES_PER_NODE * edges.num_nodes
    budget.require(held, f"storing {edges.num_nodes:,} nodes")
    scratch = entries * (np.dtype(keying.dtype).itemsize + 2 * weight_bytes)
    require_disk(folder, scratch + entries * (4 + weight_bytes) + 24 * edges.num_nodes, "the conversion")
    run_size = min(max((budget.room - held) // _BYTES_PER_EDGE, CHUNK_EDGES), _MOST_RUN)

    with ExitStack() as stack:
        keys, weights, merged = (stack.enter_context(tempfile.TemporaryFile(dir=folder)) for _ in range(3))
        cuts, written, listed, loops = [], 0, 0, 0
        kept = 0
        for sources, targets, values in _gathered(edges.chunks(), run_size):
            listed += len(sources)
            sources, targets, values = without_zero_weights(sources, targets, values)
            kept, loops = kept + len(sources), loops + int(np.count_nonzero(sources == targets))
            run = deal(keying, sources, targets, values)
            keys.write(run.keys.data)
            weights.write(run.weights.data)
            cuts.append(written + run.cuts[:-1])
            written += len(run.keys)
            del sources, targets, values, run
        places = np.array(cuts, np.int64).reshape(-1, keying.ranges + 1)
        largest = int(np.diff(places).sum(axis=0).max())
        in_flight = min(thread_count(), MOST_IN_FLIGHT, keying.ranges) + 1
        need = np.sort(np.diff(places).sum(axis=0))[-in_flight:].sum() * _BYTES_PER_KEY
        budget.require(held + need - WORKING_BYTES // 2, f"sorting the {largest:,} entries of the busiest nodes")

        def load(i: int) -> tuple[int, NDArray[Any], NDArray[Any]]:
            ranges = places[:, i : i + 2]
            return (
                i,
                _read(keys, ranges, keying.dtype),
                _read(weights, ranges[: None if edges.weighted else 0], np.float64),
            )

        totals, writer, sends = RowTotals(edges.num_nodes), StoreWriter(file), np.zeros(edges.num_nodes, bool)
        all_ones = True

        def senders(rows: MergedRows) -> NDArray[np.int32]:
            nonlocal all_ones
            totals.add(rows)
            merged.write(rows.weights.data)
            all_ones = all_ones and bool((rows.weights == 1).all())
            if directed:
                sends[rows.senders] = True
            return rows.senders

        writer.section(
            "senders", map(senders, stream_map(lambda r: merge(keying, *r), map(load, range(keying.ranges))))
        )
        if not all_ones:
            merged.seek(0)
            writer.section("weights", (np.frombuffer(block) for block in iter(lambda: merged.read(1 << 23), b"")))
    offsets = totals.offsets()
    isolated = int(np.count_nonzero((offsets[1:] == offsets[:-1]) & ~sends))
    report = edges.report.built(listed, kept, loops, int(offsets[-1]) // entries_per_edge(directed), isolated)
    writer.finish(offsets, totals.own, edges.id_column(), directed, report)
