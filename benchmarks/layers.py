"""The GCN layer and training steps beside PyG at its best: normalised once, and as a CSR tensor."""

import resource
import subprocess
import sys

import torch
import torch_geometric.nn as pyg
from torch.nn import functional
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor

from benchmarks import graphs
from benchmarks.harness import finish, heading, ms, race, row, target
from hoplens.learn.settings import Settings
from hoplens.learn.training import make_optimiser
from hoplens.nn import GCN, GCNConv
from hoplens.nn.sparse import SparseFeatures


def index_of(graph):
    return torch.from_numpy(graph.to_edge_index())


def normalised_csr(graph):
    return to_torch_csr_tensor(*gcn_norm(index_of(graph), num_nodes=graph.num_nodes), size=graph.num_nodes)


def layer_step(layer, x, *graph):
    gradient = torch.ones(len(x), layer.out_channels)

    def step():
        x.grad = None
        layer(x, *graph).backward(gradient)
        return x.grad

    return step


def epoch(forward, optimiser, y):
    def step():
        optimiser.zero_grad()
        functional.cross_entropy(forward()[::10], y[::10]).backward()
        optimiser.step()

    return step


def our_epoch(graph, x, y, sizes, input_dropout):
    network = GCN(*sizes, aggregate="symmetric", input_dropout=input_dropout)
    return epoch(lambda: network(x, graph), make_optimiser(network, Settings()), y)


def dropped(x, rate):
    if not x.is_sparse_csr:
        return functional.dropout(x, rate)
    return torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), functional.dropout(x.values(), rate), x.shape)


def pyg_epoch(graph, x, y, sizes, input_dropout, csr=True):
    convs = torch.nn.ModuleList(pyg.GCNConv(*pair, normalize=not csr, cached=True) for pair in (sizes[:2], sizes[1:]))
    edges = normalised_csr(graph) if csr else index_of(graph)

    def forward():
        hidden = convs[0](dropped(x, input_dropout) if input_dropout else x, edges)
        return convs[1](functional.dropout(hidden.relu()), edges)

    return epoch(forward, torch.optim.Adam(convs.parameters(), 0.01, weight_decay=5e-4, fused=True), y)


def large_epoch(make):
    graph = graphs.clustered(170_000, 1_200_000)
    return make(graph, torch.from_numpy(graphs.features(graph, 128)), torch.randint(40, (170_000,)), (128, 128, 40), 0)


def changing_batches(layer_type):
    """Two layers on 32 graphs of 30 nodes, which are new at each step."""
    layers, x = [layer_type(32, 64), layer_type(64, 64)], torch.randn(960, 32)

    def steps():
        torch.manual_seed(0)
        for _ in range(50):
            half = torch.randint(30, (2, 1280)) + torch.arange(1280) // 40 * 30
            index = torch.cat([half, half.flip(0)], dim=1)
            layers[1](layers[0](x, index).relu(), index).sum().backward()

    return steps


def compare(name, least, ours, *theirs, check=None):
    times = list(race(dict(enumerate([ours, *theirs])), check, seconds=1).values())
    row(name, ms(times[0]), ms(min(times[1:])), f"{min(times[1:]) / times[0]:.1f}x")
    return name, min(times[1:]) / times[0], least


if sys.argv[1:]:  # a child, whose peak memory is wanted
    step = large_epoch({"ours": our_epoch, "pyg": pyg_epoch}[sys.argv[1]])
    for _ in range(8):
        step()
    sys.exit(print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024))
peaks = [int(subprocess.check_output([sys.executable, "-m", "benchmarks.layers", who])) for who in ("ours", "pyg")]

heading("Layers and training, ms", "Work", "hoplens", "PyG", "Lead")
graph = graphs.clustered(200_000, 2_000_000)
x, ours, theirs, seen = (
    torch.randn(200_000, 100, requires_grad=True),
    GCNConv(100, 100),
    pyg.GCNConv(100, 100, normalize=False),
    [],
)
ours.load_state_dict(theirs.state_dict())
steps = layer_step(ours, x, index_of(graph)), layer_step(theirs, x, normalised_csr(graph))
results = [compare("One layer, forward and backward, 200k x 100", 2, *steps, check=lambda _, grad: seen.append(grad))]
torch.testing.assert_close(*seen, rtol=1e-3, atol=1e-4)
results.append(compare("An epoch, 170k nodes, 128-128-40", 3, large_epoch(our_epoch), large_epoch(pyg_epoch)))
if cora := graphs.real("cora"):
    matrix, y = cora.x.astype("float32"), torch.from_numpy(cora.labels.astype(int))
    for rate, least, name in (0.5, 2, "with"), (0, 2, "without"):
        rest = y, (1433, 16, 7), rate
        dense = torch.from_numpy(matrix.toarray())
        peers = [pyg_epoch(cora.graph, x, *rest, csr) for x in (dense, dense.to_sparse_csr()) for csr in (True, False)]
        ours = our_epoch(cora.graph, SparseFeatures.of(matrix), *rest)
        results.append(compare(f"A Cora epoch, {name} dropout on the input", least, ours, *peers))
results.append(
    compare("50 steps on changing batches of small graphs", 1, *map(changing_batches, (GCNConv, pyg.GCNConv)))
)
row("Peak memory of the 170k epoch's process, MB", *peaks, f"{peaks[1] / peaks[0]:.1f}x")
print()
for name, lead, least in results:
    target(name, lead, least=least)
target("peak memory, as a share of PyG's", peaks[0] / peaks[1], most=1)
finish()
