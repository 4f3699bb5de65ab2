"""A trained network with all that it needs to predict, and its file.

The file is safetensors. Its metadata has the format's `version`, a JSON `description`, and a SHA-256
`checksum` of the description and the tensors.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.torch
import torch
from numpy.typing import NDArray

from hoplens.data.features import features_of
from hoplens.errors import InputError, shown
from hoplens.graph.graph import Graph
from hoplens.graph.ids import Ids
from hoplens.io.output import checked_output, replacing
from hoplens.nn.gcn import GCN
from hoplens.nn.inputs import checked_device, checked_inputs, network_input
from hoplens.nn.settings import Settings

FORMAT, VERSION = "hoplens-model", 1
_DESCRIBED = (
    "columns",
    "classes",
    "label_scaling",
    "directed",
    "weighted",
    "metric",
    "validation_score",
    "test_score",
    "epochs",
)


class Prediction(NamedTuple):
    ids: Ids
    labels: NDArray[Any]  # the likeliest class of each node, or its number
    probabilities: NDArray[np.float32] | None  # nodes x classes
    classes: list[Any] | None


@dataclass(repr=False)
class Model:
    """What `fit` and `load` return."""

    network: GCN
    settings: Settings
    shift: NDArray[np.float64]
    scale: NDArray[np.float64]
    columns: list[str] | None
    classes: list[Any] | None  # None: it predicts a number
    label_scaling: Sequence[float]  # the mean and spread of such numbers
    directed: bool  # this and the next: of the graph that it was trained on
    weighted: bool
    metric: str
    validation_score: float
    test_score: float | None
    epochs: int  # the epoch whose weights were kept
    notes: tuple[str, ...] = field(default=())

    def __repr__(self) -> str:
        test = "" if self.test_score is None else f", test {self.test_score:.3f}"
        return f"<Model: {self.settings.layers} layers; {self.metric}: validation {self.validation_score:.3f}{test}>"

    def inputs(self, graph: Graph, x: Any, columns: Sequence[str] | None = None) -> tuple[Any, Graph]:
        """The arguments of `network` for these features."""
        graph, x, _ = checked_inputs(features_of(graph, x, form="sparse"), columns, self.columns)
        return network_input(
            x, self.shift, self.scale, self.settings.scaling, next(self.network.parameters()).device
        ), graph

    def predict(self, graph: Graph, x: Any, *, columns: Sequence[str] | None = None) -> Prediction:
        """Predict for every node of any graph. A table's columns are matched by name; `columns` names an array's."""
        x, graph = self.inputs(graph, x, columns)
        with torch.no_grad():
            outputs = self.network.eval()(x, graph).cpu()
        if self.classes is None:
            return Prediction(
                graph.ids, outputs[:, 0].double().numpy() * self.label_scaling[1] + self.label_scaling[0], None, None
            )
        labels = np.fromiter(self.classes, object)[outputs.argmax(dim=1).numpy()]
        return Prediction(graph.ids, labels, outputs.softmax(dim=1).numpy(), self.classes)

    def save(self, path: str | PathLike[str]) -> None:
        tensors = {f"network.{name}": value.cpu().contiguous() for name, value in self.network.state_dict().items()}
        tensors |= {"shift": torch.from_numpy(self.shift), "scale": torch.from_numpy(self.scale)}
        described = {"settings": asdict(self.settings), **{name: getattr(self, name) for name in _DESCRIBED}}
        description = json.dumps(
            described, default=lambda value: value.item() if hasattr(value, "item") else str(value)
        )
        metadata = {
            "format": FORMAT,
            "version": str(VERSION),
            "description": description,
            "checksum": _checksum(description, tensors),
        }
        with replacing(checked_output(path)) as partial:
            partial.write_bytes(safetensors.torch.save(tensors, metadata))


def _checksum(description: str, tensors: dict[str, torch.Tensor]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{list(tensor.shape)}".encode() + tensor.flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def load(path: str | PathLike[str], *, device: Any = "cpu") -> Model:
    """Read a model that `Model.save` or `hoplens train` wrote."""
    try:
        with safetensors.safe_open(str(path), "pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}
    except FileNotFoundError:
        raise InputError(f"cannot read {path}: there is no such file") from None
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is damaged, or is not a model file: {error}") from None
    if metadata.get("format") != FORMAT:
        raise InputError(f"{path} is not a hoplens model")
    if metadata.get("version") != str(VERSION):
        raise InputError(f"{path} has the format version {shown(metadata.get('version'))}; a newer hoplens reads it")
    if metadata.get("checksum") != _checksum(metadata.get("description", ""), tensors):
        raise InputError(f"{path} is damaged: its checksum does not match")
    described = json.loads(metadata["description"])
    settings, shift, scale = Settings(**described.pop("settings")), tensors.pop("shift"), tensors.pop("scale")
    with torch.device("meta"):  # draws no random numbers
        network = settings.network(len(shift), len(described["classes"] or [None]))
    network.load_state_dict({name.removeprefix("network."): value for name, value in tensors.items()}, assign=True)
    return Model(network.to(checked_device(device)).eval(), settings, shift.numpy(), scale.numpy(), **described)
