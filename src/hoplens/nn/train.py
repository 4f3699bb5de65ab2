"""Training a GCN on some labelled nodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from hoplens.data.by_node import ByNode
from hoplens.data.features import features_of
from hoplens.data.labels import Task
from hoplens.data.matrix import is_sparse
from hoplens.data.supervision import Supervision, own_columns, supervision
from hoplens.errors import InputError
from hoplens.graph.graph import Graph
from hoplens.nn.gcn import GCN
from hoplens.nn.inputs import checked_device, checked_inputs, column_scaling, network_input
from hoplens.nn.model import Model
from hoplens.nn.settings import Settings, checked_settings

Loss = Callable[[Tensor], Tensor]


def fit(
    graph: Graph,
    x: Any,
    labels: Any,
    split: Any = None,
    *,
    preset: str | None = None,
    seed: int = 0,
    device: Any = "cpu",
    task: Task | None = None,
    columns: Sequence[str] | None = None,
    progress: Callable[[float], None] | None = None,
    **settings: Any,
) -> Model:
    """Train a GCN, and keep the weights of the epoch with the lowest validation loss.

    >>> import hoplens as hl
    >>> graph, x = hl.example("barbell")
    >>> model = fit(graph, x, ["left"] * 5 + [None] + ["right"] * 5, epochs=30)
    >>> model.predict(graph, x).labels[[0, 10]].tolist()
    ['left', 'right']

    Args:
        labels, split, task: as for `hoplens.choose_rounds`.
        preset: "kipf" or "gcnii", the recipes of those papers.
        seed: the same seed gives the same run on the same machine. torch's own generator is left as it was.
        columns: names for the columns of an array, by which `predict` will match them.
        progress: called after each epoch with its share of the most that there can be.
        settings: layers, hidden, dropout, epochs and the other fields of `hoplens.nn.settings.Settings`.
    """
    chosen, device = checked_settings(preset, settings), checked_device(device)
    features = features_of(graph, x, form="sparse", without=own_columns(labels, split))
    known = supervision(ByNode(features, x), labels, split, task=task, seed=seed)
    graph, x, names = checked_inputs(features, columns)
    if chosen.input_dropout is None and not is_sparse(x) and preset is None:
        chosen = replace(chosen, input_dropout=0.0)  # a few dense columns cannot spare any
    shift, scale = column_scaling(x, chosen.scaling)
    inputs = network_input(x, shift, scale, chosen.scaling, device)
    values = known.targets[known.train]
    mean, spread = (float(values.mean()), float(values.std()) or 1.0) if known.classes is None else (0.0, 1.0)

    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        network = chosen.network(x.shape[1], len(known.classes or [None])).to(device)
        losses = [_loss(known, rows, mean, spread, device) for rows in (known.train, known.validation)]
        epoch, outputs = _train(network, inputs, graph, losses[0], losses[1], chosen, progress)
    scores = outputs.double().cpu().numpy() * spread + mean
    validation, test = (
        known.score(scores[rows], rows) if len(rows) else None for rows in (known.validation, known.test)
    )
    assert validation is not None
    return Model(
        network,
        chosen,
        shift,
        scale,
        names,
        known.classes,
        (mean, spread),
        graph.directed,
        graph.weighted,
        known.metric,
        validation,
        test,
        epoch,
        known.notes,
    )


def _loss(known: Supervision, rows: Any, mean: float, spread: float, device: torch.device) -> Loss:
    """The loss on some rows. It sees the labels of no others."""
    index, targets = torch.from_numpy(rows).to(device), torch.from_numpy(known.targets[rows]).to(device)
    if known.classes is None:
        numbers = ((targets - mean) / spread).float()
        return lambda outputs: functional.mse_loss(outputs.index_select(0, index)[:, 0], numbers)
    weights = known.class_weights()
    weight = None if weights is None else torch.from_numpy(weights).float().to(device)
    return lambda outputs: functional.cross_entropy(outputs.index_select(0, index), targets, weight)


def make_optimiser(network: GCN, settings: Settings) -> torch.optim.Optimizer:
    inner = {p for conv in network.convs[network.first is None :] for p in conv.parameters()}
    decay = settings.weight_decay if settings.graph_weight_decay is None else settings.graph_weight_decay
    groups = [
        {"params": [p for p in network.parameters() if p not in inner], "weight_decay": settings.weight_decay},
        {"params": [p for p in network.parameters() if p in inner], "weight_decay": decay},
    ]
    return torch.optim.Adam(groups, settings.learning_rate, fused=True)


def _train(
    network: GCN,
    x: Any,
    graph: Graph,
    train: Loss,
    validate: Loss,
    settings: Settings,
    progress: Callable[[float], None] | None,
) -> tuple[int, Tensor]:
    """Leave the network with its best weights; return their epoch and their outputs."""
    optimiser, parameters = make_optimiser(network, settings), list(network.parameters())
    lowest, best = math.inf, None
    for epoch in range(1, settings.epochs + 1):
        optimiser.zero_grad()
        train(network.train()(x, graph)).backward()
        optimiser.step()
        with torch.no_grad():
            outputs = network.eval()(x, graph)
            if (loss := float(validate(outputs))) < lowest:
                lowest, best = loss, (epoch, outputs, [p.clone() for p in parameters])
        if progress:
            progress(1 / settings.epochs)
        if epoch - (best[0] if best else 0) >= settings.patience:
            break
    if best is None:
        raise InputError("training diverged: the loss is not finite. Try fewer layers, or a lower learning rate")
    if progress:
        progress(1 - epoch / settings.epochs)
    with torch.no_grad():
        for parameter, kept in zip(parameters, best[2], strict=True):
            parameter.copy_(kept)
    return best[0], best[1]
