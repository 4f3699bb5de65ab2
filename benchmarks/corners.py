"""Other shapes, options and interfaces, each beside the best that a user would write instead."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

import hoplens as hl
from benchmarks import graphs, peers
from benchmarks.harness import finish, heading, ms, race, row, target
from hoplens.data.dataset import Dataset
from hoplens.engine.rule import Rule
from hoplens.explorer.explore import open_session
from hoplens.explorer.questions import Desk
from hoplens.explorer.subject import Subject
from hoplens.nn import aggregate

np.seterr(invalid="ignore")  # the peer divides 0 by 0 where no value is known
rng, leads = np.random.default_rng(0), {}


def compare(name, ours, check=True, **theirs):
    results = []
    times = race(
        {"hoplens": ours, **theirs}, lambda _, result: check and results.append(np.asarray(result)[::7].copy())
    )
    for result in results[1:]:
        np.testing.assert_allclose(results[0], result, rtol=5e-3, atol=1e-5, err_msg=name)
    own, best = times.pop("hoplens"), min(times, key=times.get)
    leads[name] = times[best] / own
    row(name, ms(own), f"{ms(times[best])} ({best})", f"{leads[name]:.2f}x")


def a_round(name, graph, x, **options):
    matrix = peers.mean_matrix(graph, x.dtype)
    step = peers.torch_round(peers.torch_csr(matrix))
    compare(
        name,
        lambda: hl.propagate(graph, x, **options),
        SciPy=lambda: matrix @ x,
        torch=lambda: step(np.ascontiguousarray(x)),
    )


def shapes():
    cells = np.arange(490_000).reshape(700, 700)
    yield (
        "grid, 490k",
        np.vstack(
            [
                np.column_stack([a.ravel(), b.ravel()])
                for a, b in ((cells[1:], cells[:-1]), (cells[:, 1:], cells[:, :-1]))
            ]
        ),
    )
    points = rng.random((200_000, 3))
    yield (
        "10 nearest neighbours, 200k",
        np.column_stack([np.arange(2_000_000) // 10, KDTree(points).query(points, 11)[1][:, 1:].ravel()]),
    )
    yield "star, 500k", np.column_stack([np.zeros(499_999, int), np.arange(1, 500_000)])
    yield (
        "150k triangles",
        np.column_stack([np.arange(450_000), np.arange(450_000) // 3 * 3 + np.arange(1, 450_001) % 3]),
    )


def options(graph, pairs, x):
    matrix, count = peers.mean_matrix(graph), graph.num_nodes
    tensor = peers.torch_csr(matrix)
    step, ones = peers.torch_round(tensor), peers.torch_csr(matrix.sign(), torch.int64)
    a_round("weighted", hl.Graph.from_edges(pairs, nodes=count, weights=rng.random(len(pairs))), x)
    a_round("directed", hl.Graph.from_edges(pairs, nodes=count, directed=True), x)
    a_round("float64", graph, x.astype(np.float64))
    a_round("Fortran order", graph, np.asfortranarray(x))
    a_round("1 column", graph, x[:, :1].copy())
    small = graphs.clustered(5_000, 40_000)
    a_round("5,000 columns", small, graphs.features(small, 5_000))
    compare(
        "max",
        lambda: hl.propagate(graph, x, aggregate="max"),
        torch=lambda: torch.sparse.mm(ones, torch.from_numpy(x), "amax"),
    )
    gappy = np.where(x < 0.1, np.nan, x)
    compare(
        "missing values",
        lambda: hl.propagate(graph, gappy),
        torch=lambda: step(np.nan_to_num(gappy)) / step((gappy == gappy).astype(x.dtype)),
    )

    def restarts():
        h = start = torch.from_numpy(x)
        for _ in range(10):
            h = torch.addmm(start, tensor, h, beta=0.1, alpha=0.9)
        return h

    compare("10 rounds with restart", lambda: hl.propagate(graph, x, rounds=10, restart=0.1), torch=restarts)
    compare("torch tensors", lambda: aggregate(torch.from_numpy(x), graph), torch=lambda: step(x))
    frame = pd.DataFrame(x).sample(frac=1, random_state=0)
    by_hand = lambda: pd.DataFrame(step(np.ascontiguousarray(frame.loc[graph.ids])), copy=False).loc[frame.index]  # noqa: E731
    compare("a DataFrame in another order", lambda: hl.propagate(graph, frame), torch=by_hand)
    words = sparse.random_array((small.num_nodes, 2_000), density=0.01, dtype=np.float32, format="csr", rng=rng)
    by_small = peers.mean_matrix(small)
    compare("sparse features", lambda: hl.propagate(small, words), SciPy=lambda: (by_small @ words).toarray())
    return matrix


def analysis(graph, pairs, x, matrix):
    def limit():
        d, groups = np.diff(matrix.indptr), connected_components(matrix, directed=False)[1]
        return (sparse.csr_array((d / np.bincount(groups, d)[groups], (groups, np.arange(len(d))))) @ x).astype(
            x.dtype
        )[groups]

    def build():
        built = sparse.csr_array((np.ones(len(pairs), bool), pairs.T), matrix.shape)
        return built + built.T

    compare("`Graph.from_edges`", lambda: hl.Graph.from_edges(pairs, nodes=graph.num_nodes), False, SciPy=build)
    compare("`limit`", lambda: hl.limit(graphs.unused(graph), x), SciPy=limit)
    compare("`variance`", lambda: [hl.variance(x)], NumPy=lambda: [x.var(axis=0).mean()])
    compare(
        "`influence`, 2 rounds",
        lambda: hl.influence(graph, 5, rounds=2),
        False,
        SciPy=lambda: (matrix[[5]] @ matrix).todok(),
    )
    compare(
        "`explain`, 2 rounds",
        lambda: [hl.explain(graph, x, 5, rounds=2, column=0).result],
        SciPy=lambda: matrix[[5]] @ matrix @ x[:, 0],
    )
    wide, column = matrix.astype(np.float64), x[:, 0].astype(np.float64)
    spec = {"source": "given", "edits": [], **Rule().keywords()}
    subject = Subject("", Dataset(graph, column, ["x"]))

    def by_hand():
        np.savetxt(io.StringIO(), np.column_stack([graph.ids, wide @ column]), "%d,%.17g")

    compare(
        "the page's download of a round",
        lambda: Desk(open_session(subject, Rule(), False)).answer("values", {"scene": spec, "round": 1}),
        False,
        NumPy=by_hand,
    )


SCRIPT = """
import sys, numpy as np, pandas as pd, scipy.sparse as sp
e, t = pd.read_csv(sys.argv[1], engine="pyarrow"), pd.read_csv(sys.argv[2], index_col="id", engine="pyarrow")
a = sp.csr_array((np.ones(len(e)), (t.index.get_indexer(e.source), t.index.get_indexer(e.target))), (len(t),) * 2)
a, x = (a + a.T + sp.eye_array(len(t))).sign(), t.to_numpy()
for _ in range(4):
    x = a @ x / a.sum(axis=1)[:, None]
    print(x.var(axis=0).mean())
pd.DataFrame(x, t.index, t.columns).to_csv(sys.argv[3])
"""


def files(folder, graph, pairs, x):
    e, n, out = (str(folder / name) for name in ("e.csv", "n.csv", "out.csv"))

    def run(*args):
        return lambda: subprocess.run([sys.executable, *args], check=True, capture_output=True)

    for name, count, edges in ("small", 300, pairs[:2000] % 300), ("large", len(x), pairs):
        pd.DataFrame(edges, columns=["source", "target"]).to_csv(e, index=False)
        pd.DataFrame(x[:count, :8]).add_prefix("x").to_csv(n, index_label="id")
        ours = run("-m", "hoplens", "propagate", e, "--nodes", n, "--rounds", "4", "-o", out)
        compare(f"the command on {name} CSV files", ours, False, pandas=run("-c", SCRIPT, e, n, out))
    hl.convert(graph, folder / "g.hop")
    sparse.save_npz(folder / "g.npz", peers.mean_matrix(graph), compressed=False)
    stored = lambda: peers.torch_round(peers.torch_csr(sparse.load_npz(folder / "g.npz")))(x)  # noqa: E731
    compare(
        "opening a stored graph, and a round", lambda: hl.propagate(hl.read_graph(folder / "g.hop"), x), torch=stored
    )


heading(
    "Corners, ms; one round on 150k clustered nodes x 48 columns unless named", "Case", "hoplens", "Best other", "Lead"
)
for name, pairs in shapes():
    graph = hl.Graph.from_edges(pairs)
    a_round(name, graph, graphs.features(graph, 48))
pairs = graphs.clustered_pairs(150_000, 1_300_000, seed=5)
graph = hl.Graph.from_edges(pairs, nodes=150_000)
x = graphs.features(graph, 48)
analysis(graph, pairs, x, options(graph, pairs, x))
with tempfile.TemporaryDirectory() as folder:
    files(Path(folder), graph, pairs, x)
print()
target("the smallest lead", min(leads.values()), least=1)
finish()
