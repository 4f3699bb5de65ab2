import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import hoplens as hl
from hoplens.nn import fit, load


@pytest.fixture
def towns(cli):
    """Two groups of 30, told apart by `a` more than by `b`, and one node of a class of its own."""
    rng = np.random.default_rng(0)
    ids, group = [f"n{i}" for i in range(60)], np.arange(60) // 30
    ends = rng.integers(0, 30, (2, 200)) + 30 * rng.integers(0, 2, 200)
    pd.DataFrame({"source": np.take(ids, ends[0]), "target": np.take(ids, ends[1])}).to_csv("e.csv", index=False)
    table = pd.DataFrame({"id": ids, "a": 1e4 + group + rng.normal(0, 0.5, 60), "b": rng.random(60)})
    table["kind"] = ["odd", *np.take(["east", "west"], group[1:])]
    table.to_csv("n.csv", index=False)
    return table


def test_train_then_predict_by_column_name(cli, towns):
    result = cli(
        "train", "e.csv", "--nodes", "n.csv", "--label", "kind", "--layers", 2, "--model", "m", "-o", "p.csv", "--json"
    ).json
    assert result["validation_score"] > 0.9 and result["test_score"] > 0.9
    towns[["b", "id", "a"]].iloc[::-1].assign(extra=1).to_csv("new.csv", index=False)
    assert "'extra'" in cli("predict", "e.csv", "--nodes", "new.csv", "--model", "m", "-o", "q.csv").err
    first, second = (pd.read_csv(name, index_col="id").sort_index() for name in ("p.csv", "q.csv"))
    assert list(first) == ["prediction", "p_east", "p_odd", "p_west", "part"] and first.prediction["n59"] == "west"
    pd.testing.assert_frame_equal(first, second, atol=1e-5)
    towns.rename(columns={"a": "c"}).to_csv("other.csv", index=False)
    refused = cli("predict", "e.csv", "--nodes", "other.csv", "--model", "m")
    assert refused.status == 2 and "needs the columns 'a'" in refused.err


def test_depths_on_karate(cli):
    result = cli("train", "--example", "karate", "--layers", "2,16", "--plot", "p.svg", "--epochs", 60, "--json").json
    shallow, deep = result["runs"]
    assert result["test_score"] > 0.8 and deep["layers"] == 16 and shallow["energy"] > 0
    assert "layers" in Path("p.svg").read_text()


def test_a_seed_reproduces_and_test_labels_steer_nothing():
    graph, x = hl.example("karate")
    labels, split = np.arange(34) // 17, np.resize(["train", "val", "test"], 34)
    state = torch.get_rng_state()
    runs = [(labels, 1), (np.where(split == "test", 1 - labels, labels), 1), (labels, 2)]
    a, b, c = (
        fit(graph, x, y, split, seed=seed, epochs=20, drop_edge=0.2).predict(graph, x).probabilities for y, seed in runs
    )
    assert (a == b).all() and (a != c).any() and torch.equal(state, torch.get_rng_state())


def test_numbers_as_labels():
    graph, x = hl.example("grid")[0], np.random.default_rng(0).normal(size=49)
    target = 100 + 5 * hl.propagate(graph, x, rounds=2)
    model = fit(graph, x, target, dropout=0)
    assert model.test_score > 0.9 and np.abs(model.predict(graph, x).labels - target).max() < 1


def test_cora_with_the_recipe_of_the_paper(shared):
    folder = shared / "data/cora"
    d = hl.read_dataset(folder / "edges.csv", nodes=folder / "nodes.csv", features=folder / "features.npz")
    assert fit(d.graph, d.x, d.labels, d.split, preset="kipf").test_score > 0.795


def test_a_model_file_of_version_1_opens():
    model = load(Path(__file__).with_name("stored") / "model-v1.safetensors")
    assert model.predict(*hl.example("karate")).labels[[0, 33]].tolist() == ["Mr. Hi", "Officer"]


def test_clear_errors(cli, towns, file):
    good = (Path(__file__).with_name("stored") / "model-v1.safetensors").read_bytes()
    flipped = good[:-9] + bytes([good[-9] ^ 1]) + good[-8:]
    for data, message in (
        (good[:-9], "damaged"),
        (flipped, "checksum"),
        (good.replace(b'"version":"1"', b'"version":"9"'), "newer"),
    ):
        result = cli("predict", "--example", "karate", "--model", file("m", data))
        assert result.status == 2 and message in result.err
    towns.assign(kind=None).to_csv("none.csv", index=False)
    assert "no node has a label" in cli("train", "e.csv", "--nodes", "none.csv", "--label", "kind").err
    assert "cannot be used" in cli("train", "--example", "karate", "--device", "gpu").err


def test_without_torch_the_commands_say_what_to_install():
    code = (
        "import sys; sys.modules['torch'] = None; from hoplens.cli import main; "
        "main(['train', '--example', 'karate', '--layers', '2'])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 2 and "[torch]" in done.stderr and "Traceback" not in done.stderr
