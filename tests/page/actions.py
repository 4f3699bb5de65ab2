"""What a user does on the page."""

import re
from fractions import Fraction

from playwright.sync_api import expect


def settle(page):
    page.locator("body[aria-busy=false]").wait_for()


def numbers(page, selector):
    text = page.text_content(selector).replace("−", "-")
    return [float(Fraction(found)) for found in re.findall(r"-?\d+(?:[./]\d+)?(?:e-?\d+)?", text)]


def step(page):
    page.get_by_role("button", name="Pass one").click()


def node(page, name):
    return page.get_by_role("button", name=f"Node {name}:")


def choose(page, name, **options):
    node(page, name).click(**options)
    settle(page)


def enter(page, selector, text):
    page.fill(selector, text)
    page.press(selector, "Enter")
    settle(page)


def lesson(page, number):
    page.locator("#lesson-steps button").nth(number - 1).click()
    expect(page.locator("#lesson-count")).to_contain_text(f"step {number} ")


def add_files(page, files):
    """Add files to the dialog, given their content by name."""
    if not page.is_visible("#files"):
        page.click("#open")
    contents = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
    page.set_input_files("#picker", [{"name": n, "mimeType": "text/plain", "buffer": d} for n, d in contents.items()])


def open_files(page, files):
    add_files(page, files)
    page.click("#read")
    expect(page.locator("#files")).to_be_hidden()
    settle(page)


def download(page, selector):
    """The name and the path of what a button of the menu gives."""
    page.click("#download")
    with page.expect_download() as saved:
        page.click(selector)
    return saved.value.suggested_filename, saved.value.path()


def four_rounds_and_the_arithmetic(page):
    choose(page, 3)
    expect(page.locator("#numbers")).to_have_text("(3 + 2 + 1 + 2) / 4 = 2")
    for variance in "0.306", "0.191", "0.134", "0.093":
        step(page)
        expect(page.locator("#variance")).to_have_text(variance)
    expect(page.locator("#numbers")).to_have_text("(1.906 + 1.427 + 2 + 2.125) / 4 = 1.865")
