"""Putting a PyG model's message passing on the engine, and saying what was taken."""

from __future__ import annotations

import inspect
import warnings
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from hoplens.errors import InputError
from hoplens.nn.edges import is_sparse_tensor
from hoplens.nn.pyg.layers import KINDS, aggregate_of, call_obstacle, class_obstacle, layer_obstacle, passes_messages
from hoplens.nn.pyg.stand_in import CachingStandIn, Call, Normalised, StandIn, is_reversed
from hoplens.text import table

AnyModule = TypeVar("AnyModule", bound=nn.Module)
_SMALL_CELLS, _PATIENCE = 300_000, 8  # edges times columns; and so many small graphs in a row show a habit


class Forward:
    """Takes the place of one layer's `forward`, which it runs on a stand-in for the layer."""

    def __init__(self, layer: Any) -> None:
        self.layer, self.obstacle = layer, class_obstacle(type(layer))
        self.kind = KINDS[type(layer).__name__]
        self.left: str | None = None  # why the latest call was left to PyG
        self._ticket: Tensor | None = None  # keeps the latest wiring, for a layer that makes its edges anew each time
        self._edges: Callable[[], Tensor | None] = type(None)  # a weak reference to the latest
        self._changes = 0  # small graphs in a row

    def __reduce__(self) -> tuple[object, ...]:
        return Forward, (self.layer,)  # it may be loaded beside another PyG

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(type(self.layer).forward.__get__(self.layer))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        layer, place = self.layer, self.kind.edges_at
        x: Any = args[0] if args else kwargs.get("x")
        edges: Any = args[place] if len(args) > place else kwargs.get("edge_index")
        if not self.kind.normalises and not torch.compiler.is_compiling() and self._is_on_small_batches(x, edges):
            self.left = "its graphs are small and new in each call, where PyG's code is as fast"
            return type(layer).forward(layer, *args, **kwargs)
        call = Call()
        call.left = self.obstacle or layer_obstacle(layer) or call_obstacle(x, edges)
        if call.left is not None:
            out = type(layer).forward(layer, *args, **kwargs)
        else:
            weight = args[place + 1] if len(args) > place + 1 else kwargs.get("edge_weight")
            if weight is None and self._can_normalise(x, edges):
                own = 1.0 if getattr(layer, "add_self_loops", False) else 0.0
                edges = Normalised(call.ticket(edges, is_reversed(layer), x.shape[0], x.shape[0], "symmetric", own))
                if len(args) > place:
                    args = (*args[:place], edges, *args[place + 1 :])
                else:
                    kwargs["edge_index"] = edges
            stand_in = CachingStandIn if getattr(layer, "cached", False) else StandIn
            out = type(layer).forward(stand_in(layer, call), *args, **kwargs)
        if not torch.compiler.is_compiling():
            self.left, self._ticket = call.left, None if call.last is None else call.last[2]
        return out

    def _is_on_small_batches(self, x: object, edges: object) -> bool:
        """To wire a graph costs more than one plain sum over a few thousand edges saves."""
        if type(edges) is not Tensor or type(x) is not Tensor or edges is self._edges():
            self._changes = 0
            return False
        self._edges = weakref.ref(edges)
        self._changes = self._changes + 1 if edges.shape[-1] * max(x.shape[-1], 64) <= _SMALL_CELLS else 0
        return self._changes > _PATIENCE and self.layer.aggr not in ("max", "min")

    def _can_normalise(self, x: object, edges: Tensor) -> bool:
        """Whether the engine may work out the weights. PyG must where it keeps them, or drops some."""
        layer = self.layer
        if not (self.kind.normalises and getattr(layer, "normalize", True) and isinstance(x, Tensor)):
            return False
        keeps = getattr(layer, "cached", False) and hasattr(layer, "_cached_edge_index")
        drops = layer.training and getattr(layer, "dropout", 0) > 0
        return not (keeps or drops or is_sparse_tensor(edges)) and aggregate_of(layer) == "sum"


class LayerReport(NamedTuple):
    """What `acceleration` says of one layer.

    Attributes:
        name: its name in the model.
        kind: its class.
        taken: whether it passes its messages on the engine.
        reason: if not, why: of the layer, or of its latest call.
    """

    name: str
    kind: str
    taken: bool
    reason: str | None


class Acceleration(list[LayerReport]):
    """A `LayerReport` for each layer that passes messages. It prints as a table."""

    def __repr__(self) -> str:
        rows = [[each.name, each.kind, "hoplens" if each.taken else f"PyG: {each.reason}"] for each in self]
        return "\n".join(table(["layer", "class", "runs on"], rows))


def _layers(model: object) -> list[tuple[str, Any]]:
    if not isinstance(model, nn.Module):
        raise InputError(f"expected a torch model; received {type(model).__name__}")
    return [(name, module) for name, module in model.named_modules() if passes_messages(module)]


def accelerate(model: AnyModule, enabled: bool = True) -> AnyModule:
    """Run the message passing of a PyTorch Geometric model on the engine.

    It takes GCNConv, SAGEConv, GINConv, GraphConv, SGConv, APPNP, GCN2Conv, LGConv and GATConv. The modules stay PyG's
    own, with the same parameters. A call that needs what the engine lacks runs PyG's code, so results never change.

    Args:
        model: any torch module. It is changed in place.
        enabled: False undoes it, as TorchScript and `DataParallel` need.

    Returns:
        The same model. `acceleration(model)` shows which layers were taken.
    """
    untested = set()
    for _, layer in _layers(model):
        if isinstance(vars(layer).get("forward"), Forward):
            del layer.forward
        is_known = type(layer).__module__.startswith("torch_geometric.") and type(layer).__name__ in KINDS
        if enabled and is_known and "forward" not in vars(layer):
            layer.forward = Forward(layer)
            untested.add(layer.forward.obstacle)
    for reason in sorted(filter(None, untested)):
        warnings.warn(f"{reason}, so PyG's own code runs", stacklevel=2)
    return model


def acceleration(model: nn.Module) -> Acceleration:
    """Say which layers `accelerate` has taken, and why the others run PyG's code.

    Args:
        model: the model.

    Returns:
        A report for each layer that passes messages.
    """
    reports = Acceleration()
    for name, layer in _layers(model):
        forward = vars(layer).get("forward")
        if isinstance(forward, Forward):
            reason = forward.obstacle or layer_obstacle(layer) or forward.left
        else:
            reason = class_obstacle(type(layer)) or (
                "its forward was replaced" if forward else "it was not accelerated"
            )
        reports.append(LayerReport(name or "(the model)", type(layer).__name__, reason is None, reason))
    return reports
