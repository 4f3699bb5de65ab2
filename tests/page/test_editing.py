"""Making a graph, and never losing the work."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import hoplens as hl
from hoplens.explorer.edits import typed_number

from .actions import (
    choose,
    download,
    enter,
    lesson,
    node,
    settle,
    step,
)


@pytest.mark.parametrize(("text", "value"), [("1,5", 1.5), ("1/2", 0.5), ("−4", -4), ("1.234", 1.234), ("1 500", 1500)])
def test_numbers_as_people_type_them(text, value):
    assert typed_number(text) == value


@pytest.mark.parametrize("text", ["abc", "1/0", "inf", "1/2/3", "1,5.2,", "NA"])
def test_what_is_no_number_is_refused(text):
    with pytest.raises(hl.InputError, match="not one clear number"):
        typed_number(text)


def test_a_bad_value_changes_nothing_and_play_leaves_the_field_alone(page):
    choose(page, 4)
    enter(page, "#value", "abc")
    expect(page.locator("#error")).to_contain_text("'abc'")
    expect(page.locator("#value")).to_have_value("1")
    page.click("#play")
    page.fill("#value", "1,")
    expect(page.locator("#round")).to_have_text("3")
    expect(page.locator("#value")).to_have_value("1,")


def test_undo_and_redo_move_the_edits_alone(page):
    choose(page, 4)
    enter(page, "#value", "7")
    page.select_option("#aggregate", "max")
    step(page)
    expect(page.locator("#numbers")).to_have_text("max(7, 3) = 7")
    settle(page)
    page.reload()
    settle(page)
    page.click("#undo")
    expect(page.locator("#numbers")).to_have_text("max(1, 3) = 3")
    expect(page.locator("#round")).to_have_text("1")
    page.click("#redo")
    expect(page.locator("#numbers")).to_have_text("max(7, 3) = 7")


def draw(page):
    page.click("#new")
    expect(page.locator("#caption")).to_contain_text("Click to add a node")
    for x, name, value in (200, "ann", "6"), (400, "=bo", "0"):
        page.click("#stage", position={"x": x, "y": 150})
        settle(page)
        enter(page, "#name", name)
        enter(page, "#value", value)
    node(page, "ann").drag_to(node(page, "=bo"))
    enter(page, "#weight", "2")
    expect(page.locator("#numbers")).to_have_text("(6 + 2 × 0) / 3 = 2")


def test_a_drawn_graph_keeps_its_weights_and_outlives_the_command(explore):
    draw(page := explore())
    for action in "Remove", "Add":
        page.get_by_role("button", name=f"{action} edge ann – =bo").click()
    expect(page.locator("#weight")).to_have_value("2")
    for source in "path", "drawing-1":
        page.select_option("#source", source)
    expect(page.locator("#variance")).to_have_text("9.000")
    settle(page)
    explore().select_option("#source", "drawing-1")
    expect(page.locator("#caption")).to_have_text("2 nodes, 1 edge, undirected, weighted")


def test_a_drawn_graph_downloads_as_tables_and_as_a_page(page, tmp_path):
    draw(page)
    graph, x = hl.read(download(page, "[data-file=edges]")[1], nodes=download(page, "[data-file=nodes]")[1])
    assert graph.ids.tolist() == ["ann", "=bo"] and hl.propagate(graph, x).ravel().tolist() == [2, 4]
    name, path = download(page, "[data-file=page]")
    (tmp_path / name).write_bytes(path.read_bytes())
    page.route("http*://**", lambda route: pytest.fail(f"asked for {route.request.url}"))
    page.goto((tmp_path / name).as_uri())
    choose(page, "ann")
    expect(page.locator("#numbers")).to_have_text("(6 + 2 × 0) / 3 = 2")


def test_edits_return_only_to_the_data_that_they_were_made_on(explore):
    graph = hl.Graph.from_edges([("a", "b")])
    choose(page := explore(graph, [1, 3]), "a")
    enter(page, "#value", "7")
    expect(explore(graph, [1, 3]).locator("#variance")).to_have_text("4.000")
    expect(explore(graph, [1, 2]).locator("#variance")).to_have_text("0.250")


def test_the_lesson_sets_work_aside_and_does_not_lose_it(page):
    choose(page, 5)
    page.click("#remove-node")
    expect(page.locator("#caption")).to_contain_text("5 nodes")
    lesson(page, 1)
    enter(page, "#value", "9")
    expect(page.locator("#caption")).to_contain_text("6 nodes")
    for _ in range(2):
        page.click("#undo")
    expect(page.locator("#caption")).to_contain_text("5 nodes")


def test_a_moved_node_stays_where_it_was_put(page):
    before = node(page, 0).bounding_box()["x"]
    node(page, 0).drag_to(page.locator("#stage"))
    settle(page)
    page.reload()
    settle(page)
    assert node(page, 0).bounding_box()["x"] > before + 50


def test_work_of_format_1_opens(explore, work_folder):
    work_folder.mkdir()
    (work_folder / "drawing-1.json").write_bytes((Path(__file__).parents[1] / "stored/work-v1.json").read_bytes())
    (page := explore()).select_option("#source", "drawing-1")
    choose(page, "ann")
    expect(page.locator("#numbers")).to_have_text("(6 + 2 × 0) / 3 = 2")
