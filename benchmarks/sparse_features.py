"""Wide sparse features: `diagnose --label` as a command, and one round. The data is generated, like a bag of words."""

import multiprocessing
import os
import subprocess
import sys
import tempfile

from benchmarks.harness import finish, heading, ms, race, row, target, timed

NODES, COLUMNS, EDGES, WORDS = 18_000, 7_000, 82_000, 60


def generate():
    import numpy as np
    from scipy import sparse

    rng = np.random.default_rng(0)
    kinds, sources = np.arange(NODES) % 15, rng.integers(0, NODES, EDGES)
    alike = rng.integers(0, NODES // 15, EDGES) * 15 + kinds[sources]
    np.save(
        "e.npy", np.column_stack([sources, np.where(rng.random(EDGES) < 0.8, alike, rng.integers(0, NODES, EDGES))])
    )
    rows = np.repeat(np.arange(NODES), WORDS)
    words = (
        (rng.random(len(rows)) ** 3 * COLUMNS).astype(int) + (rng.random(len(rows)) < 0.15) * kinds[rows] * 400
    ) % COLUMNS
    sparse.save_npz("x.npz", sparse.csr_array((np.ones(len(rows), np.float32), (rows, words)), (NODES, COLUMNS)))
    np.savetxt("n.csv", np.column_stack([np.arange(NODES), kinds]), "%d", ",", header="id,label", comments="")


def diagnose():
    files = "e.npy", "--nodes", "n.csv", "--features", "x.npz", "--label", "label"
    child = subprocess.Popen(
        [sys.executable, "-m", "hoplens", "diagnose", *files], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_maxrss * 1024 / 1e9


def one_round():
    import hoplens as hl
    from benchmarks.peers import mean_matrix

    graph, x = hl.read("e.npy", features="x.npz")
    matrix = mean_matrix(graph)
    calls = {
        "hoplens": lambda: hl.propagate(graph, x),
        "dense": lambda: (matrix @ x).toarray(),
        "sparse": lambda: matrix @ x,
    }
    times = race(calls, seconds=0.5)
    heading(
        "One round on sparse features, ms", "hoplens, to a dense array", "SciPy, to a dense array", "SciPy, kept sparse"
    )
    row(*map(ms, times.values()))


if __name__ == "__main__":
    home = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        maker = multiprocessing.get_context("fork").Process(target=generate)  # a child's peak starts from its parent's
        maker.start()
        maker.join()
        diagnose()  # compiling is timed by start_up.py
        seconds, peak = timed(diagnose)
        one_round()
        os.chdir(home)
    print()
    target(f"diagnose --label on {NODES:,} x {COLUMNS:,}, seconds", seconds, most=8)
    target("its peak, GB", peak, most=0.7)
    finish()
