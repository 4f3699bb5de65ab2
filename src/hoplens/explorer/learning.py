"""The page's long questions: the verdict, predictions, and a GCN in training."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from hoplens.data.align import as_dataset
from hoplens.data.matrix import Matrix
from hoplens.engine.rule import Rule
from hoplens.errors import InputError, shown, whole_number
from hoplens.explorer.jobs import Job
from hoplens.explorer.packing import Json, packed
from hoplens.explorer.projection import widest_directions
from hoplens.explorer.scene import Scene
from hoplens.explorer.version import NO_CLASS, OTHER_CLASS, Version

if TYPE_CHECKING:
    from hoplens.learn.trace import Trace

ROUNDS, EPOCHS, MOST_LAYERS = 16, 150, 32
REMEDIES: dict[str, dict[str, Any]] = {
    "none": {},
    "restart (GCNII)": {"initial_residual": 0.2, "identity_mapping": 0.5},
    "residual": {"residual": True},
    "PairNorm": {"pair_norm": True},
}
_MOST_ONE_HOT = 500  # nodes


def has_torch() -> bool:
    try:
        return find_spec("torch") is not None
    except ValueError:
        return False


def verdict(version: Version, rule: Rule, job: Job) -> Json:
    """What `hoplens diagnose` says."""
    from hoplens.learn.choose import choose_rounds

    data = version.dataset
    options = {"rounds": ROUNDS, "progress": lambda done: job.advance(done / ROUNDS), **rule.keywords()}
    if data.labels is not None:
        choice = choose_rounds(data, **options)
    elif data.x is not None:
        choice = choose_rounds(data.graph, data.x, **options)
    else:
        raise InputError("there are no labels and no features to judge by; open a node table with the edges")
    return {
        "advice": choice.advice(),
        "notes": [version.subject.respell(note) for note in choice.notes],
        "helps": choice.graph_helps,
        "labelled": data.labels is not None,
        "rounds": choice.rounds,
        "scores": choice.scores,
        "metric": choice.metric,
    }


def _codes(version: Version, labels: Any) -> str:
    places = {name: i for i, name in enumerate(version.classes)}
    return packed(np.array([places.get(str(label), OTHER_CLASS) for label in labels]), "u1")


def predictions(scene: Scene, job: Job) -> Json:
    """What `hoplens train` gives."""
    from hoplens.learn.fit import fit

    version, data = scene.version, scene.version.dataset
    if data.labels is None:
        raise InputError("choose a label to predict")
    model = fit(data, progress=job.advance)
    assert model.prediction is not None
    job.product = model.prediction
    scores = ("leaderboard", "metric", "test_score", "test_error", "no_graph_score", "guess_score")
    return {
        **{name: getattr(model, name) for name in scores},
        "notes": [version.subject.respell(note) for note in model.notes],
        "codes": _codes(version, model.prediction.labels) if version.classes and scene.is_whole else None,
    }


def _flattened(states: list[Matrix]) -> tuple[list[str], list[float]]:
    """Each layer's states in two dimensions and on one scale, and how much of their size is differences."""
    pictures, spreads, last = [], [], None
    for state in states:
        size = np.sqrt(np.square(state, dtype=np.float64).sum(axis=1).mean()) or 1
        centred = (state - state.mean(axis=0, dtype=np.float64)) / size
        points = centred @ widest_directions(centred)
        if last is not None:  # turn it to lie as the layer before did
            left, _, right = np.linalg.svd(points.T @ last)
            points = points @ left @ right
        pictures.append(last := points)
        spreads.append(float(np.square(centred).sum(axis=1).mean()))
    unit = max(np.quantile(np.abs(points), 0.99) for points in pictures)
    return [packed(points / max(unit, 0.1), "<f4") for points in pictures], spreads


def training(scene: Scene, layers: Any, remedy: Any, job: Job) -> Json:
    """Train a GCN on the graph on screen, and report its loss and predictions as they change."""
    if not has_torch():
        raise InputError('training needs PyTorch: in a clone of hoplens, run pip install ".[torch]"')
    from hoplens.learn.trace import traced_fit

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
        frames = [[epoch, packed(guess, "u1")] for epoch, guess in trace.guesses.items()]
        return {"task": task, "classes": classes, "epochs": EPOCHS, "losses": list(trace.losses), "frames": frames}

    def report(trace: Trace) -> None:
        job.advance(1 / EPOCHS, progress(trace._replace(guesses=dict(list(trace.guesses.items())[-1:]))))

    labels = [None if code >= OTHER_CLASS else code for code in codes.tolist()]
    settings = {
        "layers": layers,
        "hidden": 16,
        "dropout": 0.2,
        "bias": False,
        "epochs": EPOCHS,
        "patience": EPOCHS,
        **REMEDIES[remedy],
    }
    model, trace = traced_fit(as_dataset(graph, x, labels, split, "classes"), settings, report)
    pictures, spreads = _flattened(trace.states)
    scores = {
        "metric": model.metric,
        "test": model.test_score,
        "no_graph": None if is_one_hot else model.no_graph_score,
    }
    return {**progress(trace), **scores, "truth": packed(codes, "u1"), "states": pictures, "spreads": spreads}
