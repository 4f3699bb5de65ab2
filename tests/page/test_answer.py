"""The answer on the user's own graph."""

import threading

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import hoplens as hl
from hoplens.engine.rule import Rule
from hoplens.explorer import learning
from hoplens.explorer.explore import _subject
from hoplens.explorer.projection import Projection
from hoplens.explorer.version import Version

from .actions import (
    step,
)


@pytest.fixture(scope="module")
def groups():
    """Three planted groups, and noisy columns that tell them apart."""
    rng, kinds = np.random.default_rng(0), np.arange(300) % 3
    sources = rng.integers(0, 300, 1500)
    targets = np.where(rng.random(1500) < 0.85, rng.integers(0, 100, 1500) * 3 + kinds[sources], sources[::-1])
    table = pd.DataFrame(rng.normal(0, 2, (300, 4)) + np.eye(4)[kinds], columns=list("abcd"))
    return hl.Graph.from_edges(np.column_stack([sources, targets]), nodes=300), table, np.array(list("xyz"))[kinds]


def test_the_verdict_is_the_librarys_and_one_click_goes_to_its_round(explore, groups):
    page, choice = explore(*groups), hl.choose_rounds(*groups)
    expect(page.locator("#verdict-title")).to_have_text("The graph helps")
    expect(page.locator("#advice")).to_contain_text(choice.advice()[0])
    expect(page.locator("#scores")).to_contain_text(f"use {choice.rounds}")
    expect(page.locator("#legend")).to_have_text("classxyz")
    expect(page.locator("#view")).to_have_value("columns")
    expect(page.locator("#lesson")).to_be_hidden()
    page.click("#go-there")
    expect(page.locator("#round")).to_have_text(str(choice.rounds))


def test_classes_first_separate_and_then_merge(groups):
    projection = Projection(Version(_subject(*groups, None), [], {}), Rule())

    def spreads(k):
        points = pd.DataFrame(projection.points(k)).groupby(groups[2])
        return points.mean().var().sum(), points.var().mean().sum()

    (between, within), (smoothed, noise), (late, _) = spreads(0), spreads(2), spreads(40)
    assert smoothed / noise > 5 * between / within and late < between / 1000


def test_roles_can_be_chosen_and_predictions_downloaded(explore, groups):
    graph, table, kinds = groups
    page = explore(graph, table.assign(kind=kinds))
    expect(page.locator("#verdict-title")).to_contain_text("Use ")
    page.select_option("#role-label", "kind")
    expect(page.locator("#verdict-title")).to_have_text("The graph helps")
    page.get_by_text("Features", exact=True).click()
    page.uncheck("#role-features [value=d]")
    expect(page.locator("#caption")).to_contain_text("All 3 columns")
    page.click("#predict")
    with page.expect_download(timeout=200_000) as saved:
        page.click("#save-predictions", timeout=200_000)
    assert (pd.read_csv(saved.value.path()).prediction == kinds).mean() > 0.8
    expect(page.locator("#legend")).to_contain_text("predicted")


@pytest.mark.parametrize(
    ("labels", "legend"), [(np.arange(300) / 7, "label"), ([f"c{i % 25}" for i in range(300)], "other")]
)
def test_numbers_and_many_classes_are_shown(explore, groups, labels, legend):
    expect(explore(*groups[:2], labels).locator("#legend")).to_contain_text(legend)


def test_long_work_blocks_nothing_and_can_be_stopped(explore, groups, monkeypatch):
    stopped = threading.Event()

    def endless(version, rule, job):
        try:
            while not threading.Event().wait(0.01):
                job.advance(0.001)
        finally:
            stopped.set()

    monkeypatch.setattr(learning, "verdict", endless)
    step(page := explore(*groups))
    expect(page.locator("#round")).to_have_text("1")
    page.locator("#verdict-job").get_by_text("Stop").click()
    expect(page.locator("#judge")).to_be_visible()
    assert stopped.wait(10)
