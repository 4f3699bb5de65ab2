"""What a training run can be told, and the recipes of two papers."""

from __future__ import annotations

from dataclasses import asdict, dataclass, fields
from typing import Any

from hoplens.errors import InputError, examples, shown, whole_number
from hoplens.nn.functional import Linear
from hoplens.nn.gcn import GCN

_TRAINING = ("learning_rate", "weight_decay", "graph_weight_decay", "epochs", "patience", "scaling")


@dataclass(frozen=True)
class Settings:
    layers: int = 2  # this and the next ten are arguments of GCN
    hidden: int = 64
    aggregate: Linear = "mean"
    dropout: float = 0.5
    input_dropout: float | None = None  # None: as `dropout` on sparse features, and 0 on dense ones
    bias: bool = True
    residual: bool = False
    pair_norm: bool = False
    drop_edge: float = 0.0
    jumping_knowledge: str | None = None
    initial_residual: float = 0.0
    identity_mapping: float = 0.0
    learning_rate: float = 0.01
    weight_decay: float = 5e-4
    graph_weight_decay: float | None = None  # for the graph layers that do not read the features, if it differs
    epochs: int = 500
    patience: int = 50  # epochs without a lower validation loss before stopping
    scaling: str = "columns"  # "columns", "rows" (each sums to 1) or "none"

    def network(self, features: int, outputs: int) -> GCN:
        options = {name: value for name, value in asdict(self).items() if name not in _TRAINING}
        return GCN(features, out_channels=outputs, **options)


_PAPERS = {"aggregate": "symmetric", "scaling": "rows"}
PRESETS: dict[str, dict[str, Any]] = {
    "kipf": {**_PAPERS, "hidden": 16, "bias": False, "graph_weight_decay": 0.0, "epochs": 200, "patience": 200},
    "gcnii": {
        **_PAPERS,
        "layers": 64,
        "dropout": 0.6,
        "initial_residual": 0.1,
        "identity_mapping": 0.5,
        "graph_weight_decay": 0.01,
        "epochs": 1500,
        "patience": 100,
    },
}


def checked_settings(preset: str | None, given: dict[str, Any]) -> Settings:
    if preset is not None and preset not in PRESETS:
        raise InputError(f"preset must be one of {', '.join(PRESETS)}; received {shown(preset)}")
    if unknown := given.keys() - {field.name for field in fields(Settings)}:
        raise InputError(f"there is no such setting: {examples(sorted(unknown))}")
    settings = Settings(**{**PRESETS.get(preset or "", {}), **given})
    whole_number(settings.epochs, "epochs", least=1)
    whole_number(settings.patience, "patience", least=1)
    for name in "learning_rate", "weight_decay", "graph_weight_decay":
        if not 0 <= (getattr(settings, name) or 0) < float("inf"):
            raise InputError(f"{name} must be 0 or more; received {shown(getattr(settings, name))}")
    if settings.scaling not in ("columns", "rows", "none"):
        raise InputError(f"scaling must be 'columns', 'rows' or 'none'; received {shown(settings.scaling)}")
    return settings
