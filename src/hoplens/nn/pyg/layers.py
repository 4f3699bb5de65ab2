"""Which of PyG's layers we take over, and what keeps a layer or a call from being taken."""

from __future__ import annotations

import ast
import hashlib
import inspect
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hoplens.nn.edges import is_sparse_tensor


class Kind(NamedTuple):
    tested: tuple[str, ...]  # the fingerprints of its code in the versions of PyG that the tests have passed on
    normalises: bool = False  # as a GCN does
    edges_at: int = 1  # the place of `edge_index` among the arguments of its `forward`


KINDS = {
    "GCNConv": Kind(("bd521e20", "23650c48"), normalises=True),
    "SAGEConv": Kind(("0bbe7c91", "10876cac")),
    "GINConv": Kind(("8edcdbfa", "a9a27fb0")),
    "GraphConv": Kind(("55745fce", "970bb7d6")),
    "SGConv": Kind(("f360c784", "d7b7db0c", "9696458e"), normalises=True),
    "APPNP": Kind(("a85fc962", "9b3c4b00", "27d218c4"), normalises=True),
    "GCN2Conv": Kind(("f8f4c12b", "38711fe7"), normalises=True, edges_at=2),
    "LGConv": Kind(("ced74cee", "abf5ceab"), normalises=True),
    "GATConv": Kind(("48bc7547", "315d9afa")),
}
_AGGREGATES = {"SumAggregation": "sum", "MeanAggregation": "mean", "MaxAggregation": "max", "MinAggregation": "min"}
_STEPS = ("forward", "message", "aggregate", "update", "message_and_aggregate", "edge_update")
_HOOKS = tuple(
    f"_{step}_forward_{when}"
    for step in ("propagate", "message", "aggregate", "message_and_aggregate", "edge_update")
    for when in ("pre_hooks", "hooks")
)


def passes_messages(module: nn.Module) -> bool:
    return any(_is_pygs(base) and base.__name__ == "MessagePassing" for base in type(module).__mro__)


def _is_pygs(cls: type) -> bool:
    return cls.__module__.startswith("torch_geometric.")


def _code(function: Callable[..., object]) -> str:
    """Without its docstring, comments, annotations and layout."""
    definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    body = definition.body[1:] if ast.get_docstring(definition) else definition.body
    words = [argument.arg for argument in definition.args.args] + [ast.unparse(line) for line in body]
    return "".join(c for c in "".join(words) if c not in " \n()")


def fingerprint(cls: type) -> str:
    """Of all the code of PyG's that we run on a stand-in, or whose work we do."""
    from torch_geometric.nn.conv import MessagePassing, gcn_conv
    from torch_geometric.utils import softmax

    relied_on = [*(getattr(cls, step) for step in _STEPS), MessagePassing.propagate, gcn_conv.gcn_norm, softmax]
    try:
        return hashlib.sha256("".join(map(_code, relied_on)).encode()).hexdigest()[:8]
    except (OSError, TypeError, SyntaxError, AttributeError):
        return "unreadable"


def class_obstacle(cls: type) -> str | None:
    if not _is_pygs(cls) or cls.__name__ not in KINDS:
        return f"{cls.__name__} is not among the layers that hoplens knows"
    if fingerprint(cls) not in KINDS[cls.__name__].tested:
        import torch_geometric

        return f"the code of {cls.__name__} in PyG {torch_geometric.__version__} is not one that was tested"
    return None


def aggregate_of(layer: Any) -> str | None:
    return _AGGREGATES.get(type(layer.aggr_module).__name__) if _is_pygs(type(layer.aggr_module)) else None


def layer_obstacle(layer: Any) -> str | None:
    """These may come and go, so each call asks."""
    own = layer.__dict__
    if aggregate_of(layer) is None:
        return f"its aggregation is {type(layer.aggr_module).__name__}"
    if own["_explain"]:
        return "an explainer masks its messages"
    if any(map(own.get, _HOOKS)) or layer.aggr_module._forward_hooks or layer.aggr_module._forward_pre_hooks:
        return "it has hooks on its messages"
    if any(map(own.get, _STEPS[1:])) or own["node_dim"] not in (0, -2):
        return "its steps have been changed"
    return None


def _is_transformed() -> bool:
    if torch.compiler.is_compiling():
        return getattr(torch.compiler, "is_exporting", bool)()
    has_duals = torch.autograd.forward_ad._current_level >= 0
    return has_duals or torch.jit.is_tracing() or torch._C._are_functorch_transforms_active()


def call_obstacle(x: object, edges: object) -> str | None:
    for each in x if isinstance(x, (tuple, list)) else [x]:
        if each is None:
            continue
        if not isinstance(each, Tensor) or each.dim() != 2 or each.layout != torch.strided:
            return "x is no dense matrix"
        if each.device.type != "cpu":
            return "the tensors are not on the CPU"
        if each.dtype not in (torch.float32, torch.float64) or torch.is_autocast_enabled("cpu"):
            return "the values are not all float32 or float64"
    if type(edges) is not Tensor or edges.device.type != "cpu":
        return f"the edges are given as {type(edges).__name__}, or are not on the CPU"
    if not is_sparse_tensor(edges) and (edges.dtype != torch.int64 or edges.dim() != 2 or edges.shape[0] != 2):
        return "the edge index is not int64 of shape (2, edges)"
    return "it runs under torch.func, a trace or an export" if _is_transformed() else None
