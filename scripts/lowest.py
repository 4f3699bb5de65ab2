"""Print the requirements of the tests, with each declared lower bound pinned."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
tools = [tool for tool in extras.pop("dev") if not tool.startswith(("hoplens", "torch=="))]
for requirement in [*project["dependencies"], *(each for extra in extras.values() for each in extra), *tools]:
    print(re.sub(r">=([\d.]+).*", r"==\1", requirement))
