"""A tenth of ogbn-papers100M under a 4 GB cap: 11M nodes, 160M edges, 128 float32 columns, 3 rounds.

It needs about 30 GB in the temporary folder, and 20 GB of memory for the runs without a cap.
"""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

from benchmarks import graphs
from benchmarks.harness import finish, heading, row, target

NODES, EDGES, COLUMNS = 11_000_000, 160_000_000, 128


def generate():
    np.save("edges.npy", graphs.clustered_pairs(NODES, EDGES).astype(np.int32))
    x, rng = np.lib.format.open_memmap("x.npy", "w+", np.float32, (NODES, COLUMNS)), np.random.default_rng(0)
    for part in np.array_split(x, 100):
        rng.random(out=part, dtype=np.float32)
    x.flush()


def scipy_recipe():
    from scipy import sparse

    matrix = sparse.csr_array((np.ones(EDGES, np.float32), tuple(np.load("edges.npy").T)), (NODES, NODES))
    matrix = matrix + matrix.T + sparse.eye_array(NODES, dtype=np.float32)
    lengths = np.diff(matrix.indptr)
    matrix.data = np.repeat(1 / lengths.astype(np.float32), lengths)
    x = np.load("x.npy")
    for _ in range(3):
        x = matrix @ x
    np.save("out.npy", x)


def measure(name, *args):
    """The seconds, the peak resident GB with mapped pages, and a sample of the output."""
    began = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", *args], stdout=subprocess.DEVNULL, env={**os.environ, "PYTHONPATH": ROOT}
    )
    _, status, usage = os.wait4(child.pid, 0)
    seconds, peak, sample = time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9, None
    assert status == 0, name
    if os.path.exists("out.npy"):
        sample = np.fromfile("out.npy", np.float32, 10**6, offset=os.path.getsize("out.npy") - 4 * 10**6)
        os.remove("out.npy")
    if name:
        row(name, f"{seconds:.0f}", f"{peak:.2f}")
    return seconds, peak, sample


if sys.argv[1:]:
    sys.exit({"generate": generate, "scipy": scipy_recipe}[sys.argv[1]]())
ROOT = os.getcwd()
heading("A tenth of papers100M, from files to files", "Step", "Seconds", "Peak GB")
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    measure("", "benchmarks.out_of_core", "generate")
    stored = measure(
        "`convert --memory 4GB`",
        "hoplens",
        "convert",
        "edges.npy",
        "--features",
        "x.npy",
        "-o",
        "g.hop",
        "--memory",
        "4GB",
    )
    rounds = "hoplens", "propagate", "g.hop", "--features", "x.npy", "--rounds", "3", "-o", "out.npy"
    capped = measure("`propagate --memory 4GB`", *rounds, "--memory", "4GB")
    free = measure("`propagate`, no cap", *rounds)
    peer = measure("SciPy: build the matrix, and 3 products", "benchmarks.out_of_core", "scipy")
    os.chdir(ROOT)
np.testing.assert_array_equal(capped[2], free[2])
np.testing.assert_allclose(capped[2], peer[2], rtol=1e-4)
print()
target("peak resident memory under the cap, GB", max(stored[1], capped[1]), most=4)
target("the capped run's time, as a multiple of the uncapped", capped[0] / free[0], most=2.5)
finish()
