"""Training on the page. Each claim of the lesson on depth is checked against the numbers on screen."""

from threading import Event

import numpy as np
import pytest
from playwright.sync_api import expect

from hoplens.explorer import training
from hoplens.explorer.generated import GENERATED

from .actions import download, enter, lesson, node, numbers, settle, step

CROSSED = "#handles [aria-label$='predicted wrongly']"


def train(page, **menus):
    for name, value in menus.items():
        page.select_option(f"#{name}", str(value))
    settle(page)
    if not page.is_visible("#training-job .busy") and not page.is_visible("#trained"):
        page.click("#train")
    page.locator("#finished").wait_for()
    settle(page)


def scores(page):
    """That of the test and, if it is shown, that with the edges off."""
    return [float(each) for each in page.locator("#gcn-score b").all_inner_texts()]


def causes(page):
    return page.locator("#causes b").all_inner_texts()


def at_layer(page, layer):
    """The states' size, the percentage of its square that lies between the classes, and the picture's width."""
    page.locator("#slider").fill(str(layer))
    expect(page.locator("#caption")).to_contain_text(f"Layer {layer} of")
    places = page.eval_on_selector_all("#handles button", "all => all.map(each => each.offsetLeft)")
    return numbers(page, "#variance")[0], numbers(page, "#tracks-title .variance")[0], np.ptp(places)


def share_across(name):
    data = GENERATED[name]()
    return np.mean(np.not_equal(*data.labels[data.graph.to_edge_index()]))


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_claims_of_the_training_steps(page, seed):
    def go_on(title):
        page.click("#lesson-next")
        expect(page.locator("#lesson-title")).to_contain_text(title)
        train(page, seed=seed)
        return numbers(page, "#lesson-text")

    page.emulate_media(reduced_motion="reduce")
    page.set_viewport_size({"width": 1366, "height": 650})
    lesson(page, 9)
    assert go_on("Train one") == [int(page.input_value("#depth"))] and scores(page)[0] > 0.5
    assert (node(page, 0).inner_text(), node(page, 33).inner_text()) == ("Mr. Hi", "Officer")

    across, edges, depth, guess, without_edges = go_on("Over-smoothing")
    assert share_across(page.input_value("#source")) == pytest.approx(across / edges, abs=0.02)
    (size, apart, width), (last_size, last_apart, last_width) = at_layer(page, 1), at_layer(page, int(depth) - 1)
    assert 1 / 3 < last_size / size < 3 and apart > 10 and last_apart <= 0.1 and last_width < width / 10
    assert scores(page)[0] == pytest.approx(guess, abs=0.1) and scores(page)[1] > without_edges
    assert causes(page) == ["Smoothing:"]

    depth, *_, cured = go_on("fading")
    assert share_across(page.input_value("#source")) < 0.02 and "over 1,000 times" in page.inner_text("#lesson-text")
    assert at_layer(page, int(depth) - 1)[0] < at_layer(page, 1)[0] / 1000
    assert scores(page) == pytest.approx([guess, guess], abs=0.1) and causes(page) == ["Fading:"]
    for part in "#pass", "#slider", "#slider-name", "#remedy-line", "#gcn-score", "#causes", "#decay", "#tracks":
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.inner_text("#loss-title").startswith(f"Training loss in epoch {numbers(page, '#caption')[2]:g}, the b")
    train(page, remedy="identity start")
    assert scores(page)[0] > cured and not causes(page)
    expect(page.locator("#remedy-line")).to_contain_text("cures fading, not smoothing")

    depth, cured = go_on("remedy")
    assert min(at_layer(page, layer)[1] for layer in (1, 8, 16, int(depth))) > 5
    assert scores(page)[0] > cured and not causes(page)


def test_the_main_button_passes_the_layers_and_all_describes_the_one_on_screen(page):
    lesson(page, 10)
    train(page, depth=4)
    step(page)
    expect(page.locator("#caption")).to_contain_text("Layer 1 of 4")
    states = {}
    for name in 0, 11:  # node 11 hears only node 0
        node(page, name).press("Enter")
        expect(page.locator("#chosen-title")).to_contain_text(f"Node {name} in layer 1")
        states[name] = numbers(page, "#working b")
    first = page.inner_text("#measures")
    step(page)
    expect(page.locator("#chosen-title")).to_contain_text("Node 11 in layer 2")
    column = int(numbers(page, "#chosen-title")[2]) - 1
    own, heard = states[11][column], states[0][column]
    assert own == max(states[11])
    assert numbers(page, "#numbers") == pytest.approx([own, heard, 2, (own + heard) / 2], abs=1.1e-3)
    assert page.inner_text("#measures") != first and "ariance" not in page.inner_text("#measures")
    assert page.get_by_role("slider", name="Layer").input_value() == page.inner_text("#round") == "2"
    assert numbers(page, "#caption")[-1] == numbers(page, "#variance")[0]
    expect(page.locator("#value")).to_be_hidden()
    name, path = download(page, "[data-picture=variance][data-format=svg]")
    assert name == "karate-hidden-states-layer-2-size.svg" and "a GCN of 4 layers" in path.read_text()
    for _ in range(2):
        step(page)
    expect(page.locator("#working")).to_contain_text("its scores for the classes")
    expect(page.locator("#pass")).to_be_disabled()
    page.click("#reset")
    page.select_option("#colour", "value")
    page.get_by_role("button", name="Pass one round").click()
    expect(page.locator("#chosen-title")).to_have_text("Node 11 in round 1")


def test_a_result_belongs_to_its_settings_and_outlives_a_reload(page, monkeypatch):
    real, may_go, depths = training.training, Event(), []

    def held(scene, layers, *rest):
        depths.append(layers)
        assert layers == 2 or may_go.wait(30)
        return real(scene, layers, *rest)

    monkeypatch.setattr(training, "training", held)
    lesson(page, 10)
    train(page)
    page.select_option("#depth", "8")
    expect(page.locator("#trained")).to_be_hidden()
    page.click("#lesson-back")
    page.click("#lesson-next")
    page.select_option("#depth", "8")
    page.click("#train")
    page.select_option("#depth", "4")  # before any result
    may_go.set()
    train(page)
    before = at_layer(page, 3)[:2], page.inner_text("#caption"), page.inner_text("#trained")
    assert "Layer 3 of 4" in before[1]
    depths.clear()
    page.reload()
    expect(page.locator("#caption")).to_have_text(before[1])
    assert (at_layer(page, 3)[:2], page.inner_text("#trained")) == (before[0], before[2]) and not depths
    page.click("#reset")
    node(page, 0).press("Enter")
    enter(page, "#value", "7")
    expect(page.locator("#trained")).to_be_hidden()
    expect(page.locator("#training-job .busy")).to_be_hidden()
    assert not depths


def test_the_test_nodes_are_counted_and_the_wrong_ones_marked(page):
    page.select_option("#source", "generated-mixed")
    page.click("#tabs [value=training]")
    train(page)
    score, wrong, tested, *_ = numbers(page, "#gcn-score")
    assert tested == 60 and wrong == round(tested * (1 - score)) == page.locator(CROSSED).count() > 0
    data = GENERATED["generated-mixed"]()
    for handle in page.locator(CROSSED).all():
        row = int(handle.get_attribute("data-id"))
        assert data.split[row] == "test" and handle.inner_text() != data.labels[row]
    expect(page.locator("#legend")).to_contain_text("wrong in the test")
    expect(page.locator("#task")).to_contain_text("takes the mean")
    for name in "grid", "path":
        page.select_option("#source", name)
        page.click("#tabs [value=training]")
        train(page)
        expect(page.locator("#gcn-score")).to_contain_text("No score: the test has only one class")


def test_without_torch_the_panel_says_how_to_get_it(explore, monkeypatch):
    monkeypatch.setattr(training, "has_torch", lambda: False)
    lesson(page := explore(), 10)
    expect(page.locator("#no-torch")).to_be_visible()
    expect(page.locator("#train")).to_be_hidden()
