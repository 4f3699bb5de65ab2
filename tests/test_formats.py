"""Formats other than text tables, and the types that they keep."""

import json
import uuid
import zipfile

import anndata
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse
from scipy.io import savemat
from test_read import PATH, edges_of

import hoplens as hl

CHAIN = np.array([[0, 2, 0], [0, 0, 1], [0, 0, 0.0]])


@pytest.fixture
def path_edges(file):
    return file("e.csv", "source,target\n0,1\n1,2\n")


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def test_cells_keep_their_types(tmp_path, path_edges, file):
    rows = [["id", "x", "y", "on"], [0, 1.234, "3,4", True], [1, 2.345, 1, False], [2, 3.456, "NA", True]]
    x = hl.read(path_edges, nodes=workbook(tmp_path / "n.xlsx", rows))[1]
    np.testing.assert_array_equal(x, [[1.234, 3.4, 1], [2.345, 1, 0], [3.456, np.nan, 1]])
    long = 1234567890123456
    assert hl.read_graph(workbook(tmp_path / "e.xlsx", [["from", "to"], [long, 7]])).ids.tolist() == [7, long]
    for cell, message in ("#DIV/0!", "line 3: the column 'x' holds '#DIV/0!'"), ("=B2*2", "line 3.*no stored value"):
        with pytest.raises(hl.InputError, match=message):
            hl.read(path_edges, nodes=workbook(tmp_path / "n.xlsx", [["id", "x"], [0, 1], [1, cell], [2, 3]]))


@pytest.mark.parametrize("ids", [range(3), [0, 1, 2], [2, 0, 1]])
@pytest.mark.parametrize("name", ["id", "person"])
def test_the_pandas_index_of_a_parquet_file(ids, name, tmp_path, path_edges):
    pd.DataFrame({"rank": [1, 2, 0]}, pd.Index(ids, name=name)).to_parquet(tmp_path / "n.parquet")
    graph, x = hl.read(path_edges, nodes=tmp_path / "n.parquet")
    assert (graph.ids.tolist(), x.tolist()) == (list(ids), [[1], [2], [0]])


def test_parquet_folders(tmp_path):
    (tmp_path / "edges/_temporary/0").mkdir(parents=True)
    for name in "edges/part-0.parquet", "edges/_temporary/0/part-0.parquet":
        pd.DataFrame({"src": [0], "dst": [1], "weight": [2.0]}).to_parquet(tmp_path / name)
    table = pd.DataFrame({"id": [0, 1], "x": [5, 7], "split": ["train", "test"]})
    table.to_parquet(tmp_path / "nodes", partition_cols=["split"])
    dataset = hl.read_dataset(tmp_path / "edges", nodes=tmp_path / "nodes")
    assert list(edges_of(dataset.graph).values()) == [2]
    assert dict(zip(dataset.graph.ids, dataset.split, strict=True)) == {0: "train", 1: "test"}


def test_list_columns_and_uuids(tmp_path, file):
    ids = [uuid.UUID(int=i) for i in (1, 2)]
    edges, path = file("e.csv", f"from,to\n{ids[0]},{ids[1]}\n"), tmp_path / "n.parquet"
    table = pa.table({"id": pa.array([i.bytes for i in ids], pa.uuid()), "e": [[1.0, 2.0], None], "tags": [["a"], []]})
    parquet.write_table(table, path)
    dataset = hl.read_dataset(edges, nodes=path)
    assert (dataset.graph.num_nodes, dataset.columns) == (2, ["e_0", "e_1"])
    np.testing.assert_array_equal(dataset.x, [[1, 2], [np.nan, np.nan]])
    with pytest.raises(hl.InputError, match="not one value a node"):
        hl.read(edges, nodes=path, label="tags")


def test_gexf_defaults_mutual_edges_and_short(file):
    text = """<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph defaultedgetype="directed">
    <attributes class="node"><attribute id="0" title="age" type="short"/></attributes>
    <attributes class="edge"><attribute id="1" title="w" type="float"><default>3</default></attribute></attributes>
    <nodes><node id="a"><attvalues><attvalue for="0" value="7"/></attvalues></node><node id="b"/><node id="c"/></nodes>
    <edges><edge source="a" target="b" type="mutual"/><edge source="b" target="c"/></edges></graph></gexf>"""
    graph, x = hl.read(file("g", text), directed=True, weight="w")
    assert edges_of(graph) == {("a", "b"): 3, ("b", "a"): 3, ("b", "c"): 3} and x[0, 0] == 7


def test_where_yed_draws_a_node_is_no_feature(file):
    text = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">
    <key for="node" id="d" yfiles.type="nodegraphics"/><graph edgedefault="undirected">
    <node id="a"><data key="d"><y:ShapeNode><y:Geometry x="1" y="2"/></y:ShapeNode></data></node></graph></graphml>"""
    assert hl.read(file("g", text))[1] is None


def test_matrix_market_numbers(file):
    banner = "%%MatrixMarket matrix coordinate {} general\n2 2 1\n1 2 {}\n"
    assert edges_of(hl.read_graph(file("m", banner.format("real", "1.5D+02")))) == {("1", "2"): 150}
    for field, value in ("integer", "1.5"), ("real", "1,5"):
        with pytest.raises(hl.InputError, match=f"line 3: '{value}'"):
            hl.read_graph(file("m", banner.format(field, value)))


@pytest.mark.parametrize(
    "body",
    [
        "*Arcs\n1 2\n*Arcs :2\n2 3 1 c Blue\n",
        "*Arcslist\n1 2\n2 3\n*Edges\n",
        "*Matrix\n0 1 0\n0 0 1.0\n0 0 0\n",
    ],
)
def test_pajek(body, file):
    text = '% a path\n*Vertices 3\n1 "a" 0.1 0.2 0.5\n2 b\n3 "c"\n' + body
    graph, x = hl.read(file("g", text), directed=True)
    assert edges_of(graph) == PATH and x is None
    assert hl.read_graph(file("g", "*Vertices 4\n*Edges\n1 2 0.5\n")).summary().startswith("4 nodes, 1 edge")
    with pytest.raises(hl.InputError, match="none of the 3"):
        hl.read_graph(file("g", text + "*Arcs\n1 9\n"))


def test_cytoscape_json(file):
    g = nx.DiGraph(list(PATH))
    nx.set_node_attributes(g, {"a": 0, "b": 3, "c": 9}, "x")
    data = nx.cytoscape_data(g)
    for form in data, data["elements"], [*data["elements"]["nodes"], *data["elements"]["edges"]]:
        graph, x = hl.read(file("g", json.dumps(form)), directed=True)
        assert edges_of(graph) == PATH and x.tolist() == [[0], [3], [9]]


def test_matlab(tmp_path):
    path = tmp_path / "g.mat"
    savemat(path, {"network": sparse.csc_array(CHAIN), "Attributes": np.ones((3, 2)), "group": np.eye(2)[[0, 1, 1]]})
    dataset = hl.read_dataset(path, directed=True)
    assert edges_of(dataset.graph) == {("0", "1"): 2, ("1", "2"): 1}
    assert (dataset.x.shape, dataset.labels.tolist()) == ((3, 2), ["1", "2", "2"])
    savemat(path, {"Problem": {"A": CHAIN, "B": CHAIN.T, "name": "chain"}})
    with pytest.raises(hl.InputError, match="'Problem.A', 'Problem.B' with `key=`"):
        hl.read_graph(path)
    assert ("1", "0") in edges_of(hl.read_graph(path, key="Problem.B", directed=True))


def cells():
    obs = pd.DataFrame({"kind": pd.Categorical(["T", "B", "B"])}, ["a", "b", "c"])
    graphs = {"connectivities": sparse.csr_matrix(CHAIN.T > 0), "distances": sparse.csr_matrix(CHAIN)}
    return anndata.AnnData(sparse.csr_matrix([[0.0], [3], [9]]), obs, pd.DataFrame(index=["gene"]), obsp=graphs)


def test_anndata(tmp_path, file):
    cells().write_h5ad(tmp_path / "cells.h5ad")
    dataset = hl.read_dataset(tmp_path / "cells.h5ad", label="kind", directed=True)
    assert (edges_of(dataset.graph), dataset.columns, dataset.labels.tolist()) == (PATH, ["gene"], ["T", "B", "B"])
    other = hl.read_dataset(tmp_path / "cells.h5ad", nodes=file("n.csv", "id,label\nc,1\na,2\nb,1\n"))
    assert other.x.toarray().tolist() == [[9], [0], [3]]
    by_name = hl.Graph.from_edges([("a", "b"), ("b", "c")], nodes=["c", "b", "a"])
    for graph in by_name, hl.Graph.from_edges([(0, 1), (1, 2)]):
        assert hl.propagate(graph, cells()).tolist() == [[1.5], [4], [6]]


def test_other_files_are_refused_by_name(cli, file, tmp_path):
    with zipfile.ZipFile("data", "w") as archive:
        archive.writestr("edges.csv", "1,2\n")
    np.savez("dense.npz", a=np.ones(3), b=np.ones(3))
    for path, name in (file("picture", b"\x89PNG\r\n\x1a\n\xff"), "PNG"), ("data", "zip"), ("dense.npz", ".npz"):
        result = cli("info", path)
        assert result.status == 2 and name in result.err and "--encoding" not in result.err


def test_features_in_text_and_json(file, path_edges):
    for content in "0\n3\n9\n", "x\n0\n3\n9\n", "[[0], [3], [9]]":
        assert hl.read(path_edges, features=file("x", content))[1].tolist() == [[0], [3], [9]]
    table = file("x", "node,x\n2,9\n0,0\n1,3\n")
    with pytest.raises(hl.InputError, match="nodes="):
        hl.read(path_edges, features=table)
    assert hl.read(path_edges, nodes=table)[1].tolist() == [[9], [0], [3]]


@pytest.mark.parametrize("spell", [json.dumps, lambda rows: "\r\n\r\n".join(map(json.dumps, rows))])
def test_json_records_serve_as_edges_and_as_nodes(spell, file):
    edges = [{"source": 7, "target": "007", "weight": 1.234}, {"weight": 2, "target": 2**70, "source": "007"}]
    nodes = [{"id": "007", "x": 1.234, "v": [1, 2]}, {"id": 7, "x": None, "v": [3, 4]}, {"id": 2**70, "v": [5, 6]}]
    graph, x = hl.read(file("e", spell(edges)), nodes=file("n", spell(nodes)), directed=True)
    assert edges_of(graph) == {("7", "007"): 1.234, ("007", str(2**70)): 2}
    np.testing.assert_array_equal(x, [[1.234, 1, 2], [np.nan, 3, 4], [np.nan, 5, 6]])


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('{"source": "b"}', "line 4: the target is empty"),
        ('{"source": ', "line 4 is not valid"),
        ("3", "line 4: a row"),
    ],
)
def test_a_bad_json_line_is_named(last, message, file):
    first = '{"source": "a", "target": "b"}\n'
    assert hl.read_graph(file("e.jsonl", first)).num_edges == 1
    with pytest.raises(hl.InputError, match=message):
        hl.read_graph(file("e", f"{first}{first}\n{last}\n"))


@pytest.mark.parametrize(("names", "ids"), [("abc", ["a", "b", "c"]), ([71, 3, 4], [3, 4, 71]), ("aab", [71, 72, 73])])
def test_cytoscape_desktop_names_its_numbered_nodes(names, ids, file):
    nodes = [{"data": {"id": str(i), "SUID": i, "name": n, "shared_name": n, "x": i}} for i, n in enumerate(names, 71)]
    edges = [{"data": {"id": "80", "source": "71", "target": "72"}}]
    data = hl.read_dataset(file("g.cyjs", json.dumps({"elements": {"nodes": nodes, "edges": edges}})))
    assert sorted(data.graph.ids.tolist()) == ids and data.columns == ["x"]
    assert data.graph.degrees.tolist() == [1, 1, 0]


def test_networkx_numbers_stay_the_ids_in_cytoscape_json(file):
    g = nx.path_graph(3)
    nx.set_node_attributes(g, dict(enumerate("abc")), "name")
    assert hl.read_graph(file("g", json.dumps(nx.cytoscape_data(g)))).ids.tolist() == [0, 1, 2]


@pytest.mark.parametrize("scope", ["", 'for="all"'])
def test_a_graphml_default_needs_no_scope(scope, file):
    text = f"""<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
    <key id="w" {scope} attr.name="weight" attr.type="double"><default>2.5</default></key>
    <key id="x" {scope} attr.name="x" attr.type="int"><default>7</default></key>
    <graph edgedefault="directed"><node id="a"><data key="x">1</data></node><node id="b"/><node id="c"/>
    <edge source="a" target="b"/><edge source="b" target="c"><data key="w">4</data></edge></graph></graphml>"""
    graph, x = hl.read(file("g", text), directed=True)
    assert edges_of(graph) == {("a", "b"): 2.5, ("b", "c"): 4} and x.tolist() == [[1], [7], [7]]
