"""Training and running the networks of `hoplens.fit`, from arrays to arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from hoplens.data.matrix import is_sparse
from hoplens.graph.graph import Graph
from hoplens.io.model_file import Arrays
from hoplens.nn.architectures import APPNP, ResidualNetwork
from hoplens.nn.gcn import GCN
from hoplens.nn.inputs import checked_device
from hoplens.nn.loop import train_until_settled
from hoplens.nn.sparse import SparseFeatures

Labelled = tuple[NDArray[np.intp], NDArray[Any]]  # some nodes, and a row for each: indicators of classes, or a number
_SHOWN_SHARES = (0.5, 0.8)  # of the training labels, in each step; the others are its targets
_EVERY = 5  # epochs between two validations


def _gcnii(inputs: int, hidden: int, outputs: int, layers: int, dropout: float) -> GCN:
    return GCN(
        inputs,
        hidden,
        outputs,
        layers,
        aggregate="symmetric",
        dropout=dropout,
        initial_residual=0.1,
        identity_mapping=0.5,
    )


ARCHITECTURES: dict[str, Callable[[int, int, int, int, float], nn.Module]] = {
    "appnp": APPNP,
    "gcnii": _gcnii,
    "residual": ResidualNetwork,
}


class Run:
    """One network on one graph. `recipe` is a `learn.candidates.network.Network`."""

    def __init__(
        self, recipe: Any, graph: Graph, x: Any, outputs: int, weights: Arrays | None, seed: int, device: Any
    ) -> None:
        self._recipe, self._graph, self._width, self._seed = recipe, graph, outputs, seed
        self._device = device = checked_device(device)
        self._x = SparseFeatures.of(x, device) if is_sparse(x) else torch.from_numpy(x).to(device)
        self._degree = torch.from_numpy(np.log1p(graph.degrees, dtype=np.float32) - 2).to(device)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            build = ARCHITECTURES[recipe.architecture]
            self._network = build(x.shape[1], recipe.hidden, outputs, recipe.layers, recipe.dropout).eval()
        if weights is not None:
            self._network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        self._network.to(device)

    def weights(self) -> Arrays:
        return {name: value.numpy(force=True) for name, value in self._network.state_dict().items()}

    def _tensors(self, labelled: Labelled) -> tuple[Tensor, Tensor]:
        return torch.tensor(labelled[0], device=self._device), torch.tensor(labelled[1], device=self._device).float()

    def _scores(self, shown: tuple[Tensor, Tensor] | None) -> Tensor:
        if not isinstance(self._network, ResidualNetwork):
            return self._network(self._x, self._graph)
        context = self._degree.new_zeros(len(self._degree), self._width + 2)
        context[:, -1] = self._degree
        if shown is not None:
            context[shown[0], :-1] = 3 * functional.pad(shown[1], (0, 1), value=0.3)
        return self._network(self._x, self._graph, context)

    def _finished(self, scores: Tensor) -> Tensor:
        return scores if self._width == 1 else scores.softmax(dim=1)

    def scores(self, known: Labelled | None) -> NDArray[np.float32]:
        with torch.no_grad():
            return self._scores(known and self._tensors(known)).numpy(force=True)

    def train(self, known: Labelled, validation: Labelled | None, epochs: int, should_stop: Callable[[], bool]) -> int:
        """Returns the epoch whose weights were kept. Without validation the learning rate falls to 0 instead."""
        recipe, (rows, truth) = self._recipe, self._tensors(known)
        loss = functional.mse_loss if self._width == 1 else functional.cross_entropy
        inner = set(self._network.convs.parameters()) if isinstance(self._network, GCN) else set()
        groups = [
            {"params": [p for p in self._network.parameters() if p not in inner], "weight_decay": recipe.weight_decay},
            {"params": [p for p in self._network.parameters() if p in inner], "weight_decay": 0.01},
        ]
        optimiser = torch.optim.Adam(groups, recipe.learning_rate, fused=True)

        def training_loss() -> Tensor:
            if not recipe.reads_labels:
                return loss(self._scores(None).index_select(0, rows), truth)
            order = torch.randperm(len(rows)).to(self._device)
            shown, hidden = order.tensor_split([int(len(rows) * torch.empty(()).uniform_(*_SHOWN_SHARES))])
            return loss(self._scores((rows[shown], truth[shown])).index_select(0, rows[hidden]), truth[hidden])

        def validation_loss() -> float:
            assert held is not None
            outputs = self._finished(self._scores((rows, truth) if recipe.reads_labels else None)[held[0]])
            return float((outputs - held[1]).square().sum())

        def after_epoch(epoch: int, _: float) -> bool:
            for group in optimiser.param_groups:  # the rate falls over the last part of the epochs
                group["lr"] = recipe.learning_rate * min((1 - epoch / epochs) / (0.3 if held else 1), 1)
            return should_stop()

        held = validation and self._tensors(validation)
        with torch.random.fork_rng(devices=[self._device] if self._device.type == "cuda" else []):
            torch.manual_seed(self._seed)
            return train_until_settled(
                self._network,
                optimiser,
                training_loss,
                validation_loss if held else None,
                epochs=epochs,
                patience=recipe.patience,
                every=_EVERY,
                after_epoch=after_epoch,
            )
