"""Message passing on graphs: fast, and with advice on when to stop.

>>> import hoplens as hl
>>> graph, x = hl.example("six-nodes")
>>> hl.propagate(graph, x).tolist()
[1.0, 1.5, 1.0, 2.0, 2.0, 2.5]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hoplens.engine.propagate import history, propagate
    from hoplens.errors import InputError
    from hoplens.graph.graph import Graph
    from hoplens.io.dataset import read, read_dataset, read_graph
    from hoplens.io.examples import example

# Each name is imported at first use, so that `import hoplens` and `hoplens --help` are instant.
_HOMES = {
    "Graph": "graph.graph",
    "InputError": "errors",
    "example": "io.examples",
    "history": "engine.propagate",
    "propagate": "engine.propagate",
    "read": "io.dataset",
    "read_dataset": "io.dataset",
    "read_graph": "io.dataset",
}
__all__ = [
    "Graph",
    "InputError",
    "example",
    "history",
    "propagate",
    "read",
    "read_dataset",
    "read_graph",
]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hoplens' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"hoplens.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
