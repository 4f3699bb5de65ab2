"""The page in a real Chromium, and the server's guards."""

import signal
import subprocess
import sys

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import hoplens as hl
from hoplens.explorer import scene, server
from hoplens.explorer.layout import layout
from scripts.browser import launch

expect.set_options(timeout=30_000)  # the first request may wait for a compilation


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="module")
def address():
    command = [sys.executable, "-m", "hoplens", "explore", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        yield child.stdout.readline().strip()
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == 0


@pytest.fixture
def blank(browser):
    page, faults = browser.new_page(viewport={"width": 1280, "height": 640}), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def page(blank, address):
    blank.goto(address)
    expect(blank.locator("#variance")).to_have_text("0.917")
    return blank


def step(page):
    page.get_by_role("button", name="Pass one round of messages").click()


def node(page, name):
    return page.get_by_role("button", name=f"Node {name}:")


def upload(page, **files):
    page.click("#open")
    for role, text in files.items():
        page.set_input_files(f"[name={role}]", {"name": f"{role}.csv", "mimeType": "text/csv", "buffer": text.encode()})
    page.click("#read")


def four_clicks_and_the_arithmetic(page):
    node(page, 3).click()
    expect(page.locator("#numbers")).to_have_text("(3 + 2 + 1 + 2) / 4 = 2")
    for variance in "0.306", "0.191", "0.134", "0.093":
        step(page)
        expect(page.locator("#variance")).to_have_text(variance)
    expect(page.locator("#numbers")).to_have_text("(1.906 + 1.427 + 2 + 2.125) / 4 = 1.865")


def test_first_screen(page):
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    expect(page.locator("#tracks")).to_contain_text("limit 1.611")
    four_clicks_and_the_arithmetic(page)


def test_fast_clicks_and_a_reload(page):
    page.evaluate("for (let i = 0; i < 20; i++) document.getElementById('pass').click()")
    expected = f"{hl.propagate(*hl.example('six-nodes'), rounds=20).var():#.3g}"
    for _ in range(2):
        expect(page.locator("#round")).to_have_text("20")
        assert float(page.inner_text("#variance")) == pytest.approx(float(expected))
        page.reload()


def test_keyboard_gap_and_reach(page):
    for name in 0, 5:
        node(page, name).press("Enter")
    step(page)
    expect(page.locator("#about")).to_contain_text("Reached by 3 nodes in 1 round")
    expect(page.locator("#about")).to_contain_text("Gap to node 5: 1.5, from 1")


def test_edits_and_undo(page):
    node(page, 4).click()
    page.fill("#value", "7")
    page.press("#value", "Enter")
    expect(page.locator("#numbers")).to_have_text("(7 + 3) / 2 = 5")
    page.click("#add-node")
    node(page, 4).click()
    page.get_by_role("button", name="Add edge").click()
    expect(page.locator("#numbers")).to_have_text("(0 + 7) / 2 = 3.5")
    page.reload()
    page.click("#remove-node")
    expect(page.locator("#caption")).to_contain_text("6 nodes, 6 edges")
    page.click("#undo")
    expect(page.locator("#caption")).to_contain_text("7 nodes, 7 edges")
    before = node(page, 0).bounding_box()
    node(page, 0).drag_to(page.locator("#stage"))
    page.wait_for_function(
        "x => document.querySelector('#handles button').getBoundingClientRect().x > x", arg=before["x"] + 50
    )


def test_the_lesson_drives_the_figure(page):
    for text in "(1 + 3) / 2 = 2", "(3 + 2 + 1 + 2) / 4 = 2", "(2 + 2) / 2", "/ 3", "", "0.75 × (", "0.25 × 3":
        page.click("#lesson-next")
        expect(page.locator("#numbers")).to_contain_text(text)
    expect(page.locator("#aggregate")).to_have_value("symmetric")


def test_upload_with_markup_and_huge_ids(page):
    big = "9007199254740993"
    upload(page, edges=f"source,target\n<b>x</b>,{big}\n{big},<b>x</b>\n", nodes=f"id,p,q\n<b>x</b>,1,0\n{big},2,8\n")
    expect(page.locator("#notes")).to_contain_text("1 repeated edge merged")
    node(page, "<b>x</b>").click()
    expect(page.locator("#chosen-title")).to_contain_text("Node <b>x</b>")
    page.select_option("#column", "q")
    page.fill("#wanted", big)
    page.press("#wanted", "Enter")
    expect(page.locator("#numbers")).to_have_text("(8 + 0) / 2 = 4")
    step(page)
    with page.expect_download() as download:
        page.click("#save-values")
    assert download.value.path().read_text() == f"id,q\n<b>x</b>,4\n{big},4\n"
    with page.expect_download() as download:
        page.click("#save-picture")
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_dropped_files_open_at_once(page):
    files = {"nodes.csv": "id,x\na,0\nb,4\n", "links.csv": "from,to\na,b\n"}
    script = """files => {
        const transfer = new DataTransfer();
        for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
        return transfer;
    }"""
    page.dispatch_event("#stage", "drop", {"dataTransfer": page.evaluate_handle(script, files)})
    expect(page.locator("#variance")).to_have_text("4.000")


def test_bad_input_is_shown_and_nothing_is_lost(page):
    upload(page, edges="source,target\na,b\nc\n")
    expect(page.locator("#upload-error")).to_contain_text("edges.csv, line 3")
    page.click("#cancel")
    page.fill("#wanted", "nobody")
    page.press("#wanted", "Enter")
    expect(page.locator("#error")).to_contain_text("no node 'nobody'")
    step(page)
    expect(page.locator("#variance")).to_have_text("0.306")


def test_saved_page_needs_no_server(blank, cli, tmp_path):
    assert cli("explore", "--save", "page.html").status == 0
    blank.route("http*://**", lambda route: pytest.fail(f"asked for {route.request.url}"))
    blank.goto((tmp_path / "page.html").as_uri())
    four_clicks_and_the_arithmetic(blank)
    test_the_lesson_drives_the_figure(blank)


def test_page_inside_a_notebook(blank):
    graph = hl.Graph.from_edges([("</script><i>", "b")])
    blank.set_content(hl.explore(graph, [1, 3], standalone_page=True)._repr_html_())
    expect(blank.frame_locator("iframe").get_by_role("button", name="Node </script><i>: 1")).to_be_attached()


def test_a_large_graph_shows_a_neighbourhood_and_a_hub_a_subtotal(blank, monkeypatch):
    monkeypatch.setattr(scene, "MOST_DRAWN_EDGES", 100)
    explorer = hl.explore(hl.Graph.from_edges([(0, i) for i in range(1, 1000)]), np.arange(1000), block=False)
    blank.goto(explorer.address)
    expect(blank.locator("#caption")).to_contain_text("Too large to draw")
    blank.fill("#wanted", "0")
    blank.press("#wanted", "Enter")
    expect(blank.locator("#numbers")).to_contain_text(f"999 + [993 more: {sum(range(993))}]) / 1000 = 499.5")
    explorer.close()


def test_guards(address, monkeypatch):
    with httpx.Client(trust_env=False) as client:
        root = address.rsplit("/", 2)[0]
        assert root.startswith("http://127.0.0.1:")
        assert [client.get(url).status_code for url in (address, root, root + "/wrong/")] == [200, 403, 403]
        assert client.get(address, headers={"Host": "elsewhere.test"}).status_code == 400
        assert client.get(address + "..%2Fserver.py").status_code == 404
        spec = {"source": "path", "column": 0, "edits": [], "aggregate": "mean", "restart": 0, "include_self": True}
        for body, message in (
            ({"scene": spec, "round": 10**9}, "up to round 256"),
            ({"scene": {**spec, "source": "pyproject.toml"}, "round": 0}, "no longer has"),
            ({"scene": {**spec, "edits": [["value"]]}, "round": 0}, "not possible"),
            ([], "object"),
        ):
            assert message in client.post(address + "round", json=body).json()["error"]
        monkeypatch.setattr(server, "MOST_UPLOAD_BYTES", 10)
        explorer = hl.explore(block=False)
        assert "at most" in client.post(explorer.address + "upload", files={"edges": b"1,2\n" * 9}).json()["error"]
        explorer.close()


def test_layout_separates_planted_clusters():
    rng = np.random.default_rng(0)
    a = rng.integers(0, 2000, 10_000)
    b = np.where(rng.random(len(a)) < 0.9, a // 250 * 250 + rng.integers(0, 250, len(a)), rng.integers(0, 2000, len(a)))
    points = layout(hl.Graph.from_edges(np.column_stack([a, b]), nodes=2000))
    centres = points.reshape(8, 250, 2).mean(axis=1)
    nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    assert np.mean(nearest == np.arange(2000) // 250) > 0.9
