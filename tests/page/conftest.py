"""A real Chromium on the page. Any error in the page's console fails the test."""

import pytest
from playwright.sync_api import expect, sync_playwright

import hoplens as hl
from scripts.browser import launch

expect.set_options(timeout=40_000)  # the first request may wait for a compilation


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(autouse=True)
def work_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOPLENS_WORK", str(tmp_path / "work"))
    return tmp_path / "work"


@pytest.fixture
def blank(browser):
    page, faults = browser.new_page(viewport={"width": 1280, "height": 640}), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def explore(blank):
    """Start an explorer, and open its page."""
    started = []

    def start(*args, **options):
        started.append(hl.explore(*args, block=False, **options))
        blank.goto(started[-1].address)
        blank.locator("body[aria-busy=false]").wait_for()
        return blank

    yield start
    blank.goto("about:blank")
    for explorer in started:
        explorer.close()


@pytest.fixture
def page(explore):
    return explore()
