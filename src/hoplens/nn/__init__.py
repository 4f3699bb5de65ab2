"""Graph convolutional networks on the engine. This package needs the `torch` extra."""

from importlib.util import find_spec

if not find_spec("torch"):
    raise ModuleNotFoundError('this needs PyTorch: in a clone of hoplens, run pip install ".[torch]"', name="torch")

from hoplens.nn.conv import GCNConv
from hoplens.learn.depths import DepthRun, Depths, compare_depths
from hoplens.nn.functional import aggregate, edge_softmax
from hoplens.nn.gcn import GCN
from hoplens.nn.model import Model, load
from hoplens.nn.pyg.accelerate import Acceleration, LayerReport, accelerate, acceleration
from hoplens.learn.settings import Settings, SettingsKeywords
from hoplens.learn.gcn import fit
from hoplens.nn.watch import Watch, watch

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
