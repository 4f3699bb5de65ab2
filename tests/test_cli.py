import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hoplens as hl

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())
EDGES, NODES = "source,target\na,b\nb,c\n", "id,x\na,0\nb,3\nc,9\n"


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_cases(case, cli, file):
    edges, nodes = file(case.get("edges_name", "edges.csv"), case["edges"]), file("nodes.csv", case["nodes"])
    result = cli("propagate", edges, "--nodes", nodes, "--rounds", 1, "-o", "out.csv", *case["args"])
    if "error" in case and (result.status or "values" not in case):  # a case with both is ambiguous
        assert result.status == 2 and not Path("out.csv").exists()
        assert all(text.lower() in result.err.lower() for text in case["error"]), result.err
        return
    assert result.status == 0, result.err
    rows = csv.DictReader(Path("out.csv").read_text().splitlines())
    values = {row["id"]: float(row["x"]) if row["x"] else None for row in rows}
    for node, expected in case["values"].items():
        assert values[node] == (expected and pytest.approx(expected, rel=1e-14))
    assert list(values) == (list(case["values"]) if case["nodes"].lower().startswith("id") else ["3", "1", "2"])


def test_readable_table(cli):
    lines = cli("propagate", "--example", "six-nodes", "--rounds", 4).out.splitlines()
    assert lines[-4].split() == ["1", "1.000", "1.500", "1.000", "2.000", "2.000", "2.500", "0.306"]


def test_output_formats(cli, file):
    for name in "out.npy", "out.parquet":
        assert cli("propagate", file("e.csv", EDGES), "--nodes", file("n.csv", NODES), "-o", name).status == 0
    assert np.load("out.npy").tolist() == [[1.5], [4], [6]]
    assert pd.read_parquet("out.parquet").to_dict("list") == {"id": ["a", "b", "c"], "x": [1.5, 4, 6]}


def test_matrix_features_follow_the_table_or_are_row_numbers(cli, file):
    np.save("x.npy", np.float32([9, 0, 3]))
    _, x = hl.read(file("e.csv", EDGES), nodes=file("n.csv", "id\nc\na\nb\n"), features="x.npy")
    assert x.tolist() == [9, 0, 3]
    assert hl.read(file("e.csv", "3,1\n1,2\n"), features="x.npy")[0].ids.tolist() == [1, 2, 3]
    assert hl.read(file("e.csv", "2,1\n"), features="x.npy")[0].ids.tolist() == [0, 1, 2]
    assert "received 3" in cli("info", file("e.csv", "3,1\n"), "--features", "x.npy").err


def test_an_input_is_never_overwritten(cli, file):
    nodes = file("n.csv", NODES)
    Path("link.csv").symlink_to(nodes)
    for name in "n.csv", "link.csv":
        result = cli("propagate", file("e.csv", EDGES), "--nodes", nodes, "-o", name)
        assert result.status == 2 and "also an input" in result.err
    assert nodes.read_text() == NODES


def test_a_failed_write_leaves_the_earlier_file_whole(cli, file, monkeypatch):
    def fail(target, *args):
        target.write(b"half")
        raise OSError(28, "full")

    monkeypatch.setattr("hoplens.io.write.write_table", fail)
    earlier = file("out.csv", "earlier")
    result = cli("propagate", "--example", "six-nodes", "-o", earlier)
    assert result.status == 2 and "No space left" in result.err
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"]


def test_formulas_are_guarded_and_come_back(cli, file):
    ids = ["=1+1", "@SUM(A1)", "-5", "@ann", "+cmd", "''=x", "#tag", 'a "b", c']
    pd.DataFrame({"source": ids, "target": ids[::-1]}).to_parquet("e.parquet")
    pd.DataFrame({"id": ids, "=y": range(8)}).to_parquet("n.parquet")
    assert cli("propagate", "e.parquet", "--nodes", "n.parquet", "-o", "out.csv").status == 0
    written = [row[0] for row in csv.reader(Path("out.csv").read_text().splitlines())]
    assert written[1:6] == ["'=1+1", "'@SUM(A1)", "-5", "@ann", "'+cmd"]
    assert Path("out.csv").read_text().startswith("id,'=y\n")
    back = hl.read_dataset("e.parquet", nodes="out.csv")
    assert (back.graph.ids.tolist(), back.columns) == (ids, ["=y"])


def test_ids_are_not_terminal_codes(cli, file):
    edges, nodes = file("e.csv", "source,target\n[red]a,\x1b[2Jb\n"), file("n.csv", "id,x\n[red]a,1\n")
    result = cli("propagate", edges, "--nodes", nodes)
    assert "[red]a" in result.out and "\\x1b[2Jb" in result.out and "\x1b" not in result.out + result.err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--example", "six-nodes", "--rounds", "-1"], "received -1"),
        (["--example", "nine"], "six-nodes"),
        (["absent.csv"], "absent.csv"),
        ([], "--example"),
        (["--example", "karate", "-o", "out.txt"], ".parquet"),
        (["--example", "karate", "-o", "no/out.csv"], "does not exist"),
    ],
)
def test_bad_arguments(cli, args, message):
    result = cli("propagate", *args)
    assert result.status == 2 and message in result.err and not result.out


def test_cora(cli, shared):
    cora = shared / "data" / "cora"
    inputs = [cora / "edges.csv", "--nodes", cora / "nodes.csv", "--features", cora / "features.npz"]
    summary = cli("propagate", *inputs, "--rounds", 2, "-o", "cora2.npy", "--json").json
    assert (summary["nodes"], summary["edges"]) == (2708, 5278)
    assert summary["variance"][2] == pytest.approx(np.load("cora2.npy").var(axis=0, dtype=float).mean())
    assert cli("info", *inputs, "--json").json["components"] == 78
