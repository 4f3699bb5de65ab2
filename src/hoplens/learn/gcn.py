"""A GCN by the user's settings: a model with one candidate."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, Unpack

from hoplens.analysis.causes import REMEDIES
from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset
from hoplens.data.forms import GraphLike
from hoplens.data.labels import Task
from hoplens.errors import InputError
from hoplens.learn.blend import calibrated_blend
from hoplens.learn.candidates.network import GivenGCN, are_mostly_zero
from hoplens.learn.candidates.table import Candidate
from hoplens.learn.fit import model_of
from hoplens.learn.model import Model, check_interval
from hoplens.learn.problem import Deadline, posed
from hoplens.learn.relations import EDGES
from hoplens.learn.scores import Score
from hoplens.learn.settings import SettingsKeywords, checked_settings
from hoplens.learn.training import OnEpoch, checked_device
from hoplens.learn.trials import Trials
from hoplens.text import lists_keywords


class Diverged(InputError):
    pass


@lists_keywords(SettingsKeywords)
def fit(
    graph: Dataset | GraphLike,
    x: Any = None,
    labels: Any = None,
    split: Any = None,
    *,
    preset: Literal["kipf", "gcnii"] | None = None,
    seed: int = 0,
    device: Any = "cpu",
    task: Task | None = None,
    score: Score | None = None,
    interval: float | None = None,
    columns: Sequence[str] | None = None,
    progress: Callable[[float], None] | None = None,
    on_epoch: OnEpoch | None = None,
    **settings: Unpack[SettingsKeywords],
) -> Model:
    """Train a GCN, and keep the weights of the epoch with the lowest validation loss.

    >>> import hoplens as hl
    >>> graph, x = hl.example("barbell")
    >>> model = fit(graph, x, ["left"] * 5 + [None] + ["right"] * 5, epochs=30)
    >>> model.predict(graph, x).labels[[0, 10]].tolist()
    ['left', 'right']

    Args:
        graph: a `Dataset`, which holds the next three too; or the graph, a PyG `Data` or an `AnnData`.
        x: the features. A table's text becomes indicators, and a gap takes its column's mean.
        labels: classes or numbers, as for `hoplens.fit`.
        split: the training, validation and test nodes, as for `hoplens.fit`.
        preset: "kipf" or "gcnii", the recipes of those papers.
        seed: the same seed gives the same run on the same machine. torch's own generator is left as it was.
        device: where to train.
        task: "classes" or "numbers"; by default as the labels show.
        score: what is reported, and picks among depths, as for `hoplens.fit`.
        interval: for numbers, the share of the labels that its prediction's ranges are to hold.
        columns: names for the columns of an array, by which `predict` will match them.
        progress: called after each epoch with its share of the most that there can be.
        on_epoch: called with the epoch, its training loss and the network. It may return True to stop.
        settings: any of `SettingsKeywords`.

    Returns:
        The model, with its scores and those of the same training with no graph.
    """
    problem, parts = posed(as_dataset(graph, x, labels, split, task, columns), seed, checked_device(device), score)
    check_interval(interval, problem.train.classes)
    values = problem.view.schema.matrix(problem.view.data)
    if problem.view.data.reading.get("link") and not problem.view.graph.num_edges:
        raise InputError("a GCN needs edges, and takes no `link=`; hoplens.fit, or train with no network flag, does")
    if problem.view.relations.names != [EDGES]:
        parts.notes.append("a GCN passes messages along the edges alone, in their own direction")
    if not values.shape[1]:
        raise InputError(
            "a GCN needs at least one column of features; hoplens.fit, or train with no network flag, does not"
        )
    is_sparse = are_mostly_zero(values)
    chosen = checked_settings(preset, settings, is_sparse)

    def report(epoch: int, loss: float, network: object) -> bool | None:
        if progress:
            progress(1 / chosen.epochs)
        return on_epoch(epoch, loss, network) if on_epoch else None

    trials = Trials(problem, Deadline(), None)
    trials.try_one(Candidate("GCN", GivenGCN("gcn", chosen, on_epoch=report), chosen.layers), Deadline())
    if not trials.done or not trials.done["GCN"].learned["epoch"]:
        raise Diverged(f"training diverged: the loss is not finite. {REMEDIES['exploding']}")
    trials.done["GCN"].candidate = Candidate("GCN", GivenGCN("gcn", chosen), chosen.layers)  # it keeps no callback
    if chosen.layers:
        shallow = {**settings, "layers": 0, "drop_edge": 0.0, "start": "glorot"}
        alone = GivenGCN("gcn", checked_settings(preset, shallow, is_sparse))
        trials.try_one(Candidate("no graph: network", alone, 0), Deadline())
    blend = calibrated_blend(
        problem, {"GCN": 1.0}, trials.done["GCN"].outputs, problem.validation.matrix(), keeps_order=True
    )
    return model_of(trials, problem, parts, [], [blend], False, interval)
