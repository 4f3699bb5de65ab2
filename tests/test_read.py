import csv
import gzip
import io
import json
import pickle
import random
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import hoplens as hl
from hoplens.io.source import Source
from hoplens.io.tables import text

PATH = {("a", "b"): 1, ("b", "c"): 1}


def edges_of(graph):
    return {(str(a), str(b)): w for a, b, w in graph.to_networkx().edges(data="weight", default=1)}


def test_more_published_files(shared):
    for row in csv.DictReader((shared / "files/more/MANIFEST.tsv").read_text().splitlines(), delimiter="\t"):
        path = shared / "files/more" / row["file"]
        if row["or_refusal"]:
            with pytest.raises(hl.InputError, match=row["or_refusal"]):
                hl.read(Source("no extension", path.read_bytes()))
        else:
            graph = hl.read(path)[0]
            assert (graph.num_nodes, graph.num_edges) == (int(row["nodes"]), int(row["edges"]))


def test_published_files(shared):
    rows = list(csv.DictReader((shared / "files/MANIFEST.tsv").read_text().splitlines(), delimiter="\t"))
    expected = {row["file"]: (int(row["nodes"]), int(row["edges"])) for row in rows if row["edges"]}
    graphs = {name: hl.read(shared / "files" / name)[0] for name in expected}
    assert {name: (graph.num_nodes, graph.num_edges) for name, graph in graphs.items()} == expected
    assert graphs["foodweb-baydry.konect"].weighted and not graphs["string_interactions.tsv"].weighted
    graph, x = hl.read(shared / "files/cora.cites", nodes=shared / "files/cora.content.gz")
    assert x.shape == (2708, 1433) and graph.num_edges == 5278


@pytest.mark.parametrize("seed", range(150))
def test_random_graphs_in_random_dialects(seed, file, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(text, "BLOCK_CHARS", rng.choice([300, 1 << 20]))
    pools = [
        ["007", "7", "NA", "C#", "a b", "x,y", "p;q", 'say "hi"', "Zoë", "1e3"],
        [str(7**i) for i in range(22)],
    ]
    ids, separator = rng.choice(pools), rng.choice([",", ";", "\t", " "])
    graph = {tuple(rng.sample(ids, 2)): rng.choice([0.5, 1.25, 3]) for _ in range(60)}
    header, comma = rng.random() < 0.7, separator != "," and rng.random() < 0.5
    order = rng.sample(range(3), 3) if header else range(3)
    rows = [rng.choice([["Source", "TARGET", "Weight"], ["from", "to", "weight"]])] * header
    rows += [[a, b, str(w).replace(".", "," if comma else ".")] for (a, b), w in graph.items()]
    lines, quoting = ["# made by a test, with; marks"] * rng.randrange(2), rng.choice([csv.QUOTE_ALL, 0])
    lines += ["Links of 2026", ""] * (header and rng.randrange(2))
    pad = rng.choice(["", " "])
    for row in rows:
        cells = []
        for i in order:
            csv.writer(cell := io.StringIO(), delimiter=separator, quoting=quoting).writerow([row[i]])
            cells.append(cell.getvalue().strip())
        lines += [(separator + pad).join(cells)] + rng.choice([[]] * 9 + [[""], ['% a "note']])
    data = (rng.choice(["", "\ufeff"]) + rng.choice(["\n", "\r\n", "\r"]).join(lines)).encode()
    path = file("edges.dat", gzip.compress(data) if rng.random() < 0.3 else data)
    assert edges_of(hl.read_graph(path, directed=True, weight=None if header else "3")) == graph


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("#" * 60 + "\n# my graph [v2]\na b\nb c\n", PATH),
        ("node2,node1\nnode1,node3\n", {("node2", "node1"): 1, ("node1", "node3"): 1}),
        ("source,target\nsource,a\n", {("source", "a"): 1}),
        ("Source Gene\tTarget Gene\na\tb\nb\tc\n", PATH),
        ("caller,callee,start,end\na,b,100,160\nb,c,200,230\n", PATH),
        ("source,target\na,b\n#N/A,c\n", {("a", "b"): 1, ("#N/A", "c"): 1}),
        ("who,whom\na,b\nb,c\n", PATH),
        (",source,target\n0,a,b\n1,b,c\n", PATH),
        (",p,q\n0,a,b\n1,b,c\n", PATH),
        ("id,FromNodeId,ToNodeId\n7,a,b\n8,b,c\n", PATH),
        ("source,target\na,b\nsource,target\nb,c\n", PATH),
        ("source,target,\na,b\nb,c,\n", PATH),
        ("sep=;\nsource;target\na;b\n;;;\nb;c\n", PATH),
        ('source,target,note\na,b,"two\n# lines"\nb,c,\n', PATH),
        ("# target source\nb a\nc b\n", PATH),
        ("a b {}\nb c {'weight': 2.5, 'k': 1}\n", {("a", "b"): 1, ("b", "c"): 2.5}),
        ("source,target\n#py,#go\n# a comment\n#go,c\n", {("#py", "#go"): 1, ("#go", "c"): 1}),
        ("1,2\n#2,3\n3,4\n", {("1", "2"): 1, ("3", "4"): 1}),
        ("0x10,16\n16,+16\n-0,0\n", {("0x10", "16"): 1, ("16", "+16"): 1, ("-0", "0"): 1}),
        (f"{2**63 - 1},{-(2**63) + 1}\n", {(str(2**63 - 1), str(-(2**63) + 1)): 1}),
        (f"{2**63},{2**64 + 5}\n", {(str(2**63), str(2**64 + 5)): 1}),
        ("5,1000000000000\n", {("5", "1000000000000"): 1}),
        (
            "New York,Los Angeles\nLos Angeles,San Jose\n",
            {("New York", "Los Angeles"): 1, ("Los Angeles", "San Jose"): 1},
        ),
        ('source,target,weight\na,b,"1,234.5"\n', {("a", "b"): 1234.5}),
        ("source;target;weight\na;b;1.234\nb;c;0,5\n", {("a", "b"): 1234, ("b", "c"): 0.5}),
    ],
)
def test_awkward_edge_lists(file, content, expected):
    assert edges_of(hl.read_graph(file("e.txt", content), directed=True)) == expected


def test_both_spellings_of_an_accent_are_one_id(file):
    assert hl.read_graph(file("e.csv", "from,to\nZo\u00eb,a\nZoe\u0308,b\n")).ids.tolist() == ["Zo\u00eb", "a", "b"]


def test_a_doubtful_header_is_reported_and_can_be_overruled(file):
    path = file("e.csv", "ann,bo\ncy,di\n")
    assert "header=False" in str(hl.read_graph(path).report)
    assert (hl.read_graph(path).num_edges, hl.read_graph(path, header=False).num_edges) == (1, 2)
    assert hl.read(path, nodes=file("n.csv", "id,x\nann,1\ncy,2\n"))[0].num_edges == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('source,target\na,b\nb,"c\nc,d\n', "line 3: a quote"),
        ('source,target\n"a,b\n"b,c\n', "line 2: a quote"),
        ("# note\nsource,target\n\na,b,c\n", "line 4: 3 cells"),
        ("source,target\na,b\nc,\n", "line 3: the target is empty"),
        ('source,target,weight,n\na,b,1,"x\ny"\n\nb,c,,z\n', "line 5: the weight nan is missing"),
        ('source,target,weight\na,b,"1,234"\n', "decimal="),
        ("source,target,weight,weight\na,b,1,2\n", "two columns"),
        (gzip.compress(b"1,2\n" * 9999, mtime=0)[:-20], "truncated"),
        ("source,target\nZoë,b\n".encode("cp1252"), "encoding="),
        ("a,b\n".encode("utf-16-le"), "encoding="),
        (pickle.dumps([1]), "pickle"),
        ("", "empty"),
        ("target,weight\na,1\nb,2\n", "needs two columns"),
        ("%%MatrixMarket matrix coordinate pattern general\n1000000000000 1000000000000 1\n1 2\n", "limit"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 1000000000000\n1 2\n", "truncated"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n", "truncated"),
        ('<graphml><graph><node id="a"', "not valid"),
        (b"PAR1\x15\x04 cut short", "not valid Parquet"),
    ],
)
def test_no_silent_misread(file, content, message):
    with pytest.raises(hl.InputError, match=message) as error:
        hl.read_graph(file("bad.dat", content))
    assert "bad.dat" in str(error.value)


def test_lines_are_counted_across_blocks(file, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARS", 100)
    with pytest.raises(hl.InputError, match="line 602:"):
        hl.read_graph(file("e.csv", "source,target,note\n" + 'a,b,"x\ny"\n\n' * 200 + "c\n"))


def test_encoding_and_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("from,to\nZoë,b\n".encode("utf-16"))))
    assert hl.read_graph("-", encoding="utf-16").ids.tolist() == ["Zoë", "b"]


WRITERS = {
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "gml": nx.write_gml,
    "json": lambda g, path: path.write_text(json.dumps(nx.node_link_data(g, edges="links"))),
}


@pytest.mark.parametrize("name", WRITERS)
def test_graph_files_bring_their_node_table(name, tmp_path):
    g = nx.DiGraph()
    g.add_nodes_from([("c", {"x": 9.0}), ("a", {"x": 0.0}), ("b", {"x": 3.0}), ("alone", {"x": 1.0})])
    g.add_weighted_edges_from([("a", "b", 2.0), ("b", "a", 1.0), ("b", "c", 1.0)])
    WRITERS[name](g, tmp_path / "graph")
    graph, x = hl.read(tmp_path / "graph")
    assert dict(zip(graph.ids, hl.propagate(graph, x)[:, 0], strict=True)) == {
        "c": 6,
        "a": 2,
        "b": 3,
        "alone": 1,
    }
    assert "declared directed" in str(graph.report)


def test_other_formats(tmp_path, file):
    edges, nodes = (
        pd.DataFrame({"To": [2, 3], "From": [1, 2]}),
        pd.DataFrame({"x": [9, 0, None]}, index=[3, 1, 2]),
    )
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        nodes.to_excel(book, sheet_name="Nodes")
        edges.to_excel(book, sheet_name="Edges", index=False, startrow=2, startcol=1)
    edges.to_parquet(tmp_path / "e.parquet")
    nodes.to_parquet(tmp_path / "n.parquet")
    for e, n in ("book.xlsx", "book.xlsx"), ("e.parquet", "n.parquet"):
        graph, x = hl.read(tmp_path / e, nodes=tmp_path / n, directed=True)
        assert edges_of(graph) == {("1", "2"): 1, ("2", "3"): 1} and graph.ids.tolist() == [3, 1, 2]
        np.testing.assert_array_equal(x[:, 0], [9, 0, np.nan])
    sparse.save_npz(tmp_path / "a.npz", sparse.csr_array([[0, 2], [0, 0]]))
    assert edges_of(hl.read_graph(tmp_path / "a.npz", directed=True)) == {("0", "1"): 2}
    graph = hl.read_graph(file("g.sif", "a pp b c\nlone\n"))
    assert edges_of(graph) == {("a", "b"): 1, ("a", "c"): 1} and graph.num_nodes == 4


def test_headers_in_comments_and_rows_that_look_like_comments(file):
    edges = file("e.csv", "# source,target\n1,2\n#2,9\n2,3\n")
    dataset = hl.read_dataset(edges, nodes=file("n.csv", "#,age,label\n1,30,0\n2,40,1\n3,50,0\n"), header=True)
    assert (dataset.graph.num_edges, dataset.columns) == (2, ["age"])
    assert "'#2,9' were skipped as comments" in str(dataset.graph.report)


def test_two_headers_do_not_vouch_for_each_other(file):
    nodes = file("n.csv", "country,2019\nCH,1\nDE,2\nFR,3\n")
    dataset = hl.read_dataset(file("e.csv", "country,partner\nCH,DE\nDE,FR\n"), nodes=nodes)
    assert (dataset.graph.ids.tolist(), dataset.columns) == (["CH", "DE", "FR"], ["2019"])


def test_a_leftover_index_is_not_taken_for_the_ids(file, tmp_path):
    edges, table = file("e.csv", "0,1\n1,2\n"), pd.DataFrame({"node": [2, 0, 1], "x": [9.0, 0, 3]})
    table.iloc[[1, 0, 2]].to_parquet(tmp_path / "n.parquet")
    graph, x = hl.read(edges, nodes=tmp_path / "n.parquet")
    assert (graph.ids.tolist(), x.tolist()) == ([0, 2, 1], [[0], [9], [3]])
    assert hl.read(edges, nodes=file("n.csv", table.to_csv()))[0].ids.tolist() == [2, 0, 1]
    assert hl.propagate(graph, table).to_dict("list") == {"node": [2, 0, 1], "x": [6, 1.5, 4]}
    table = table.rename(columns={"node": "who"})
    for call in lambda: hl.read(edges, nodes=file("n.csv", table.to_csv())), lambda: hl.propagate(graph, table):
        with pytest.raises(hl.InputError, match="'who'"):
            call()


def test_parquet_parts_of_different_types(file, tmp_path):
    (tmp_path / "parts").mkdir()
    pd.DataFrame({"id": [0], "x": [1]}).to_parquet(tmp_path / "parts/0.parquet")
    pd.DataFrame({"id": [1], "x": [0.5]}).to_parquet(tmp_path / "parts/1.parquet")
    assert hl.read(file("e.csv", "0,1\n"), nodes=tmp_path / "parts")[1].tolist() == [[1], [0.5]]


def test_pickled_arrays_are_refused(tmp_path, file):
    np.save(tmp_path / "x.npy", np.array([{}, {}]))
    with pytest.raises(hl.InputError, match="pickled"):
        hl.read(file("e.csv", "0,1\n"), features=tmp_path / "x.npy")


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("a,0\nb,3\nc,9\n", ["2"]),
        (",x\na,0\nb,3\nc,9\n", ["x"]),
        ("Node ID\tx\na\t0\nb\t3\nc\t9\n", ["x"]),
        ("town,2026\na,0\nb,3\nc,9\n", ["2026"]),
        (",id,Label,x,split\n0,a,1,0,1\n1,b,2,3,1\n2,c,1,9,2\n", ["x"]),
        ("Survey,\n\nname,x\na,0\nb,3\nc,9\n", ["x"]),
    ],
)
def test_node_tables(file, content, columns):
    dataset = hl.read_dataset(file("e.csv", "a,b\nb,c\n"), nodes=file("n.csv", content))
    assert (dataset.columns, dataset.x.tolist()) == (columns, [[0], [3], [9]])


def test_the_report_counts_everything_and_is_short_when_all_is_well(file):
    edges = file("e.csv", "source,target\n7,8\n8,7\n8,8\n8,9\n")
    report = hl.read(edges, nodes=file("n.csv", "id,x,town\n7,NA,Oslo\n8,1,Bern\n007,2,Lyon\n"))[0].report
    counts = report.merged, report.loops, report.isolated, report.only_in_edges, report.only_in_table
    assert (counts, report.missing_cells, report.skipped_columns) == ((1,) * 5, 1, ("town",))
    assert hl.read_graph(file("e.csv", "source,target\n7,8\n")).report.lines() == []
