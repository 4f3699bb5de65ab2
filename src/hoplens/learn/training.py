"""The one training loop, for every network: from arrays to arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from hoplens.data.matrix import is_sparse
from hoplens.engine.links import Link
from hoplens.errors import InputError, shown
from hoplens.graph.graph import Graph
from hoplens.io.model_file import Arrays
from hoplens.learn.settings import Architecture, Settings
from hoplens.learn.split import Labels
from hoplens.learn.view import View
from hoplens.nn.architectures import APPNP, ResidualNetwork
from hoplens.nn.functional import aggregate
from hoplens.nn.gcn import GCN
from hoplens.nn.sparse import SparseFeatures

OnEpoch = Callable[[int, float, Any], bool | None]  # given the epoch, its loss and the network, may ask to stop
_SHOWN_SHARES = (0.5, 0.8)  # of the training labels, in each step; the others are its targets
_EVERY = 5  # epochs between two validations
_COOLING = 0.3  # the last share of the epochs, over which the learning rate falls to 0


def checked_device(name: Any) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(f"the device {shown(name)} cannot be used: {str(error).splitlines()[0]}") from None
    return device


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """The user's generators are left as they were."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


def as_tensor(x: Any, device: torch.device) -> Tensor | SparseFeatures:
    return SparseFeatures.of(x, device) if is_sparse(x) else torch.from_numpy(x).to(device)


def network_of(
    architecture: Architecture,
    settings: Settings,
    inputs: int,
    outputs: int,
    weights: Arrays,
    seed: int,
    device: Any,
    relations: int = 1,
) -> nn.Module:
    """A network with these weights; if there are none, with seeded ones."""
    with _seeded(seed, torch.device("cpu")):
        if architecture == "gcn":
            network: nn.Module = settings.network(inputs, outputs)
        elif architecture == "appnp":
            network = APPNP(inputs, settings.hidden, outputs, settings.layers, settings.dropout)
        else:
            network = ResidualNetwork(inputs, settings.hidden, outputs, settings.layers, settings.dropout, relations)
    if weights:
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return network.to(checked_device(device)).eval()


def _mean_over(relation: Graph | Link, device: torch.device) -> Callable[[Tensor], Tensor]:
    if isinstance(relation, Graph):
        return partial(aggregate, graph=relation, include_self=False)
    pairs = torch.from_numpy(np.stack([relation.nodes, relation.items]).astype(np.int64)).to(device)
    back, summed = pairs.flip(0), partial(aggregate, aggregate="sum", include_self=False)
    shares = 1 / np.maximum(relation.degrees, 1)
    share, own = (
        torch.tensor(each[:, None], dtype=torch.float32, device=device) for each in (shares, shares * relation.counts)
    )

    def mean(h: Tensor) -> Tensor:
        totals = summed(h, pairs, receivers=max(relation.num_items, 1))
        return torch.addcmul(share * summed(totals, back, receivers=len(h)), own, h, value=-1)

    return mean


def make_optimiser(network: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    inner: set[nn.Parameter] = set()  # those of the graph layers that do not read the features
    rate, decay = settings.middle_learning_rate, settings.graph_weight_decay
    if isinstance(network, GCN):
        convs = network.convs if network.first is not None else network.convs[1 : None if rate is None else -1]
        inner = set(convs.parameters())
    groups = [
        {"params": [p for p in network.parameters() if p not in inner], "weight_decay": settings.weight_decay},
        {
            "params": [p for p in network.parameters() if p in inner],
            "weight_decay": settings.weight_decay * (rate is None) if decay is None else decay,
            "lr": settings.learning_rate if rate is None else rate,
        },
    ]
    return torch.optim.Adam(groups, settings.learning_rate, fused=True)


class Trainer:
    """One network on one graph."""

    def __init__(
        self,
        architecture: Architecture,
        settings: Settings,
        reads_labels: bool,
        view: View,
        relations: Sequence[str],
        x: Any,
        outputs: int,
        weights: Arrays,
    ) -> None:
        self._settings, self._reads_labels, self._seed = settings, reads_labels, view.seed
        self._width, self._device = outputs, checked_device(view.device)
        self._x = as_tensor(x, self._device)
        self._folds = None if view.folds is None else torch.from_numpy(view.folds).to(self._device)
        self._relations = [view.relations.onward(name) for name in relations]
        degrees = np.sum([each.degrees for each in self._relations], axis=0)
        self._degree = torch.from_numpy(np.log1p(degrees, dtype=np.float32) - 2).to(self._device)
        self._means = [_mean_over(each, self._device) for each in self._relations]
        sizes = x.shape[1], outputs
        self.network = network_of(architecture, settings, *sizes, weights, view.seed, self._device, len(relations))

    def weights(self) -> Arrays:
        return {name: value.numpy(force=True) for name, value in self.network.state_dict().items()}

    def _tensors(self, labels: Labels) -> tuple[Tensor, Tensor]:
        return torch.tensor(labels.rows, device=self._device), torch.tensor(
            labels.matrix(), device=self._device
        ).float()

    def _scores(self, shown: tuple[Tensor, Tensor] | None) -> Tensor:
        if not isinstance(self.network, ResidualNetwork):
            return self.network(self._x, self._relations[0])
        context = self._degree.new_zeros(len(self._degree), self._width + 2)
        context[:, -1] = self._degree
        if shown is not None and self._reads_labels:
            context[shown[0], :-1] = 3 * functional.pad(shown[1], (0, 1), value=0.3)
        return self.network(self._x, self._means, context)

    def scores(self, known: Labels | None) -> NDArray[np.float32]:
        with torch.no_grad():
            return self._scores(known and self._tensors(known)).numpy(force=True)

    def _loss(self, scores: Tensor, rows: Tensor, truth: Tensor) -> Tensor:
        loss = functional.mse_loss if self._width == 1 else functional.cross_entropy
        return loss(scores.index_select(0, rows), truth)

    def _training_loss(self, rows: Tensor, truth: Tensor) -> Tensor:
        if not self._reads_labels:
            return self._loss(self._scores(None), rows, truth)
        order = torch.randperm(len(rows)).to(self._device)
        shown, hidden = order.tensor_split([int(len(rows) * torch.empty(()).uniform_(*_SHOWN_SHARES))])
        if self._folds is not None:  # hide whole regions or groups, as the nodes to predict have theirs hidden
            folds = self._folds[rows]
            is_hidden = (folds == folds[hidden[0]]) | (folds == folds[hidden[-1]])
            shown, hidden = ~is_hidden, is_hidden
        return self._loss(self._scores((rows[shown], truth[shown])), rows[hidden], truth[hidden])

    def _validation_loss(self, known: tuple[Tensor, Tensor], held: tuple[Tensor, Tensor], is_plain: bool) -> float:
        with torch.no_grad():
            scores = self._scores(known)
            if is_plain or self._width == 1:
                return float(self._loss(scores, *held))
            return float((scores[held[0]].softmax(dim=1) - held[1]).square().sum())

    def train(
        self, known: Labels, validation: Labels | None, epochs: int, on_epoch: OnEpoch | None, is_plain: bool = False
    ) -> int:
        """Leave the network with the weights that validate best, and return their epoch: 0 if no loss was finite.

        Plain training keeps its learning rate, and validates its own loss after every epoch. Otherwise the rate falls
        towards the end, and the squared error is validated now and then. Without validation the last weights stay.
        """
        network, settings = self.network, self._settings
        optimiser, shown, held = (
            make_optimiser(network, settings),
            self._tensors(known),
            validation and self._tensors(validation),
        )
        lowest, best_epoch, best = math.inf, 0, None
        with _seeded(self._seed, self._device):
            for epoch in range(1, epochs + 1):
                network.train()
                optimiser.zero_grad()
                (loss := self._training_loss(*shown)).backward()
                optimiser.step()
                network.eval()
                for group in [] if is_plain else optimiser.param_groups:
                    group["lr"] = settings.learning_rate * min((1 - epoch / epochs) / (_COOLING if held else 1), 1)
                is_last = bool(on_epoch and on_epoch(epoch, loss.item(), network)) or epoch == epochs
                if held is None:
                    best_epoch = epoch
                elif is_plain or is_last or epoch % _EVERY == 0:
                    found = self._validation_loss(shown, held, is_plain)
                    if found < lowest:
                        lowest, best_epoch = found, epoch
                        best = {name: value.clone() for name, value in network.state_dict().items()}
                if is_last or epoch - best_epoch >= settings.patience:
                    break
        if best is not None:
            network.load_state_dict(best)
        return best_epoch
