"""A trained GCN with all that it needs to predict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from hoplens.data.containers import unpacked
from hoplens.data.features import optional_features
from hoplens.data.forms import GraphLike
from hoplens.data.prediction import Prediction
from hoplens.data.schema import Schema, with_names
from hoplens.errors import InputError
from hoplens.graph.graph import Graph
from hoplens.io.model_file import Arrays, prefixed, read_model, under, write_model
from hoplens.nn.gcn import GCN
from hoplens.nn.inputs import checked_device, network_input, without_gaps
from hoplens.learn.settings import Settings

_ARRAYS = ("fill", "shift", "scale")


@dataclass(repr=False, kw_only=True)
class Model:
    """What `hoplens.nn.fit` returns.

    Attributes:
        network: the `GCN`.
        settings: how it was built and trained.
        classes: the classes; None if it predicts a number.
        metric: the name of the scores.
        validation_score: its score on the validation nodes.
        test_score: on the test nodes; None if there are none.
        no_graph_validation_score: that of a network with the same settings that ignores the graph.
        no_graph_score: that network's test score.
        epochs: the epoch whose weights were kept.
        notes: what was assumed.
    """

    network: GCN
    settings: Settings
    classes: list[Any] | None
    metric: str
    validation_score: float
    test_score: float | None
    no_graph_validation_score: float | None = None
    no_graph_score: float | None = None
    epochs: int
    notes: Sequence[str] = ()
    schema: Schema
    fill: NDArray[np.float64]  # this and the next two: for each column
    shift: NDArray[np.float64]
    scale: NDArray[np.float64]
    label_scaling: Sequence[float]  # the mean and spread of labels that are numbers
    directed: bool  # this and the next: of the graph that it was trained on
    weighted: bool

    @property
    def columns(self) -> list[str] | None:
        """The names of the numeric columns that it reads."""
        return self.schema.columns

    def __repr__(self) -> str:
        test = "" if self.test_score is None else f", test {self.test_score:.3f}"
        test += "" if self.no_graph_score is None else f" (with no graph {self.no_graph_score:.3f})"
        return f"<Model: {self.settings.layers} layers; {self.metric}: validation {self.validation_score:.3f}{test}>"

    def inputs(self, graph: GraphLike, x: Any, columns: Sequence[str] | None = None) -> tuple[Any, Graph]:
        """Return the arguments of `network` for a `graph` with features `x`, whose `columns` may be named."""
        features = with_names(optional_features(*unpacked(graph, x)), columns)
        values, device = without_gaps(self.schema.matrix(features), self.fill), next(self.network.parameters()).device
        return network_input(values, self.shift, self.scale, self.settings.scaling, device), features.graph

    def predict(
        self, graph: GraphLike, x: Any = None, labels: Any = None, *, columns: Sequence[str] | None = None
    ) -> Prediction:
        """Predict for every node of any graph.

        Args:
            graph: the graph that the model was trained on, or another.
            x: its features. A table's columns are matched by name.
            labels: a GCN reads none, and the result's `used_labels` says so.
            columns: names for the columns of an array.

        Returns:
            The prediction.
        """
        x, graph = self.inputs(graph, x, columns)
        with torch.no_grad():
            outputs = self.network.eval()(x, graph).cpu()
        mean, spread = self.label_scaling
        outputs = outputs.double() * spread + mean if self.classes is None else outputs.softmax(dim=1)
        return Prediction.of(graph.ids, outputs.numpy(), self.classes)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path`, for `hoplens.load`. The file holds no pickle."""
        description = {name: value for name, value in vars(self).items() if name not in ("network", *_ARRAYS)}
        weights = {name: value.numpy(force=True) for name, value in self.network.state_dict().items()}
        arrays = prefixed("network", weights) | {name: getattr(self, name) for name in _ARRAYS}
        write_model(path, {**description, "kind": "gcn", "settings": asdict(self.settings)}, arrays)


def restored(description: dict[str, Any], arrays: Arrays, device: Any) -> Model:
    settings = Settings(**description.pop("settings"))
    with torch.device("meta"):  # draws no random numbers
        network = settings.network(len(arrays["shift"]), len(description["classes"] or [None]))
    network.load_state_dict(
        {name: torch.tensor(value) for name, value in under("network", arrays).items()}, assign=True
    )
    description["schema"] = Schema(*description["schema"])
    description |= {name: arrays[name] for name in _ARRAYS}
    return Model(network=network.to(checked_device(device)).eval(), settings=settings, **description)


def load(path: str | PathLike[str], *, device: Any = "cpu") -> Model:
    """Return the GCN that was saved at `path`, on `device`. `hoplens.load` reads any model."""
    description, arrays = read_model(path)
    if description.pop("kind") != "gcn":
        raise InputError(f"{path} holds a blend, not a GCN; hoplens.load reads it")
    return restored(description, arrays, device)
