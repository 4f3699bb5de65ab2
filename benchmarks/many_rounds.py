"""16 rounds on a graph's first use, reordering included; what deciding against it costs; and the memory limit."""

from __future__ import annotations

import time

import numpy as np

import hoplens as hl
from benchmarks import graphs, peers
from benchmarks.harness import finish, heading, ms, race, row, target, timed
from hoplens.engine.locality import Locality
from hoplens.runtime.jit import In, SummingKernel
from hoplens.runtime.threads import parallel_map, spans


@SummingKernel
def _read(values: In):
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    return total


def bandwidth(x):
    """Bytes a second when all threads read a large array from end to end."""
    flat = x.ravel()
    return x.nbytes / race({0: lambda: parallel_map(lambda part: _read(flat[part]), spans(len(flat), 1 << 22))})[0]


def repeated(step, x):
    for _ in range(16):
        x = step(x)
    return x


def against_the_limit(name, graph, x):
    """A round must read the graph and the features once, and write the output. Without help from the cache
    it reads a row of features for each entry."""
    out = np.empty_like(x)
    seconds, speed = race({0: lambda: hl.propagate(graph, x, out=out)})[0], bandwidth(x)
    least = graph.csr.senders.nbytes + graph.csr.offsets.nbytes + 2 * x.nbytes
    uncached = least + len(graph.csr.senders) * x[0].nbytes
    return name, f"{speed / 1e9:.0f}", ms(seconds), ms(least / speed), ms(uncached / speed)


def first_use(name, graph, x):
    """The lead in each of three runs, over the best of the peers' runs."""
    others, samples = peers.mean_rounds(graph), {}
    ours = [timed(lambda: hl.propagate(graphs.unused(graph), x, rounds=16)[::997].copy()) for _ in range(4)][1:]
    for peer, step in others.items():
        samples[peer] = timed(lambda step=step: repeated(step, x)[::997].copy())
    np.testing.assert_allclose(ours[0][1], samples["torch"][1], rtol=1e-4)
    fastest = min(seconds for seconds, _ in samples.values())
    leads = [fastest / seconds for seconds, _ in ours]
    row(
        name,
        x.shape[1],
        ms(max(seconds for seconds, _ in ours)),
        ms(fastest),
        ", ".join(f"{lead:.2f}x" for lead in leads),
    )
    return leads


leads, limits = [], []
heading(
    "16 rounds on a generated graph's first use, ms", "Graph", "Columns", "hoplens, slowest", "Fastest peer", "Leads"
)
graph = graphs.clustered(900_000, 8_000_000, group=1500, inside=0.85)
leads += first_use("900k nodes, groups of 1,500, 85% inside", graph, graphs.features(graph, 72))
graph = graphs.clustered(1_000_000, 11_000_000)
leads += first_use("1M nodes, groups of 1,000, 82% inside", graph, x := graphs.features(graph, 128))
hl.propagate(graph, x, rounds=4)
limits.append(against_the_limit("clustered 1M x 128, reordered", graph, x))

graph = graphs.random(300_000, 2_000_000)
x = graphs.features(graph, 128)
deciding = race({0: lambda: Locality(graph.csr).visits(512, 4, None)})[0]
time.sleep(0.1)
share = deciding / timed(lambda: hl.propagate(graph, x, rounds=4))[0]
limits.append(against_the_limit("random 300k x 128", graph, x))
heading(
    "One round beside the memory's limit, ms", "Graph", "GB/s", "Measured", "Each byte once", "A row for each entry"
)
for cells in limits:
    row(*cells)
print()
target("lead over the fastest peer on first use, the least", min(leads), least=4.5)
target("deciding not to reorder a random graph, as a share of 4 rounds", share, most=0.05)
finish()
