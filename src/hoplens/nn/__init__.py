"""Graph convolutional networks on the engine. This package needs the `torch` extra."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from hoplens.on_demand import importer

if not find_spec("torch"):
    raise ModuleNotFoundError('this needs PyTorch: in a clone of hoplens, run pip install ".[torch]"', name="torch")

from hoplens.nn.conv import GCNConv
from hoplens.nn.functional import aggregate, edge_softmax
from hoplens.nn.gcn import GCN
from hoplens.nn.pyg.accelerate import Acceleration, LayerReport, accelerate, acceleration
from hoplens.nn.watch import Watch, watch

if TYPE_CHECKING:
    from hoplens.learn.depths import DepthRun, Depths, compare_depths
    from hoplens.learn.gcn import fit
    from hoplens.learn.model import Model
    from hoplens.learn.settings import Settings, SettingsKeywords
    from hoplens.learn.several import load

# Training lives in `learn`, which imports the layers. So these names are imported at first use.
_HOMES = {
    **dict.fromkeys(("DepthRun", "Depths", "compare_depths"), "learn.depths"),
    "Model": "learn.model",
    "load": "learn.several",
    **dict.fromkeys(("Settings", "SettingsKeywords"), "learn.settings"),
    "fit": "learn.gcn",
}
if not TYPE_CHECKING:
    __getattr__ = importer(globals(), _HOMES)

__all__ = [
    "GCN",
    "Acceleration",
    "DepthRun",
    "Depths",
    "GCNConv",
    "Settings",
    "SettingsKeywords",
    "compare_depths",
    "LayerReport",
    "Model",
    "Watch",
    "accelerate",
    "acceleration",
    "aggregate",
    "edge_softmax",
    "fit",
    "load",
    "watch",
]


def __dir__() -> list[str]:
    return __all__
