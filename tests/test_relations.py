"""Relations, edge columns, lists, text, tokens and several labels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor

import hoplens as hl
from hoplens.learn.relations import Relations
from hoplens.sklearn import HopFeatures

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:test_relations")
AGGREGATES = ("mean", "sum", "max", "min", "std")
LINKS = ["shop", "tags"]


def tables(count=40, rows=150, seed=0):
    """Edges with repeats, loops, negatives, dates and gaps; and nodes, of which the last has no edge."""
    rng = np.random.default_rng(seed)

    def with_gaps(values):
        return pd.Series(values).mask(rng.random(len(values)) < 0.15)

    def dates(size):
        return pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 20, size), "D")

    pairs = rng.integers(0, count - 1, (rows, 2))
    edges = pd.DataFrame(np.vstack([pairs, pairs[:20], [[3, 3]]]), columns=["source", "target"])
    edges["rating"], edges["when"] = with_gaps(rng.integers(-10, 11, len(edges))), with_gaps(dates(len(edges)))
    edges["how"] = rng.choice(["card", "cash"], len(edges))
    nodes = pd.DataFrame({"id": range(count), "x": with_gaps(rng.normal(size=count).round(3))})
    nodes["shop"] = with_gaps([f"s{i}" for i in rng.integers(0, count // 4, count)])
    nodes["tags"] = ["|".join(rng.choice(list("abcdefghijkl"), rng.integers(0, 5))) or None for _ in range(count)]
    return edges, nodes.assign(y=with_gaps(rng.normal(size=count).round(3)), day=dates(count))


def features(edges, nodes, hops=2, **options):
    data = hl.read_dataset(edges, nodes=nodes, columns=["x"], **options)
    return hl.hop_features(data, hops=hops, aggregates=AGGREGATES)


def turned(edges):
    return edges.rename(columns={"source": "target", "target": "source"})


def both_ways(edges):
    return pd.concat([edges, turned(edges).query("source != target")], ignore_index=True)


def distinct(edges):
    return edges.query("source != target")[["source", "target"]].drop_duplicates()


def linked(nodes, column):
    """A pair for each item that two nodes share."""
    items = nodes.assign(item=nodes[column].str.split("|")).explode("item")[["id", "item"]].dropna().drop_duplicates()
    pairs = items.rename(columns={"id": "source"}).merge(items.rename(columns={"id": "target"}))
    return pairs.query("source != target").reset_index()


def assert_column(table, name, expected, fill=np.nan):
    np.testing.assert_allclose(table[name], expected.reindex(table.index, fill_value=fill), 1e-6, 1e-6, err_msg=name)


def assert_relation(table, of, pairs, nodes):
    def heard(values):
        return pairs.source.map(values).groupby(pairs.target)

    first = heard(nodes.x)
    expected = {"mean_1": first.mean(), "sum_1": first.sum(min_count=1), "max_1": first.max(), "min_1": first.min()}
    for name, values in (expected | {"std_1": first.std(ddof=0), "mean_2": heard(first.mean()).mean()}).items():
        assert_column(table, f"x{of}_{name}", values)
    assert_column(table, f"degree{of}", first.size(), 0)


def assert_edge_columns(table, of, rows):
    assert_column(table, f"edge{of}_count", rows.groupby("target").size(), 0)
    ratings, days = rows.rating.groupby(rows.target), (rows.when - pd.Timestamp(0)).dt.days.groupby(rows.target)
    assert_column(table, f"edge_rating{of}_sum", ratings.sum(), 0)
    assert_column(table, f"edge_rating{of}_negative", (rows.rating < 0).groupby(rows.target).sum(), 0)
    for name in "mean", "min", "max":
        assert_column(table, f"edge_rating{of}_{name}", ratings.agg(name))
        assert_column(table, f"edge_when{of}_{name}", days.agg(name))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("kind", [None, "how"])
def test_directions_kinds_and_edge_columns_match_pandas(directed, kind):
    edges, nodes = tables()
    table = features(edges, nodes, directed=directed, edge_kind=kind, label="y")
    for of, own in [("", edges)] if kind is None else [(f"_how_{name}", rows) for name, rows in edges.groupby("how")]:
        for name, rows in [(of, own), (f"{of}_out", turned(own))] if directed else [(of, both_ways(own))]:
            pairs = distinct(rows)
            assert_relation(table, name, pairs, nodes)
            assert_edge_columns(table, name, rows)
            assert_column(table, f"label_mean{name}_1", pairs.source.map(nodes.y).groupby(pairs.target).mean())


@pytest.mark.parametrize("column", LINKS)
def test_links_match_pandas(column):
    nodes = tables()[1]
    table = features(None, nodes, link=column)
    assert_relation(table, f"_{column}", linked(nodes, column), nodes)
    assert "degree" not in table


def test_a_link_may_be_numbers_or_typed_lists():
    nodes = tables()[1]
    typed = nodes.assign(shop=nodes.shop.str[1:].astype(float), tags=nodes.tags.str.split("|"))
    pd.testing.assert_frame_equal(features(None, typed, link=LINKS), features(None, nodes, link=LINKS))


def test_types_say_how_a_link_is_split():
    nodes = pd.DataFrame({"id": range(3), "x": 1.0, "cast": ["a, b", "b, c", "d, e"], "pair": ["a|b", "b|c", "b|c"]})
    table = features(None, nodes, link="cast,pair", types={"cast": "list", "pair": "category"})
    assert table.degree_cast.tolist() == [1, 1, 0] and table.degree_pair.tolist() == [0, 1, 1]


def test_a_model_imposes_its_links_on_a_new_table(no_networks):
    rng, _, nodes = random_edges(200, 1)
    nodes["cast"] = [f"p{i};q{j}" for i, j in rng.integers(0, 30, (200, 2))]
    pairs = linked(nodes.assign(cast=nodes.cast.str.replace(";", "|")), "cast")
    nodes["y"] = pairs.source.map(nodes.x).groupby(pairs.target).mean()
    model = hl.fit(hl.read_dataset(nodes=nodes, link="cast", label="y"))
    new = pd.DataFrame({"id": [0, 1], "x": [0.3, -0.3], "cast": ["a;b", "a;c"]})  # too few to be taken for lists
    found = model.predict(hl.read_dataset(nodes=new, link="cast")).labels
    assert found[0] < -0.1 and found[1] > 0.1


def test_a_huge_value_does_not_swallow_those_it_is_linked_to():
    nodes = pd.DataFrame({"id": range(3), "shop": "a", "x": np.array([1e9, 1, 2], np.float32)})
    assert features(None, nodes, link="shop").x_shop_mean_1[0] == 1.5


def test_the_sum_of_weights_is_a_column():
    edges, nodes = tables()
    edges = edges.query("source != target").assign(weight=lambda rows: rows.source + 0.5)
    table = features(edges, nodes, directed=True)
    assert_column(table, "weight", edges.groupby("target").weight.sum(), 0)
    assert_column(table, "weight_out", edges.groupby("source").weight.sum(), 0)


def test_edge_columns_can_be_chosen_or_left_out():
    edges, nodes = tables()
    for chosen, expected in ("rating", {"rating"}), ([], set()), ("", set()):
        table = features(edges, nodes, edge_columns=chosen)
        assert {name for name in ("rating", "when") if f"edge_{name}_mean" in table} == expected
    with pytest.raises(hl.InputError, match="neither numbers nor dates"):
        features(edges, nodes, edge_columns="how")
    with pytest.raises(hl.InputError, match="`link=` cannot be"):
        features(edges, nodes, link="y", label="y")


@pytest.mark.parametrize("options", [{}, {"directed": True}, {"edge_kind": "how"}], ids=str)
def test_nothing_later_changes_an_earlier_node(options):
    edges, nodes = tables()
    edges, now = edges.dropna(subset="when"), pd.Timestamp("2024-01-10")
    options = {"link": LINKS, "label": "y", "time": "day", "hops": 3, **options}
    before, is_early = features(edges, nodes, **options), (nodes.day <= now).to_numpy()
    later = edges.assign(
        source=edges.source.where(edges.when <= now, 0), rating=edges.rating.where(edges.when <= now, 9)
    )
    after = features(later, nodes.assign(y=nodes.y.where(nodes.day < now, 50.5)), **options)
    pd.testing.assert_frame_equal(before[is_early], after[is_early])
    assert not before[~is_early].equals(after[~is_early])
    pairs = linked(nodes, "tags")
    pairs = pairs[pairs.source.map(nodes.day) < pairs.target.map(nodes.day)]
    assert_column(before, "label_mean_tags_1", pairs.source.map(nodes.y).groupby(pairs.target).mean())


def test_a_label_never_changes_its_own_row():
    edges, nodes = tables()
    options = {"link": LINKS, "label": "y", "directed": True, "edge_kind": "how", "hops": 3}
    before = features(edges, nodes, **options)
    for node in nodes.y.dropna().index[:5]:
        after = features(edges, nodes.assign(y=nodes.y.mask(nodes.id == node, 1e6)), **options)
        assert np.array_equal(before.loc[node], after.loc[node], equal_nan=True)
        assert not before.equals(after)


def test_random_labels_in_large_groups_score_at_chance(no_networks):
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": range(1500), "shop": rng.choice(list("abc"), 1500), "y": rng.integers(0, 2, 1500)})
    data = hl.read_dataset(nodes=nodes, link="shop", label="y")
    table = hl.hop_features(data)
    trees = ExtraTreesRegressor(20, random_state=0).fit(table[:1000], nodes.y[:1000])
    assert trees.score(table[1000:], nodes.y[1000:]) < 0.02  # the mean of all the others would give 1
    model = hl.fit(data, score="auc")
    assert abs(model.test_score - 0.5) < 0.1 and model.validation_score < 0.62
    assert hl.verdict(data).helps is not True


def test_files_tables_and_shuffled_rows_agree(tmp_path):
    edges, nodes = tables()
    options = {"link": LINKS, "label": "y", "directed": True, "edge_kind": "how"}
    expected = features(edges, nodes, **options)
    shuffled = features(edges.sample(frac=1, random_state=0), nodes.sample(frac=1, random_state=0), **options)
    pd.testing.assert_frame_equal(shuffled.sort_values("id", ignore_index=True), expected, atol=1e-7)
    for suffix in "csv", "parquet":
        paths = [tmp_path / f"{name}.{suffix}" for name in ("edges", "nodes")]
        for table, path in zip((edges, nodes), paths, strict=True):
            getattr(table, f"to_{suffix}")(path, index=False)
        found = features(*paths, **options).to_pandas()
        np.testing.assert_array_equal(found[expected.columns], expected)


def random_edges(count, rows, seed=0):
    rng = np.random.default_rng(seed)
    edges = pd.DataFrame(rng.integers(0, count, (rows, 2)), columns=["source", "target"])
    return rng, edges, pd.DataFrame({"id": range(count), "x": rng.normal(size=count)})


def test_the_verdict_finds_those_that_a_node_sends_to(no_networks):
    _, edges, nodes = random_edges(500, 1500)
    nodes["y"] = (nodes.x + 3 * edges.target.map(nodes.x).groupby(edges.source).mean()).fillna(nodes.x)
    found = hl.verdict(hl.read_dataset(edges, nodes=nodes, label="y", directed=True))
    assert found.helps and found.with_graph > 0.9 and found.through == {"out": "values"}
    assert "The relation 'out' helps" in repr(found)


def test_a_verdict_of_no_says_how_far_it_looked(no_networks):
    _, _, nodes = random_edges(600, 1)
    ring = pd.DataFrame({"source": nodes.id, "target": np.roll(nodes.id, -1)})
    found = hl.verdict(hl.read_dataset(ring, nodes=nodes.assign(y=np.roll(nodes.x, 4)), label="y", directed=True))
    assert not found.helps and "up to 3 hops" in repr(found) and "those that a node sends to" in repr(found)


def test_ratings_are_used_with_no_flag(cli, no_networks):
    rng, edges, nodes = random_edges(400, 2000)
    edges["rating"] = rng.integers(-10, 11, len(edges))
    edges.to_csv("edges.csv", index=False)
    nodes.assign(label=edges.groupby("target").rating.mean()).to_csv("nodes.csv", index=False)
    result = cli("diagnose", "edges.csv", "--nodes", "nodes.csv", "--directed", "--label", "label", "--json")
    found = result.json["verdict"]
    assert found["with_graph"] > 0.9 and found["through"] == {"edges": "edges"}
    assert "1 edge column for hop features: 'rating'" in result.err and "--weight" not in result.err


@pytest.mark.parametrize("dates", [["2024-03-01", "1970-01-02"], pd.to_datetime(["2024-03-01", "1970-01-02"])])
def test_dates_are_numbers(dates):
    data = hl.read_dataset([(0, 1)], nodes=pd.DataFrame({"id": [0, 1], "day": dates}))
    assert data.types == {"day": "date"} and hl.hop_features(data).day.tolist() == [19783, 1]


@pytest.mark.parametrize(
    "cells",
    [
        ["Action|Comedy", "Comedy", None],
        ["['Action', 'Comedy']", "['Comedy']", None],
        [["Action", "Comedy"], ["Comedy"], None],
    ],
)
def test_a_list_gives_an_indicator_for_each_item(cells, tmp_path):
    pd.DataFrame({"id": range(3), "genre": cells}).to_parquet(tmp_path / "nodes.parquet")
    data = hl.read_dataset([(0, 1)], nodes=tmp_path / "nodes.parquet")
    table = hl.hop_features(data).to_pandas()
    assert data.types == {"genre": "list"}
    np.testing.assert_array_equal(table[["genre_Action", "genre_Comedy"]], [[1, 1], [0, 1], [np.nan, np.nan]])


def test_types_are_reported_and_overruled(cli, file):
    nodes = file("nodes.csv", 'id,genre,town,zip\n0,a|b,"Bern, CH",1\n1,b,"Oslo, NO",2\n')
    files = [file("edges.csv", "source,target\n0,1\n"), "--nodes", nodes]
    assert cli("info", *files, "--json").json["types"] == {"genre": "list", "town": "category", "zip": "number"}
    types = ["--types", "genre=category,town=list,zip=text"]
    assert cli("info", *files, *types, "--json").json["types"] == {"genre": "category", "town": "list", "zip": "text"}
    assert cli("features", *files, *types, "-o", "out.csv").status == 0
    assert {"genre_a|b", "town_Bern", "town_NO", "text_1"} <= set(pd.read_csv("out.csv"))


def worded(kind, count, seed):
    """A table whose label only the column `cell` tells."""
    rng, edges, nodes = random_edges(count, count, seed)
    codes = rng.integers(0, 2000 if kind == "category" else 2, count)
    words = rng.choice([f"word{i}" for i in range(200)], (count, 6))
    pieces = [
        [*own, rng.choice([["awful", "dire"], ["lovely", "fine"]][code % 2])]
        for own, code in zip(words, codes, strict=True)
    ]
    cells = {"category": [f"c{code}" for code in codes], "text": map(" ".join, pieces), "list": map("|".join, pieces)}
    return edges, nodes.assign(cell=list(cells[kind]), y=codes % 2)


@pytest.mark.parametrize(("kind", "count"), [("text", 300), ("list", 300), ("category", 10_000)])
def test_words_predict_in_a_new_table_without_labels(kind, count, no_networks, tmp_path):
    edges, nodes = worded(kind, count, 0)
    data = hl.read_dataset(edges, nodes=nodes, label="y")
    assert data.types["cell"] == kind
    hl.fit(data, time_limit=3).save(tmp_path / "model")
    edges, nodes = worded(kind, 50, 1)
    found = hl.load(tmp_path / "model").predict(hl.read_dataset(edges, nodes=nodes.drop(columns="y")))
    assert np.mean(found.labels == nodes.y) > 0.85


def test_tokens_by_id(cli, no_networks):
    for name, count, seed in ("old", 300, 0), ("new", 40, 1):
        edges, nodes = worded("list", count, seed)
        tokens = {str(i): [*cell.split("|"), name] for i, cell in nodes.cell[:0:-1].items()}  # node 0 has none
        Path(f"{name}.json").write_text(json.dumps(tokens))
        edges.to_csv(f"{name}.csv", index=False)
        nodes[["id", "y"] if name == "old" else ["id"]].to_csv(f"{name}-nodes.csv", index=False)
    old, new = ([f"{n}.csv", "--nodes", f"{n}-nodes.csv", "--features", f"{n}.json"] for n in ("old", "new"))
    assert cli("train", *old, "--label", "y", "--model", "model", "--json").json["test_score"] > 0.9
    result = cli("predict", *new, "--model", "model", "-o", "out.csv")
    assert result.status == 0, result.err
    assert np.mean(pd.read_csv("out.csv").prediction == nodes.y) > 0.85
    data = hl.read_dataset([(0, 1), (1, 2)], features={2: ["a", "a"], 0: ["b"]})
    assert data.columns == ["token_a", "token_b"]
    assert dict(zip(data.graph.ids, data.x.toarray().tolist(), strict=True)) == {0: [0, 1], 1: [0, 0], 2: [2, 0]}


def with_two_labels():
    rng, edges, nodes = random_edges(400, 500)
    shops = rng.integers(0, 50, 400)
    nodes = nodes.assign(shop=[f"s{i}" for i in shops], a=(nodes.x > 0).astype(int), b=shops % 2)
    return edges, nodes.assign(split=rng.choice(["train", "train", "val", "test"], 400))


def test_several_labels_give_the_columns_of_each():
    edges, nodes = with_two_labels()
    both = features(edges, nodes, link="shop", label=["a", "b"])
    for label in "ab":
        alone = features(edges, nodes, link="shop", label=label)
        alone = alone.rename(columns=lambda name, label=label: name.replace("label_", f"{label}_"))
        pd.testing.assert_frame_equal(both[alone.columns], alone)
    step = HopFeatures(hl.read_dataset(edges, nodes=nodes, link="shop", label="a,b"), hops=1)
    found = step.fit(nodes.id[:380], nodes[["a", "b"]][:380]).transform(nodes.id[380:])
    assert np.array_equal(found[:, step.get_feature_names_out().tolist().index("b_1_shop_1")], nodes.b[380:])


def test_several_labels_through_the_commands(cli, no_networks):
    nodes = with_two_labels()[1]
    nodes.to_csv("nodes.csv", index=False)
    flags = ["--nodes", "nodes.csv", "--link", "shop", "--label", "a,b"]
    assert cli("features", *flags, "-o", "features.csv").status == 0
    assert {"a_1_shop_1", "b_1_shop_1"} <= set(pd.read_csv("features.csv"))
    verdicts = cli("diagnose", *flags, "--json").json["labels"]
    assert verdicts["b"]["helps"] and not verdicts["a"]["helps"]
    trained = cli("train", *flags, "--model", "model", "-o", "first.csv", "--json").json
    assert trained["test_score"] > 0.95 and list(trained["labels"]) == ["a", "b"]
    again = ["--nodes", "nodes.csv", "--model", "model"]
    assert cli("predict", *again, "-o", "second.csv").status == 0
    first, second = pd.read_csv("first.csv"), pd.read_csv("second.csv")
    assert {"a_prediction", "a_p_1", "b_prediction", "b_p_1"} <= set(first)
    pd.testing.assert_frame_equal(first, second, atol=1e-5)
    scored = cli("evaluate", *again, "--json").json
    assert scored["test_score"] == pytest.approx(trained["test_score"]) and list(scored["labels"]) == ["a", "b"]


def test_edges_and_coordinates_are_two_relations():
    edges, nodes = tables()
    nodes[["u", "v"]] = np.random.default_rng(0).random((len(nodes), 2))
    table = features(edges, nodes, coordinates="u,v", knn=3)
    near = pd.DataFrame(hl.Graph.from_points(nodes[["u", "v"]].to_numpy(), k=3).to_edge_index().T)
    assert_relation(table, "", distinct(both_ways(edges)), nodes)
    assert_relation(table, "_nearby", near.set_axis(["source", "target"], axis=1), nodes)


@pytest.mark.parametrize("more", [["--directed", "--edge-kind", "how"], ["--time", "day", "--coordinates", "u,v"]])
def test_predict_repeats_no_flag_and_ignores_the_order_of_rows(more, cli, no_networks):
    edges, nodes = tables(160, 700)
    nodes[["u", "v"]] = np.random.default_rng(0).random((len(nodes), 2))
    nodes["y"] += edges.groupby("target").rating.mean()
    nodes["split"] = np.resize(["train", "train", "val", "test"], len(nodes))
    for name, table in ("edges", edges), ("nodes", nodes):
        table.to_csv(f"{name}.csv", index=False)
        table.sample(frac=1, random_state=0).to_csv(f"mixed-{name}.csv", index=False)
    flags = ["--link", "shop,tags", "--label", "y", "--edge-columns", "rating,when", *more]
    result = cli("train", "edges.csv", "--nodes", "nodes.csv", *flags, "--model", "model", "-o", "first.csv")
    assert result.status == 0, result.err
    result = cli("predict", "mixed-edges.csv", "--nodes", "mixed-nodes.csv", "--model", "model", "-o", "second.csv")
    assert result.status == 0, result.err
    first, second = (pd.read_csv(name, index_col="id").sort_index() for name in ("first.csv", "second.csv"))
    np.testing.assert_allclose(first.prediction, second.prediction, atol=1e-4)
    edges.drop(columns="rating").to_csv("edges.csv", index=False)
    result = cli("predict", "edges.csv", "--nodes", "nodes.csv", "--model", "model")
    assert result.status == 2 and "'rating'" in result.err


@pytest.mark.parametrize("relation", ["out", "shop"])
def test_a_network_hears_every_relation(relation, brief_networks):
    from hoplens.learn.candidates.table import candidates_for
    from hoplens.learn.problem import Deadline, posed

    rng, edges, nodes = random_edges(600, 1200, 1)
    nodes["shop"] = rng.integers(0, 200, 600).astype(str)
    pairs = turned(distinct(edges)) if relation == "out" else linked(nodes, "shop")
    nodes["y"] = pairs.source.map(nodes.x).groupby(pairs.target).mean().reindex(nodes.id, fill_value=0)
    problem, _ = posed(hl.read_dataset(edges, nodes=nodes, link="shop", label="y", directed=True), 0)
    network = next(each.learner for each in candidates_for(problem) if each.name == "shallow network with labels")
    found = network.outputs(network.fit(problem, Deadline()), problem.view, problem.train, problem.validation.rows)
    assert problem.score(found) > 0.6


@pytest.mark.parametrize("command", [["propagate"], ["convert", "-o", "g.hop"], ["train", "--layers", 2]], ids=str)
def test_what_needs_edges_refuses_a_link(command, cli):
    with_two_labels()[1].to_csv("nodes.csv", index=False)
    result = cli(*command, "--nodes", "nodes.csv", "--link", "shop", "--label", "b")
    assert result.status == 2 and "--link" in result.err


def test_propagate_takes_coordinates_without_edges(cli, file):
    nodes = file("nodes.csv", "id,u,x\na,0,1\nb,1,3\nc,8,5\nd,9,7\n")
    assert cli("propagate", "--nodes", nodes, "--coordinates", "u", "--knn", 1, "-o", "out.csv").status == 0
    assert pd.read_csv("out.csv").x.tolist() == [2, 2, 6, 6]


@pytest.mark.parametrize(
    "cell",
    [
        lambda i: f"${1000 + 7919 * i:,}",
        lambda i: f"Jan {i % 28 + 1}, {2000 + i % 20}",
        lambda i: f"Last{i % 30}, First{i % 17}",
        lambda i: f"[0.{i}, -0.{i + 3}, 0.5]",
        lambda i: f"the story number {i} of this long day was told" + " | The Post" * (i % 5 == 0),
    ],
)
def test_a_separator_alone_makes_no_list(cell):
    table = pd.DataFrame({"id": range(300), "c": [cell(i) for i in range(300)]})
    assert hl.read_dataset([(0, 1)], nodes=table).types["c"] in ("category", "text")


def test_the_column_that_dates_the_edges_is_settled_or_asked_for():
    nodes = pd.DataFrame({"id": [0, 1, 2], "t": "2020-06-01"})
    edges = pd.DataFrame({"source": [0, 1], "target": [1, 2], "amount": [5, 700], "paid": ["2020-01-01", "2021-01-01"]})
    data = hl.read_dataset(edges, nodes=nodes, time="t", edge_columns="amount")
    assert hl.hop_features(data).edge_amount_sum.tolist() == [5, 5, 0] and "'paid' is later" in str(data.graph.report)
    for more, message in (
        ({"opened": "2019-01-01"}, "which of"),
        ({"t": [1.5e9, 1.6e9]}, "both be dates"),
        ({"t": ["2020-01-01", "pending"]}, "only dates"),
    ):
        with pytest.raises(hl.InputError, match=message):
            hl.read_dataset(edges.assign(**more), nodes=nodes, time="t")


def test_recent_edges_count_for_more():
    edges = pd.DataFrame({"source": [0, 0, 2], "target": [1, 1, 1], "on": ["2020-01-01", "2020-01-11", None]})
    found = Relations(hl.read_dataset(edges, directed=True)).recent("out", "on", 10)
    np.testing.assert_allclose(found[:, 0], [1 + np.exp(-1), 0, 0])


def test_an_edge_column_that_copies_the_label_is_left_alone_or_named(no_networks):
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": range(200), "fraud": rng.integers(0, 2, 200)})
    edges = pd.DataFrame(
        {"source": np.tile(nodes.id, 3), "target": rng.integers(0, 200, 600), "fraud": np.tile(nodes.fraud, 3)}
    )
    assert "fraud" not in hl.read_dataset(edges, nodes=nodes, label="fraud").describe()["edge_columns"]
    data = hl.read_dataset(edges.rename(columns={"fraud": "flag"}), nodes=nodes, label="fraud", directed=True)
    assert "'flag' predicts the labels almost alone" in repr(hl.verdict(data))


def test_stored_categories_hand_no_node_its_own_label(no_networks):
    rng = np.random.default_rng(0)
    shops = rng.integers(0, 300, 1000)
    table = pd.DataFrame(
        {"id": range(1000), "shop": [f"s{i}" for i in shops], "y": rng.normal(size=300)[shops] + rng.normal(size=1000)}
    )
    data = hl.read_dataset(
        [(0, 1)], nodes=table.assign(split=np.resize(["train", "train", "val", "test"], 1000)), label="y"
    )
    model = hl.fit(data)
    np.testing.assert_allclose(model.predict(data).labels, model.prediction.labels, atol=1e-4)
