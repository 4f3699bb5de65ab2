"""Public names that are imported at first use."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def importer(names: dict[str, Any], homes: dict[str, str]) -> Callable[[str], Any]:
    """The `__getattr__` of the package whose globals are `names`. `homes` gives each name's module."""

    def imported(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {names['__name__']!r} has no attribute {name!r}")
        names[name] = getattr(import_module(f"hoplens.{homes[name]}"), name)
        return names[name]

    return imported
