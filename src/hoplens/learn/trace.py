"""A GCN's training with a record of how it went: losses, predictions, and what each layer makes of the nodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hoplens.data.dataset import Dataset, by_id, in_user_order
from hoplens.learn.gcn import fit
from hoplens.learn.model import Model
from hoplens.learn.problem import posed
from hoplens.nn.gcn import GCN

_EPOCHS_PER_GUESS = 5


class Trace(NamedTuple):
    losses: list[float]  # on the training nodes, by epoch
    guesses: dict[int, NDArray[Any]]  # each node's predicted class, at some epochs
    states: list[NDArray[Any]]  # the output of each graph layer of the finished model


def traced_fit(data: Dataset, settings: dict[str, Any], report: Callable[[Trace], None]) -> tuple[Model, Trace]:
    """`fit` for numbered classes. `report` is called after each epoch."""
    ordered, trace = by_id(data), Trace([], {}, [])
    classes = np.array(posed(ordered, 0)[1].train.classes)
    hooks: list[Any] = []

    def keep_guess(network: GCN, args: Any, output: Tensor) -> None:
        epoch = len(trace.losses)
        if not network.training and (epoch == 1 or epoch % _EPOCHS_PER_GUESS == 0):
            trace.guesses.setdefault(epoch, in_user_order(ordered, classes[output.argmax(dim=1).numpy()]))

    def after_epoch(epoch: int, loss: float, network: GCN) -> None:
        if not hooks:
            hooks.append(network.register_forward_hook(keep_guess))
        trace.losses.append(loss)
        report(trace)

    model = fit(ordered, on_epoch=after_epoch, **settings)
    for conv in model.network.convs:
        hooks.append(conv.register_forward_hook(lambda _, args, output: trace.states.append(output.numpy().copy())))
    with torch.no_grad():
        model.network.eval()(*model.inputs(data))
    for hook in hooks:
        hook.remove()
    return model, trace
