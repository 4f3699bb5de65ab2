"""Imports point the way that docs/architecture.md says."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "hoplens"
ONLY_IN = {"torch": "nn learn", "lightgbm": "learn", "distributed": "slabs", "dask": "slabs", "typer": "cli"}
SHARED = {"errors", "text", "names", "on_demand", "__version__"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((prefix + alias.name).split(".") for alias in node.names)


def test_direction_of_imports():
    rows = re.findall(r"(?m)^\| `(\w+)` \|[^|]*\|([^|]*)\|$", (ROOT / "docs/architecture.md").read_text())
    allowed, below = dict.fromkeys(SHARED, set()), set(SHARED)
    for part, others in rows:
        allowed[part] = {*re.findall(r"\w+", others), part, *SHARED}
        below.add(part)
        assert allowed[part] <= below, f"{part} is listed above a part that it imports"
    for path in set(PACKAGE.rglob("*.py")) - {*PACKAGE.glob("__*__.py"), PACKAGE / "nn/__init__.py"}:  # public names
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for top, *rest in imports(path):
            assert part in ONLY_IN.get(top, part).split(), f"{path} imports {top}"
            assert top != "hoplens" or (rest and rest[0] in allowed[part]), f"{path} imports {rest}"


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and for type checking count too."""
    modules = {path.relative_to(PACKAGE.parent).with_suffix("").parts: path for path in PACKAGE.rglob("*.py")}
    modules = {name[:-1] if name[-1] == "__init__" else name: path for name, path in modules.items()}
    needs = {
        name: {
            next(tuple(parts[:n]) for n in range(len(parts), 0, -1) if tuple(parts[:n]) in modules)
            for parts in imports(path)
            if parts[0] == "hoplens"
        }
        - {("hoplens",), name}
        for name, path in modules.items()
    }
    assert sum(map(len, needs.values())) > len(modules)
    TopologicalSorter(needs).prepare()  # raises CycleError
