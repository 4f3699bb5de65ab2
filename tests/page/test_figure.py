"""Rounds, choosing nodes, and what the figure and the charts show."""

from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

import hoplens as hl
from hoplens.explorer import scene
from hoplens.explorer.layout import layout

from .actions import choose, enter, four_rounds_and_the_arithmetic, node, settle, step


def test_first_screen(page):
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    expect(page.locator("#tracks")).to_contain_text("limit 1.611")
    four_rounds_and_the_arithmetic(page)


def test_fast_clicks_a_reload_and_a_pasted_address(page):
    first = page.url
    page.evaluate("for (let i = 0; i < 20; i++) document.getElementById('pass').click()")
    expected = f"{hl.propagate(*hl.example('six-nodes'), rounds=20).var():#.3g}"
    for _ in range(2):
        expect(page.locator("#round")).to_have_text("20")
        assert float(page.inner_text("#variance")) == pytest.approx(float(expected))
        page.reload()
    settle(page)
    page.goto(first)
    expect(page.locator("#round")).to_have_text("0")


def test_one_click_chooses_one_node_and_comparing_is_a_separate_act(page):
    for name in 4, 0:
        choose(page, name)
        expect(page.locator("#remove-node")).to_have_text(f"Remove node {name}")
    page.click("#compare")
    enter(page, "#wanted", "5")
    step(page)
    expect(page.locator("#about")).to_contain_text("Reached by 3 nodes in 1 round")
    expect(page.locator("#about")).to_contain_text("Gap to node 5: 1.5, from 1")
    choose(page, 2, modifiers=["Shift"])
    for _ in range(2):
        step(page)
    expect(page.locator("#about")).to_contain_text("Gap to node 2: 0, from 1")


def test_the_keyboard_reaches_pass_soon_and_keeps_its_place(page):
    for _ in range(5):
        page.keyboard.press("Tab")
    expect(page.locator("#pass")).to_be_focused()
    node(page, 3).press("Enter")
    page.get_by_role("button", name="from node 4").press("Enter")
    expect(page.locator("#chosen-title")).to_contain_text("Node 4")
    expect(page.get_by_role("button", name="from node 4")).to_be_focused()
    page.press("#remove-node", "Enter")
    expect(page.locator("#stage")).to_be_focused()


def test_sum_keeps_its_colours_apart_and_limits_do_not_overprint(page):
    page.select_option("#aggregate", "sum")
    page.locator("#slider").fill("8")
    values = hl.propagate(*hl.example("six-nodes"), rounds=8, aggregate="sum")
    expect(page.locator("#legend")).to_contain_text(f"{values.min():.0f}{values.max():.0f}")
    expect(page.locator("#tracks")).to_contain_text("log scale")
    expect(page.locator("#lesson-text")).to_contain_text("the sum of what it heard")
    page.select_option("#aggregate", "symmetric")
    expect(page.locator("#measures")).to_contain_text("1.775")
    heights = [float(label.get_attribute("y")) for label in page.locator("#tracks text.limit").all()]
    assert all(abs(a - b) >= 12 for a, b in combinations(heights, 2))


def test_small_values_are_not_drawn_as_zero(page):
    shown = page.evaluate("import('./format.js').then(({ tiny }) => [0.09, 0.001, 0, 1.26].map((v) => tiny(v, 1)))")
    assert shown == [".09", "≈0", "0", "1.3"]


def test_the_slider_keeps_its_scale_while_it_is_dragged(page):
    page.evaluate("for (let i = 0; i < 20; i++) document.getElementById('pass').click()")
    expect(page.locator("#slider")).to_have_attribute("max", "32")
    for k in "3", "0":
        page.locator("#slider").fill(k)
        expect(page.locator("#round")).to_have_text(k)
        expect(page.locator("#slider")).to_have_attribute("max", "32")


def test_on_a_phone_the_lesson_and_its_figure_are_seen_together(page):
    page.set_viewport_size({"width": 360, "height": 640})
    page.click("#lesson-next")
    page.evaluate("scrollTo(0, 0)")
    for part in "#figure", "#lesson-text", "#fit":
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for _ in range(30):
        page.press("#stage", "ArrowLeft")
    page.wait_for_function("[...handles.children].some((h) => h.offsetLeft > 0 && h.offsetLeft < stage.clientWidth)")


def test_a_large_graph_shows_a_neighbourhood_and_a_hub_a_subtotal(explore, monkeypatch):
    monkeypatch.setattr(scene, "MOST_DRAWN_EDGES", 100)
    page = explore(hl.Graph.from_edges([("Hub", f"n{i:03}") for i in range(1, 1000)]), np.arange(1000))
    expect(page.locator("#caption")).to_contain_text("Too large to draw")
    enter(page, "#wanted", "hu")
    expect(page.locator("#numbers")).to_contain_text(f"999 + [993 more: {sum(range(993))}]) / 1000 = 499.5")
    enter(page, "#wanted", "nobody")
    expect(page.locator("#error")).to_contain_text("No node has “nobody”")


def test_no_two_nodes_of_karate_overlap(page):
    page.select_option("#source", "karate")
    expect(page.locator("#handles button")).to_have_count(34)
    boxes = [handle.bounding_box() for handle in page.locator("#handles button").all()]
    assert all(np.hypot(a["x"] - b["x"], a["y"] - b["y"]) > a["width"] for a, b in combinations(boxes, 2))


def test_layout_separates_planted_clusters():
    rng = np.random.default_rng(0)
    a = rng.integers(0, 2000, 10_000)
    b = np.where(rng.random(len(a)) < 0.9, a // 250 * 250 + rng.integers(0, 250, len(a)), rng.integers(0, 2000, len(a)))
    points = layout(hl.Graph.from_edges(np.column_stack([a, b]), nodes=2000))
    centres = points.reshape(8, 250, 2).mean(axis=1)
    nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    assert np.mean(nearest == np.arange(2000) // 250) > 0.9
