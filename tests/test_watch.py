import pytest
import torch
import torch_geometric.nn as pyg

import hoplens as hl
from hoplens.io.examples import example_dataset
from hoplens.nn import accelerate, watch

KARATE = example_dataset("karate")
INDEX = torch.from_numpy(KARATE.graph.to_edge_index())


@pytest.fixture
def x():
    torch.manual_seed(0)
    return torch.randn(34, 8)


def test_a_gcn():
    torch.manual_seed(0)
    model = pyg.GCN(34, 16, 12)
    seen = watch(model, INDEX, torch.eye(34), INDEX)
    assert len(seen.rows) == 13 and seen.rows[-1]["energy"] < seen.rows[0]["energy"] / 20
    assert seen.rows[0]["rank"] == pytest.approx(34) and "convs.11" in repr(seen) and len(seen.plot().axes) == 5
    assert model.training and not model.convs[0]._forward_hooks and "'symmetric'" in repr(seen)


def test_a_collapsed_gat_has_nothing_remaining(x):
    seen = watch(pyg.GAT(8, 8, 64), INDEX, x, INDEX)
    assert seen.rows[-1]["remaining"] < 1e-4 and "attention" in repr(seen)


class Residual(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.convs = torch.nn.ModuleList(pyg.GCNConv(8, 8) for _ in range(3))
        self.head = torch.nn.Linear(8, 2)

    def forward(self, x, index):
        self.stream = [x]
        for conv in self.convs:
            self.stream.append(x := x + 0.1 * conv(x, index).relu())
        return self.head(x)


def test_a_residual_stream_is_seen(x):
    seen = watch(model := Residual(), INDEX, x, INDEX)
    expected = [hl.energy(KARATE.graph, state, aggregate="symmetric") for state in model.stream]
    assert [row["energy"] for row in seen.rows] == pytest.approx(expected)


def test_the_steps_inside_appnp(x):
    seen = watch(accelerate(pyg.APPNP(4, 0.1)), INDEX, x, INDEX)
    steps = hl.history(KARATE.graph, x, rounds=4, aggregate="symmetric", restart=0.1)
    assert [row["variance"] for row in seen.rows] == pytest.approx([hl.variance(step) for step in steps], rel=1e-4)
    assert seen.rows[1]["layer"] == "APPNP step 1"


def test_classes_and_a_history(x):
    model, y = pyg.GCN(8, 8, 2, 2), torch.from_numpy(KARATE.labels == "Officer").long()
    optimiser = torch.optim.Adam(model.parameters(), 0.05)
    with watch(model, INDEX, labels=y) as seen:
        for _ in range(20):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(x, INDEX), y).backward()
            optimiser.step()
            seen.snapshot()
    within = sum(x[y == k].var(0, correction=0).sum() * (y == k).float().mean() for k in (0, 1))
    assert seen.rows[0]["separation"] == pytest.approx(float(1 - within / x.var(0, correction=0).sum()), abs=1e-5)
    assert seen.history[19][-1]["separation"] > 1.5 * seen.history[0][-1]["separation"]
    assert len(seen.plot().axes) == 7
