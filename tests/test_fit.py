"""`fit`, its model file, its scores, and the verdict on the graph."""

import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from test_hops import planted

import hoplens as hl
from hoplens.io.model_file import read_model
from hoplens.learn.blend import blend_weights
from hoplens.learn.candidates.network import Network
from hoplens.learn.scores import METRICS, standard_error
from hoplens.learn.split import Labels
from hoplens.learn.verdict import homophily

STORED = Path(__file__).with_name("stored")


pytestmark = pytest.mark.usefixtures("brief_networks")


def towns(n=300):
    graph, x, y = planted(n)
    table = pd.DataFrame({"size": np.exp(2 * x[:, 0] + y), "rain": np.where(x[:, 1] > 1, np.nan, 1e6 + x[:, 2] + y)})
    table["soil"] = np.where(x[:, 1] + y > 0.5, "clay", np.where(x[:, 0] > 1, None, "sand"))
    return graph, table, np.array(["dry", "wet"], object)[y], np.resize(["train", "train", "train", "val", "test"], n)


def test_any_table_and_test_labels_steer_nothing(tmp_path):
    graph, table, labels, split = towns()
    model = hl.fit(graph, table, labels, split)
    assert model.test_score > 0.9 > model.no_graph_score > model.guess_score and not model.was_cut
    other = hl.fit(graph, table, np.where(split == "test", np.resize(["wet", "new", "dry"], 300), labels), split)
    np.testing.assert_array_equal(other.prediction.probabilities, model.prediction.probabilities)
    assert other.weights == model.weights and other.test_score < 0.5

    model.save(tmp_path / "m")
    loaded, known = hl.load(tmp_path / "m"), np.where(split == "test", None, labels)
    again = loaded.predict(graph, table[["soil", "rain", "size"]].iloc[::-1], pd.Series(known))
    np.testing.assert_allclose(again.probabilities[::-1], model.prediction.probabilities, atol=1e-6)
    assert again.used_labels and repr(loaded) == repr(model)
    new_graph, new_table, new_labels, _ = towns(400)
    unaided = loaded.predict(new_graph, new_table.assign(soil=new_table.soil.where(new_table.index % 9 > 0, "loam")))
    assert not unaided.used_labels and (unaided.labels == new_labels).mean() > 0.7
    with pytest.raises(hl.InputError, match="'soil'"):
        loaded.predict(graph, table.drop(columns="soil"))


def test_numbers_words_and_no_features():
    graph, x, y = planted(400)
    rng = np.random.default_rng(1)
    target = 1000 + x[:, 0] + 2 * hl.propagate(graph, x[:, 1])
    model = hl.fit(graph, x, target)
    assert (
        model.test_score > 0.95 > model.no_graph_score and np.abs(model.predict(graph, x).labels - target).mean() < 0.3
    )
    words = sparse.csr_array(rng.random((400, 200)) < 0.03 + 0.06 * (np.arange(200) % 2 == y[:, None]))
    assert hl.fit(graph, words, y).test_score > 0.9
    assert hl.fit(graph, None, y).test_score > 0.85


@pytest.mark.parametrize("how", ["Ctrl-C", "time limit"])
def test_a_cut_run_keeps_the_best_so_far_and_says_so(how, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Network, "fit", interrupt)
    model = hl.fit(*towns(), time_limit=None if how == "Ctrl-C" else 1e-6)
    assert model.was_cut and how in model.notes[-1] and len(model.prediction.labels) == 300
    assert model.test_score > 0.85 if how == "Ctrl-C" else [e["name"] for e in model.leaderboard] == ["guessing"]


def test_without_torch_the_rest_is_used(file):
    folder = file("torch.py", "raise ModuleNotFoundError(name='torch')").parent
    code = f"import sys; sys.path.insert(0, {str(folder)!r}); from hoplens.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "train", "--example", "karate", "--json"], capture_output=True, text=True
    )
    assert json.loads(done.stdout)["test_score"] > 0.8 and "left out APPNP" in done.stderr and "[torch]" in done.stderr


def test_the_commands(cli):
    graph, table, labels, split = towns()
    pd.DataFrame(graph.to_edge_index().T).to_csv("e.csv", index=False, header=["source", "target"])
    table.assign(label=labels, split=split).to_csv("n.csv", index_label="id")
    table.to_csv("bare.csv", index_label="id")
    result = cli("train", "e.csv", "--nodes", "n.csv", "--model", "m", "-o", "p.csv", "--plot", "p.svg", "--json").json
    written = pd.read_csv("p.csv").prediction
    assert result["test_score"] == (written == labels)[split == "test"].mean()
    assert {"guessing", "no graph: LightGBM", "label propagation"} < {entry["name"] for entry in result["leaderboard"]}
    predicted = cli("predict", "e.csv", "--nodes", "n.csv", "--model", "m", "--json").json
    assert predicted["used_labels"] and predicted["test_score"] == result["test_score"]
    assert "needs none" in cli("predict", "e.csv", "--nodes", "bare.csv", "--model", "m").err
    gcn = cli("train", "e.csv", "--nodes", "n.csv", "--layers", 2, "--model", "g", "--json").json
    assert gcn["layers"] == 2 and gcn["test_score"] > gcn["no_graph_score"]
    assert cli("predict", "e.csv", "--nodes", "n.csv", "--model", "g", "--json").json["test_score"] == gcn["test_score"]


def test_stored_models_open_and_predict_as_they_did(monkeypatch):
    assert hl.load(STORED / "model-v1.safetensors").predict(*hl.example("karate")).labels[33] == "Officer"
    graph, table, labels, split = towns(100)
    table = table.join(pd.DataFrame(np.random.default_rng(0).random((100, 100)) < 0.05).add_prefix("word"))
    expected = json.loads((STORED / "model-v2-outputs.json").read_text())
    blend, known = hl.load(STORED / "model-v2-blend.safetensors"), np.where(split == "test", None, labels)
    with monkeypatch.context() as patch:  # version 2 dealt the folds of label columns by position
        patch.setattr(
            "hoplens.learn.blocks.hashed",
            lambda ids, seed: np.random.default_rng(seed).permutation(len(ids)).argsort().astype(np.uint64),
        )
        np.testing.assert_allclose(blend.predict(graph, table, known).probabilities[:8], expected["blend"], atol=1e-4)
    gcn = hl.load(STORED / "model-v2-gcn.safetensors")
    np.testing.assert_allclose(gcn.predict(graph, table).probabilities[:8], expected["gcn"], atol=1e-4)


def test_a_model_file_of_version_3_predicts_as_it_did_and_is_written_alike(tmp_path):
    model, (graph, table, labels, split) = hl.load(STORED / "model-v3.safetensors"), towns(100)
    expected = json.loads((STORED / "model-v3-outputs.json").read_text())
    found = model.predict(graph, table, np.where(split == "test", None, labels)).probabilities[:8]
    np.testing.assert_allclose(found, expected, atol=1e-4)
    model.save(tmp_path / "m")
    (_, old, old_arrays), (_, new, new_arrays) = read_model(STORED / "model-v3.safetensors"), read_model(tmp_path / "m")
    assert (new, new_arrays.keys()) == (old, old_arrays.keys())


@pytest.mark.parametrize("seed", range(5))
def test_scores_against_scikit_learn(seed):
    rng, rows = np.random.default_rng(seed), np.arange(80)
    y, values, p = rng.integers(0, 3, 80), rng.normal(size=80), rng.random((80, 3)).round(1)
    two = np.column_stack([1 - p[:, 0], p[:, 0]])
    for metric, targets, classes, outputs, expected in [
        ("accuracy", y, [0, 1, 2], p, metrics.accuracy_score(y, p.argmax(axis=1))),
        ("balanced accuracy", y, [0, 1, 2], p, metrics.balanced_accuracy_score(y, p.argmax(axis=1))),
        ("ROC AUC", y % 2, [0, 1], two, metrics.roc_auc_score(y % 2, p[:, 0])),
        ("average precision", y % 2, [0, 1], two, metrics.average_precision_score(y % 2, p[:, 0])),
        ("mean absolute error", values, None, p[:, :1], metrics.mean_absolute_error(values, p[:, 0])),
        ("R squared", values, None, p[:, :1], metrics.r2_score(values, p[:, 0])),
    ]:
        labels, score = Labels(rows, targets, classes), METRICS[metric].score
        assert score(outputs, labels) == pytest.approx(expected)
        if not seed:
            samples = rng.integers(0, 80, (200, 80))
            bootstrap = np.std([score(outputs[sample], labels.take(sample)) for sample in samples])
            assert standard_error(METRICS[metric].influence(outputs, labels)) == pytest.approx(bootstrap, rel=0.2)


def test_a_small_validation_set_does_not_stake_all_on_one():
    def weight_of_the_better(count):
        errors = np.random.default_rng(0).normal(size=(count, 1))
        return blend_weights({"better": errors, "worse": 1.1 * errors}, np.zeros((count, 1)))["better"]

    assert weight_of_the_better(8) < 0.8 and weight_of_the_better(5000) == 1


def test_homophily_against_networkx():
    graph, x, _ = planted(200)
    g, rows, classes = graph.to_networkx(), np.arange(200), np.arange(200) % 4 % 3
    nx.set_node_attributes(g, {v: {"c": classes[v], "x": x[v, 0]} for v in g})
    assert homophily(graph, Labels(rows, classes, [0, 1, 2])) == pytest.approx(
        nx.attribute_assortativity_coefficient(g, "c")
    )
    assert homophily(graph, Labels(rows, x[:, 0], None)) == pytest.approx(nx.numeric_assortativity_coefficient(g, "x"))


def test_the_verdict_says_what_helps():
    graph, x, y = planted(1500)
    noise, lag = (
        np.random.default_rng(1).normal(0, 0.3, 1500),
        np.nan_to_num(hl.propagate(graph, x[:, 0], include_self=False)),
    )
    choice = hl.choose_rounds(graph, x, x[:, 0] + 0.7 * lag + noise)
    assert (choice.graph_helps, choice.hops, choice.rounds, next(iter(choice.verdict.sources))) == (
        True,
        1,
        0,
        "values",
    )
    assert list(hl.choose_rounds(graph, None, y).verdict.sources) == ["labels"]
    assert next(iter(hl.choose_rounds(graph, x, graph.degrees + noise).verdict.sources)) == "degree"
    useless = hl.choose_rounds(graph, x, x[:, 0] + noise)
    assert (useless.graph_helps, useless.hops) == (False, 0) and "does not help" in repr(useless)
    skewed = np.where(
        np.arange(1500) < 60, np.arange(1500) % 3, np.random.default_rng(2).choice(3, 1500, p=[0.1, 0.4, 0.5])
    )
    assert not hl.choose_rounds(graph, None, skewed, np.where(np.arange(1500) < 60, "train", "val")).graph_helps
    few = hl.choose_rounds(graph, x, dict(enumerate(y[:40])))
    assert few.graph_helps is None and "too few labels to tell" in repr(few)


@pytest.mark.parametrize(("name", "helps"), [("us_counties", True), ("pubmed", True), ("texas", None)])
def test_the_verdict_on_public_data(name, helps, shared, cli):
    folder = shared / "data" / name
    features = [part for path in folder.glob("features.*") for part in ("--features", path)]
    result = cli(
        "diagnose", folder / "edges.csv", "--nodes", folder / "nodes.csv", *features, "--label", "label", "--json"
    )
    assert result.json["graph_helps"] is helps
