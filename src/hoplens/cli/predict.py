"""hoplens predict"""

from __future__ import annotations

from collections import Counter
from typing import Annotated

from typer import Option

from hoplens.cli.inputs import Device, Inputs, Json, Predictions, with_inputs
from hoplens.cli.terminal import SHOWN_NODES, note, print_json, print_table, say
from hoplens.errors import examples


@with_inputs
def predict(
    inputs: Inputs,
    model: Annotated[str, Option(metavar="FILE", help="The file that `hoplens train --model` wrote.")],
    output: Predictions = None,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Predict a label for each node of a graph, old or new. Columns are matched by name, and known labels are used."""
    from hoplens.data.by_node import ByNode
    from hoplens.data.splits import without_test_labels
    from hoplens.data.supervision import score_outputs
    from hoplens.io.write import write_prediction
    from hoplens.learn.model import Model, load

    path, trained = inputs.output(output, ".csv", ".parquet", more=(model,)), load(model, device=device)
    if trained.directed and not inputs.directed and inputs.example is None:
        note("note: the model was trained on a directed graph, so this one is read as directed")
        inputs.directed = True
    if not trained.weighted and inputs.weight is None and inputs.example is None:
        inputs.unweighted = True  # as in training
    dataset = inputs.load(keep_text=True)
    if trained.weighted != dataset.graph.weighted:
        note(f"note: the model was trained {'with' if trained.weighted else 'without'} edge weights, unlike this graph")
    features = dataset.all_features()
    by_node = ByNode(features, None)
    prediction = trained.predict(dataset.graph, features, without_test_labels(dataset.labels, dataset.split, by_node))
    if unused := trained.schema.unused(features):
        note(f"note: the model does not use {examples(unused, 6)}")
    scores = score_outputs(
        prediction.outputs(), trained.classes, trained.metric, dataset.labels, dataset.split, by_node
    )
    if prediction.used_labels:
        note("note: used the blend that reads the known labels, other than those of test nodes")
        scores["validation_score"] = None  # those labels were an input
    elif isinstance(trained, Model):
        note("note: no labels are known, so the blend that needs none was used (--label names a column of them)")
    if path:
        write_prediction(path, prediction)
        note(f"wrote {path}")
    if json:
        counts = None if prediction.classes is None else dict(Counter(map(str, prediction.labels)))
        summary = {"nodes": dataset.graph.num_nodes, "predicted": counts, "used_labels": prediction.used_labels}
        print_json({**summary, "metric": trained.metric, **scores})
        return
    if not path:
        header, columns = prediction.columns()
        print_table(header, list(zip(*(column[:SHOWN_NODES].tolist() for column in columns), strict=True)))
        note("-o FILE writes the predictions for every node")
    for name, score in scores.items():
        if score is not None:
            say(f"{name.removesuffix('_score')} {trained.metric}: {score:.3f}")
