"""The page in headless Chromium: on PubMed the first picture, a round and panning; on Cora, the verdict."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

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

if not DATA.is_dir():
    sys.exit(print("skipped the explorer: ../shared/data is not here"))


@contextmanager
def explorer(name):
    """The address of the page on a data set."""
    files = [DATA / name / "edges.csv", "--nodes", DATA / name / "nodes.csv"]
    files += [part for path in (DATA / name).glob("features.*") for part in ("--features", path)]
    command = [sys.executable, "-m", "hoplens", "explore", *files, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
        yield child.stdout.readline()
        child.terminate()


with sync_playwright() as playwright, tempfile.TemporaryDirectory() as os.environ["HOPLENS_WORK"]:
    page = launch(playwright).new_page(viewport={"width": 1280, "height": 680})
    for _ in "cold", "warm":
        began = time.perf_counter()
        with explorer("pubmed") as address:
            page.goto(address)
            page.locator("body[aria-busy=false]").wait_for()
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            first = time.perf_counter() - began
            early = [page.evaluate(ROUND) for _ in range(4)]
            page.locator("#verdict-title").wait_for()
            rounds = [page.evaluate(ROUND) for _ in range(12)]
            page.mouse.move(320, 200)
            page.mouse.down()
            page.evaluate(FRAMES)
            page.mouse.move(650, 300, steps=60)
            frames = page.evaluate("seen")
            page.mouse.up()
        began = time.perf_counter()
        with explorer("cora") as address:
            page.goto(address)
            page.locator("body[aria-busy=false]").wait_for()
            meanwhile = [page.evaluate(ROUND) for _ in range(3)]
            page.locator("#verdict-title").wait_for()
            verdict = time.perf_counter() - began
print("\n### The explorer\n")
target("PubMed, from the command to the first picture, seconds", first, most=3)
target("PubMed, a round, from the click to the frame, median ms", statistics.median(rounds), most=100)
target("PubMed, the same while the verdict is worked out", statistics.median(early), most=200)
target("PubMed, frames a second while panning", 1000 * (len(frames) - 1) / (frames[-1] - frames[0]), least=45)
target("Cora, from the command to the verdict, seconds", verdict, most=5)
target("Cora, the slowest round meanwhile, ms", max(meanwhile), most=300)
finish()
