"""Make the README's picture of the explorer: python -m scripts.screenshot"""

from playwright.sync_api import sync_playwright

import hoplens as hl
from scripts.browser import launch

with sync_playwright() as playwright:
    page = launch(playwright).new_page(viewport={"width": 1280, "height": 680}, reduced_motion="reduce")
    page.goto(hl.explore(block=False).address)
    for _ in range(2):
        page.click("#lesson-next")
    page.get_by_text("Node 3 in round 1").wait_for()
    page.screenshot(path="docs/explorer.png")
