"""The page's long questions: the verdict, and predictions."""

from __future__ import annotations

from typing import Any

import numpy as np

from hoplens.engine.rule import Rule
from hoplens.errors import InputError
from hoplens.explorer.jobs import Job
from hoplens.explorer.packing import Json, packed
from hoplens.explorer.scene import Scene
from hoplens.explorer.version import OTHER_CLASS, Version

ROUNDS = 16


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
