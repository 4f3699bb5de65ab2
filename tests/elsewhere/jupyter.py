"""The page inside JupyterLab, served and self-contained. It leaves a picture in build/jupyterlab.png."""

import json
import os
import socket
import subprocess
import sys
import time

import nbformat
from playwright.sync_api import expect, sync_playwright

from scripts.browser import launch

CELLS = "import hoplens as hl\nhl.explore(*hl.example('six-nodes'))", "hl.explore(standalone_page=True)"


def test_the_page_works_in_jupyterlab(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "page.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = [f"--port={port}", "--ip=127.0.0.1", "--no-browser", "--allow-root", "--expose-app-in-browser"]
    options += ["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    homes = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("RUNTIME", "CONFIG", "DATA")}
    command = [sys.executable, "-m", "jupyterlab", *options, "--LabApp.extension_manager=readonly"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | homes) as lab, sync_playwright() as playwright:
        try:
            while not (found := list(tmp_path.glob("RUNTIME/jpserver-*.json"))):
                assert lab.poll() is None
                time.sleep(1)
            time.sleep(2)
            page = launch(playwright).new_page(viewport={"width": 1500, "height": 1900})
            page.goto(f"http://127.0.0.1:{port}/lab/tree/page.ipynb?token={json.loads(found[0].read_text())['token']}")
            page.get_by_text("| Idle").wait_for(timeout=90_000)
            page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
            for place in range(2):
                frame = page.locator("iframe[title='hoplens explorer']").nth(place).content_frame
                expect(frame.locator("#variance")).to_have_text("0.917", timeout=90_000)
                frame.locator("#pass").click()
                expect(frame.locator("#variance")).to_have_text("0.306")
            page.screenshot(path="build/jupyterlab.png")
        finally:
            lab.terminate()
