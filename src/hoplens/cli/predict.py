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
    from hoplens.learn.model import Model


def read_as_in_training(inputs: InputFlags, model: Model) -> Dataset:
    """The flags of training stand in for those that are not given. The model settles the columns' types."""
    if inputs.example is None:
        if model.directed and not inputs.directed:
            note("note: the model was trained on a directed graph, so this one is read as directed")
            inputs.directed = True
        inputs.unweighted |= not model.weighted and inputs.weight is None
        for name, value in model.reading.items():
            is_of_points = name in ("coordinates", "metric", "knn", "radius")
            if name != "group" and getattr(inputs, name) is None and not (is_of_points and inputs.edges):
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
    from hoplens.learn.model import load

    path, trained = inputs.output(output, ".csv", ".parquet", more=(model, only)), load(model, device=device)
    data = trained.aligned(read_as_in_training(inputs, trained))
    prediction, validation_score, test_score, notes = scored(trained, data, trained.predicted(data, interval))
    scores = {"validation_score": validation_score, "test_score": test_score}
    if only is not None:
        prediction = prediction.only(node_rows(prediction.ids, read_id_list(only, inputs.encoding), "`only=`"))
    for line in notes:
        note(f"note: {line}")
    if prediction.used_labels:
        note("note: the known labels were used, other than those of test nodes; hoplens evaluate scores a model")
    if path:
        write_prediction(path, prediction)
        note(f"wrote {path}")
    if json:
        counts = None if prediction.classes is None else dict(Counter(map(str, prediction.labels)))
        summary = {"nodes": data.graph.num_nodes, "predicted": counts, "used_labels": prediction.used_labels}
        print_json({**summary, "metric": trained.metric, **scores})
        return
    if not path:
        header, columns = prediction.columns()
        print_table(header, list(zip(*(column[:SHOWN_NODES].tolist() for column in columns), strict=True)))
        note("-o FILE writes the predictions for every node")
    for name, score in scores.items():
        if score is not None:
            say(f"{name.removesuffix('_score')} {trained.metric}: {score:.3f}")


@with_inputs
def evaluate(inputs: InputFlags, model: ModelFile, device: Device = "cpu", json: Json = False) -> None:
    """Score a model on labels that it is not shown: the test nodes', or with no split all that are new to it."""
    from hoplens.learn.evaluate import evaluate as score
    from hoplens.learn.model import load

    trained = load(model, device=device)
    data = read_as_in_training(inputs, trained)
    if not data.targets and trained.label not in data.table:
        raise InputError("there are no labels to score on: name a column of the node table with `label=`")
    found = score(trained, data)
    for line in found.notes:
        note(f"note: {line}")
    if json:
        scores = {name: getattr(found, name) for name in ("test_score", "test_error", "guess_score", "test_nodes")}
        print_json({"nodes": data.graph.num_nodes, "metric": trained.metric, **scores})
    elif found.test_score is not None:
        promised = "" if trained.test_score is None else f" In training its test score was {trained.test_score:.3f}."
        say(
            f"{trained.metric} on {counted(found.test_nodes, 'node')} whose labels it was not shown: "
            f"{found.test_score:.3f} ± {found.test_error:.3f}; guessing {found.guess_score:z.3f}.{promised}"
        )
