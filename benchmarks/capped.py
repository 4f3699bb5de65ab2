"""Every pairing of input and output format under a memory cap, at a usual size and at ten times that.

The data is generated. A run may also be refused, so long as that comes before the memory is taken.
"""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import product

from benchmarks.harness import finish, heading, row, target

CAP_MB, NODES, EDGES_PER_NODE, COLUMNS = 800, 50_000, 8, 16
INPUTS = {
    "CSV, with a node table": ["e.csv", "--nodes", "n.csv"],
    "CSV with text ids, with a node table": ["text.csv", "--nodes", "text-nodes.csv"],
    "gzipped CSV, with .npy": ["e.csv.gz", "--features", "x.npy"],
    "Parquet, with a node table": ["e.parquet", "--nodes", "n.parquet"],
    ".npy, with .npy by columns": ["e.npy", "--features", "columns.npy"],
    "stored, with .npy": ["g.hop", "--features", "x.npy"],
    "stored, with wide .npy": ["few.hop", "--features", "wide.npy"],
    "sparse .npz, with sparse .npz": ["e.npz", "--features", "x.npz"],
    "Matrix Market, with .npy": ["e.mtx", "--features", "x.npy"],
    "GraphML, with .npy": ["e.graphml", "--features", "few.npy"],
    "JSON, with .npy": ["e.json", "--features", "few.npy"],
    "xlsx, with .npy": ["e.xlsx", "--features", "few.npy"],
}


def generate(nodes):
    import networkx
    import numpy as np
    import pandas as pd
    from scipy import io, sparse

    import hoplens as hl

    rng = np.random.default_rng(0)
    pairs, x = rng.integers(0, nodes, (nodes * EDGES_PER_NODE, 2)), rng.random((nodes, COLUMNS), np.float32)
    edges, table = pd.DataFrame(pairs, columns=["source", "target"]), pd.DataFrame(x).add_prefix("x").rename_axis("id")
    edges.to_csv("e.csv", index=False)
    subprocess.run(["gzip", "-1k", "e.csv"], check=True)
    edges.to_parquet("e.parquet")
    table.to_csv("n.csv")
    table.to_parquet("n.parquet")
    ("user-" + edges.astype(str)).to_csv("text.csv", index=False)
    table.rename(index="user-{}".format).to_csv("text-nodes.csv")
    few = nodes // 50
    for name, array in ("e", pairs), ("x", x), ("columns", np.asfortranarray(x)), ("few", x[:few]):
        np.save(f"{name}.npy", array)
    np.save("wide.npy", rng.random((2000, nodes // 50), np.float32))
    hl.convert("e.npy", "g.hop", features="x.npy")
    hl.convert(hl.Graph.from_edges(pairs[:16_000] % 2000, nodes=2000), "few.hop")
    matrix = sparse.coo_array((np.ones(len(pairs)), pairs.T), (nodes, nodes))
    sparse.save_npz("e.npz", matrix, compressed=False)
    sparse.save_npz("x.npz", sparse.csr_array(x * (x < 0.1)))
    io.mmwrite("e.mtx", matrix)
    small = edges[: few * EDGES_PER_NODE] % few
    small.to_excel("e.xlsx", index=False)
    networkx.write_graphml(g := networkx.Graph(small.to_numpy().tolist()), "e.graphml")
    with open("e.json", "w") as file:
        json.dump(networkx.node_link_data(g, edges="links"), file)


def measure(arguments, suffix):
    """The seconds (None if it was refused) and the peak resident MB."""
    command = [sys.executable, "-m", "hoplens", "propagate", *arguments, "--rounds", "2", "-o", f"out{suffix}"]
    began = time.perf_counter()
    child = subprocess.Popen([*command, "--memory", f"{CAP_MB}MB"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    message = child.stderr.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0 or "needs at least" in message, message
    return None if status else time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


if __name__ == "__main__":
    results, home = {}, os.getcwd()
    for nodes in NODES, 10 * NODES:
        os.chdir(folder := tempfile.mkdtemp())
        # A child's peak starts from its parent's, so this process holds no data.
        maker = multiprocessing.get_context("fork").Process(target=generate, args=(nodes,))
        maker.start()
        maker.join()
        for (name, arguments), suffix in product(INPUTS.items(), (".npy", ".parquet", ".csv")):
            results.setdefault((name, suffix), []).append(measure(arguments, suffix))
        os.chdir(home)
        shutil.rmtree(folder)
    heading(f"Under a cap of {CAP_MB} MB", "Input", "Output", "Seconds", "MB", "Seconds, 10x", "MB, 10x")
    for pairing, runs in results.items():
        row(*pairing, *(cell for s, peak in runs for cell in (f"{s:.1f}" if s else "refused", f"{peak:.0f}")))
    print()
    target("the highest peak, MB", max(peak for runs in results.values() for _, peak in runs), most=CAP_MB)
    growths = [large / usual for (usual, _), (large, _) in results.values() if usual and large]
    target("the most that time grows for ten times the work", max(growths), most=10)
    finish()
