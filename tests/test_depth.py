"""Each cause of a deep network's loss is planted alone and found, in our GCN and in PyG's."""

import pickle

import numpy as np
import pytest
import torch
import torch_geometric.nn as pyg
from test_hops import planted

import hoplens as hl
from hoplens.nn import GCN, compare_depths, watch

N = 400
SPLIT = np.resize(["train", "val", "val", "test"], N)
BRIEF = {"hidden": 16, "epochs": 80, "patience": 30}


def clubs():
    """Edges that follow the classes, so that rounds keep them apart."""
    graph, x, y = planted(N, inside=0.99)
    return graph, (x + 1.5 * y[:, None]).astype(np.float32), y


def strangers():
    """Edges that ignore the classes, so that rounds merge them."""
    graph, x, y = planted(N, inside=0.5)
    return graph, (x + 2.5 * y[:, None]).astype(np.float32), y


def noisy(columns=60, signal=0.35):
    """Many columns that each say little, and no edges to speak of."""
    rng, y = np.random.default_rng(0), np.arange(N) // 4 % 2
    x = rng.normal(size=(N, columns)) + signal * y[:, None]
    return hl.Graph.from_edges([(0, 1)], nodes=N), x.astype(np.float32), y


def with_classes_in_every_part(graph, x, y):
    return graph, x, y, np.random.default_rng(0).permutation(SPLIT)


@pytest.mark.parametrize(
    ("data", "settings", "causes"),
    [
        (clubs, {}, []),
        (clubs, {"initial_residual": 0.1, "identity_mapping": 0.5}, []),
        (strangers, {"initial_residual": 0.5, "identity_mapping": 0.5}, []),
        (strangers, {}, ["smoothing"]),
        (clubs, {"start": "glorot", "bias": False, "weight_decay": 0.01}, ["fading"]),
    ],
)
def test_our_gcn(data, settings, causes):
    found = compare_depths(*with_classes_in_every_part(*data()), layers=[2, 20], **BRIEF | settings)
    assert found.runs[1]["causes"] == causes
    assert all(cause.capitalize() + ":" in repr(found) for cause in causes)
    assert len(found.plot().axes[0].lines) == 3


def test_our_gcn_explodes_and_the_other_depths_are_kept():
    found = compare_depths(*with_classes_in_every_part(*clubs()), layers=[2, 32, 64], aggregate="sum", **BRIEF)
    assert [run["causes"] for run in found.runs] == [[], ["exploding"], ["exploding"]]
    assert found.best.settings.layers == 2 and "not finite" in repr(found) and found.plot().axes


def test_our_gcn_overfits():
    graph, x, y, split = with_classes_in_every_part(*noisy(300, 0.2))
    flipped = y ^ ((np.random.default_rng(1).random(N) < 0.1) & (split == "train"))
    options = {"hidden": 256, "dropout": 0, "weight_decay": 0, "epochs": 30, "learning_rate": 0.1}
    found = compare_depths(graph, x, flipped, split, layers=[2, 4], **options)
    assert [run["causes"] for run in found.runs] == [[], ["overfitting"]]


def pyg_gcn(scale, layers=20):
    """With its middle layers at `scale` times the identity."""
    torch.manual_seed(0)
    model = pyg.GCN(3, 16, layers)
    for conv in model.convs[1:]:
        conv.lin.weight.data = scale * torch.eye(16)
    return model


@pytest.mark.parametrize(
    ("data", "scale", "causes"),
    [(clubs, 1, []), (strangers, 1, ["smoothing"]), (clubs, 0.5, ["fading"]), (clubs, 2, ["exploding"])],
)
def test_a_pyg_model(data, scale, causes):
    graph, x, y = data()
    index = torch.from_numpy(graph.to_edge_index())
    seen = watch(pyg_gcn(scale), index, torch.from_numpy(x), index, labels=y)
    assert seen.causes == causes and seen.reading() in repr(seen)
    assert "smoothing" not in watch(pyg_gcn(scale), index, torch.from_numpy(x), index).reading().lower()


def test_a_bias_does_not_hide_that_the_signal_fades():
    (graph, x, y), model = clubs(), pyg_gcn(0.5)
    for conv in model.convs:
        conv.bias.data.fill_(0.5)
    index = torch.from_numpy(graph.to_edge_index())
    assert watch(model, index, torch.from_numpy(x), index, labels=y).causes == ["fading"]


def trained(model, graph, x, y, split, epochs):
    index, x, truth = torch.from_numpy(graph.to_edge_index()), torch.from_numpy(x), torch.from_numpy(y)
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    with watch(model, index, labels=y, split=split) as seen:
        for _ in range(epochs):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(x, index)[split == "train"], truth[split == "train"]).backward()
            optimiser.step()
    return seen


def test_a_pyg_model_overfits_and_a_deep_gcnii_is_healthy():
    torch.manual_seed(0)
    graph, x, y, split = with_classes_in_every_part(*noisy())
    flipped = y ^ ((np.random.default_rng(1).random(N) < 0.2) & (split == "train"))
    assert trained(pyg.GCN(60, 64, 2, 2), graph, x, flipped, split, 100).causes == ["overfitting"]
    gcnii = GCN(3, 16, 2, 32, initial_residual=0.1, identity_mapping=0.5, dropout=0)
    assert trained(gcnii, *with_classes_in_every_part(*clubs()), 30).causes == []


def test_sizes_and_gradients_against_torch():
    (graph, x, _), model = clubs(), pyg.GCN(3, 4, 2)
    index, x = torch.from_numpy(graph.to_edge_index()), torch.from_numpy(x)
    with watch(model, index) as seen:
        output = model(x, index)
        assert "gradient" not in seen.rows[0]
        output.sum().backward(retain_graph=True)
        assert seen.rows[2]["gradient"] == 1
        (3 * output).sum().backward()
        assert pickle.dumps(model)
    hidden = model.convs[0](x, index).relu().detach().requires_grad_()
    (3 * model.convs[1](hidden, index)).sum().backward()
    expected = [float(each.square().mean().sqrt()) for each in (hidden.detach(), hidden.grad)]
    assert [seen.rows[1]["size"], seen.rows[1]["gradient"], seen.rows[2]["gradient"]] == pytest.approx([*expected, 3])


def real(shared, name):
    folder = shared / "data" / name
    return [folder / "edges.csv", "--nodes", folder / "nodes.csv", "--features", folder / "features.npz"]


def test_on_cora_the_papers_recipe_fades(shared, cli):
    (run,) = cli("train", *real(shared, "cora"), "--preset", "kipf", "--layers", 16, "--json").json["runs"]
    assert run["causes"] == ["fading"] and run["linear_score"] > 0.75


def test_a_weak_gcn_is_scored_as_the_network_that_it_is():
    graph, x, y, split = with_classes_in_every_part(*strangers())
    y = y * (np.arange(N) % 3 > 0)
    model = hl.nn.fit(graph, x, y, split, layers=12, start="glorot", epochs=2, score="accuracy")
    network_says = model.network.eval()(*model.inputs(graph, x)).argmax(dim=1).numpy()
    assert np.array_equal(model.prediction.labels, network_says)
    assert model.validation_score == pytest.approx(np.mean((network_says == y)[split == "val"]))


def test_on_blogcatalog_the_rounds_destroy_the_signal(shared, cli):
    (run,) = cli("train", *real(shared, "blogcatalog"), "--layers", 16, "--hidden", 16, "--epochs", 40, "--json").json[
        "runs"
    ]
    assert run["causes"] == ["smoothing"]


def test_the_control_takes_the_best_penalty_where_lower_scores_are_better():
    graph, x, y, split = with_classes_in_every_part(*clubs())
    numbers = 100 * y + np.random.default_rng(0).normal(size=N)
    assert compare_depths(graph, x, numbers, split, layers=[2], score="mae", epochs=2).runs[0]["linear_score"] < 20


def test_the_score_with_no_graph_does_not_depend_on_the_depth():
    data = with_classes_in_every_part(*noisy())
    assert len({hl.nn.fit(*data, layers=layers, epochs=20).no_graph_validation_score for layers in (2, 16)}) == 1


def test_a_model_that_passes_no_messages_is_never_smoothed():
    torch.manual_seed(0)
    graph, x, y = strangers()
    steps = [step for k in range(12) for step in (torch.nn.Linear(16 if k else 3, 16), torch.nn.ReLU())]
    model, x = torch.nn.Sequential(*steps), torch.from_numpy(x)
    assert watch(model, graph, x, labels=y).causes == ["fading"]
    broken = watch(model, graph, x / 0, labels=y)
    assert broken.causes == [] and "input" in broken.reading()
    for each in steps[0].parameters():
        each.data.zero_()
    assert "no signal leaves" in watch(model, graph, x).reading()


def test_faded_layers_that_the_output_passes_by_do_no_harm():
    torch.manual_seed(0)
    data, model = with_classes_in_every_part(*clubs()), pyg.GCN(3, 16, 12, 2, jk="cat")
    for conv in model.convs[2:]:
        conv.lin.weight.data *= 0.1
        conv.requires_grad_(False)
    assert trained(model, *data, 40).causes == []
