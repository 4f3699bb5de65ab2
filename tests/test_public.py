"""The public face: each parameter and field is explained, and a user's script passes mypy."""

import dataclasses
import inspect
import re
import subprocess
import sys

import pytest

import hoplens as hl
import hoplens.nn
from hoplens.io.options import ReadOptions
from hoplens.sklearn import HopFeatures

PUBLIC = [getattr(module, name) for module in (hl, hoplens.nn) for name in module.__all__] + [HopFeatures]
CLASSES = [each for each in PUBLIC if inspect.isclass(each)]
METHODS = [
    getattr(cls, name)
    for cls in CLASSES
    for name in vars(cls)
    if not name.startswith("_")
    and inspect.isfunction(getattr(cls, name))
    and "hoplens" in getattr(cls, name).__module__
]


def explains(documented, name):
    return re.search(rf"(?m)^\s+{name}: \S|`{name}`", documented.__doc__ or "")


@pytest.mark.parametrize("function", [*filter(inspect.isfunction, PUBLIC), *METHODS], ids=lambda f: f.__qualname__)
def test_a_function_names_its_parameters_and_its_result(function):
    signature = inspect.signature(function)
    assert not [name for name in signature.parameters if name != "self" and not explains(function, name)]
    assert signature.return_annotation == "None" or "Return" in function.__doc__


@pytest.mark.parametrize(
    "cls", [hl.Report, hl.Diagnosis, hl.Choice, hl.Dataset, hl.Written, hl.Explanation, hl.Verdict]
)
def test_a_result_explains_its_fields(cls):
    assert not [field.name for field in dataclasses.fields(cls) if not explains(cls, field.name)]


@pytest.mark.parametrize("cls", [hoplens.nn.GCN, hoplens.nn.GCNConv, HopFeatures])
def test_a_constructor_names_its_parameters(cls):
    assert not [name for name in inspect.signature(cls).parameters if not explains(cls, name)]


@pytest.mark.parametrize(
    ("keywords", "options", "function"),
    [(hl.ReadKeywords, ReadOptions, hl.read_graph), (hoplens.nn.SettingsKeywords, hoplens.nn.Settings, hoplens.nn.fit)],
)
def test_typed_keywords_are_the_real_ones_and_help_lists_them(keywords, options, function):
    assert list(keywords.__annotations__) == [field.name for field in dataclasses.fields(options)]
    assert all(explains(function, name) for name in keywords.__annotations__)


SCRIPT = """
from typing import Any, assert_type
import numpy as np, polars as pl, hoplens as hl
from numpy.typing import NDArray

graph, x = hl.example("six-nodes")
assert_type(hl.propagate(graph, x, rounds=2, aggregate="max"), NDArray[Any])
assert_type(hl.propagate(graph, [1, 2]), NDArray[Any])
assert_type(hl.limit(graph, pl.DataFrame({"id": [1]}), restart=0.1), pl.DataFrame)
data: hl.Dataset = hl.read_dataset("e.csv", nodes="n.csv", label="kind", directed=True)
choice: hl.Choice = hl.choose_rounds(data.graph, data.x, data.labels)
prediction: hl.Prediction = hl.fit(data.graph, data.x, data.labels, time_limit=10).predict(data.graph, data.x)
hl.write_prediction("p.csv", prediction)
print(hl.diagnose(graph, x).remaining.max(), np.mean(hl.hop_features(graph, x)), choice.graph_helps)

hl.propagate(graph, x, aggregate="median")  # type: ignore[call-overload]
hl.read_graph("e.csv", direkted=True)  # type: ignore[call-arg]
hl.propogate(graph, x)  # type: ignore[attr-defined]
"""


def test_a_users_script_passes_mypy_and_its_mistakes_do_not(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", tmp_path / "script.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
