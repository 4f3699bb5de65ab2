"""What shape a table is: it is read back the same or refused, never as another graph."""

import random

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from test_read import PATH, edges_of

import hoplens as hl
from hoplens.io.source import Source


def read(text, **options):
    return hl.read_graph(Source("table", text.encode()), **options)


def random_graph(rng):
    count = rng.choice([5, 8, 20, 60])
    names = rng.choice([range(count), range(1, count + 1), rng.sample(range(10**6), count), None])
    names = [f"n{i}" for i in range(count)] if names is None else [str(name) for name in names]
    pairs = {tuple(rng.sample(names, 2)) for _ in range(rng.choice([2, 4]) * count)}
    return names, sorted(pairs) if rng.random() < 0.5 else rng.sample(sorted(pairs), len(pairs))


EXTRA = {
    "when": lambda rng, i: 1_700_000_000 + 60 * i,
    "day": lambda rng, i: f"2026-01-{rng.randint(1, 28):02}",
    "tick": lambda rng, i: 20 * (i // 3) + 100,
    "n": lambda rng, i: i + 1,
    "ref": lambda rng, i: f"E{i}",
    "how": lambda rng, i: rng.choice(["knows", "likes", "sues"]),
    "size": lambda rng, i: round(rng.random() * 9, 3),
    "stars": lambda rng, i: rng.randint(1, 5),
    "one": lambda rng, i: 1,
}


def as_edges(rng, names, pairs):
    columns = [("p", [a for a, _ in pairs]), ("q", [b for _, b in pairs])]
    for name in rng.sample(sorted(EXTRA), rng.randint(1, 3)):
        columns.insert(rng.randint(0, len(columns)), (name, [str(EXTRA[name](rng, i)) for i in range(len(pairs))]))
    rows = list(zip(*(cells for _, cells in columns), strict=True))
    return ([[name for name, _ in columns]] if rng.random() < 0.5 else []) + rows, dict.fromkeys(pairs, 1)


def as_matrix(rng, names, pairs):
    weights = {pair: rng.choice([1, 2, 0.5]) for pair in pairs} if rng.random() < 0.5 else dict.fromkeys(pairs, 1)
    if rng.random() < 0.5:
        weights = {end: weights[pair] for pair in weights for end in (pair, pair[::-1])}
    rows = [[str(weights.get((a, b), 0)) for b in names] for a in names]
    has_top, has_side = rng.random() < 0.5, rng.random() < 0.5
    if has_side:
        rows = [[name, *row] for name, row in zip(names, rows, strict=True)]
    if has_top:
        rows.insert(0, rng.choice([[""], ["id"], []]) * has_side + names)
    if not has_top and not has_side:
        weights = {(str(names.index(a)), str(names.index(b))): w for (a, b), w in weights.items()}
    return rows, weights


def as_lists(rng, names, pairs):
    if rng.random() < 0.3:
        pairs = [(a, b) for a in names for b in rng.sample([name for name in names if name != a], 3)]
    rows = [[name, *(b for a, b in pairs if a == name)] for name in names]
    return [row for row in rows if len(row) > 1] if rng.random() < 0.3 else rows, dict.fromkeys(pairs, 1)


@pytest.mark.parametrize(("form", "least_read"), [(as_edges, 0.45), (as_matrix, 0.95), (as_lists, 0.4)])
def test_a_random_graph_is_read_back_the_same_or_refused(form, least_read):
    trials, taken = 400, 0
    for seed in range(trials):
        rng = random.Random(seed)
        rows, expected = form(rng, *random_graph(rng))
        separator = rng.choice(",;\t" if "" in rows[0] else ",;\t ")
        text = "".join(separator.join(row) + "\n" for row in rows)
        try:
            graph = read(text, directed=True)
        except hl.InputError as error:
            assert "`shape=" in str(error), (seed, text)
            if form is as_edges:
                continue
            graph = read(text, directed=True, shape=form.__name__.removeprefix("as_"))
        else:
            taken += 1
            assert graph.report.notes
        assert edges_of(graph) == expected, (seed, text)
    assert taken >= least_read * trials


@pytest.mark.parametrize(
    "text",
    [
        '"","a","b","c"\n"a",0,1,0\n"b",0,0,1\n"c",0,0,0\n',
        "Who talks to whom,,,\n,c,a,b\na,,,1\nb,1,,\nc,,,\n",
        "a,b,c\nFALSE,TRUE,FALSE\nFALSE,FALSE,TRUE\nFALSE,FALSE,FALSE\n",
        "head,relation,tail\na,r,b\nb,r,c\n",
        "a\tnear\tb\nb\tnear\tc\n",
        "date,who,whom\n2026-01-01,a,b\n2026-01-02,b,c\n",
        "who,whom,from,to\na,b,2001,2005\nb,c,2003,2005\n",
        "pathway_id,from_stop_id,to_stop_id,mode\np1,a,b,walk\np2,b,c,lift\n",
        "hash,block,from_address,to_address,value\n0x1,7,a,b,5\n0x1,7,b,c,6\n",
        "flow,port,ipDst,ipSrc\nf1,80,b,a\nf2,80,c,b\n",
        "who,whom,valid_from,valid_to\na,b,2001-01-01,2005-01-01\nb,c,2003-01-01,2005-01-01\n",
        "who,whom,from_town,to_town\na,b,Bern,Oslo\nb,c,Rome,Lyon\n",
        "Target Gene,Source Gene\nb,a\nc,b\n",
    ],
)
def test_forms_of_one_path(text):
    assert edges_of(read(text, directed=True)) == PATH


@pytest.mark.parametrize(
    "text",
    ["a: b c\nb: c\nc:\n", "node,friends\na,b;c\nb,c\nc,\n", "a,\"['b', 'c']\"\nb,['c']\nc,[]\n", "a,b,c\nb,c,\nc,,\n"],
)
def test_forms_of_lists(text):
    assert edges_of(read(text, directed=True)) == {**PATH, ("a", "c"): 1}


@pytest.mark.parametrize(
    "text",
    ["1,16,100\n1,19,100\n1,4,100\n", "0,2,1\n0,5,1\n0,7,1\n", "2,0,1700000000\n4,0,1700000060\n5,0,1700000120\n"],
)
def test_a_small_star_with_a_third_column_is_no_matrix(text):
    assert sorted(read(text).degrees) == [1, 1, 1, 3]


def test_what_libraries_write(tmp_path):
    g = nx.karate_club_graph()
    nx.write_adjlist(g, tmp_path / "lists")
    frame = nx.to_pandas_adjacency(g, weight=None)
    frame.to_csv(tmp_path / "both")
    frame.to_csv(tmp_path / "top", index=False)
    frame.to_excel(tmp_path / "book.xlsx")
    frame.rename(columns=str).to_parquet(tmp_path / "parquet")
    np.savetxt(tmp_path / "bare", frame.to_numpy())
    np.save(tmp_path / "array.npy", frame.to_numpy())
    np.savez(tmp_path / "dense.npz", a=frame.to_numpy())
    np.savetxt(tmp_path / "floats", np.array(g.edges))
    pd.DataFrame({"node": list(g), "neighbours": [list(g[v]) for v in g]}).to_parquet(tmp_path / "list column")
    for path in tmp_path.iterdir():
        assert set(map(frozenset, hl.read_graph(path).to_networkx().edges)) == set(map(frozenset, g.edges)), path.name


def test_evidence_comes_from_all_over_a_long_sorted_file():
    rng = np.random.default_rng(0)
    sources, targets = np.sort(rng.integers(0, 30_000, 200_000)), rng.integers(0, 30_000, 200_000)
    table = pd.DataFrame({"u": sources, "v": targets, "w": rng.integers(1, 300, 200_000), "n": range(200_000)})
    expected = hl.Graph.from_edges(table[["u", "v"]]).num_edges
    for order in "uvw", "nuv":
        assert read(table[list(order)].to_csv(index=False, header=False)).num_edges == expected


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("0,1,0\n1,0,0\n0,0,1\n1,1,0\n0,1,1\n", "bipartite=True"),
        (",oak,ash,elm\nnorth,3,1,4\nsouth,1,5,9\n", "bipartite=True"),
        ("name,income\nann,1.5\nbo,2.25\ncy,7.1\n", "nodes="),
        ("5 6\n1 2\n2 3\n3 4\n4 5\n5 1\n1 3\n", "header=True"),
        ("customer,product\n1,1\n2,1\n", "bipartite=False"),
        ("a,b\n1.23457E+11,7\n", "text_ids=True"),
        ("4 3\n2\n1 3\n2 4\n3\n", "METIS"),
        ("0 3 towns ID\n1 2 0.5\n2 1 0.5\n", "GWT"),
        ("c a path\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ("graph {\n a -- b\n}\n", "DOT"),
        ("%PDF-1.7\n", "PDF"),
        ("<!DOCTYPE html>\n<html>", "HTML"),
    ],
)
def test_refusals_name_the_remedy(text, remedy):
    with pytest.raises(hl.InputError, match=remedy):
        read(text)


def test_two_kinds_of_node(file, tmp_path):
    ratings = "userId,movieId\n1,1\n2,1\n"
    assert edges_of(read(ratings, bipartite=True, directed=True)) == {
        ("userId:1", "movieId:1"): 1,
        ("userId:2", "movieId:1"): 1,
    }
    assert read(ratings, bipartite=False).num_nodes == 2
    assert hl.convert(file("r.csv", ratings), tmp_path / "g.hop", bipartite=True).num_nodes == 3
    for header in "user_id,friend_id", "follower,followee", "paper_id,cited_paper_id":
        assert read(f"{header}\n1,2\n2,3\n").num_nodes == 3
    assert read("userId,movieId\n1,10\n2,10\n").ids.tolist() == [1, 2, 10]
    assert read("% bip unweighted\n1 1\n2 1\n").num_nodes == 3
    assert read(",oak,ash,elm\nnorth,3,0,4\nsouth,1,5,0\n", bipartite=True).summary().startswith("5 nodes, 4 edges")


def test_ids_spelled_as_floats(file, tmp_path):
    path = file("e.csv", "from,to\n1,2.0\n2,1e+05\n")
    for graph in hl.read_graph(path), hl.convert(path, tmp_path / "g.hop"):
        assert graph.ids.tolist() == [1, 2, 100_000] and "floats" in str(graph.report)
    assert hl.read_graph(path, text_ids=True).num_nodes == 4
    assert read("from,to\n1.0,1.5\n2.0,1.0\n").ids.tolist() == ["1.0", "1.5", "2.0"]


@pytest.mark.parametrize("ids", [[2, 0, 1], [3, 1, 2], ["a", "b", "c"]])
def test_a_bare_matrix_takes_the_ids_of_a_table(ids, file):
    nodes = file("n.csv", "id,x\n" + "".join(f"{node},1\n" for node in ids))
    graph = hl.read(file("m.csv", "0,1,0\n1,0,1\n0,1,0\n"), nodes=nodes)[0]
    assert graph.ids[graph.degrees == 2].tolist() == [sorted(ids)[1]] and graph.num_nodes == 3


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        (
            "Links of 2026\nto;from;weight\nb;a;0,5\n",
            "a row for each edge, from column 'from' to 'to'; weights in 'weight'; a header; a title on line 1; "
            "split by semicolons with decimal commas",
        ),
        ("1 2\n2 3\n", "a row for each edge, from column '1' to '2'; no header; split by spaces"),
        (",a,b\na,0,1\nb,1,0\n", "an adjacency matrix; names beside the rows; a header; split by commas"),
        ("a\tb\tc\nb\tc\nc\n", "lists of neighbours; no header; split by tabs"),
    ],
)
def test_the_layout_is_reported_and_printed(text, layout, cli, file):
    assert read(text).report.layout == layout
    assert f"layout      {layout}\n" in cli("info", file("e.txt", text)).out


@pytest.mark.parametrize("separator", " \t,")
@pytest.mark.parametrize("quote", ['"', ""])
def test_what_r_writes_with_row_names(separator, quote, file):
    def written(name, text):
        return file(name, text.replace(" ", separator).replace("'", quote))

    edges = written("e", "'from' 'to' 'weight'\n'1' 'a' 'b' 1\n'2' 'b' 'c' 1\n")
    for nodes in (
        "'x' 'y'\n'c' 9 1\n'a' 0 2\n'b' 3 3\n",
        "'id' 'x' 'y'\n'1' 'c' 9 1\n'2' 'a' 0 2\n'3' 'b' 3 3\n",
        "'gene' 'x' 'y'\n'4' 'c' 9 1\n'2' 'a' 0 2\n'7' 'b' 3 3\n",
    ):
        data = hl.read_dataset(edges, nodes=written("n", nodes), directed=True)
        assert edges_of(data.graph) == PATH and "row names" in str(data.graph.report)
        assert (data.columns, data.x.tolist()) == (["x", "y"], [[9, 1], [0, 2], [3, 3]])
    numbered = written("e", "'p' 'q'\n'1' 1 2\n'2' 2 3\n'3' 3 1\n")
    assert set(edges_of(hl.read_graph(numbered, directed=True))) == {("1", "2"), ("2", "3"), ("3", "1")}
    matrix = written("m", "'a' 'b' 'c'\n'a' 0 1 0\n'b' 0 0 1\n'c' 0 0 0\n")
    assert edges_of(hl.read_graph(matrix, directed=True)) == PATH


@pytest.mark.parametrize("stray", ["Total,1,2,1", "Source: a survey", "Source: a survey,,,", "see,the,notes,below"])
@pytest.mark.parametrize(
    "matrix",
    [
        ",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n",
        "id,1,2,3\n1,0,1,0\n2,1,0,1\n3,0,1,0\n",
        "a,b,c,d\n0,1,0,0\n1,0,1,0\n0,1,0,1\n0,0,1,0\n",
        "0,1,0,0\n1,0,1,0\n0,1,0,1\n0,0,1,0\n",
        pd.DataFrame(np.eye(250, k=1, dtype=int)).to_csv(),
    ],
    ids=["names", "numbers", "top", "bare", "long"],
)
def test_a_stray_row_below_a_matrix_is_named(matrix, stray):
    with pytest.raises(hl.InputError, match=f"line {len(matrix.splitlines()) + 1}: the matrix is complete") as caught:
        read(f"{matrix}{stray}\n")
    assert "bipartite" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,0,1,0\nb,1,0,1\nc,0,1,0\nSource: a survey\n", {}),
        ("a,0,1,0\nb,1,0,1\nc,0,1,0\nTotal,1,2,1\n", {"shape": "matrix"}),
        (",a,b\na,0,1\nb,1,0\n2\n", {}),
    ],
)
def test_a_last_row_that_may_be_stray_is_named(text, options):
    with pytest.raises(hl.InputError, match="line 4"):
        read(text, **options)


def test_lists_are_advised_only_where_a_table_could_be_them(file):
    with pytest.raises(hl.InputError, match="n.csv, line 3: 2 cells where the table has 3[^`]*$"):
        hl.read(file("e.csv", "from,to\na,b\n"), nodes=file("n.csv", "id,x,y\na,1,2\nb,3\n"))
    with pytest.raises(hl.InputError, match="line 2: 3 cells where the table has 2.*a name[^`]*$"):
        read("source,target\na,b,5\nb,c,6\n")
    with pytest.raises(hl.InputError, match='line 3.*shape="lists"'):
        read("a b\nb c\nc x y\n")


def test_a_missing_end_from_r_is_reported():
    text = '"from","to"\n"a","b"\n"b",NA\n"c",NA\n'
    (note,) = read(text).report.notes
    assert "line 3: NA without quotes" in note and "`text_ids=True`" in note
    assert not read(text, text_ids=True).report.notes
    assert not read(text.replace("NA", '"NA"')).report.notes
    assert "NA without" not in str(read('"from","to","x"\n"a","b",NA\n').report)


@pytest.mark.parametrize(("no", "yes"), [(0, 1), ("FALSE", "TRUE")])
def test_a_column_that_says_which_pairs_are_edges_is_pointed_to(no, yes):
    text = f"from,to,edge\na,b,{yes}\na,c,{no}\nb,c,{yes}\n"
    assert '`weight="edge"`' in str(read(text).report)
    assert edges_of(read(text, weight="edge", directed=True)) == PATH
    assert "means no edge" not in str(read(text, unweighted=True).report)
