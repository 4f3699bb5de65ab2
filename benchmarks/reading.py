"""From a CSV edge list to a graph that is ready for a round, beside pandas with SciPy."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from scipy import sparse

import hoplens as hl
from benchmarks import graphs
from benchmarks.harness import finish, heading, ms, race, row, target
from hoplens.engine.aggregates import MEAN
from hoplens.engine.operator import operator_of


def ours(path):
    graph = hl.read_graph(path)
    operator_of(graph, MEAN)
    return 2 * graph.num_edges + graph.num_nodes


def with_pandas(path, text):
    frame = pd.read_csv(path, engine="pyarrow")
    if text:
        sources, targets = np.split(pd.factorize(pd.concat([frame.source, frame.target]))[0], 2)
    else:
        sources, targets = frame.source.to_numpy(), frame.target.to_numpy()
    n = max(sources.max(), targets.max()) + 1
    matrix = sparse.csr_matrix((np.ones(len(sources), np.float32), (sources, targets)), (n, n))
    matrix = matrix + matrix.T + sparse.identity(n, np.float32, "csr")
    lengths = np.diff(matrix.indptr)
    matrix.data = np.repeat(1 / lengths.astype(np.float32), lengths)
    return matrix.nnz


def write(path, edges, text):
    pairs = graphs.clustered_pairs(edges // 11, edges)
    columns = [pa.array(np.ascontiguousarray(column)) for column in pairs.T]
    if text:
        columns = [pc.binary_join_element_wise("user", column.cast(pa.string()), "_") for column in columns]
    csv.write_csv(pa.table(columns, ["source", "target"]), path, csv.WriteOptions(quoting_style="none"))


def peak_megabytes(call):
    """The peak of NumPy's and Python's memory. Arrow's own blocks are not seen."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


results = {}
heading("Reading a CSV, ms", "Edges", "Ids", "hoplens", "pandas + SciPy", "Lead", "Peak NumPy MB")
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "edges.csv")
    for kind in "integer", "text":
        for edges in 1_100_000, 11_000_000:
            write(path, edges, kind == "text")
            entries = []
            calls = {"ours": partial(ours, path), "pandas": partial(with_pandas, path, kind == "text")}
            times = race(calls, lambda name, count, entries=entries: entries.append(count))
            assert abs(entries[0] - entries[1]) < 100, entries  # pandas also counts ids that no edge has
            lead, peak = times["pandas"] / times["ours"], peak_megabytes(calls["ours"])
            results[kind, edges] = lead, times["ours"], peak
            row(f"{edges:,}", kind, *map(ms, times.values()), f"{lead:.2f}x", f"{peak:.0f}")
print()
for kind in "integer", "text":
    small, large = results[kind, 1_100_000], results[kind, 11_000_000]
    target(f"lead with {kind} ids, 11M edges", large[0], least=2)
    target("time for ten times the input, as a multiple", large[1] / small[1], most=15)
    target("memory for ten times the input, as a multiple", large[2] / small[2], most=15)
finish()
