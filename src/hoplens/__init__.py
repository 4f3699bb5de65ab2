"""Message passing on graphs: fast, and with advice on when to stop.

>>> import hoplens as hl
>>> graph, x = hl.example("six-nodes")
>>> hl.propagate(graph, x).tolist()
[1.0, 1.5, 1.0, 2.0, 2.0, 2.5]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hoplens.analysis.diagnose import diagnose
    from hoplens.analysis.limit import limit
    from hoplens.analysis.local import explain, influence
    from hoplens.analysis.measures import effective_rank, energy, remaining, variance
    from hoplens.analysis.rate import rate
    from hoplens.engine.propagate import history, propagate
    from hoplens.errors import InputError
    from hoplens.explorer.explore import explore
    from hoplens.graph.graph import Graph
    from hoplens.io.convert import convert
    from hoplens.io.examples import example
    from hoplens.io.read import read, read_dataset, read_graph
    from hoplens.learn.choose import choose_rounds
    from hoplens.learn.fit import fit
    from hoplens.learn.hops import hop_features
    from hoplens.learn.model import Model, load
    from hoplens.slabs.disk import propagate_to_disk

# Each name is imported at first use, so that `import hoplens` and `hoplens --help` are instant.
_HOMES = {
    "Graph": "graph.graph",
    "InputError": "errors",
    "choose_rounds": "learn.choose",
    "convert": "io.convert",
    "diagnose": "analysis.diagnose",
    "effective_rank": "analysis.measures",
    "energy": "analysis.measures",
    "example": "io.examples",
    "explain": "analysis.local",
    "explore": "explorer.explore",
    "history": "engine.propagate",
    "hop_features": "learn.hops",
    "fit": "learn.fit",
    "load": "learn.model",
    "Model": "learn.model",
    "influence": "analysis.local",
    "limit": "analysis.limit",
    "propagate": "engine.propagate",
    "propagate_to_disk": "slabs.disk",
    "rate": "analysis.rate",
    "read": "io.read",
    "read_dataset": "io.read",
    "read_graph": "io.read",
    "remaining": "analysis.measures",
    "variance": "analysis.measures",
}
__all__ = [
    "Graph",
    "InputError",
    "choose_rounds",
    "convert",
    "diagnose",
    "effective_rank",
    "energy",
    "example",
    "explain",
    "explore",
    "history",
    "hop_features",
    "fit",
    "load",
    "Model",
    "influence",
    "limit",
    "propagate",
    "propagate_to_disk",
    "rate",
    "read",
    "read_dataset",
    "read_graph",
    "remaining",
    "variance",
]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hoplens' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"hoplens.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
