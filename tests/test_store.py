import io
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference

import hoplens as hl
from hoplens.graph import csr
from hoplens.graph.graph import Graph
from hoplens.io.store import build as store_build
from hoplens.io.store import file as store
from hoplens.io.tables import text

STORED = Path(__file__).with_name("stored") / "graph-v1.hop"


def assert_same(stored, expected):
    assert (stored.ids.tolist(), stored.summary()) == (expected.ids.tolist(), expected.summary())
    for ours, theirs in zip(stored.csr, expected.csr, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("seed", range(24))
def test_a_streamed_conversion_equals_reading_in_memory(seed, tmp_path, monkeypatch):
    for module, name, size in (
        (csr, "_RANGE", 9),
        (store_build, "_MOST_RUN", 20),
        (text, "BLOCK_CHARS", 99),
        (store, "_BLOCK", 64),
    ):
        monkeypatch.setattr(module, name, size)
    _, pairs, weights, directed = reference.random_edges(seed, 40)
    names = [np.arange(40), np.arange(40) * 10**11 - 5, np.array([*map(str, range(36)), "007", "é", "a b", "x"])][
        seed % 3
    ]
    frame = pd.DataFrame(names[pairs], columns=["source", "target"])
    frame = frame if weights is None else frame.assign(weight=weights)
    source = tmp_path / "edges"
    if seed < 12:
        frame.to_csv(source, index=False)
    elif weights is None and seed % 3 < 2:
        np.save(source := tmp_path / "edges.npy", names[pairs].T)
    else:
        source.mkdir()
        frame[::2].to_parquet(source / "0.parquet", index=False)
        frame[1::2].to_parquet(source / "1.parquet", index=False)
    expected = hl.read_graph(source, directed=directed)
    hl.convert(source, tmp_path / "g.hop", directed=directed)
    stored = hl.read_graph(tmp_path / "g.hop")
    assert_same(stored, expected)
    assert stored.report == expected.report
    assert_same(pickle.loads(pickle.dumps(stored)), expected)
    assert stored.positions(expected.ids[::-1]).tolist() == list(range(stored.num_nodes))[::-1]

    pd.DataFrame({"id": names[::-1], "x": range(40)}).to_csv(tmp_path / "n.csv", index=False)
    joined = hl.read(source, nodes=tmp_path / "n.csv", directed=directed)[0]
    assert_same(hl.read(tmp_path / "g.hop", nodes=tmp_path / "n.csv")[0], joined)
    assert_same(hl.convert(tmp_path / "g.hop", tmp_path / "h.hop", nodes=tmp_path / "n.csv"), joined)


@pytest.mark.parametrize(
    "content", ["who,whom\n1,2\n", "ann,bo\ncy,di\n", "ann,bo\n" + "cy,di\n" * 300 + "bo,cy\n", "from,to\n"]
)
def test_a_doubtful_header_is_settled_alike(content, file, tmp_path):
    assert_same(hl.convert(file("e.csv", content), tmp_path / "g.hop"), hl.read_graph(tmp_path / "e.csv"))


def test_a_pipe_is_converted_through_a_scratch_file(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1,2\n2,3\n")))
    assert cli("convert", "-", "-o", "g.hop", "--json").json["edges"] == 2
    assert [path.name for path in Path().iterdir()] == ["g.hop"]


def test_a_store_of_version_1_opens_in_every_command(cli, file):
    graph = hl.read_graph(STORED)
    assert graph.ids.tolist() == ["007", "a", "é"] and graph.directed
    assert hl.propagate(graph, [3, 0, 9]).tolist() == [3, 2, 8]
    assert cli("info", STORED, "--json").json["edges"] == 2
    assert (
        len(cli("diagnose", STORED, "--nodes", file("n.csv", "id,x\na,1\né,2\n007,0\n"), "--json").json["variance"])
        == 17
    )


def test_damage_is_refused(file):
    good = STORED.read_bytes()

    def flipped(place):
        return good[:place] + bytes([good[place] ^ 1]) + good[place + 1 :]

    for data in good[:-1], good[:5000], good[:9], b"", *map(flipped, (0, 13, 17, 4096, 8192, 12288, len(good) - 5)):
        with pytest.raises(hl.InputError, match="damaged"):
            hl.read_graph(file("bad.hop", data))
    with pytest.raises(hl.InputError, match="version 2"):
        hl.read_graph(file("new.hop", good[:8] + b"\2" + good[9:]))


@pytest.mark.parametrize(
    ("offsets", "senders"), [([0, 1, 2], [1, 7]), ([0, 1, 2], [1, -1]), ([0, 3, 2], [1, 0]), ([0, 1, 9], [1, 0])]
)
def test_wrong_contents_with_right_checksums_are_refused(offsets, senders, tmp_path):
    graph = Graph(csr.Csr(np.array(offsets), np.int32(senders)), None, False, hl.example("path")[0].report)
    with pytest.raises(hl.InputError, match="damaged"):
        hl.convert(graph, tmp_path / "g.hop")


def test_offsets_past_2_to_the_31(tmp_path):
    """The rows lie at the far end of a file that is one large hole, and so takes no room."""
    graph, x = hl.example("six-nodes")
    start = 2**31 + 5
    senders = np.memmap(tmp_path / "senders", np.int32, "w+", shape=start + 12)
    senders[start:] = graph.csr.senders
    far = Graph(csr.Csr(graph.csr.offsets + start, np.asarray(senders)), None, False, graph.report)
    assert hl.propagate(far, x).tolist() == [1, 1.5, 1, 2, 2, 2.5]


def test_keys_of_64_bits():
    pairs = np.random.default_rng(0).integers(0, 2**20, (500, 2))
    assert csr.Keying.of(2**20, 500, False, True).dtype == np.uint64
    graph = hl.Graph.from_edges(pairs, nodes=2**20, directed=True)
    assert sorted(graph.to_edge_index().T.tolist()) == sorted(pairs.tolist())
