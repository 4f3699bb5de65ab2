"""hoplens predict"""

from __future__ import annotations

from collections import Counter
from typing import Annotated

from typer import Option

from hoplens.cli.inputs import Device, InputFlags, Json, Predictions, with_inputs
from hoplens.cli.terminal import SHOWN_NODES, note, print_json, print_table, say


@with_inputs
def predict(
    inputs: InputFlags,
    model: Annotated[str, Option(metavar="FILE", help="The file that `hoplens train --model` wrote.")],
    output: Predictions = None,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Predict a label for each node of a graph, old or new. Columns are matched by name, and known labels are used."""
    from hoplens.io.write import write_prediction
    from hoplens.learn.evaluate import evaluate
    from hoplens.learn.model import load

    path = inputs.output(output, ".csv", ".parquet", more=(model,))
    trained = load(model, device=device)
    if trained.directed and not inputs.directed and inputs.example is None:
        note("note: the model was trained on a directed graph, so this one is read as directed")
        inputs.directed = True
    if not trained.weighted and inputs.weight is None and inputs.example is None:
        inputs.unweighted = True  # as in training
    imposes_types = trained.columns is not None and inputs.nodes and not inputs.features and not inputs.columns
    dataset = inputs.load(columns=() if imposes_types else inputs.columns)
    prediction, validation_score, test_score, notes = evaluate(trained, dataset)
    scores = {"validation_score": validation_score, "test_score": test_score}
    for line in notes:
        note(f"note: {line}")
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
