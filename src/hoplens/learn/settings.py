"""What a training run can be told, and the recipes of two papers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from hoplens.errors import InputError, examples, shown, whole_number

if TYPE_CHECKING:
    from hoplens.nn.gcn import GCN

Architecture = Literal["gcn", "appnp", "residual"]
_MIDDLE_RATE = 0.4  # a step changes each of many layers, and their changes add up
_TRAINING = (
    "learning_rate",
    "middle_learning_rate",
    "weight_decay",
    "graph_weight_decay",
    "epochs",
    "patience",
    "scaling",
)


class SettingsKeywords(TypedDict, total=False):
    """How a GCN is built and trained. A preset changes the defaults.

    Attributes:
        layers: the depth; by default 2.
        hidden: the width of the hidden layers; 64.
        aggregate: that of each layer; "mean".
        dropout: of the hidden values; 0.5, divided by the depth where the start is the identity.
        input_dropout: of the features; 0.5 or the given `dropout` if they are sparse, and else 0.
        bias: whether layers have one; True.
        residual: add each hidden layer's input to its output.
        pair_norm: keep the spread between nodes constant.
        drop_edge: the share of the edges to leave out of each step.
        jumping_knowledge: a last linear layer reads all the layers' outputs.
        initial_residual: GCNII's alpha.
        identity_mapping: GCNII's lambda.
        start: the middle layers' starting weights: "identity" for a plain GCN of 4 layers or more, else "glorot".
        learning_rate: Adam's; 0.01.
        middle_learning_rate: if given, the middle layers learn at this rate, with `graph_weight_decay` or none. Where
            they start as the identity, it is 0.4 times the learning rate over the depth.
        weight_decay: 5e-4.
        graph_weight_decay: that of the graph layers which do not read the features, if it differs.
        epochs: the most; 500.
        patience: stop after so many epochs without a lower validation loss; 50.
        scaling: of the features: "columns" standardises, and with "rows" each sums to 1.
    """

    layers: int
    hidden: int
    aggregate: Literal["mean", "symmetric", "sum"]
    dropout: float
    input_dropout: float | None
    bias: bool
    residual: bool
    pair_norm: bool
    drop_edge: float
    jumping_knowledge: Literal["cat", "max"] | None
    initial_residual: float
    identity_mapping: float
    start: Literal["glorot", "identity"] | None
    learning_rate: float
    middle_learning_rate: float | None
    weight_decay: float
    graph_weight_decay: float | None
    epochs: int
    patience: int
    scaling: Literal["columns", "rows", "none"]


@dataclass(frozen=True)
class Settings:
    """`SettingsKeywords`, with their defaults."""

    layers: int = 2
    hidden: int = 64
    aggregate: Literal["mean", "symmetric", "sum"] = "mean"
    dropout: float = 0.5
    input_dropout: float | None = None
    bias: bool = True
    residual: bool = False
    pair_norm: bool = False
    drop_edge: float = 0.0
    jumping_knowledge: Literal["cat", "max"] | None = None
    initial_residual: float = 0.0
    identity_mapping: float = 0.0
    start: Literal["glorot", "identity"] | None = None
    learning_rate: float = 0.01
    middle_learning_rate: float | None = None
    weight_decay: float = 5e-4
    graph_weight_decay: float | None = None
    epochs: int = 500
    patience: int = 50
    scaling: Literal["columns", "rows", "none"] = "columns"

    def network(self, features: int, outputs: int) -> GCN:
        """Return an untrained GCN that reads so many `features`, and gives so many `outputs`."""
        from hoplens.nn.gcn import GCN

        options = {name: value for name, value in asdict(self).items() if name not in _TRAINING}
        return GCN(features, out_channels=outputs, **options)


_PAPERS = {"aggregate": "symmetric", "scaling": "rows", "start": "glorot"}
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


def checked_settings(preset: str | None, given: Mapping[str, Any], is_sparse: bool) -> Settings:
    """The settings, with the defaults that suit the depth and the features."""
    if preset is not None and preset not in PRESETS:
        raise InputError(f"preset must be one of {', '.join(PRESETS)}; received {shown(preset)}")
    if unknown := given.keys() - {field.name for field in fields(Settings)}:
        raise InputError(f"there is no such setting: {examples(sorted(unknown))}")
    settings = Settings(**{**PRESETS.get(preset or "", {}), **given})
    whole_number(settings.epochs, "epochs", least=1)
    whole_number(settings.patience, "patience", least=1)
    for name in "learning_rate", "middle_learning_rate", "weight_decay", "graph_weight_decay":
        if not 0 <= (getattr(settings, name) or 0) < float("inf"):
            raise InputError(f"{name} must be 0 or more; received {shown(getattr(settings, name))}")
    if settings.scaling not in ("columns", "rows", "none"):
        raise InputError(f"scaling must be 'columns', 'rows' or 'none'; received {shown(settings.scaling)}")
    if settings.input_dropout is None and preset is None:  # a few dense columns cannot spare any
        settings = replace(settings, input_dropout=settings.dropout if is_sparse else 0.0)
    from hoplens.nn.gcn import start_for

    remedies = settings.residual, settings.pair_norm, settings.jumping_knowledge
    start = start_for(
        settings.start, settings.layers, any((*remedies, settings.initial_residual, settings.identity_mapping))
    )
    if start == "glorot":
        return replace(settings, start=start)
    depth = max(settings.layers, 1)
    suited: dict[str, Any] = {
        "dropout": settings.dropout / depth,
        "input_dropout": settings.dropout if settings.input_dropout is None else settings.input_dropout,
        "middle_learning_rate": _MIDDLE_RATE * settings.learning_rate / depth,
    }
    return replace(settings, start=start, **{name: value for name, value in suited.items() if name not in given})
