"""`choose_rounds` beside training one GCN, and `diagnose` beside the same measures in torch and NumPy."""

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch.nn import functional
from torch_geometric.nn import GCNConv

import hoplens as hl
from benchmarks import graphs, peers
from benchmarks.harness import finish, heading, ms, race, row, target, timed
from hoplens.analysis.measures import rank_sample, sample_rank


def train_like_pyg_example(dataset):
    """Two layers, 16 hidden, dropout on the input, 200 epochs; without the example's test after each epoch."""
    x = functional.normalize(torch.tensor(dataset.x.toarray(), dtype=torch.float32), p=1)
    edges, y = torch.from_numpy(dataset.graph.to_edge_index()), torch.from_numpy(dataset.labels.astype(int))
    train, first, second = torch.from_numpy(dataset.split == "train"), GCNConv(x.shape[1], 16), GCNConv(16, 7)
    optimiser = torch.optim.Adam(
        [{"params": first.parameters(), "weight_decay": 5e-4}, {"params": second.parameters()}], 0.01
    )
    for _ in range(200):
        optimiser.zero_grad()
        hidden = first(functional.dropout(x), edges).relu()
        functional.cross_entropy(second(functional.dropout(hidden), edges)[train], y[train]).backward()
        optimiser.step()


def measures_by_hand(matrix, step, x, rounds):
    """With the same short cuts as ours: the energy from the next round, and the rank from the same sample."""
    d = np.diff(matrix.indptr).astype(np.float32)
    groups = connected_components(matrix, directed=False)[1]
    end = (sparse.csr_array((d / np.bincount(groups, d)[groups], (groups, np.arange(len(d)))), dtype=x.dtype) @ x)[
        groups
    ]
    sample, rows, h = np.ix_(*rank_sample(x.shape, 0)), [], x
    for _ in range(rounds + 1):
        after, gap = step(h), h - end
        distance, size, edges = (
            np.einsum("ij,ij->i", a, b) @ d.astype(float) for a, b in ((gap, gap), (h, h), (h, h - after))
        )
        rows.append([h.var(axis=0).mean(), distance, edges / size, sample_rank(h[sample])])
        h = after
    return (np.array(rows) / [1, rows[0][1], 1, 1]).T


def diagnose_lead(name, graph, width):
    x, matrix, results = graphs.features(graph, width) - 0.5, peers.mean_matrix(graph), []
    step = peers.torch_round(peers.torch_csr(matrix))
    calls = {
        "ours": lambda: list(hl.diagnose(graphs.unused(graph), x).by_round().values()),
        "peer": lambda: measures_by_hand(matrix, step, x, 16),
    }
    times = race(calls, lambda _, result: results.append(result))
    np.testing.assert_allclose(*results, rtol=0.02, atol=1e-6)
    row(f"`diagnose`, {name} x {width}", *map(ms, times.values()), f"{times['peer'] / times['ours']:.1f}x")
    return times["peer"] / times["ours"]


heading("Measuring and choosing among 0 to 16 rounds, ms", "Work", "hoplens", "Peer", "Lead")
if cora := graphs.real("cora"):
    ours = race({"ours": lambda: hl.choose_rounds(cora.graph, cora.x, cora.labels, cora.split)})["ours"]
    gcn = timed(lambda: train_like_pyg_example(cora))[0]
    row("`choose_rounds` on Cora; peer: training one GCN in PyG", ms(ours), ms(gcn), f"{gcn / ours:.0f}x")
leads = [diagnose_lead("clustered 170k", graphs.clustered(170_000, 1_200_000), 128)]
leads.append(diagnose_lead("random 100k", graphs.random(100_000, 700_000), 50))
seconds = {}
for nodes, edges, width in (6_700, 50_000, 3_000), (1_000_000, 11_000_000, 100):
    graph = graphs.clustered(nodes, edges)
    x = graphs.features(graph, width)
    labels = hl.propagate(graph, x[:, :10], rounds=2).argmax(axis=1)
    seconds[nodes], _ = timed(lambda graph=graph, x=x, labels=labels: hl.choose_rounds(graph, x, labels))
    row(f"`choose_rounds`, {nodes:,} labelled nodes x {width:,}", ms(seconds[nodes]), "", "")
print()
if cora:
    target("choosing on Cora, lead over training a GCN", gcn / ours, least=10)
target("choosing at 1M nodes x 100 columns, seconds", seconds[1_000_000], most=60)
target("diagnose, smallest lead", min(leads), least=3)
finish()
