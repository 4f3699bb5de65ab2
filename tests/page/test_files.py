"""Files in and out."""

import io
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect

import hoplens as hl
from hoplens.io.options import ReadOptions

from .actions import (
    add_files,
    choose,
    download,
    four_rounds_and_the_arithmetic,
    lesson,
    node,
    open_files,
    settle,
    step,
)

EDGES, NODES = "who,whom\nann,bo\nbo,cy\nann,cy\n", "name,income,age\nann,10,1\nbo,20,2\ncy,60,6\n"
DROP = """files => {
    const transfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
    return transfer;
}"""


def test_dropped_files_get_their_roles_by_content_and_replace_nothing_unasked(page):
    files = {"a_links.csv": NODES, "b_nodes.csv": EDGES, "c.csv": "id,z\nann,1\n", "d.png": "GIF89a"}
    page.dispatch_event("#stage", "drop", {"dataTransfer": page.evaluate_handle(DROP, files)})
    expect(page.locator("#understood")).to_contain_text("3 nodes, 3 edges")
    expect(page.locator("#parts li")).to_have_count(4)
    assert [page.input_value(f"[aria-label='Role of {name}']") for name in files] == ["nodes", "edges", "", ""]
    expect(page.locator("#parts")).to_contain_text("nameincomeageann101")
    page.select_option("[aria-label='Role of c.csv']", "nodes")
    expect(page.locator("#understood")).to_contain_text("1 feature: z")
    page.get_by_role("button", name="Remove c.csv").click()
    expect(page.locator("#understood")).to_contain_text("0 features")
    page.click("#cancel")
    expect(page.locator("#caption")).to_contain_text("6 nodes")
    page.click("#open")
    expect(page.locator("#parts li")).to_have_count(0)


def test_every_option_of_reading_is_offered_and_named_as_the_form_names_it(page):
    add_files(page, {"e.csv": "source,target\né,b\n".encode("cp1252")})
    expect(page.locator("#reading-job")).to_contain_text("name its encoding with “encoding”")
    offered = {field.get_attribute("name") for field in page.locator("#options [name]").all()}
    assert offered == set(vars(ReadOptions())) - {"keep_text", "sheet", "nodes_sheet"}
    page.get_by_text("Options of reading").click()
    page.fill("[name=encoding]", "cp1252")
    page.press("[name=encoding]", "Tab")
    expect(page.locator("#parts")).to_contain_text("éb")
    page.click("#read")
    expect(node(page, "é")).to_be_attached()
    page.click("#open")
    expect(page.locator("[name=encoding]")).to_have_value("")


def test_a_mended_file_opens_and_a_workbook_gives_both_its_sheets(page):
    add_files(page, {"edges.csv": "source,target\na,b\nc\n"})
    expect(page.locator("#reading-job")).to_contain_text("edges.csv, line 3")
    open_files(page, {"edges.csv": "source,target\na,b\n"})
    open_files(page, {"edges.csv": EDGES})
    expect(page.locator("#source")).to_contain_text("edges.csvedges.csv (2)")
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for name, text in ("nodes", NODES), ("edges", EDGES):
            pd.read_csv(io.StringIO(text)).to_excel(writer, sheet_name=name, index=False)
    open_files(page, {"book.xlsx": book.getvalue()})
    expect(node(page, "cy")).to_have_text("60")


def test_markup_huge_ids_and_the_rule_of_the_lesson_stay_where_they_belong(page):
    lesson(page, 8)
    big = "9007199254740993"
    open_files(page, {"e.csv": f"source,target\n<b>x</b>,{big}\n", "n.csv": f"id,p,q\n<b>x</b>,1,\n{big},2,8\n"})
    expect(page.locator("#aggregate")).to_have_value("mean")
    choose(page, "<b>x</b>")
    expect(page.locator("#chosen-title")).to_contain_text("Node <b>x</b>")
    step(page)
    settle(page)
    name, path = download(page, "[data-file=values]")
    assert (name, path.read_text()) == ("e-all-columns-mean-round-1.csv", f"id,p,q\n<b>x</b>,1.5,8\n{big},1.5,8\n")


def test_pictures_stand_alone_and_hold_one_round(page):
    step(page)
    expect(page.locator("#round")).to_have_text("1")  # the messages are still on their way
    name, path = download(page, "[data-picture=figure][data-format=svg]")
    texts = [text.text for text in ElementTree.parse(path).iterfind(".//{*}text")]
    assert name == "six-nodes-x-mean-round-1-figure.svg" and texts[0] == "six-nodes: x; mean; round 1"
    assert sorted(text for text in texts[2:-3] if text[0].isdigit()) == ["1", "1", "1.5", "2", "2", "2.5"]
    assert texts[-3:] == ["x:", "0", "3"]
    assert "Squared distance to the limit" in download(page, "[data-picture=variance][data-format=svg]")[1].read_text()
    for kind in "figure", "nodes":
        assert download(page, f"[data-picture={kind}][data-format=png]")[1].read_bytes().startswith(b"\x89PNG")


def test_a_saved_page_needs_no_server(blank, cli, tmp_path):
    assert cli("explore", "--save", "page.html").status == 0
    blank.route("http*://**", lambda route: pytest.fail(f"asked for {route.request.url}"))
    blank.goto((tmp_path / "page.html").as_uri())
    four_rounds_and_the_arithmetic(blank)
    lesson(blank, 9)
    expect(blank.locator("#relu")).to_have_text("ReLU([1, −0.5]) = [1, 0]")
    lesson(blank, 10)
    expect(blank.locator("#no-server")).to_be_visible()


def test_page_inside_a_notebook(blank):
    graph = hl.Graph.from_edges([("</script><i>", "b")])
    blank.set_content(hl.explore(graph, [1, 3], standalone_page=True)._repr_html_())
    expect(blank.frame_locator("iframe").get_by_role("button", name="Node </script><i>: 1")).to_be_attached()
