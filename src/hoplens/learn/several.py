"""Several labels at once: a model for each, in one file and one table of predictions."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset, with_target
from hoplens.data.forms import GraphLike
from hoplens.data.prediction import Prediction
from hoplens.graph.ids import Ids
from hoplens.io.model_file import Arrays, prefixed, read_model, under, write_model
from hoplens.learn.migrations import migrated
from hoplens.learn.model import Model
from hoplens.learn.stored import described, restored
from hoplens.text import table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Predictions(dict[str, Prediction]):
    """A `Prediction` for each of several labels, by its name."""

    @property
    def ids(self) -> Ids:
        """The nodes."""
        return next(iter(self.values())).ids

    def columns(self) -> tuple[list[str], list[NDArray[Any]]]:
        """Return the names and the columns of a table: `id`, then each label's with its name in front."""
        names, columns = ["id"], [self.ids]
        for label, prediction in self.items():
            own_names, own_columns = prediction.columns()
            names += [f"{label}_{name}" for name in own_names[1:]]
            columns += own_columns[1:]
        return names, columns


def mean_score(scores: Sequence[float | None], metrics: Sequence[str]) -> float | None:
    """Over the labels that have a score, if all have the same kind."""
    defined = [score for score in scores if score is not None]
    return float(np.mean(defined)) if defined and len(set(metrics)) == 1 else None


class Models(dict[str, Model]):
    """What `fit` returns for several labels: a `Model` for each, by its name. Printing it shows their scores."""

    def _mean(self, name: str) -> float | None:
        return mean_score([getattr(each, name) for each in self.values()], [each.metric for each in self.values()])

    @property
    def metric(self) -> str:
        """The names of the scores."""
        return ", ".join(dict.fromkeys(model.metric for model in self.values()))

    @property
    def validation_score(self) -> float | None:
        """The mean over the labels, like the next two; None if their scores are of different kinds."""
        return self._mean("validation_score")

    @property
    def test_score(self) -> float | None:
        """On the test nodes."""
        return self._mean("test_score")

    @property
    def no_graph_score(self) -> float | None:
        """The test score with no graph."""
        return self._mean("no_graph_score")

    @property
    def notes(self) -> list[str]:
        """Those that all the models share, then each one's own."""
        shared = [note for note in next(iter(self.values())).notes if all(note in each.notes for each in self.values())]
        return shared + [f"{name}: {note}" for name, each in self.items() for note in each.notes if note not in shared]

    @property
    def prediction(self) -> Predictions | None:
        """For the graph that they were fitted on. Loaded models have none."""
        return Predictions({name: each.prediction for name, each in self.items() if each.prediction}) or None

    def predict(self, graph: Dataset | GraphLike, x: Any = None, **options: Any) -> Predictions:
        """Return each model's prediction for a `graph` with features `x`. `options` are those of `Model.predict`."""
        data = as_dataset(graph, x, settles_types=False)
        return Predictions({name: each.predict(with_target(data, name), **options) for name, each in self.items()})

    def summary(self) -> list[str]:
        """Return each label's scores, as lines of text."""
        scores = ("test_score", "test_error", "no_graph_score", "guess_score", "average_precision", "positive_share")
        rows = [[name, each.metric, *(getattr(each, score) for score in scores)] for name, each in self.items()]
        rows.append(["the mean", "", *(None if score == "test_error" else self._mean(score) for score in scores)])
        header = ["label", "score", "test", "±", "no graph", "guessing", "average precision", "positives"]
        return table(header, [[float("nan") if cell is None else cell for cell in row] for row in rows])

    def __repr__(self) -> str:
        return "\n".join([*self.summary(), *self.notes])

    def plot(self) -> Figure:
        """Return a Matplotlib figure of each label's validation score, with the graph and without."""
        from hoplens.analysis.plots import plot_labels

        scores = {name: (each.validation_score, each.no_graph_validation_score or 0) for name, each in self.items()}
        return plot_labels(scores, self.metric)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the models to `path`, for `hoplens.load`. The file holds no pickle."""
        each, arrays = [described(model) for model in self.values()], Arrays()
        for i, (_, own) in enumerate(each):
            arrays |= prefixed(str(i), own)
        write_model(path, {"models": [description for description, _ in each]}, arrays)


def load(path: str | PathLike[str], *, device: Any = "cpu") -> Any:
    """Read a model that `save` or `hoplens train --model` wrote. Loading runs no code from the file.

    Args:
        path: the file.
        device: where its networks are to run.

    Returns:
        The `Model`, or the `Models` of several labels.
    """
    description, arrays = migrated(*read_model(path))
    if "models" not in description:
        return Model(**restored(description, arrays), device=device)
    each = (Model(**restored(own, under(str(i), arrays)), device=device) for i, own in enumerate(description["models"]))
    return Models({str(model.label): model for model in each})
