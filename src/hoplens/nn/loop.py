"""The loop of training, which keeps the weights that validate best."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn


def train_until_settled(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    training_loss: Callable[[], Tensor],
    validation_loss: Callable[[], float] | None,
    *,
    epochs: int,
    patience: int,
    every: int = 1,
    after_epoch: Callable[[int, float], bool | None] | None = None,
) -> int:
    """Leave the network with its best weights, and return their epoch: 0 if no loss was finite.

    Without a validation loss the last weights stay. `after_epoch(epoch, loss)` may return True to stop.
    """
    lowest, best_epoch, best = math.inf, 0, None
    for epoch in range(1, epochs + 1):
        network.train()
        optimiser.zero_grad()
        (loss := training_loss()).backward()
        optimiser.step()
        network.eval()
        is_last = bool(after_epoch and after_epoch(epoch, loss.item())) or epoch == epochs
        if validation_loss is None:
            best_epoch = epoch
        elif is_last or epoch % every == 0:
            with torch.no_grad():
                if (found := validation_loss()) < lowest:
                    lowest, best_epoch = found, epoch
                    best = {name: value.clone() for name, value in network.state_dict().items()}
        if is_last or epoch - best_epoch >= patience:
            break
    if best is not None:
        network.load_state_dict(best)
    return best_epoch
