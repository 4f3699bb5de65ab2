"""Training a GCN on some labelled nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Unpack

import torch
from torch import Tensor
from torch.nn import functional

from hoplens.data.by_node import ByNode
from hoplens.data.containers import unpacked
from hoplens.data.features import optional_features
from hoplens.data.forms import GraphLike
from hoplens.data.labels import Task
from hoplens.data.matrix import is_sparse
from hoplens.data.schema import Schema, with_names
from hoplens.data.supervision import Supervision, own_columns, supervision
from hoplens.errors import InputError
from hoplens.nn.gcn import GCN
from hoplens.nn.inputs import checked_device, column_means, column_scaling, network_input, without_gaps
from hoplens.nn.loop import train_until_settled
from hoplens.nn.model import Model
from hoplens.learn.settings import Settings, SettingsKeywords, checked_settings
from hoplens.text import lists_keywords

Loss = Callable[[Tensor], Tensor]
OnEpoch = Callable[[int, float, GCN], bool | None]


class _Trained(NamedTuple):
    network: GCN
    epoch: int
    validation_score: float
    test_score: float | None


@lists_keywords(SettingsKeywords)
def fit(
    graph: GraphLike,
    x: Any,
    labels: Any,
    split: Any = None,
    *,
    preset: Literal["kipf", "gcnii"] | None = None,
    seed: int = 0,
    device: Any = "cpu",
    task: Task | None = None,
    columns: Sequence[str] | None = None,
    progress: Callable[[float], None] | None = None,
    on_epoch: OnEpoch | None = None,
    **settings: Unpack[SettingsKeywords],
) -> Model:
    """Train a GCN, and keep the weights of the epoch with the lowest validation loss.

    >>> import hoplens as hl
    >>> graph, x = hl.example("barbell")
    >>> model = fit(graph, x, ["left"] * 5 + [None] + ["right"] * 5, epochs=30)
    >>> model.predict(graph, x).labels[[0, 10]].tolist()
    ['left', 'right']

    Args:
        graph: the graph, a PyG `Data` or an `AnnData`.
        x: the features. A table's text becomes indicators, and a gap takes its column's mean.
        labels: classes or numbers, as for `hoplens.fit`.
        split: the training, validation and test nodes, as for `hoplens.fit`.
        preset: "kipf" or "gcnii", the recipes of those papers.
        seed: the same seed gives the same run on the same machine. torch's own generator is left as it was.
        device: where to train.
        task: "classes" or "numbers"; by default as the labels show.
        columns: names for the columns of an array, by which `predict` will match them.
        progress: called after each epoch with its share of the most that there can be.
        on_epoch: called with the epoch, its training loss and the network. It may return True to stop.
        settings: any of `SettingsKeywords`.

    Returns:
        The model, with its scores and those of the same training with no graph.
    """
    chosen, device = checked_settings(preset, settings), checked_device(device)
    graph, x = unpacked(graph, x)
    features = with_names(optional_features(graph, x, own_columns(labels, split)), columns)
    known = supervision(ByNode(features, x), labels, split, task=task, seed=seed)
    schema, notes = Schema.of(features)
    graph, x = features.graph, schema.matrix(features)
    if not x.shape[1]:
        raise InputError(
            "a GCN needs at least one column of features; hoplens.fit, or train with no network flag, does not"
        )
    fill = column_means(x)
    x = without_gaps(x, fill)
    if chosen.input_dropout is None and not is_sparse(x) and preset is None:
        chosen = replace(chosen, input_dropout=0.0)  # a few dense columns cannot spare any
    shift, scale = column_scaling(x, chosen.scaling)
    inputs = network_input(x, shift, scale, chosen.scaling, device)
    values = known.targets[known.train]
    mean, spread = (float(values.mean()), float(values.std()) or 1.0) if known.classes is None else (0.0, 1.0)
    losses = _loss(known, known.train, mean, spread, device), _loss(known, known.validation, mean, spread, device)

    def trained(settings: Settings, watch: OnEpoch | None) -> _Trained:
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            torch.manual_seed(seed)
            network = settings.network(x.shape[1], len(known.classes or [None])).to(device)
            epoch = train_until_settled(
                network,
                make_optimiser(network, settings),
                lambda: losses[0](network(inputs, graph)),
                lambda: float(losses[1](network(inputs, graph))),
                epochs=settings.epochs,
                patience=settings.patience,
                after_epoch=watch and (lambda epoch, loss: watch(epoch, loss, network)),
            )
        if not epoch:
            raise InputError("training diverged: the loss is not finite. Try fewer layers, or a lower learning rate")
        with torch.no_grad():
            outputs = network(inputs, graph).double().cpu().numpy() * spread + mean
        test = known.score(outputs[known.test], known.test) if len(known.test) else None
        return _Trained(network, epoch, known.score(outputs[known.validation], known.validation), test)

    def report(epoch: int, loss: float, network: GCN) -> bool | None:
        if progress:
            progress(1 / chosen.epochs)
        return on_epoch(epoch, loss, network) if on_epoch else None

    result = trained(chosen, report)
    no_graph = trained(replace(chosen, layers=0, drop_edge=0.0), None) if chosen.layers else result
    return Model(
        network=result.network,
        settings=chosen,
        classes=known.classes,
        metric=known.metric,
        validation_score=result.validation_score,
        test_score=result.test_score,
        no_graph_validation_score=no_graph.validation_score,
        no_graph_score=no_graph.test_score,
        epochs=result.epoch,
        notes=(*known.notes, *notes),
        schema=schema,
        fill=fill,
        shift=shift,
        scale=scale,
        label_scaling=(mean, spread),
        directed=graph.directed,
        weighted=graph.weighted,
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
    hidden_convs = network.convs[1:] if network.first is None else network.convs
    inner = {p for conv in hidden_convs for p in conv.parameters()}
    decay = settings.weight_decay if settings.graph_weight_decay is None else settings.graph_weight_decay
    groups = [
        {"params": [p for p in network.parameters() if p not in inner], "weight_decay": settings.weight_decay},
        {"params": [p for p in network.parameters() if p in inner], "weight_decay": decay},
    ]
    return torch.optim.Adam(groups, settings.learning_rate, fused=True)
