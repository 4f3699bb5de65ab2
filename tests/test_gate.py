"""Files, DataFrames, labels and stored graphs share one join and one reading of numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hoplens as hl
from hoplens.data.align import as_dataset
from hoplens.data.labels import odd_classes


def read_labels(file, cells, **options):
    edges = file("e.csv", "from,to\n0,1\n")
    rows = "".join(f"{i},0.5,{cell}\n" for i, cell in enumerate(cells))
    return hl.read_dataset(edges, nodes=file("n.csv", "id,x,y\n" + rows), label="y", **options)


def classes_of(labels):
    graph = hl.Graph.from_edges([], nodes=len(labels))
    return as_dataset(graph, labels=labels).targets[0]


def test_features_follow_the_order_of_a_stored_graph(cli, file):
    np.save("f.npy", [9.0, 0, 3])
    edges, nodes = file("e.csv", "from,to\n0,1\n1,2\n"), file("n.csv", "id\n2\n0\n1\n")
    assert cli("convert", edges, "--nodes", nodes, "--features", "f.npy", "-o", "g.hop").status == 0
    for cap in (), ("--memory", "8GB"):
        assert cli("propagate", "g.hop", "--features", "f.npy", "-o", "out.csv", *cap).status == 0
        assert Path("out.csv").read_text() == "id,1\n2,6\n0,1.5\n1,4\n"


@pytest.mark.parametrize("library", [pd, pl])
def test_the_id_is_no_feature_of_a_measure(library):
    table = library.DataFrame({"id": range(6), "x": hl.example("six-nodes")[1]})
    assert (hl.variance(table), hl.effective_rank(table)) == pytest.approx((11 / 12, 1))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_table_joins_and_parses_as_its_file_does(library, file):
    edges = file("e.csv", "from,to\n1,2\n2,3\n3,a\n")
    table = {"size": ["1,200.5", "3", "NA"], "town": [3, 1, 2], "on": [True, False, True]}
    graph, x = hl.read(edges, nodes=file("n.csv", pd.DataFrame(table).to_csv(index=False)))
    result = hl.propagate(hl.read_graph(edges), library.DataFrame({**table, "town": ["3", "1", "2"]}))
    np.testing.assert_array_equal(np.array([result["size"], result["on"]]).T, hl.propagate(graph, x))
    assert hl.propagate(graph, pd.Series([0, 3, 9], [1, 2, 3])).tolist() == [1.5, 4, 6, 9]


def test_labels_by_id_are_joined_or_named():
    graph, x = hl.example("barbell")
    labels = {i: i > 5 for i in range(11)}
    mixed = {str(i) if i % 2 else i: label for i, label in labels.items()} | {"stranger": True}
    choice = hl.choose_rounds(graph, x, mixed)
    np.testing.assert_array_equal(choice.scores, hl.choose_rounds(graph, x, labels).scores)
    assert "'stranger'" in repr(choice)
    with pytest.raises(hl.InputError, match="more than once"):
        hl.choose_rounds(graph, x, {**labels, "3": True})


def test_none_is_a_class_among_words_only(file):
    dataset = read_labels(file, ["None", "Mild", "Severe", "", "NA"])
    assert dataset.labels.tolist() == ["None", "Mild", "Severe", None, None] and "'NA'" in str(dataset.graph.report)
    assert classes_of(dataset.labels).values == ["Mild", "None", "Severe"]
    assert read_labels(file, ["None", "Mild"], unlabelled="None").labels.tolist() == [None, "Mild"]
    assert read_labels(file, ["None", "1", "2"]).labels.tolist() == [None, "1", "2"]


def test_labels_are_numbers_by_the_rules_for_features(file):
    assert classes_of(read_labels(file, ['"4,950"', "700", "1.5"]).labels).numbers.tolist() == [1.5, 700, 4950]
    assert read_labels(file, ["1", "1.0", "2"]).labels.tolist() == ["1", "1", "2"]
    assert classes_of([1, "1.0", "2"]).codes.tolist() == [0, 0, 1]
    prices = [f"{i}.5" for i in range(300)] + ["?"]
    with pytest.raises(hl.InputError, match=r"line 302.*'\?'"):
        read_labels(file, prices)
    with pytest.raises(hl.InputError, match=r"node 300.*'\?'"):
        classes_of(prices)
    assert read_labels(file, prices, unlabelled="?").labels[-1] is None
    assert read_labels(file, prices, task="classes").labels[-1] == "?"


def test_odd_classes_get_a_note(file):
    assert "differ only in case" in odd_classes(classes_of(["yes", "Yes", "no"]).values)[0]
    assert "unlabelled=-1" in odd_classes(classes_of(np.array([-1, 0, 1, 2])).values)[0]
    assert not odd_classes(classes_of(np.array([-1, 1])).values)
    assert read_labels(file, ["-1", "0", "1", "NA"], unlabelled=-1).labels.tolist() == [None, "0", "1", None]


def test_the_output_has_distinct_column_names(cli, file):
    edges, nodes = file("e.csv", "from,to\na,b\n"), file("n.csv", "id,new_id\n1,a\n3,b\n")
    assert cli("propagate", edges, "--nodes", nodes, "--id", "new_id", "--columns", "id", "-o", "out.csv").status == 0
    assert Path("out.csv").read_text() == "id,id_2\na,2\nb,2\n"


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"label": "zz"}, "label"),
        ({"sheet": "a"}, "sheet"),
        ({"key": "A"}, "key"),
        ({"nodes_header": True}, "nodes_header"),
        ({"weight": "w", "unweighted": True}, "weight"),
        ({"source": "zz"}, "source"),
        ({"shape": "round"}, "shape"),
    ],
)
def test_useless_keywords_are_refused_under_their_python_names(options, name, file):
    with pytest.raises(hl.InputError, match=f"`{name}=`") as error:
        hl.read_graph(file("e.csv", "from,to\n0,1\n"), **options)
    assert "--" not in str(error.value).rpartition("/")[2]


def test_each_interface_names_its_own_arguments(cli):
    with pytest.raises(hl.InputError, match="`only=` names ids .*: 99"):
        hl.propagate_to_disk(*hl.example("six-nodes"), "out.npy", only=[99])
    assert "--only names ids" in cli("propagate", "--example", "six-nodes", "--only", 99, "-o", "out.npy").err
    with pytest.raises(TypeError, match="colour"):
        hl.read_graph("e.csv", colour=1)


def test_an_object_with_a_length_is_refused_at_once():
    class Endless:
        def __len__(self):
            return 6

        def __getitem__(self, i):
            return self

    with pytest.raises(hl.InputError, match="features must be"):
        hl.propagate(hl.example("six-nodes")[0], Endless())


@pytest.mark.parametrize(
    ("edges", "nodes"),
    [
        ("from,to\n1,2\nfrom,to\n", "id,x\n1,0\n2,3\n"),
        ("from,to\n1,2\n", "x,who\n0.5,1\n3,2\n"),
        ("from,to\n1,2\n", "id;x\n1;1,234\n2;2,345\n"),
        ("from,to\n1,2\n", ",id,x\n7,1,0\n8,2,3\n"),
    ],
)
def test_the_report_admits_each_assumption(edges, nodes, file):
    assert hl.read(file("e.csv", edges), nodes=file("n.csv", nodes))[0].report.notes
