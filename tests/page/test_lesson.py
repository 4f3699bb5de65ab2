"""Each number of the lesson is read from the page, and checked against exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from playwright.sync_api import expect

from .actions import (
    enter,
    lesson,
    numbers,
    step,
)

NEIGHBOURS = [[1, 2], [0, 2, 3], [0, 1], [1, 4, 5], [3], [3]]
START = [Fraction(value) for value in (1, 2, 0, 3, 1, 2)]


def passed(values, rounds=1, restart=0, neighbours=NEIGHBOURS):
    start = values
    for _ in range(rounds):
        means = [(values[v] + sum(values[u] for u in near)) / (1 + len(near)) for v, near in enumerate(neighbours)]
        values = [(1 - restart) * mean + restart * own for mean, own in zip(means, start, strict=True)]
    return values


def near(*values):
    return pytest.approx([float(value) for value in values], abs=5.1e-4)


def test_the_steps_on_the_mean(page):
    for number, rounds, chosen in (1, 1, 4), (2, 1, 3), (3, 2, 4), (4, 12, 0):
        lesson(page, number)
        assert numbers(page, "#handles button:last-child") == near(passed(START, rounds)[5])
        assert numbers(page, "#numbers b") == near(passed(START, rounds)[chosen])
    gap = passed(START, 12)[5] - passed(START, 12)[0]
    assert numbers(page, "#lesson-text") == near(0, 5, 1, gap) and numbers(page, "#about")[-2:] == near(gap, 1)

    lesson(page, 3)
    shares = [passed([Fraction(v == u) for v in range(6)], 2)[4] for u in (1, 3, 4, 5)]
    assert numbers(page, "#working")[::2] == near(*shares) and f"= {shares[0]}" in page.inner_text("#lesson-text")

    lesson(page, 5)
    d = [1 + len(near) for near in NEIGHBOURS]
    limit = sum(weight * value for weight, value in zip(d, START, strict=True)) / sum(d)
    assert numbers(page, "#lesson-text")[:3] == near(sum(START) / 6, limit, limit)
    assert numbers(page, "#working") == near(*np.column_stack([d, START]).ravel(), 18, limit, limit, sum(START) / 6)


def test_the_steps_on_variance_restart_and_weights(page):
    lesson(page, 6)
    hubs = [[1, 2, 3, 4], [0], [0], [0], [0, 5, 6, 7], [4], [4], [4]]
    start = [Fraction(value) for value in (3, 1, 1, 1, -3, -1, -1, -1)]
    variances = [sum(value**2 for value in values) / 8 for values in (start, passed(start, 1, 0, hubs))]
    assert numbers(page, "#lesson-text") == near(*variances) and numbers(page, "#variance") == near(variances[1])

    lesson(page, 7)
    assert numbers(page, "#numbers b") == near(passed(START, 16, Fraction(1, 4))[3])
    expect(page.locator("#about")).to_contain_text("a is the restart, and x the starting value")

    lesson(page, 8)
    weight = 1 / math.sqrt(4 * 2)
    assert numbers(page, "#lesson-text")[-3:] == numbers(page, "#working")[-3:] == near(4, 2, weight)
    assert numbers(page, "#numbers b") == near((3 + 2) / 4 + (1 + 2) * weight)


def test_a_layer_computes_with_an_edited_matrix(page):
    lesson(page, 9)
    expect(page.locator("#lesson-text")).to_contain_text("we use the mean again")
    expect(page.locator("#aggregate")).to_have_value("mean")
    vectors = np.array([START, [Fraction(len(near)) for near in NEIGHBOURS]]).T
    matrix = np.array([[Fraction(1), Fraction(-1)], [Fraction(-1, 2), Fraction(3, 4)]])
    assert numbers(page, "#relu") == near(1, -0.5, 1, 0)
    enter(page, "[aria-label='W, row 2, column 1']", "1/3")
    step(page)
    expect(page.locator("#round")).to_have_text("2")
    matrix[1, 0] = Fraction(1, 3)
    for _ in range(2):
        means = np.array([passed(list(column)) for column in vectors.T]).T
        vectors = np.maximum(means @ matrix, 0)
    assert numbers(page, "#numbers b") == near(*means[3]) and numbers(page, "#relu b") == near(*vectors[3])
    senders = [chip.get_attribute("title") for chip in page.locator("#numbers button").all()]
    assert senders == ["node 3", "node 1", "node 4", "node 5"]


def test_a_step_gives_up_its_numbers_when_the_scene_changes(page):
    lesson(page, 1)
    enter(page, "#value", "9")
    expect(page.locator("#lesson-text")).to_contain_text("no longer hold")
    page.click("#lesson-restore")
    expect(page.locator("#numbers")).to_have_text("(1 + 3) / 2 = 2")
    page.click("#play")
    lesson(page, 2)
    expect(page.locator("#play")).to_have_text("Play")
