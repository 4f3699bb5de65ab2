"""hoplens predict, and hoplens evaluate"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hoplens.cli.inputs import Device, InputFlags, Interval, Json, ModelFile, Predictions, with_inputs
from hoplens.cli.terminal import SHOWN_NODES, note, print_json, print_table, say
from hoplens.errors import InputError, counted

if TYPE_CHECKING:
    from hoplens.data.dataset import Dataset
    from hoplens.learn.evaluate import Evaluation
    from hoplens.learn.model import Model


def models_with_data(inputs: InputFlags, path: str, device: str) -> dict[str, tuple[Model, Dataset]]:
    """The model of each label in a file, and the data with that label."""
    from hoplens.data.dataset import with_target
    from hoplens.learn.several import load

    loaded = load(path, device=device)
    if not isinstance(loaded, dict):
        return {str(loaded.label): (loaded, _read_as_in_training(inputs, loaded))}
    data = _read_as_in_training(inputs, next(iter(loaded.values())))
    return {label: (model, with_target(data, label)) for label, model in loaded.items()}


def _print_notes(found: dict[str, Evaluation]) -> None:
    for line in dict.fromkeys(line for each in found.values() for line in each.notes):
        note(f"note: {line}")


def _read_as_in_training(inputs: InputFlags, model: Model) -> Dataset:
    """The flags of training stand in for those that are not given. The model settles the columns' types."""
    if inputs.example is None:
        if model.directed and not inputs.directed:
            note("note: the model was trained on a directed graph, so this one is read as directed")
            inputs.directed = True
        inputs.unweighted |= not model.weighted and inputs.weight is None
        for name, value in model.reading.items():
            if name not in ("group", "separators") and getattr(inputs, name) is None:
                setattr(inputs, name, value)
    imposes_types = model.columns is not None and inputs.nodes and not inputs.features and not inputs.columns
    return inputs.load(columns=() if imposes_types else inputs.columns)


@with_inputs
def predict(
    inputs: InputFlags,
    model: ModelFile,
    output: Predictions = None,
    interval: Interval = None,
    only: Annotated[str | None, Option(metavar="IDS", help="Write only these nodes: a file of ids, or a,b,c.")] = None,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Predict a label for each node of a graph, old or new. Columns are matched by name, and known labels are used."""
    from hoplens.data.join import node_rows
    from hoplens.io.id_list import read_id_list
    from hoplens.io.write import write_prediction
    from hoplens.learn.evaluate import scored
    from hoplens.learn.several import Predictions as Several
    from hoplens.learn.several import mean_score

    path, found, metrics = inputs.output(output, ".csv", ".parquet", more=(model, only)), {}, {}
    for label, (trained, data) in models_with_data(inputs, model, device).items():
        data, metrics[label] = trained.aligned(data), trained.metric
        found[label] = scored(trained, data, trained.predicted(data, interval))
    each = Several({label: evaluation.prediction for label, evaluation in found.items()})
    if only is not None:
        rows = node_rows(each.ids, read_id_list(only, inputs.encoding), "`only=`")
        each = Several({label: prediction.only(rows) for label, prediction in each.items()})
    first, metric = next(iter(each.values())), ", ".join(dict.fromkeys(metrics.values()))
    prediction = each if len(each) > 1 else first
    scores = {
        name: mean_score([getattr(evaluation, name) for evaluation in found.values()], list(metrics.values()))
        for name in ("validation_score", "test_score")
    }
    _print_notes(found)
    if first.used_labels:
        note("note: the known labels were used, other than those of test nodes; hoplens evaluate scores a model")
    if path:
        write_prediction(path, prediction)
        note(f"wrote {path}")
    if json:
        counts = None if first.classes is None or len(each) > 1 else dict(Counter(map(str, first.labels)))
        summary = {"nodes": data.graph.num_nodes, "predicted": counts, "used_labels": first.used_labels}
        print_json({**summary, "metric": metric, **scores})
        return
    if not path:
        header, columns = prediction.columns()
        print_table(header, list(zip(*(column[:SHOWN_NODES].tolist() for column in columns), strict=True)))
        note("-o FILE writes the predictions for every node")
    for name, score in scores.items():
        if score is not None:
            say(f"{name.removesuffix('_score')} {metric}: {score:.3f}")


@with_inputs
def evaluate(inputs: InputFlags, model: ModelFile, device: Device = "cpu", json: Json = False) -> None:
    """Score a model on labels that it is not shown: the test nodes', or with no split all that are new to it."""
    from hoplens.learn.evaluate import evaluate as score
    from hoplens.learn.several import mean_score

    pairs = models_with_data(inputs, model, device)
    if any(not data.targets and trained.label not in data.table for trained, data in pairs.values()):
        raise InputError("there are no labels to score on: name a column of the node table with `label=`")
    found, metrics = {label: score(*pair) for label, pair in pairs.items()}, [each.metric for each, _ in pairs.values()]
    _print_notes(found)
    if json:
        names = ("test_score", "test_error", "guess_score", "test_nodes")
        labels = {label: {name: getattr(each, name) for name in names} for label, each in found.items()}
        mean = {"test_score": mean_score([each.test_score for each in found.values()], metrics), "labels": labels}
        print_json(
            {"metric": ", ".join(dict.fromkeys(metrics)), **(mean if len(found) > 1 else next(iter(labels.values())))}
        )
        return
    for label, each in found.items():
        trained = pairs[label][0]
        promised = "" if trained.test_score is None else f" In training its test score was {trained.test_score:.3f}."
        if each.test_score is not None:
            say(
                f"{label}: "
                * (len(found) > 1)
                + f"{trained.metric} on {counted(each.test_nodes, 'node')} whose labels it was not shown: "
                f"{each.test_score:.3f} ± {each.test_error:.3f}; guessing {each.guess_score:z.3f}.{promised}"
            )
