"""Whole 2-layer PyG models, forward and backward, with and without `accelerate`.

The accelerated model gets a plain edge index. PyG gets that too, and also its fastest form: a CSR tensor, with the
normalisation cached where the layer can keep it.
"""

import copy
import resource
import subprocess
import sys
import warnings

import numpy as np
import torch
import torch_geometric.nn as pyg
from torch_geometric.utils import to_torch_csr_tensor

from benchmarks import graphs
from benchmarks.harness import finish, geometric_mean, heading, ms, race, row, target, timed
from hoplens.nn import accelerate

HIDDEN, CLASSES = 64, 16
warnings.filterwarnings("ignore", message=".*torch-scatter")


def mlp(a, b):
    return torch.nn.Sequential(torch.nn.Linear(a, HIDDEN), torch.nn.ReLU(), torch.nn.Linear(HIDDEN, b))


class Stack(torch.nn.Module):
    def __init__(self, layers, first=None, last=None):
        super().__init__()
        self.first, self.layers, self.last = first, torch.nn.ModuleList(layers), last

    def forward(self, x, edges):
        x = start = x if self.first is None else self.first(x)
        for layer in self.layers:
            x = layer(x, start, edges) if isinstance(layer, pyg.GCN2Conv) else layer(x, edges)
            x = x if layer is self.layers[-1] else x.relu()
        return x if self.last is None else self.last(x)


def two(make):
    return lambda width, **cached: Stack([make(width, HIDDEN, **cached), make(HIDDEN, CLASSES, **cached)])


def between(make):
    def model(width, **cached):
        return Stack([make(**cached), make(**cached)], torch.nn.Linear(width, HIDDEN), torch.nn.Linear(HIDDEN, CLASSES))

    return model


MODELS = {
    "GCN": two(pyg.GCNConv),
    "SAGE": two(pyg.SAGEConv),
    "SAGE, max": two(lambda a, b: pyg.SAGEConv(a, b, "max")),
    "GIN": two(lambda a, b: pyg.GINConv(mlp(a, b))),
    "GraphConv": two(pyg.GraphConv),
    "SGC": two(lambda a, b: pyg.SGConv(a, b, 2)),
    "APPNP": lambda width, **cached: Stack([pyg.APPNP(10, 0.1, **cached)], mlp(width, CLASSES)),
    "GCNII": between(lambda **cached: pyg.GCN2Conv(HIDDEN, 0.1, **cached)),
    "LightGCN": between(pyg.LGConv),
    "GAT": two(lambda a, b: pyg.GATConv(a, b // 4, 4)),
}
CACHING = ("GCN", "APPNP", "GCNII")


def inputs(name):
    if name.startswith("generated"):
        graph, x = graphs.clustered(170_000, 1_200_000), None
    elif data := graphs.real(name):
        graph, x = data.graph, data.x
    else:
        return None
    x = graphs.features(graph, 128) if x is None else x.astype("float32").toarray()
    return torch.from_numpy(x), torch.from_numpy(graph.to_edge_index())


def step(model, x, edges):
    def run():
        model.zero_grad()
        (out := model(x, edges)).square().mean().backward()
        return out.detach()

    return run


def on_batches(model):
    """32 graphs of 30 nodes, which are new at each step."""
    torch.manual_seed(0)
    halves = [torch.randint(30, (2, 1280)) + torch.arange(1280) // 40 * 30 for _ in range(20)]
    x = torch.randn(960, 32)
    return lambda: [step(model, x, torch.cat([half, half.flip(0)], dim=1))() for half in halves]


def compare(name, x, index):
    theirs, outputs = MODELS[name](x.shape[1]), []
    adjacency = to_torch_csr_tensor(index.flip(0), size=len(x))
    fastest = MODELS[name](x.shape[1], cached=True) if name in CACHING else theirs
    calls = {"ours": step(accelerate(copy.deepcopy(theirs)), x, index), "index": step(theirs, x, index)}
    for _ in range(4):  # it compiles, and may reorder the graph
        calls["ours"]()
    times = race(calls | {"csr": step(fastest, x, adjacency)}, lambda _, out: outputs.append(out), seconds=0.4)
    torch.testing.assert_close(*outputs[:2], rtol=1e-3, atol=1e-4 * float(outputs[1].abs().max()))
    return times


if sys.argv[1:2] == ["peak"]:
    model = MODELS["GAT"](128)
    step(accelerate(model, sys.argv[2] == "ours"), *inputs("generated"))()
    sys.exit(print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024))
command = [sys.executable, "-m", "benchmarks.accelerate", "peak"]
peaks = [int(subprocess.check_output([*command, who])) for who in ("ours", "pyg")]

heading(
    "A training step, ms", "Graph", "Model", "Accelerated", "PyG, edge index", "PyG, CSR", "Over index", "Over fastest"
)
over_index, over_fastest = {}, []
for graph in sys.argv[1:] or ["amazon_computers", "snap_twitter", "generated, 170k"]:
    for name in MODELS if graph != "batches" and (given := inputs(graph)) else ():
        ours, index, csr = compare(name, *given).values()
        over_index[f"{name} on {graph}"] = index / ours
        over_fastest.append(min(index, csr) / ours)
        row(graph, name, ms(ours), ms(index), ms(csr), f"{index / ours:.1f}x", f"{over_fastest[-1]:.1f}x")
heading("A step on batches of small generated graphs, ms", "Model", "Accelerated", "PyG", "Lead")
small = []
for name, make in MODELS.items():
    calls = on_batches(accelerate(make(32))), on_batches(make(32))
    ours, theirs = np.median([[timed(call)[0] for call in calls] for _ in range(21)], axis=0)  # in turns
    small.append(theirs / ours)
    row(name, ms(ours / 20), ms(theirs / 20), f"{small[-1]:.2f}x")
print()
if over_index:
    least = min(over_index, key=over_index.get)
    target(f"the least lead over an edge index ({least})", over_index[least], least=4)
    target("the geometric mean over PyG's fastest form", geometric_mean(over_fastest), least=2.5)
target(f"GAT's peak memory, {peaks[0]:,} MB, as a share of PyG's", peaks[0] / peaks[1], most=0.5)
target("the least lead on changing batches", min(small), least=1)
finish()
