import gc

import numpy as np
import pytest
import reference
import torch
import torch_geometric.nn as pyg
from scipy import sparse
from torch_geometric.utils import scatter, softmax

import hoplens as hl
from hoplens.nn import GCN, GCNConv, aggregate, edge_softmax, ops, wiring
from hoplens.nn.dropout import dropout
from hoplens.nn.gcn import drop_edges

pytestmark = pytest.mark.filterwarnings("ignore:as in PyG")
OPTIONS = [{}, {"improved": True}, {"add_self_loops": False}, {"normalize": False}, {"flow": "target_to_source"}]


def example(seed, width=3):
    torch.manual_seed(seed)
    x = torch.randn(12, width, dtype=torch.float64, requires_grad=True)
    return x, torch.randint(10, (2, 50)), torch.rand(50, dtype=torch.float64) + 0.1


@pytest.mark.parametrize("engine", [True, False], ids=["engine", "sparse product, as on CUDA"])
@pytest.mark.parametrize("weights", [None, "fixed", "learned"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_outputs_and_gradients_equal_pyg(options, weights, engine, monkeypatch):
    monkeypatch.setattr(ops, "ENGINE_DEVICES", ("cpu",) * engine)
    for seed, width in enumerate([2, 3, 9]):
        x, index, weight = example(seed, width)
        weight = weight.requires_grad_(weights == "learned") if weights else None
        theirs, ours = pyg.GCNConv(width, 4, **options).double(), GCNConv(width, 4, **options).double()
        torch.nn.init.normal_(theirs.bias)
        ours.load_state_dict(theirs.state_dict())
        results = []
        for layer in theirs, ours:
            out = layer(x, index, weight)
            leaves = [x, layer.lin.weight, layer.bias] + [weight] * (weights == "learned")
            results.append([out, *torch.autograd.grad(out.sin().sum(), leaves)])
        torch.testing.assert_close(*results)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_on_cuda():
    x, index, weight = example(0)
    expected = aggregate(x, index, weight)
    result = aggregate(x.cuda(), index.cuda(), weight.cuda()).cpu()
    torch.testing.assert_close(*([out, *torch.autograd.grad(out.sin().sum(), x)] for out in (result, expected)))


@pytest.mark.parametrize("name", ["mean", "symmetric", "sum"])
def test_gradcheck_and_the_reference(name):
    x, index, weight = example(0)
    index = index.unique(dim=1)
    inputs = x, weight[: index.shape[1]].requires_grad_()
    for check in torch.autograd.gradcheck, torch.autograd.gradgradcheck:
        assert check(lambda x, w: aggregate(x, index, w, aggregate=name), inputs)
    for seed in range(4):
        n, pairs, weights, directed = edges = reference.random_edges(seed, 12)
        graph = hl.Graph.from_edges(pairs, nodes=n, weights=weights, directed=directed)
        expected = reference.one_round(reference.receiving(*edges), x.detach().numpy(), name)
        np.testing.assert_allclose(aggregate(x, graph, aggregate=name).detach(), expected)
        assert torch.autograd.gradcheck(lambda x, graph=graph: aggregate(x, graph, aggregate=name), x)


def test_the_graph_is_built_once_and_never_stale(monkeypatch):
    x, index, weight = example(0)
    built = []
    monkeypatch.setattr(wiring, "listed_csr", lambda *args, real=wiring.listed_csr: built.append(1) or real(*args))
    theirs, ours = pyg.GCNConv(3, 4).double(), GCNConv(3, 4, cached=True).double()
    ours.load_state_dict(theirs.state_dict())
    for change in None, lambda: index[0].add_(1), lambda: index.numpy().fill(2), lambda: weight.data.mul_(2):
        change and change()
        for _ in range(2):
            torch.testing.assert_close(ours(x, index, weight), theirs(x, index, weight))
    assert len(built) == 4
    kept = len(wiring._kept)
    index = weight = None
    gc.collect()
    assert len(wiring._kept) < kept


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("learned", [False, True])
@pytest.mark.parametrize("refill", [lambda old, new: np.copyto(old.numpy(), new), torch.Tensor.copy_])
def test_backward_uses_the_graph_that_forward_saw(refill, learned, compiled):
    x, first, weight = example(0)
    second, weight = example(1)[1], weight.requires_grad_(learned)
    theirs, ours = pyg.GCNConv(3, 4).double(), GCNConv(3, 4).double()
    ours.load_state_dict(theirs.state_dict())
    ours = torch.compile(ours, backend="aot_eager", fullgraph=True) if compiled else ours
    expected = theirs(x, first, weight).sin().sum() + theirs(x, second, weight).cos().sum()
    buffer = first.clone()
    loss = ours(x, buffer, weight).sin().sum()
    refill(buffer, second)
    loss = loss + ours(x, buffer, weight).cos().sum()
    leaves = [x, weight] if learned else [x]
    torch.testing.assert_close(torch.autograd.grad(loss, leaves), torch.autograd.grad(expected, leaves))


def test_weights_that_are_new_at_each_step_leave_no_graphs_behind(monkeypatch):
    monkeypatch.setattr(wiring, "_kept", {})
    x, index, weight = example(0)
    weights = [weight + step for step in range(5)]
    for each in weights:
        aggregate(x.detach(), index, each)
    assert len(wiring._kept) == 5
    del weights, each
    assert not wiring._kept


@pytest.mark.parametrize("kind", ["index", "learned", "graph"])
def test_compile(kind):
    x, index, weight = example(0)
    graph = (
        (hl.Graph.from_edge_index(index, 12),) if kind == "graph" else (index, weight.requires_grad_(kind == "learned"))
    )
    layer = GCNConv(3, 4).double()
    outputs = layer(x, *graph), torch.compile(layer, backend="aot_eager", fullgraph=True)(x, *graph)
    torch.testing.assert_close(*([out, *torch.autograd.grad(out.sin().sum(), x)] for out in outputs))


def test_autocast_batches_lazy_width_and_func():
    x, index, _ = example(0)
    x, layer = x.float(), GCNConv(-1, 4)
    expected = layer(x, index)
    with torch.autocast("cpu"):
        torch.testing.assert_close(layer(x, index).float(), expected, atol=0.05, rtol=0.05)
    torch.testing.assert_close(layer(torch.stack([2 * x, x]), index)[1], expected)
    gradient = torch.func.grad(lambda x: layer(x, index).sum())(x.detach())
    torch.testing.assert_close(gradient, torch.autograd.grad(expected.sum(), x)[0])


def test_in_forked_workers():
    x, index, _ = example(0)
    expected = aggregate(x.detach(), index)
    loader = torch.utils.data.DataLoader(
        [0, 1], num_workers=2, collate_fn=lambda _: aggregate(x.detach(), index), multiprocessing_context="fork"
    )
    torch.testing.assert_close(list(loader), [expected] * 2)


def test_bad_arguments():
    x, index, weight = example(0)
    for call, message in [
        (lambda: aggregate(x, index, -weight), "negative"),
        (lambda: aggregate(x, index, (-weight).requires_grad_()), "negative"),
        (lambda: aggregate(x, index + 5), "0..11"),
        (lambda: aggregate(x, index.T), "shape"),
        (lambda: aggregate(x, hl.example("six-nodes")[0]), "6 rows"),
        (lambda: GCNConv(3, 4, aggr="max"), "aggr='max'"),
    ]:
        with pytest.raises(hl.InputError, match=message):
            call()


def test_dropout():
    torch.manual_seed(0)
    x = torch.randn(2000, 64, requires_grad=True)
    out, other = dropout(x, 0.6, relu=True), dropout(x, 0.6)
    torch.testing.assert_close(torch.autograd.grad(out.sum(), x)[0] * x, out)
    torch.testing.assert_close(out[out != 0], x[out != 0] / 0.4)
    kept = (other != 0).float()
    shares = [
        kept.mean(),
        (kept[1:] * kept[:-1]).mean(),
        (kept[:, 1:] * kept[:, :-1]).mean(),
        (kept * (out > 0)).mean(),
    ]
    assert shares == pytest.approx([0.4, 0.16, 0.16, 0.08], abs=0.005) and out.min() == 0


def test_drop_edge_keeps_directions_together():
    torch.manual_seed(0)
    graph = hl.Graph.from_edges(np.random.default_rng(0).integers(0, 500, (5000, 2)))
    pairs = set(map(tuple, drop_edges(graph, None, 0.3, torch.ones(1))[0].T.tolist()))
    assert pairs == {(b, a) for a, b in pairs} and len(pairs) / 2 / graph.num_edges == pytest.approx(0.7, abs=0.03)


def test_gcnii_layer_equals_pyg():
    x, index, _ = example(0)
    ours, theirs = (
        GCN(3, 3, 2, 4, aggregate="symmetric", initial_residual=0.1, identity_mapping=0.5).convs[2],
        pyg.GCN2Conv(3, 0.1, 0.5, 3),
    )
    theirs.weight1 = ours.weight
    torch.testing.assert_close(ours.double()(x, index, None, x.cos()), theirs(x, x.cos(), index))


@pytest.mark.parametrize(
    "remedy",
    [
        {"residual": True},
        {"pair_norm": True},
        {"jumping_knowledge": "cat"},
        {"jumping_knowledge": "max"},
        {"initial_residual": 0.2},
    ],
)
def test_remedies_keep_deep_outputs_apart_and_sparse_equals_dense(remedy):
    torch.manual_seed(0)
    graph, x = hl.example("karate")[0], sparse.eye_array(34, dtype=np.float32)
    plain, helped = GCN(34, 16, 4, 40, start="glorot").eval(), GCN(34, 16, 4, 40, **remedy).eval()
    assert hl.variance(helped(x, graph).detach()) > 1000 * hl.variance(plain(x, graph).detach())
    first = next(helped.parameters())
    outputs = helped(x, graph), helped(torch.eye(34), graph)
    torch.testing.assert_close(
        *([out, *torch.autograd.grad(out.sum(), first, allow_unused=True)] for out in outputs), rtol=1e-2, atol=1e-2
    )


@pytest.fixture(params=[True, False], ids=["engine", "as on other devices"])
def anywhere(request, monkeypatch):
    monkeypatch.setattr(ops, "ENGINE_DEVICES", ("cpu",) * request.param)


@pytest.mark.parametrize("name", ["mean", "symmetric", "sum", "max", "min"])
@pytest.mark.parametrize("options", [{}, {"rounds": 3, "restart": 0.2}, {"rounds": 0}], ids=str)
def test_aggregate_equals_propagate(name, options, anywhere):
    x, index, _ = example(0)
    graph = hl.Graph.from_edge_index(index, 12, directed=True)
    expected = hl.propagate(graph, x.detach(), aggregate=name, **options)
    for edges in graph, torch.from_numpy(graph.to_edge_index()):
        np.testing.assert_allclose(aggregate(x, edges, aggregate=name, **options).detach(), expected)
        assert torch.autograd.gradcheck(lambda x, edges=edges: aggregate(x, edges, aggregate=name, **options), x)


def test_ties_share_the_gradient_and_a_sparse_matrix_may_be_oblong(anywhere):
    x = torch.tensor([0.0, 0.0, -1.0], requires_grad=True)
    adjacency = torch.tensor([[2.0, -1.0, 1.0], [0.0, 0.0, 0.0]])
    for edges in adjacency.to_sparse(), adjacency.to_sparse_csr():
        out = aggregate(x, edges, aggregate="max", include_self=False)
        assert out.tolist() == [0, 0] and torch.autograd.grad(out.sum(), x)[0].tolist() == [0.5, 0.5, 0]
        assert aggregate(x + 2, edges, aggregate="sum", include_self=False).tolist() == [3, 0]


def test_attention_equals_pygs(anywhere):
    _, index, _ = example(0)
    x, scores = (torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in ((10, 2, 3), (50, 2)))
    weights = edge_softmax(scores * 99, index, 10, receivers=15)
    ours = aggregate(x, index, weights, aggregate="sum", include_self=False, receivers=15)
    theirs = scatter(softmax(scores * 99, index[1])[:, :, None] * x[index[0]], index[1], dim_size=15)
    torch.testing.assert_close(*([out, *torch.autograd.grad(out.sin().sum(), (x, scores))] for out in (ours, theirs)))


def test_other_devices_sum_in_float32_and_build_once_for_learned_weights(monkeypatch):
    monkeypatch.setattr(ops, "ENGINE_DEVICES", ())
    x, index, weight = example(0)
    x, expected = x.float(), aggregate(x.float(), index)
    with torch.autocast("cpu"):
        torch.testing.assert_close(aggregate(x, index), expected)
    aggregate(x, index, weight.requires_grad_()).sum().backward()
    for name in "numpy", "item", "__bool__", "tolist":  # each would make the host wait for a device
        monkeypatch.setattr(torch.Tensor, name, None)
    aggregate(x, index, weight * 2).sum().backward()
