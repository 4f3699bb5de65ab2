"""The published accuracies, on the public splits. Each run takes one thread, and all CPUs take runs."""

import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context

import torch

from benchmarks import graphs
from benchmarks.harness import finish, heading, row, target
from hoplens.nn import fit
from hoplens.runtime.threads import thread_count

dataset = cache(graphs.real)


def accuracy(name, settings, seed):
    torch.set_num_threads(1)
    d = dataset(name)
    return 100 * fit(d.graph, d.x, d.labels, d.split, seed=seed, **settings).test_score


def measure(pool, name, seeds, published, **settings):
    scores = list(pool.map(partial(accuracy, name, settings), range(seeds)))
    mean = statistics.mean(scores)
    row(
        name,
        ", ".join(f"{k} {v}" for k, v in settings.items()),
        seeds,
        f"{mean:.1f} ± {statistics.stdev(scores):.1f}",
        published,
    )
    return mean


if __name__ == "__main__":
    if not dataset("cora"):
        sys.exit()
    heading("Test accuracy, %", "Data", "Settings", "Seeds", "Mean ± sd", "Published")
    with ProcessPoolExecutor(thread_count(), get_context("spawn")) as pool:
        gaps = [
            abs(measure(pool, name, 20, paper, preset="kipf") - paper)
            for name, paper in (("cora", 81.5), ("citeseer", 70.3))
        ]
        depths = [
            measure(pool, "cora", 4, paper, preset="kipf", layers=k)
            for k, paper in ((4, 80.4), (8, 69.5), (16, 64.9), (32, 60.3))
        ]
        plain = {k: measure(pool, "cora", 5, "", layers=k) for k in (2, 16, 32)}
        for k in 2, 16, 32:
            measure(pool, "citeseer", 5, "", layers=k)
        deep = measure(pool, "cora", 5, 85.5, preset="gcnii")
    print()
    target("kipf, the larger gap to the paper, points", max(gaps), most=0.7)
    target("kipf's fall from 4 to 32 layers, points", depths[0] - depths[-1], least=10)
    target("the default GCN with 16 layers", plain[16], least=75)
    target("the default GCN with 32 layers", plain[32], least=70)
    target("gcnii with 64 layers", deep, least=85)
    finish()
