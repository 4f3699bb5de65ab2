"""Recording the hidden states of a model's latest forward pass."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor, nn

from hoplens.nn.conv import GCNConv
from hoplens.nn.gcn import GCNIIConv
from hoplens.nn.sparse import SparseFeatures

Arguments = tuple[object, ...]
Keywords = dict[str, object]
_MOST_DENSIFIED = 20_000_000  # a larger sparse input is not recorded


def passing_layers(model: nn.Module) -> list[nn.Module]:
    """The layers that pass messages (PyG's have `propagate`)."""
    return [m for m in model.modules() if isinstance(m, (GCNConv, GCNIIConv)) or hasattr(m, "propagate")]


def default_layers(model: nn.Module) -> list[nn.Module]:
    """Those that pass messages; failing those, every layer with weights."""
    return passing_layers(model) or [m for m in model.modules() if list(m.parameters(recurse=False))]


def _state_in(value: object) -> Tensor | None:
    """The node states in an argument or a result."""
    value = value.matrix if isinstance(value, SparseFeatures) else value
    value = value[0] if isinstance(value, (tuple, list)) and value else getattr(value, "x", value)
    if not isinstance(value, Tensor) or not value.is_floating_point() or not value.dim():
        return None
    return value if value.layout == torch.strided or value.numel() <= _MOST_DENSIFIED else None


def gradient_size(state: Tensor) -> float:
    """The root mean square of a recorded state's gradient; NaN until a backward pass has reached it."""
    return float(vars(state).get("gradient_size", "nan"))


def _first(args: Arguments, kwargs: Keywords) -> object:
    return args[0] if args else kwargs.get("x")


@dataclass
class _Visit:
    name: str
    received: Tensor | None
    steps: list[Tensor | None] = field(default_factory=list)  # what each of its rounds starts from
    output: Tensor | None = None
    later: Tensor | None = None  # the last state of its output's shape that another module, or the caller, gets


def _same(a: Tensor | None, b: Tensor | None) -> bool:
    return a is not None and b is not None and a.layout == b.layout == torch.strided and torch.equal(a, b)


class States:
    def __init__(self, model: nn.Module, layers: list[nn.Module], follows: bool) -> None:
        """With `follows`, a layer's state is what the model passes on after it; else it is the layer's output."""
        self._follows, self._visits = follows, list[_Visit]()
        self._input: Tensor | None = None
        self._has_encoder = False  # a module with weights has run before the first layer
        self.passes = 0
        self.output: Tensor | None = None
        self.gradients = 0  # how many have come
        names = {module: name or type(module).__name__ for name, module in model.named_modules()}
        self._hooks = [model.register_forward_pre_hook(self._begin, with_kwargs=True)]
        self._hooks.append(model.register_forward_hook(self._end))
        for layer in layers:
            enter = partial(self._enter, names.get(layer, "layer"))
            self._hooks += [
                layer.register_forward_pre_hook(enter, with_kwargs=True),
                layer.register_forward_hook(self._leave),
            ]
            if hasattr(layer, "K") and hasattr(layer, "register_propagate_forward_pre_hook"):  # APPNP, SGConv
                self._hooks.append(layer.register_propagate_forward_pre_hook(self._step))  # type: ignore[operator]
        if follows:
            inside = {module for layer in layers for module in layer.modules()}
            others = [m for m in model.modules() if m not in inside and list(m.parameters(recurse=False))]
            self._hooks += [other.register_forward_pre_hook(self._pass_on) for other in others]

    def _copy(self, value: object) -> Tensor | None:
        """The states in `value`, safe from later changes in place. Their gradient is noted when it comes."""
        if (state := _state_in(value)) is None:
            return None
        copy = state.detach().clone()
        if state.requires_grad and not state.is_leaf:
            state.register_hook(partial(self._note_gradient, copy))
        return copy

    def _note_gradient(self, copy: Tensor, gradient: Tensor | None) -> None:
        if gradient is not None:
            vars(copy)["gradient_size"] = float(gradient.detach().double().square().mean().sqrt())
            self.gradients += 1

    def _end(self, model: nn.Module, args: Arguments, output: object) -> None:
        self.output = self._copy(output)
        if self._follows:
            self._pass_on(model, output)

    def _begin(self, model: nn.Module, args: Arguments, kwargs: Keywords) -> None:
        self._input, self._visits = self._copy(_first(args, kwargs)), []
        self._has_encoder = False
        self.passes += 1

    def _enter(self, name: str, layer: nn.Module, args: Arguments, kwargs: Keywords) -> None:
        received = self._copy(_first(args, kwargs)) if self._follows else None
        self._visits.append(_Visit(name, received))

    def _step(self, layer: nn.Module, inputs: tuple[object, object, Keywords]) -> None:
        self._visits[-1].steps.append(self._copy(inputs[2].get("x")))

    def _leave(self, layer: nn.Module, args: Arguments, output: object) -> None:
        self._visits[-1].output = self._copy(output)

    def _pass_on(self, receiver: nn.Module, value: object) -> None:
        last = self._visits[-1] if self._visits else None
        self._has_encoder |= last is None
        if (
            last
            and last.output is not None
            and (state := self._copy(value)) is not None
            and state.shape == last.output.shape
        ):
            last.later = state

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def named(self) -> list[tuple[str, Tensor]]:
        """The input, then the state after each layer, and within those that pass several rounds."""
        states = [("input", self._input)]
        for visit, following in zip(self._visits, [*self._visits[1:], None], strict=False):
            if visit is self._visits[0] and self._has_encoder:
                states.append((f"before {visit.name}", visit.received))
            states += [(f"{visit.name} step {k}", state) for k, state in enumerate(visit.steps[1:], 1)]
            passed_on = visit.later if following is None else following.received
            is_beside = _same(passed_on, visit.received)  # the next layer is another branch
            states.append((visit.name, visit.output if passed_on is None or is_beside else passed_on))
        return [(name, state) for name, state in states if state is not None]
