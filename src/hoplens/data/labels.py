"""Labels: read by the rules for features, except that a word may be a class."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import from_numpy, from_texts, is_among, to_numpy, to_objects
from hoplens.data.numbers import MISSING, Notation, Place, are_numerals, is_missing, numbers
from hoplens.errors import InputError, counted, examples, shown

Task = Literal["classes", "numbers"]
_MOST_CLASSES = 20  # more distinct integers than this, and than the root of their count, are a quantity


def check_task(task: Any) -> None:
    if task not in (None, "classes", "numbers"):
        raise InputError(f"`task=` must be 'classes' or 'numbers'; received {shown(task)}")


def are_quantities(distinct: NDArray[np.float64], labelled: int) -> bool:
    """Whether labels with these distinct values measure something, rather than number some classes."""
    return len(distinct) > 2 and (len(distinct) > max(_MOST_CLASSES, labelled**0.5) or bool((distinct % 1).any()))


def parse_labels(
    texts: Any,
    name: str,
    notation: Notation,
    place: Place,
    *,
    task: Task | None = None,
    unlabelled: Collection[str] | None = None,
) -> tuple[NDArray[Any], list[str]]:
    """A column of Arrow text as labels, and notes on it. Equal numbers get one spelling, which `float` reads.

    `unlabelled` are the cells that mean no label, besides an empty one. By default they are the usual words
    for a missing value; but among words, "None" is a class.
    """
    encoded = pc.utf8_trim_whitespace(texts).dictionary_encode(null_encoding="encode")
    distinct, codes = encoded.dictionary, to_numpy(encoded.indices, np.intp)
    counts, labels = np.bincount(codes, minlength=len(distinct)), to_objects(distinct)
    is_empty = is_among(distinct, [""]) | to_numpy(distinct.is_null(), bool)
    is_gap = is_missing(distinct) if unlabelled is None else is_empty | is_among(distinct, list(unlabelled))
    is_numeral = are_numerals(distinct) & ~is_gap
    if (is_numeral | is_gap | is_missing(distinct)).all() and is_numeral.any():  # as for features
        is_gap = ~is_numeral
    is_word = ~is_numeral & ~is_gap
    notes = []

    def first_place(chosen: NDArray[np.bool_]) -> Place:
        return lambda i: place(int((codes == np.flatnonzero(chosen)[i]).argmax()))

    if is_word.any() and unlabelled is None:
        if (is_none := is_among(distinct, ["None"])).any():
            is_gap &= ~is_none
            notes.append("the label 'None' is a class like any other (`unlabelled=\"None\"` if it means no label)")
        if (is_dropped := is_gap & ~is_empty).any():
            nodes = counted(int(counts[is_dropped].sum()), "node")
            notes.append(f"{nodes} with {examples(labels[is_dropped])} have no label (`unlabelled=` names such words)")
    if is_word.any() and task != "classes":
        _refuse_stray_word(labels, counts, is_numeral, is_word, task, name, first_place(is_word))
    elif not is_word.any() and is_numeral.any():
        numerals = distinct.take(from_numpy(np.flatnonzero(is_numeral)))
        values = numbers(numerals, name, notation, first_place(is_numeral), required=True)
        assert values is not None
        labels[is_numeral] = _one_spelling(labels[is_numeral], values)
    labels[is_gap] = None
    return labels[codes], notes


def _refuse_stray_word(
    labels: NDArray[Any],
    counts: NDArray[Any],
    is_numeral: NDArray[np.bool_],
    is_word: NDArray[np.bool_],
    task: Task | None,
    name: str,
    place: Place,
) -> None:
    numerals = labels[is_numeral].tolist()
    has_fractions = len(numerals) > 2 and any("." in cell.rstrip("0").rstrip(".") for cell in numerals)
    is_quantity = has_fractions or len(numerals) > max(_MOST_CLASSES, counts[is_numeral].sum() ** 0.5)
    if task == "numbers" or (is_quantity and counts[is_numeral].sum() >= counts[is_word].sum()):
        word = labels[is_word][0]
        raise InputError(
            f"{place(0)}: the labels {shown(name)} hold {shown(word)}, which is not a number. Mend the cell, say "
            'that it means no label with `unlabelled=`, or take all as classes with `task="classes"`'
        )


def _one_spelling(texts: NDArray[Any], values: NDArray[np.float64]) -> list[str]:
    """For each number, its shortest spelling among those that Python reads; else Python's own."""
    spellings: dict[float, str] = {}
    for text, value in sorted(zip(texts.tolist(), values.tolist(), strict=True), key=lambda pair: len(pair[0])):
        if value not in spellings:
            spellings[value] = text if _float(text) == value else repr(value).removesuffix(".0")
    # Long codes that one float stands for are still different classes.
    return [text if abs(value) >= 2**53 else spellings[value] for text, value in zip(texts, values, strict=True)]


def _float(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan


class Coded(NamedTuple):
    codes: NDArray[np.intp]  # each node's place among `values`, or -1
    values: list[Any]  # the distinct labels, in order
    numbers: NDArray[np.float64] | None  # the same as numbers, if all are
    notes: list[str]


def _is_known(value: Any) -> bool:
    try:
        return value is not None and bool(value == value) and value != ""
    except TypeError:  # pandas's NA
        return False


def coded(labels: NDArray[Any], name: str, place: Place, task: Task | None = None) -> Coded:
    """Number the distinct values of a vector of labels, of any type."""
    if labels.dtype.kind in "biuf":
        known, codes = labels == labels, np.full(len(labels), -1)
        distinct, codes[known] = np.unique(labels[known], return_inverse=True)
        return Coded(codes, distinct.tolist(), distinct.astype(np.float64), _oddities(distinct.tolist()))
    items = labels.tolist()
    try:
        found = [value for value in dict.fromkeys(items) if _is_known(value)]
    except (TypeError, ValueError):
        row = next(i for i, item in enumerate(items) if type(item).__hash__ is None)
        raise InputError(f"{place(row)}: {name} must hold one value a node; received {shown(items[row])}") from None
    same = dict(zip(found, found, strict=True))
    if any(isinstance(value, str) for value in found):
        # A string that is here was not taken for a gap when it was read, unless it stands among numbers.
        texts = from_texts([str(item) if _is_known(item) else "" for item in items])
        has_words = any(isinstance(v, str) and v not in MISSING and np.isnan(_float(v.replace(",", ""))) for v in found)
        gaps = () if has_words else None
        parsed = parse_labels(
            texts, name, Notation("." if _all_read(found) else None), place, task=task, unlabelled=gaps
        )[0]
        originals: dict[Any, Any] = {}
        for item, label in zip(items, parsed.tolist(), strict=True):
            if _is_known(item):
                same[item] = (
                    None if label is None else originals.setdefault(label, label if isinstance(item, str) else item)
                )
        found = list(originals.values())
    floats = np.array([_float(value) for value in found])
    is_numeric = not np.isnan(floats).any()
    order = floats.argsort(kind="stable") if is_numeric else sorted(range(len(found)), key=lambda i: str(found[i]))
    found = [found[i] for i in order]
    places = {value: i for i, value in enumerate(found)}
    codes = np.array([places.get(same.get(item), -1) for item in items], np.intp)
    return Coded(codes, found, floats[order] if is_numeric else None, _oddities(found))


def _all_read(values: list[Any]) -> bool:
    return not any(isinstance(value, str) and "," in value for value in values)


def _oddities(classes: list[Any]) -> list[str]:
    """Notes on classes that may not be meant as classes of their own."""
    if len(classes) > 1000:
        return []
    notes, seen = [], dict[str, Any]()
    for value in classes:
        if (twin := seen.setdefault(str(value).casefold(), value)) is not value:
            notes.append(f"the labels {shown(twin)} and {shown(value)} differ only in case, and are two classes")
    if len(classes) > 2 and [_float(value) for value in classes] in (
        list(range(-1, len(classes) - 1)),
        [-1, *range(1, len(classes))],
    ):
        notes.append("the label -1 is a class like any other; if it means no label, read with `unlabelled=-1`")
    return notes
