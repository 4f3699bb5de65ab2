"""An accelerated model against the same model on PyG's own code."""

import copy
import io
import subprocess
import sys

import pytest
import torch
import torch_geometric
import torch_geometric.nn as pyg
from torch_geometric.data import Batch, Data
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.utils import get_embeddings, get_num_hops, to_torch_coo_tensor, to_torch_csr_tensor

from hoplens.nn import accelerate, acceleration

pytestmark = pytest.mark.filterwarnings("ignore:.*[Ss]parse", "ignore:.*torch.jit", "ignore:.*torch-scatter")
REVERSED = {"flow": "target_to_source"}
GCN_LIKE = [{}, {"add_self_loops": False}, {"cached": True}, REVERSED]
AGGREGATES = [{"aggr": name} for name in ("sum", "mean", "max", "min")]
LAYERS = {
    "GCNConv": ((4, 5), [*GCN_LIKE, {"improved": True}, {"normalize": False}, {"aggr": "mean"}]),
    "SGConv": ((4, 5, 3), GCN_LIKE),
    "APPNP": ((3, 0.2), [*GCN_LIKE, {"dropout": 0.3}, {"normalize": False}]),
    "GCN2Conv": ((4, 0.1, 0.5, 2), [*GCN_LIKE, {"shared_weights": False}]),
    "LGConv": ((), [{}, {"normalize": False}, REVERSED]),
    "GraphConv": ((4, 5), [*AGGREGATES, REVERSED]),
    "SAGEConv": ((4, 5), [*AGGREGATES, REVERSED, {"project": True, "normalize": True}, {"root_weight": False}]),
    "GINConv": ((torch.nn.Linear(4, 5),), [{}, {"train_eps": True}, {"aggr": "max"}]),
    "GATConv": (
        (4, 5, 3),
        [
            {},
            {"concat": False},
            {"add_self_loops": False},
            {"dropout": 0.3},
            {"residual": True},
            {"aggr": "mean"},
            REVERSED,
        ],
    ),
}
CASES = [(name, options) for name, (_, each) in LAYERS.items() for options in each]
UNWEIGHTED = ("SAGEConv", "GINConv", "GATConv")
PAIRED = (*UNWEIGHTED, "GraphConv")


def example(seed, edges=60):
    """Directed, with repeats, loops, isolated nodes, and values that tie, at 0 too."""
    torch.manual_seed(seed)
    return torch.randint(-1, 3, (14, 4)).double().requires_grad_(), torch.randint(11, (2, edges))


def both(name, options):
    theirs = getattr(pyg, name)(*LAYERS[name][0], **options).double()
    return theirs, accelerate(copy.deepcopy(theirs))


def assert_equal(models, leaves, *args, **kwargs):
    results = []
    for model in models:
        torch.manual_seed(1)
        out = model(*args, **kwargs)
        wanted = [*leaves, *model.parameters()]
        results.append([out, *torch.autograd.grad(out.sin().sum(), wanted, materialize_grads=True)])
    torch.testing.assert_close(*results)


def is_taken(model):
    return all(report.taken for report in acceleration(model))


@pytest.mark.parametrize(
    ("name", "options", "weights"),
    [
        (*case, weights)
        for case in CASES
        for weights in (None, "fixed", "learned")
        if not weights or case[0] not in UNWEIGHTED
    ],
    ids=str,
)
def test_outputs_and_gradients(name, options, weights):
    for seed, edges in enumerate([60, 0, 25]):
        (x, index), layers = example(seed, edges), both(name, options)
        weight = (torch.rand(edges, dtype=torch.float64) - 0.5 * (name == "GraphConv")).requires_grad_(
            weights == "learned"
        )
        args = (x, x, index) if name == "GCN2Conv" else (x, index)
        keywords = {"edge_weight": weight} if weights else {}
        leaves = [x, weight] if weights == "learned" else [x]
        assert_equal(layers, leaves, *args, **keywords)
        is_left = (weights and options.get("aggr") in ("max", "min")) or (name, options) == ("GATConv", REVERSED)
        assert is_taken(layers[1]) != bool(is_left)


@pytest.mark.parametrize("name", ["GCNConv", "SGConv", "APPNP"])
def test_a_cached_layer_keeps_its_first_graph_as_in_pyg(name):
    layers = both(name, {"cached": True})
    for seed in range(2):
        torch.testing.assert_close(*(layer(*example(seed)) for layer in layers))


@pytest.mark.parametrize(("name", "options"), [case for case in CASES if case[0] in PAIRED], ids=str)
@pytest.mark.parametrize("receivers", [11, 40])
def test_pairs_of_node_sets(name, options, receivers):
    (x, index), layers = example(0), both(name, options)
    other = torch.randn(receivers, 4, dtype=torch.float64, requires_grad=True)
    if "flow" not in options:
        assert_equal(layers, [x, other], (x, other), index)
        assert_equal(layers, [x], (x, None), index, size=(14, receivers))
        assert is_taken(layers[1])
    else:
        assert_equal(layers, [x], (x, x.detach().cos()), index)


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("form", [to_torch_csr_tensor, to_torch_coo_tensor])
def test_sparse_adjacency(name, form):
    (x, index), layers = example(0), both(name, {"add_self_loops": False} if name == "GATConv" else {})
    adjacency = form(index, torch.rand(60, dtype=torch.float64), size=14)
    assert_equal(layers, [x], *((x, x, adjacency) if name == "GCN2Conv" else (x, adjacency)))
    assert is_taken(layers[1]) == (name != "GATConv")


@pytest.mark.parametrize(("name", "options"), [("GATConv", {}), ("SAGEConv", {"aggr": "max"}), ("GCNConv", {})])
def test_second_derivatives(name, options):
    x, index = example(0)
    slopes = [
        torch.autograd.grad(layer(x, index).sin().sum(), x, create_graph=True)[0] for layer in both(name, options)
    ]
    torch.testing.assert_close(*(torch.autograd.grad(slope.square().sum(), x) for slope in slopes))


def test_values_that_are_not_finite_spread_as_in_pyg():
    x, index = example(0)
    x = x.detach().index_put((torch.tensor([1, 2]), torch.tensor([0, 1])), x.new_tensor([torch.nan, -torch.inf]))
    for options in AGGREGATES:
        torch.testing.assert_close(*(layer(x, index) for layer in both("SAGEConv", options)), equal_nan=True)


def test_what_the_engine_lacks_is_left_to_pyg_with_a_reason():
    x, index = example(0)
    layers = both("GATConv", {"edge_dim": 2})
    assert_equal(layers, [x], x, index, torch.rand(60, 2, dtype=torch.float64))
    assert "edge features" in repr(acceleration(layers[1]))
    torch.testing.assert_close(*(layer(x, index, return_attention_weights=True) for layer in both("GATConv", {})))
    layers = both("GCNConv", {})
    assert_equal(layers, [x], x.expand(2, -1, -1), index)
    torch.testing.assert_close(*(torch.func.jacfwd(layer)(x, index) for layer in layers))
    for layer in layers:
        layer.register_message_forward_hook(lambda module, inputs, output: 2 * output)
    assert_equal(layers, [x], x, index)
    model = accelerate(torch.nn.ModuleList([layers[1], pyg.GATv2Conv(4, 4), pyg.SAGEConv(4, 4, "lstm")]))
    reasons = ["hooks", "GATv2Conv is not among", "LSTMAggregation"]
    assert all(reason in report.reason for reason, report in zip(reasons, acceleration(model), strict=True))


def test_untested_code_gets_pygs_own_and_a_note(monkeypatch):
    monkeypatch.setattr(torch_geometric, "__version__", "9.0")
    assert is_taken(accelerate(pyg.GCNConv(4, 4)))

    def forward(self, x, edge_index):
        return 2 * x

    monkeypatch.setattr(pyg.GCNConv, "forward", forward)
    with pytest.warns(UserWarning, match="GCNConv in PyG 9.0"):
        layer = accelerate(pyg.GCNConv(4, 4))
    assert not is_taken(layer) and layer(torch.ones(1), None) == 2


@pytest.mark.parametrize("kind", [pyg.GCN, pyg.GraphSAGE, pyg.GIN, pyg.GAT])
def test_a_model_stays_pygs_own(kind):
    x, index = example(0)
    theirs = kind(4, 6, 2, 3).double()
    ours = copy.deepcopy(theirs)
    assert accelerate(ours) is ours and list(map(type, ours.modules())) == list(map(type, theirs.modules()))
    torch.save(ours, saved := io.BytesIO())
    twins = copy.deepcopy(ours), torch.load(io.BytesIO(saved.getvalue()), weights_only=False)
    ours.load_state_dict(theirs.state_dict())
    assert_equal([theirs, torch.compile(ours, backend="aot_eager", fullgraph=kind is not pyg.GAT)], [x], x, index)
    assert get_num_hops(ours) == 2
    torch.testing.assert_close(*(get_embeddings(model, x, index) for model in (theirs, ours)))
    batch = Batch.from_data_list([Data(*(each.detach() for each in example(seed))) for seed in range(3)])
    assert_equal([theirs, ours], [], batch.x, batch.edge_index)
    ours.reset_parameters()
    for twin in twins:
        assert_equal([theirs, twin], [x], x, index)
        assert is_taken(twin)
    assert not any(report.taken for report in acceleration(accelerate(ours, enabled=False)))


@pytest.mark.parametrize("first", [True, False], ids=["accelerated first", "accelerated after"])
def test_to_hetero(first):
    x, index = example(0)
    types = ["a", "b"], [("a", "to", "b"), ("b", "to", "a")]
    models = []
    for speeds in False, True:
        torch.manual_seed(0)
        model = pyg.GraphSAGE(4, 6, 2, 3).double()
        model = pyg.to_hetero(accelerate(model) if speeds and first else model, types)
        models.append(accelerate(model) if speeds and not first else model)
    inputs = {"a": x, "b": x[:11].cos()}, dict(zip(types[1], [index, index.flip(0)], strict=True))
    torch.testing.assert_close(*(model(*inputs) for model in models))
    assert len(acceleration(models[1])) == 4 and is_taken(models[1])


def test_an_explainer_finds_the_same_masks_and_leaves_the_model_fast():
    x, index = example(0)
    theirs, masks = pyg.GCN(4, 6, 2, 3), []
    ours = accelerate(copy.deepcopy(theirs))
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    for model in theirs, ours:
        torch.manual_seed(0)
        explainer = Explainer(model, GNNExplainer(epochs=5), "model", config, "attributes", "object")
        masks.append(explainer(x.detach().float(), index, index=3).edge_mask)
    torch.testing.assert_close(*masks)
    ours(x.float(), index)
    assert is_taken(ours)


def test_pyg_is_not_imported():
    code = "import sys, hoplens.nn; sys.exit('torch_geometric' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_stream_of_small_graphs_is_left_to_pyg_and_one_that_stays_is_taken_again():
    layers = both("SAGEConv", {})
    for seed in range(12):
        x, index = example(seed)
        assert_equal(layers, [x], x, index)
    assert "small and new" in repr(acceleration(layers[1]))
    assert_equal(layers, [x], x, index)
    assert is_taken(layers[1])
