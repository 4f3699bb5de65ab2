"""What the page is told of a trained GCN."""

import numpy as np
import pytest
import torch

import hoplens as hl
from hoplens.data.align import as_dataset
from hoplens.data.splits import TEST
from hoplens.explorer.generated import GENERATED
from hoplens.explorer.training import REMEDIES, SETTINGS
from hoplens.learn.trace import look_inside, traced_fit
from hoplens.nn.reading import size_of


def traced(data, **settings):
    return traced_fit(data, 0, {**SETTINGS, **settings}, lambda _: None)


def test_a_residual_layers_state_is_what_the_next_one_receives():
    data = GENERATED["generated-mixed"]()
    model, _ = traced(data, layers=4, residual=True, epochs=3)
    inside, (h, graph) = look_inside(model, data), model.inputs(data)
    assert np.array_equal(inside.start, h) and inside.hidden == 3
    with torch.no_grad():
        for layer, conv in enumerate(model.network.convs[:-1]):
            h = conv(h, graph).relu() + (h if layer else 0)
            assert np.allclose(inside.states[layer], h)


def test_a_gcnii_starts_from_its_encoded_input():
    data = GENERATED["generated-mixed"]()
    model, _ = traced(data, epochs=3, **REMEDIES["restart (GCNII)"].settings)
    inside, (x, _) = look_inside(model, data), model.inputs(data)
    assert np.allclose(inside.start, model.network.first(x).relu().detach(), atol=1e-6) and inside.hidden == 2


def test_guesses_and_test_nodes_follow_the_rows_whatever_the_ids():
    given = GENERATED["generated-apart"]()
    ids, labels = np.random.default_rng(0).permutation(120), (given.labels == "B").astype(int)
    graph = hl.Graph.from_edges(ids[given.graph.to_edge_index().T], nodes=ids.tolist())
    assert graph.ids.tolist() == ids.tolist()
    model, trace = traced(as_dataset(graph, given.x, labels, given.split, "classes"), epochs=23)
    assert np.array_equal(trace.parts == TEST, given.split == "test")
    assert np.mean((trace.guesses[model.epochs] == labels)[trace.parts == TEST]) == model.test_score > 0.9
    assert np.mean(trace.guesses[20] == labels) > 0.9


@pytest.mark.parametrize(
    ("remedy", "graph"), [("restart (GCNII)", "apart"), ("PairNorm", "apart"), ("PairNorm", "mixed")]
)
def test_the_remedies_for_both_failures(remedy, graph):
    """The lesson's own steps show that a plain GCN fails on each graph, and check the other lines."""
    data = GENERATED[f"generated-{graph}"]()
    model, _ = traced(data, layers=32, epochs=30, **REMEDIES[remedy].settings)
    assert "cures smoothing and fading" in REMEDIES[remedy].line
    assert model.test_score > 0.7 and not look_inside(model, data).causes


def test_residuals_cure_fading_but_not_smoothing():
    data = GENERATED["generated-mixed"]()
    model, _ = traced(data, layers=32, epochs=30, **REMEDIES["residual"].settings)
    first, *_, last, _ = look_inside(model, data).states
    gaps = [size_of(h[data.labels == "A"].mean(axis=0) - h[data.labels == "B"].mean(axis=0)) for h in (first, last)]
    assert size_of(last) > 10 * size_of(first) and gaps[1] / size_of(last) < gaps[0] / size_of(first) / 3
