"""Message passing on graphs: fast, and with advice on when to stop.

>>> import hoplens as hl
>>> graph, x = hl.example("six-nodes")
>>> hl.propagate(graph, x).tolist()
[1.0, 1.5, 1.0, 2.0, 2.0, 2.5]
"""

from typing import TYPE_CHECKING

from hoplens.on_demand import importer

if TYPE_CHECKING:
    from hoplens.analysis.diagnose import Diagnosis, diagnose
    from hoplens.analysis.limit import limit
    from hoplens.analysis.local import Explanation, Term, explain, influence
    from hoplens.analysis.measures import effective_rank, energy, remaining, variance
    from hoplens.analysis.rate import rate
    from hoplens.data.dataset import Dataset
    from hoplens.data.prediction import Prediction
    from hoplens.engine.propagate import history, propagate
    from hoplens.errors import InputError
    from hoplens.explorer.explore import Explorer, explore
    from hoplens.graph.graph import Graph
    from hoplens.graph.report import Report
    from hoplens.io.convert import convert
    from hoplens.io.examples import example
    from hoplens.io.options import ReadKeywords
    from hoplens.io.read import read, read_dataset, read_graph
    from hoplens.io.write import write_prediction, write_values
    from hoplens.learn.choose import Choice, choose_rounds
    from hoplens.learn.evaluate import Evaluation, evaluate
    from hoplens.learn.fit import fit
    from hoplens.learn.hops import hop_features
    from hoplens.learn.model import Entry, Model
    from hoplens.learn.several import Models, Predictions, load
    from hoplens.learn.verdict import Verdict, verdict
    from hoplens.slabs.disk import propagate_to_disk
    from hoplens.slabs.run import Written

# Each name is imported at first use, so that `import hoplens` and `hoplens --help` are instant.
_HOMES = {
    "Choice": "learn.choose",
    "Dataset": "data.dataset",
    "Diagnosis": "analysis.diagnose",
    "Entry": "learn.model",
    "Evaluation": "learn.evaluate",
    "Explanation": "analysis.local",
    "Explorer": "explorer.explore",
    "Graph": "graph.graph",
    "InputError": "errors",
    "Model": "learn.model",
    "Models": "learn.several",
    "Prediction": "data.prediction",
    "Predictions": "learn.several",
    "ReadKeywords": "io.options",
    "Report": "graph.report",
    "Term": "analysis.local",
    "Verdict": "learn.verdict",
    "Written": "slabs.run",
    "choose_rounds": "learn.choose",
    "convert": "io.convert",
    "diagnose": "analysis.diagnose",
    "effective_rank": "analysis.measures",
    "energy": "analysis.measures",
    "evaluate": "learn.evaluate",
    "example": "io.examples",
    "explain": "analysis.local",
    "explore": "explorer.explore",
    "fit": "learn.fit",
    "history": "engine.propagate",
    "hop_features": "learn.hops",
    "influence": "analysis.local",
    "limit": "analysis.limit",
    "load": "learn.several",
    "propagate": "engine.propagate",
    "propagate_to_disk": "slabs.disk",
    "rate": "analysis.rate",
    "read": "io.read",
    "read_dataset": "io.read",
    "read_graph": "io.read",
    "remaining": "analysis.measures",
    "variance": "analysis.measures",
    "verdict": "learn.verdict",
    "write_prediction": "io.write",
    "write_values": "io.write",
}
__all__ = [
    "Choice",
    "Dataset",
    "Diagnosis",
    "Entry",
    "Evaluation",
    "Explanation",
    "Explorer",
    "Graph",
    "InputError",
    "Model",
    "Models",
    "Prediction",
    "Predictions",
    "ReadKeywords",
    "Report",
    "Term",
    "Verdict",
    "Written",
    "choose_rounds",
    "convert",
    "diagnose",
    "effective_rank",
    "energy",
    "evaluate",
    "example",
    "explain",
    "explore",
    "fit",
    "history",
    "hop_features",
    "influence",
    "limit",
    "load",
    "propagate",
    "propagate_to_disk",
    "rate",
    "read",
    "read_dataset",
    "read_graph",
    "remaining",
    "variance",
    "verdict",
    "write_prediction",
    "write_values",
]
__version__ = "0.1.0"


if not TYPE_CHECKING:  # a type checker would take any misspelt name for one of these
    __getattr__ = importer(globals(), _HOMES)


def __dir__() -> list[str]:
    return __all__
