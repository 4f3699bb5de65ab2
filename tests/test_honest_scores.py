"""The printed score is one that the predictions really get: the split, the blend by reach, calibration and ranges."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score
from test_hops import planted

import hoplens as hl
from hoplens.learn.model import Model
from hoplens.learn.scores import SCORES
from hoplens.learn.split import Labels

pytestmark = [pytest.mark.usefixtures("no_networks"), pytest.mark.filterwarnings("ignore::UserWarning")]


def houses(seed=0, n=4000):
    """Prices that depend on size, and on a fine pattern of places that only near labels can tell."""
    rng = np.random.default_rng(seed)
    places, size = rng.random((n, 2)), rng.normal(size=n)
    local = hl.propagate(hl.Graph.from_points(places, 10), rng.normal(size=n), rounds=6)
    table = pd.DataFrame({"east": places[:, 0], "north": places[:, 1], "size": size})
    table["date"] = (np.datetime64("2020-01-01") + rng.integers(0, 365, n)).astype(str)
    table["price"] = np.exp(12 + 0.4 * size + 0.3 * local / local.std() + rng.normal(0, 0.1, n))
    return table, np.random.default_rng(seed).permutation(64)[(places * 8).astype(int) @ [8, 1]] < 16


def read(table, **options):
    return hl.read_dataset(nodes=table, label="price", coordinates="east,north", knn=8, **options)


def test_unlabelled_regions_are_scored_on_regions_and_get_wider_ranges():
    table, hidden = houses()
    model = hl.fit(read(table.assign(price=table.price.mask(hidden)), columns="size"), interval=0.9, score="mae")
    prediction, scattered = model.prediction, hl.fit(read(table, columns="size"), score="mae")
    real = mean_absolute_error(table.price[hidden], prediction.labels[hidden])
    assert "whole regions" in repr(model) and "log scale" in repr(model) and "at random" in repr(scattered)
    assert scattered.test_score < 0.75 * real and model.test_score == pytest.approx(real, rel=0.2)
    assert 0.82 < table.price.between(prediction.lower, prediction.upper)[hidden].mean() < 0.97
    widths = np.log(prediction.upper / prediction.lower)
    assert widths[hidden].max() > 1.15 * np.median(widths[prediction.parts == "train"])
    assert set(prediction.parts[hidden]) == {None}


def test_a_given_split_that_is_unlike_the_job_is_named():
    table, hidden = houses(n=1000)
    table = table.assign(price=table.price.mask(hidden), split=np.resize(["train", "train", "val", "test"], 1000))
    assert any("nearer to labels" in note for note in hl.verdict(read(table)).notes)
    assert any("not all later" in note for note in hl.verdict(read(table, time="date")).notes)


def test_the_latest_nodes_are_tested_and_groups_stay_together():
    table = houses(n=600)[0].assign(street=np.arange(600) % 40)
    parts = hl.fit(read(table, time="date")).prediction.parts
    train, validation, test = (table.date[parts == part] for part in ("train", "val", "test"))
    assert train.max() < validation.min() <= validation.max() < test.min() and 100 < len(test) < 140
    model = hl.fit(read(table, group="street"))
    assert (
        pd.Series(model.prediction.parts).groupby(table.street).nunique().max() == 1 and "street" not in model.columns
    )
    with pytest.raises(hl.InputError, match="group on both"):
        hl.fit(read(table.assign(split=np.resize(["train", "val", "test"], 600)), group="street"))
    with pytest.raises(hl.InputError, match="node 0 has a label but no time"):
        hl.fit(read(table.assign(date=table.date.mask(table.index == 0)), time="date"))


@pytest.mark.parametrize("seed", range(3))
def test_no_column_uses_a_label_of_its_own_time_or_later_or_of_its_group(seed):
    table = houses(seed, 300)[0].assign(street=np.arange(300) // 7)
    day = np.sort(table.date)[150]
    for options, changed, kept in (
        ({"time": "date"}, table.date >= day, table.date <= day),
        ({"group": "street"}, table.street == 3, table.street == 3),
    ):
        before, after = (
            hl.hop_features(read(each, **options), hops=3)
            for each in (table, table.assign(price=table.price + changed))
        )
        assert before[kept].equals(after[kept]) and not before.equals(after)


@pytest.mark.parametrize(
    "style",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%SZ",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%Y%m%dT%H%M%S",
        None,
    ],
)
def test_dates_are_days_since_1970(style):
    dates = pd.Series(pd.to_datetime(["2024-02-29 18:00", None, "1999-01-02 00:30"]))
    table = pd.DataFrame({"id": range(3), "when": dates.dt.strftime(style) if style else dates})
    data = hl.read_dataset([(0, 1)], nodes=table, time="when")
    assert data.types == {"when": "date"}
    np.testing.assert_allclose(data.times, [19782.75, np.nan, 10593 + 1 / 48])


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["01/02/2024", "03/02/2024"], "day or the month"), (["2024-02-01", "2023-02-29"], "node 1.*no date")],
)
def test_unclear_dates_are_refused_as_times(cells, message):
    with pytest.raises(hl.InputError, match=message):
        hl.read_dataset([(0, 1)], nodes=pd.DataFrame({"id": [0, 1], "when": cells}), time="when")


def test_a_few_known_labels_do_no_harm_on_a_new_graph():
    def community(seed):
        graph, x, y = planted(1200, seed)
        return graph, x + 0.8 * y[:, None], y

    model = hl.fit(*community(0))
    for seed in range(1, 4):
        graph, x, y = community(seed)
        alone = (model.predict(graph, x).labels == y).mean()
        assert alone > model.test_score - 0.05
        for count in 1, 3, 30:
            assert (model.predict(graph, x, dict(enumerate(y[:count]))).labels == y).mean() > alone - 0.01


def test_a_component_that_no_label_reaches_gets_the_shares_of_the_classes():
    rng, y = np.random.default_rng(0), np.arange(1500) % 3 > 0
    sources = rng.integers(0, 1500, 6000)
    alike, any_class = (sources + 3 * rng.integers(0, 400, 6000)) % 1200, rng.integers(1200, 1500, 6000)
    targets = np.where(sources < 1200, alike, any_class)
    graph = hl.Graph.from_edges(np.column_stack([sources, targets]), nodes=1500)
    assert hl.fit(graph, None, dict(enumerate(y[:1200]))).prediction.probabilities[1200:, 1].mean() == pytest.approx(
        0.67, abs=0.08
    )


def test_class_weights_bear_only_on_the_class_that_is_named():
    graph, x, _ = planted(2000)
    model = hl.fit(graph, x, np.random.default_rng(1).choice(3, 2000, p=[0.82, 0.12, 0.06]))
    assert model.metric == "balanced accuracy" and len(set(model.prediction.labels)) > 1
    np.testing.assert_allclose(model.prediction.probabilities.mean(axis=0), [0.82, 0.12, 0.06], atol=0.03)


def rare(n=900):
    graph, x, _ = planted(n)
    return graph, x, x[:, 0] + np.random.default_rng(1).normal(size=n) > 1.8, np.resize(["train", "val", "test"], n)


def test_a_rare_class_has_its_average_precision_and_an_undefined_score_its_reason():
    graph, x, y, split = rare()
    model = hl.fit(graph, x, y, split)
    assert model.positive_share == y[split == "test"].mean() and "Average precision" in repr(model)
    assert hl.fit(graph, x, y, split, score="ap").test_score == pytest.approx(model.average_precision, abs=0.05)
    for labels in y & (split != "test"), np.where(split == "test", 1.5, x[:, 0] + x[:, 1]):
        model = hl.fit(graph, x, labels, split)
        assert model.test_score is None and model.test_error is None and "all have the same label" in repr(model)
    with pytest.raises(hl.InputError, match="must be one of accuracy, balanced, auc, ap"):
        hl.fit(graph, x, y, score="mae")


def test_validation_nodes_without_a_positive_are_made_up_for():
    graph, x, y, split = rare()
    model = hl.fit(graph, x, y, np.where((split == "val") & y, "train", split))
    assert model.test_score > 0.75 and "only one label" in repr(model)
    assert 0.04 < model.prediction.probabilities[:, 1].mean() < 0.2


def test_the_error_allows_for_errors_that_are_alike():
    rng, clusters = np.random.default_rng(0), np.arange(2000) % 40

    def draw():
        labels = Labels(np.arange(2000), rng.normal(size=40)[clusters] + rng.normal(0, 0.3, 2000), None)
        return [
            SCORES["mae"].score(np.zeros((2000, 1)), labels),
            *(SCORES["mae"].error(np.zeros((2000, 1)), labels, each) for each in (clusters, None)),
        ]

    scores, clustered, plain = np.array([draw() for _ in range(200)]).T
    assert clustered.mean() == pytest.approx(scores.std(), rel=0.15) and plain.mean() < scores.std() / 3


def test_ctrl_c_during_the_last_predictions_keeps_the_model(monkeypatch):
    blended, calls = Model.blended, []

    def interrupted(*args):
        if not calls:
            calls.append(1)
            raise KeyboardInterrupt
        return blended(*args)

    monkeypatch.setattr(Model, "blended", interrupted)
    model = hl.fit(*planted(200))
    assert model.was_cut and model.test_score > 0.8


def test_a_candidate_that_was_cut_is_marked(monkeypatch):
    monkeypatch.setattr("hoplens.learn.problem.Deadline.is_past", lambda self: setattr(self, "has_cut", True) or True)
    model = hl.fit(*planted(200))
    assert "LightGBM on hops (cut short)" in repr(model) and "guessing (cut" not in repr(model)


def test_train_predict_and_evaluate_from_one_table(cli):
    table, hidden = houses(n=800)
    table.assign(price=table.price.mask(hidden)).to_csv("n.csv", index_label="id")
    flags = [
        "--label",
        "price",
        "--coordinates",
        "east,north",
        "--knn",
        "8",
        "--time",
        "date",
        "--interval",
        "0.8",
        "--model",
        "m",
        "-o",
        "p.csv",
    ]
    assert cli("train", "--nodes", "n.csv", *flags).status == 0
    first, wanted = pd.read_csv("p.csv", index_col="id"), np.flatnonzero(hidden)[[5, 2]]
    assert list(first) == ["prediction", "lower", "upper", "part"]
    only = ",".join(map(str, wanted))
    assert cli(
        "predict", "--nodes", "n.csv", "--model", "m", "--only", only, "--interval", 0.8, "-o", "q.csv", "--json"
    ).json["used_labels"]
    np.testing.assert_allclose(
        pd.read_csv("q.csv", index_col="id").iloc[:, :3], first.loc[wanted].iloc[:, :3], rtol=1e-4
    )

    table.to_csv("all.csv", index_label="id")
    found = cli("evaluate", "--nodes", "all.csv", "--model", "m", "--json").json
    assert found["test_nodes"] == hidden.sum()
    assert found["test_score"] == pytest.approx(r2_score(table.price[hidden], first.prediction[hidden]))
    assert cli("evaluate", "--nodes", "n.csv", "--model", "m", "--json").json["test_score"] is None

    other = houses(1, 800)[0]
    other.assign(size=5 - other["size"], date=other.date.mask(other.index % 2 == 0)).to_csv(
        "other.csv", index_label="id"
    )
    result = cli("evaluate", "--nodes", "other.csv", "--model", "m", "--knn", 30)
    assert "800 nodes" in result.out
    for note in (
        "worse here than always guessing",
        "'size' lie outside",
        "'date' have far more gaps",
        "neighbours on average",
    ):
        assert note in result.err


def test_new_rows_without_their_neighbours_values_get_a_warning():
    graph, x, y = planted(300)
    table = pd.DataFrame(x).assign(id=range(300))
    model, pairs = hl.fit(graph, table, y), graph.to_edge_index().T
    with pytest.warns(UserWarning, match="in the edges have no values"):
        model.predict(hl.Graph.from_edges(pairs[pairs[:, 0] < 10]), table[:10])


def test_the_labels_of_test_nodes_are_not_taken_from_the_table():
    graph, x, y = planted(300)
    table, split = pd.DataFrame(x).assign(y=y), np.resize(["train", "val", "test"], 300)
    model = hl.fit(graph, table, "y", split)
    again = model.predict(graph, table.assign(y=y ^ (split == "test")))
    np.testing.assert_allclose(again.probabilities, model.prediction.probabilities, atol=1e-6)
    assert list(again.parts) == list(split)


def test_nodes_without_edges_are_predicted_and_scored_without_the_graph():
    graph, x, y = planted(1500)
    pairs = graph.to_edge_index().T
    x = y + 1.5 * x[:, 0]
    model = hl.fit(hl.Graph.from_edges(pairs[(pairs < 1200).all(axis=1)], nodes=1500), x, dict(enumerate(y[:1200])))
    real = (model.prediction.labels == y)[1200:].mean()
    assert real > 0.57 and model.test_score == pytest.approx(real, abs=0.08)


def test_regions_hold_every_class():
    (first, x, y), second = planted(1200), planted(1200, 1)[0]
    graph = hl.Graph.from_edges(np.hstack([first.to_edge_index(), second.to_edge_index() + 1200]).T, nodes=2400)
    parts = hl.fit(graph, np.tile(x, (2, 1)), dict(enumerate(y))).prediction.parts[:1200]
    assert [y[parts == part].mean() for part in ("train", "val", "test")] == pytest.approx([0.5] * 3, abs=0.02)


def test_ctrl_c_after_the_test_labels_were_learned_leaves_the_score_as_it_was(monkeypatch):
    table, hidden = houses(n=600)
    data, blended, calls = read(table.assign(price=table.price.mask(hidden))), Model.blended, []
    expected = hl.fit(data).test_score

    def interrupted(*args):
        calls.append(1)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return blended(*args)

    monkeypatch.setattr(Model, "blended", interrupted)
    model = hl.fit(data)
    assert model.was_cut and model.test_score == expected


def test_training_rows_are_known_again_after_small_changes():
    table, hidden = houses(n=600)
    model = hl.fit(read(table.assign(price=table.price.mask(hidden))))
    assert hl.evaluate(model, read(table.round(4))).test_nodes == hidden.sum()
    with pytest.warns(UserWarning, match="joined only to each other"):
        model.predict(read(table[hidden][:10]))


def test_a_split_without_test_nodes_and_a_period_without_positives():
    graph, x, y, split = rare()
    assert hl.fit(graph, x, y, np.where(split == "test", "train", split)).test_score is None
    table = pd.DataFrame(x).assign(t=range(900), y=y & ((np.arange(900) < 500) | (np.arange(900) > 750)))
    model = hl.fit(hl.read_dataset(graph, nodes=table, label="y", time="t"))
    assert model.validation_score > 0.7 and "only one label" in repr(model)
