"""A GCN's training with a record of how it went: losses, predictions, and what each layer makes of the nodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hoplens.analysis.causes import Cause
from hoplens.data.dataset import Dataset, by_id, in_user_order
from hoplens.data.matrix import Matrix
from hoplens.data.splits import Parts
from hoplens.learn.gcn import fit
from hoplens.learn.model import Model
from hoplens.learn.problem import posed
from hoplens.nn.gcn import GCN
from hoplens.nn.reading import Pass, causes_in
from hoplens.nn.states import States

_EPOCHS_PER_GUESS = 5


class Trace(NamedTuple):
    losses: list[float]  # on the training nodes, by epoch
    guesses: dict[int, NDArray[Any]]  # each node's predicted class, at some epochs and at the one that is kept
    parts: Parts  # the split that it used


class Inside(NamedTuple):
    """One pass of a trained GCN."""

    start: Matrix | None  # what the first graph layer receives, unless that is too large to be made dense
    states: list[Matrix]  # what each graph layer passes on
    hidden: int  # how many of them are hidden; a last one holds the classes' scores
    causes: dict[Cause, str]  # those for which the hidden ones give evidence


def traced_fit(
    data: Dataset, seed: int, settings: dict[str, Any], report: Callable[[Trace], None]
) -> tuple[Model, Trace]:
    """`fit` for numbered classes. `report` is called after each epoch."""
    problem, split = posed(ordered := by_id(data), seed)
    trace = Trace([], {}, in_user_order(ordered, split.parts(data.graph.num_nodes)))
    classes = np.array(problem.train.classes)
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

    model = fit(ordered, seed=seed, on_epoch=after_epoch, **settings)
    for hook in hooks:
        hook.remove()
    assert model.prediction is not None
    trace.guesses[model.epochs] = np.array(model.prediction.labels.tolist())
    return model, trace


def look_inside(model: Model, data: Dataset) -> Inside:
    network, (x, graph) = model.network, model.inputs(data)
    seen, depth = States(network, list(network.convs), follows=True), len(network.convs)
    received: list[Any] = []
    hook = network.convs[0].register_forward_pre_hook(lambda _, args: received.append(args[0]))
    with torch.no_grad():
        network(x, graph)
    hook.remove()
    seen.close()
    named = seen.named()
    start = dict(named).get("input") if network.first is None else received[0]  # a GCNII encodes its input first
    states = [state.double().numpy() for _, state in named[-depth:]]
    hidden = depth - (network.last is None)
    passed = Pass(graph, model.settings.aggregate, states[:hidden], [], data.targets[0].codes, None, None, None)
    return Inside(None if start is None else start.to_dense().numpy(), states, hidden, causes_in(passed))
