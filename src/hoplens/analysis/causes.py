"""Why a deep network does badly. `compare_depths` and `watch` each bring their own evidence for these."""

from __future__ import annotations

from typing import Literal

Cause = Literal["smoothing", "fading", "exploding", "overfitting"]
FADED, EXPLODED = 0.02, 1000.0  # the size of the last hidden layer, over that of the first
REMEDIES: dict[Cause, str] = {
    "smoothing": "Use fewer layers, or keep the start in each layer as GCNII and APPNP do.",
    "fading": "Start the hidden layers as the identity and do not decay them, or add a norm such as PairNorm.",
    "exploding": "Add a norm such as PairNorm, or lower the learning rate. Sums and residuals grow with each layer.",
    "overfitting": "Use more dropout or weight decay, a narrower network, or more labels.",
}


def explained(cause: Cause, evidence: str) -> str:
    return f"{cause.capitalize()}: {evidence}. {REMEDIES[cause]}"
