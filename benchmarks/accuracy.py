"""`fit` with its defaults on the public data sets, each run in a process of its own.

The targets are for the default, which refits with the validation labels. Published figures do not, so one more run
shows the score from the training labels alone.
"""

import resource
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import hoplens as hl
from benchmarks import graphs
from benchmarks.harness import finish, heading, row, target, timed

TARGETS = {
    "cora": 84,
    "citeseer": 72.5,
    "amazon_computers": 94,
    "blogcatalog": 96,
    "minesweeper": 97,
    "squirrel_filtered": 43,
    "texas": 78,
    "us_counties": 83,
    "pubmed": 72,
}


def run(name, seed, refit):
    d = graphs.real(name)
    seconds, model = timed(lambda: hl.fit(d, seed=seed, refit=refit))
    scores = 100 * model.test_score, 100 * model.no_graph_score, calibration_error(d, model.prediction)
    return model.metric, *scores, seconds, peak_gigabytes()


def calibration_error(data, prediction):
    """The expected one, in ten bins of confidence. NaN for numbers, or with under 1,000 test nodes."""
    is_test = (data.split == "test") & np.not_equal(data.labels, None)
    if prediction.probabilities is None or is_test.sum() < 1000:
        return np.nan
    confidence, is_right = prediction.probabilities[is_test].max(axis=1), (prediction.labels == data.labels)[is_test]
    return np.abs(np.bincount(np.minimum(10 * confidence, 9).astype(int), confidence - is_right)).sum() / is_test.sum()


def run_large(limit):
    graph = graphs.clustered(1_000_000, 11_000_000)
    x = graphs.features(graph, 100)
    labels = hl.propagate(graph, x[:, :10], rounds=2).argmax(axis=1)
    seconds, model = timed(lambda: hl.fit(graph, x, labels, time_limit=limit))
    return 100 * model.test_score, 100 * model.no_graph_score, seconds, peak_gigabytes()


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    checks = []
    heading(
        "`fit`, test scores in %", "Data", "Score", "Mean of 3 seeds", "No graph", "No refit", "Seconds", "GB", "ECE"
    )
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in [name for name in sys.argv[1:] or TARGETS if name in TARGETS and (graphs.DATA / name).is_dir()]:
            metrics, scores, plain, errors, seconds, peaks = zip(
                *pool.map(run, [name] * 3, range(3), [True] * 3), strict=True
            )
            mean, strict = statistics.mean(scores), pool.submit(run, name, 0, False).result()[1]
            cells = [f"{value:.1f}" for value in (mean, statistics.mean(plain), strict, max(seconds), max(peaks))]
            error = np.mean(errors)
            row(name, metrics[0], *cells, "" if np.isnan(error) else f"{error:.3f}")
            checks += [(f"{name}, calibration error", error, None, 0.05)] * (not np.isnan(error))
            checks += [(name, mean, TARGETS[name], None), (f"{name}, seconds", max(seconds), None, 120)]
            checks.append((f"{name}, GB", max(peaks), None, 2))
        for limit in () if sys.argv[1:] and "large" not in sys.argv else (20, 120):
            score, plain, seconds, peak = pool.submit(run_large, limit).result()
            row(
                f"generated, 1M x 100, limit {limit} s",
                "accuracy",
                f"{score:.1f}",
                f"{plain:.1f}",
                "",
                f"{seconds:.1f}",
                f"{peak:.1f}",
            )
            checks += [
                (f"1M nodes, seconds over a limit of {limit}", seconds / limit, None, 1.25),
                ("1M nodes, GB", peak, None, 6),
            ]
    print()
    for check in checks:
        target(*check)
    finish()
