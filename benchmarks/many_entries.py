"""More than 2^31 stored entries, for real: a complete graph is stored under a cap, and one round is checked.

It needs about 20 GB in the temporary folder.
"""

import tempfile
from pathlib import Path

import numpy as np

import hoplens as hl
from benchmarks.harness import finish, target, timed
from hoplens.graph.report import Report
from hoplens.io.store.build import build_store
from hoplens.io.store.streamed import StreamedEdges
from hoplens.runtime.resources import Budget

NODES = 46_500


def pieces():
    for v in range(1, NODES):
        yield np.arange(v, dtype=np.int32), np.full(v, v, np.int32), None


with tempfile.TemporaryDirectory() as name:
    folder, x = Path(name), np.random.default_rng(0).random(NODES)
    edges = StreamedEdges(NODES, None, NODES * (NODES - 1) // 2, False, pieces, Report())
    with (folder / "g.hop").open("wb") as file:
        seconds, _ = timed(lambda: build_store(file, edges, False, Budget.of("2GB"), folder))
    graph = hl.read_graph(folder / "g.hop")
    hl.propagate_to_disk(graph, x, folder / "out.npy", aggregate="sum", include_self=False, memory="2GB")
    error = np.abs(np.load(folder / "out.npy") / (x.sum() - x) - 1).max()
    print(f"\n### {graph.csr.offsets[-1]:,} stored entries, built in {seconds:.0f} s\n")
    target("entries, as a multiple of 2^31", graph.csr.offsets[-1] / 2**31, least=1)
    target("the largest relative error of a round", error, most=1e-12)
finish()
