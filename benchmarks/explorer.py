"""The page on PubMed, in headless Chromium: the first picture, a round, and panning."""

import statistics
import subprocess
import sys
import time

from playwright.sync_api import sync_playwright

from benchmarks.graphs import DATA
from benchmarks.harness import finish, target
from scripts.browser import launch

ROUND = """async () => {
  const began = performance.now();
  await new Promise((done) => {
    new MutationObserver(done).observe(document.getElementById("round"), { childList: true });
    document.getElementById("pass").click();
  });
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - began;
}"""
FRAMES = """() => {
  window.seen = [];
  const note = (time) => seen.push(time) && requestAnimationFrame(note);
  requestAnimationFrame(note);
}"""

folder = DATA / "pubmed"
if not folder.is_dir():
    sys.exit(print("skipped the explorer: ../shared/data is not here"))
command = [
    sys.executable,
    "-m",
    "hoplens",
    "explore",
    folder / "edges.csv",
    "--nodes",
    folder / "nodes.csv",
    "--no-browser",
]
with sync_playwright() as playwright:
    page = launch(playwright).new_page(viewport={"width": 1280, "height": 680})
    for _ in "cold", "warm":
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
            page.goto(child.stdout.readline())
            page.locator("body[aria-busy=false]").wait_for()
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            first = time.perf_counter() - began
            rounds = [page.evaluate(ROUND) for _ in range(12)]
            page.mouse.move(270, 200)
            page.mouse.down()
            page.evaluate(FRAMES)
            page.mouse.move(600, 300, steps=60)
            frames = page.evaluate("seen")
            page.mouse.up()
            child.terminate()
print("\n### The explorer on PubMed\n")
target("from the command to the first picture, seconds", first, most=3)
target("a round, from the click to the frame, median ms", statistics.median(rounds), most=100)
target("frames a second while panning", 1000 * (len(frames) - 1) / (frames[-1] - frames[0]), least=45)
finish()
