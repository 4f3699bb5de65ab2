"""Running the examples of a page. As a script it renews their printed output and the tutorials' pictures.

A `python` or `sh` block is run. If a block of `output` follows it, that is what it must print.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"(?ms)^```(python|sh)\n(.*?)^```\n(?:\n```output\n(.*?)^```)?")


def outputs(text, name):
    """Run each example in the current folder. Yields its match, and what it has printed."""
    names, path = {}, f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for example in EXAMPLE.finditer(text):
        if example[1] == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(example[2], name, "exec"), names)
            yield example, printed.getvalue()
        else:
            command, environment = ["sh", "-ec", example[2]], {**os.environ, "PATH": path}
            done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)
            assert done.returncode == 0, done.stderr
            yield example, done.stdout


def renew(page):
    text = page.read_text()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for example, printed in reversed(list(outputs(text, page.name))):
            if example[3] is not None:
                text = text[: example.start(3)] + printed + text[example.end(3) :]
        for picture in Path().glob("*.png") if page.parent.name == "tutorials" else ():
            shutil.copy(picture, page.parent)
    page.write_text(text)


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        if "```output" in page.read_text():
            renew(page)
