"""A GCN in training on the graph on screen, and what its layers make of the nodes."""

from __future__ import annotations

from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset
from hoplens.data.matrix import Features, Matrix
from hoplens.data.splits import TEST
from hoplens.engine.rule import Rule
from hoplens.errors import InputError, shown, whole_number
from hoplens.explorer.jobs import Job
from hoplens.explorer.packing import Json, packed
from hoplens.explorer.projection import widest_directions
from hoplens.explorer.scene import Scene
from hoplens.explorer.steps import Steps
from hoplens.explorer.version import NO_CLASS, OTHER_CLASS, Version
from hoplens.explorer.working import node_working
from hoplens.graph.graph import without_edges

if TYPE_CHECKING:
    from hoplens.learn.trace import Inside, Trace

EPOCHS, MOST_LAYERS = 100, 32
_MOST_ONE_HOT = 500  # nodes
SETTINGS = {"hidden": 16, "bias": False, "epochs": EPOCHS, "patience": EPOCHS}
_RANDOM = {"start": "glorot", "dropout": 0.2}


class Remedy(NamedTuple):
    settings: dict[str, Any]
    line: str  # what it does, and which failure it cures
    steps: str = "times W, then ReLU"  # from a node's means to its new state


REMEDIES = {
    "identity start": Remedy(
        {"start": "identity"},
        "Each middle W starts as the identity, learns slowly and has no weight decay. It cures fading, not smoothing.",
    ),
    "none": Remedy(
        _RANDOM, "Every W starts at random (Glorot), with weight decay. Layers shrink the signal, so a deep GCN fades."
    ),
    "restart (GCNII)": Remedy(
        {**_RANDOM, "initial_residual": 0.2, "identity_mapping": 0.5},
        "Each layer mixes the first state back in, and W stays near the identity. It cures smoothing and fading.",
        "mixed 4 to 1 with its first state, times W, then ReLU",
    ),
    "residual": Remedy(
        {**_RANDOM, "residual": True},
        "Each layer adds its input to its output. That stops fading, but the states grow, training can still fail, "
        "and classes can still merge.",
        "times W, then ReLU, plus its last state (from layer 2 on)",
    ),
    "PairNorm": Remedy(
        {**_RANDOM, "pair_norm": True},
        "Each layer centres the states and scales their differences back up. It cures smoothing and fading.",
        "times W, then PairNorm and ReLU",
    ),
}


def has_torch() -> bool:
    try:
        return find_spec("torch") is not None
    except ValueError:
        return False


class Layers:
    """The states of a trained GCN, kept for the arithmetic of any node in any layer."""

    def __init__(self, version: Version, inside: Inside, remedy: Remedy) -> None:
        self._version, self._hidden, self._remedy = version, inside.hidden, remedy
        self._states = [state.astype(np.float32) for state in inside.states]
        self._start = inside.start

    def node(self, name: Any, layer: Any) -> Json:
        """A layer's mean of one of the values that it receives, the largest at that node, and the node's new state."""
        if whole_number(layer, "the layer", least=1) > len(self._states):
            raise InputError(f"the network has no layer {layer}")
        version, received = self._version, self._states[layer - 2] if layer > 1 else self._start
        row, steps = version.row(name), self._remedy.steps if layer <= self._hidden else "times W"
        answer = {"state": self._states[layer - 1][row], "steps": steps}
        if received is None:
            return answer
        column = int(np.abs(received[row]).argmax())
        values = received[:, [column]].astype(np.float64)
        working = node_working(Steps(Features(version.graph, values), Rule()), version.names, row, 1)
        place = {"column": column + 1, "width": received.shape[1], "range": [values.min(), values.max()]}
        return answer | working | place


def _described(states: list[Matrix], data: Dataset) -> Json:
    """Each layer's size, its picture at size 1, and the shares of its square between nodes and between classes."""
    from hoplens.nn.reading import contrast_of, size_of

    pictures, spreads, last = [], [], None
    for state in states:
        centred = (state - state.mean(axis=0)) / (size_of(state) * state.shape[1] ** 0.5 or 1)
        points = centred @ widest_directions(centred)
        if last is not None:  # turn it to lie as the layer before did
            left, _, right = np.linalg.svd(points.T @ last)
            points = points @ left @ right
        pictures.append(last := points)
        spreads.append(float(np.square(centred).sum(axis=1).mean()))
    unit = max(np.quantile(np.abs(points), 0.99) for points in pictures)
    return {
        "states": [packed(points / max(unit, 0.1), "<f4") for points in pictures],
        "sizes": [size_of(state) for state in states],
        "spreads": spreads,
        "contrasts": [contrast_of(state, data.targets[0].codes) for state in states],
    }


def training(scene: Scene, layers: Any, remedy: Any, seed: Any, job: Job) -> Json:
    """Train a GCN on the graph on screen, and report its loss and predictions as they change."""
    if not has_torch():
        raise InputError('training needs PyTorch: in a clone of hoplens, run pip install ".[torch]"')
    from hoplens.learn.gcn import fit
    from hoplens.learn.trace import look_inside, traced_fit

    if whole_number(layers, "the depth", least=1) > MOST_LAYERS or remedy not in list(REMEDIES):
        raise InputError(f"the page trains up to {MOST_LAYERS} layers with its own remedies; received {shown(remedy)}")
    if not scene.is_whole:
        raise InputError("this graph is too large to draw; train on it with `hoplens train`")
    version, graph = scene.version, scene.version.graph
    if version.classes:
        classes, codes, split, task = version.classes, version.codes, version.dataset.split, "each node's class"
    else:
        values = version.values(scene.column)
        classes, split, task = ["low", "high"], None, f"whether {scene.column} is above its median"
        codes = np.where(np.isnan(values), NO_CLASS, values > np.nanmedian(values)).astype(np.uint8)
    is_one_hot = len(version.dataset.columns) < 2 and graph.num_nodes <= _MOST_ONE_HOT
    x = np.eye(graph.num_nodes, dtype=np.float32) if is_one_hot else version.dataset.all_features()
    task += ", from one input for each node" if is_one_hot else ", from the features"

    def progress(trace: Trace) -> Json:
        frames = [[epoch, packed(guess, "u1")] for epoch, guess in sorted(trace.guesses.items())]
        return {"task": task, "classes": classes, "epochs": EPOCHS, "losses": list(trace.losses), "frames": frames}

    def report(trace: Trace) -> None:
        job.advance(1 / EPOCHS, progress(trace._replace(guesses=dict(list(trace.guesses.items())[-1:]))))

    data = as_dataset(graph, x, [None if code >= OTHER_CLASS else code for code in codes.tolist()], split, "classes")
    settings: dict[str, Any] = {"layers": layers, **SETTINGS, **REMEDIES[remedy].settings}
    model, trace = traced_fit(data, seed, settings, report)
    inside, no_edges = look_inside(model, data), None
    if inside.causes and not is_one_hot:  # an input of its own says nothing of a test node that hears no other
        alone = replace(data, graph=without_edges(graph.ids, graph.report), parts=trace.parts)
        no_edges = fit(alone, seed=seed, progress=lambda _: job.advance(0), **settings).test_score
    job.product = Layers(version, inside, REMEDIES[remedy])
    return {
        **progress(trace),
        **_described(inside.states, data),
        "hidden": inside.hidden,
        "kept": model.epochs,
        "causes": inside.causes,
        "metric": model.metric,
        "test": model.test_score,
        "no_graph": None if is_one_hot else model.no_graph_score,
        "no_edges": no_edges,
        "truth": packed(codes, "u1"),
        "tested": packed(np.flatnonzero(trace.parts == TEST), "<i4"),
    }
