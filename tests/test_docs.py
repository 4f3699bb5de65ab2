"""Each page's examples run, in order, in an empty folder, and print what the page says."""

import re
import subprocess

import pytest

from scripts.examples import EXAMPLE, PAGES, ROOT, outputs

NUMBER = re.compile(r"-?\d+\.\d+")
FIRST_PAGES = ["rule", "input", "measures", "explorer", "networks", "large"]
LATER_PAGES = ["features", "prediction", *(f"tutorials/{name}" for name in ("points", "pyg", "six-nodes", "table"))]
RELEASED_PAGES = [
    f"{release}:{page}"
    for release, names in (("f305db5", FIRST_PAGES), ("89dd3d0", FIRST_PAGES + LATER_PAGES))
    for page in ("README.md", *(f"docs/{name}.md" for name in names))
]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example, printed in outputs(page.read_text(), page.name):
        if (shown := example[3]) is not None:
            # What is trained differs a little from one processor to another.
            margin = 0.03 if re.search(r"fit\(|backward\(", example.string[: example.end()]) else 0.0011
            assert NUMBER.sub("#", printed).split() == NUMBER.sub("#", shown).split()
            numbers = [[float(number) for number in NUMBER.findall(text)] for text in (printed, shown)]
            assert numbers[0] == pytest.approx(numbers[1], abs=margin)


@pytest.mark.parametrize("name", RELEASED_PAGES)
def test_the_released_docs_still_run(name, tmp_path, monkeypatch, brief_networks):
    found = subprocess.run(["git", "show", name], cwd=ROOT, capture_output=True, text=True)
    if found.returncode:
        pytest.skip("the project's history is not here")
    today = ROOT / name.partition(":")[2]
    if [each[2] for each in EXAMPLE.finditer(found.stdout)] == [
        each[2] for each in EXAMPLE.finditer(today.read_text())
    ]:
        pytest.skip("its examples are today's, which another test runs")
    monkeypatch.chdir(tmp_path)
    assert list(outputs(found.stdout, name))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
