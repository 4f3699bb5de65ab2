"""Labels, coded once. They are read by the rules for features, except that a word may be a class."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hoplens.data.arrow import from_texts, is_among, is_text, plain, take, to_numpy, to_objects
from hoplens.data.columns import as_texts, case_twins, normal_spelling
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


@dataclass(frozen=True)
class Target:
    """One column of labels."""

    name: str | None
    codes: NDArray[np.intp]  # each node's place among `values`, or -1
    values: list[Any]  # the distinct labels, in order
    numbers: NDArray[np.float64]  # the same as numbers; NaN for one that is none

    def labels(self) -> NDArray[np.object_]:
        return np.fromiter([*self.values, None], object)[self.codes]

    def take(self, rows: NDArray[Any]) -> Target:
        """The labels of these rows, and none for a row beyond the last."""
        return replace(self, codes=np.append(self.codes, -1).take(rows, mode="clip"))

    def are_quantities(self, rows: NDArray[Any] | slice = slice(None)) -> bool:
        """Whether the labels of these rows measure something, rather than name classes."""
        codes = self.codes[rows][self.codes[rows] >= 0]
        distinct = self.numbers[np.flatnonzero(np.bincount(codes))]
        return not np.isnan(distinct).any() and are_quantities(distinct, len(codes))


def target_of_cells(
    cells: pa.Array,
    name: str,
    notation: Notation,
    place: Place,
    *,
    task: Task | None = None,
    unlabelled: Collection[str] | None = None,
    keeps_types: bool = False,
) -> tuple[Target, list[str]]:
    """A column of a table as labels, and notes on them. They become text, unless `keeps_types`.

    `unlabelled` are the cells that mean no label, besides an empty one. By default they are the usual words
    for a missing value; but among words, "None" is a class.
    """
    texts = as_texts(cells, name, place)
    encoded = texts.dictionary_encode(null_encoding="encode")
    codes, spelled = to_numpy(encoded.indices, np.intp), [text or "" for text in encoded.dictionary.to_pylist()]
    notation = notation if is_text(plain(cells)) else Notation(".")
    labels, notes = _parsed(spelled, codes, name, notation, place, task, unlabelled)
    if keeps_types and not is_text(plain(cells)):
        typed = take(plain(cells), np.unique(codes, return_index=True)[1]).to_pylist()
        labels = [None if label is None else value for label, value in zip(labels, typed, strict=True)]
    return _target(name, codes, labels), notes


def target_of_values(values: NDArray[Any], name: str | None, place: Place, task: Task | None = None) -> Target:
    """A vector of labels of any type, in which None and NaN mean no label."""
    if values.dtype.kind in "biuf":
        distinct, codes = np.unique(values, return_inverse=True)
        return _target(name, codes, [value if value == value else None for value in distinct.tolist()])
    items, places = list(values) if values.dtype.kind in "mM" else values.tolist(), dict[Any, int]()
    try:
        codes = np.array([places.setdefault(item, len(places)) for item in items], np.intp)
    except (TypeError, ValueError):
        row = next(i for i, item in enumerate(items) if type(item).__hash__ is None)
        raise InputError(f"{place(row)}: labels must be one value a node; received {shown(items[row])}") from None
    found = [value if _is_known(value) else None for value in places]
    if texts := [value for value in found if isinstance(value, str)]:
        # Python has None for no label, so a word for a missing value means that only among numbers.
        has_words = any(text not in MISSING and np.isnan(_float(text.replace(",", ""))) for text in texts)
        notation = Notation(None if any("," in text for text in texts) else ".")
        spelled = ["" if value is None else str(value) for value in found]
        labels = _parsed(spelled, codes, name or "labels", notation, place, task, () if has_words else None)[0]
        firsts: dict[str, Any] = {}
        found = [
            None if label is None else firsts.setdefault(label, label if isinstance(value, str) else value)
            for label, value in zip(labels, found, strict=True)
        ]
    return _target(name, codes, found)


def _is_known(value: Any) -> bool:
    try:
        return value is not None and bool(value == value) and not (isinstance(value, str) and not value)
    except TypeError:  # pandas's NA
        return False


def _target(name: str | None, codes: NDArray[Any], labels: list[Any]) -> Target:
    """From the label for each code. A column with gaps holds its whole numbers as floats; they are the same labels."""
    labels = [value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value for value in labels]
    labels = [int(v) if isinstance(v, float) and v.is_integer() and abs(v) < 2**53 else v for v in labels]
    distinct = [value for value in dict.fromkeys(labels) if value is not None]
    floats = np.array([_float(value) for value in distinct])
    order = [*floats.argsort(kind="stable")]
    words = int(np.isnan(floats).sum())  # they come last
    order[len(order) - words :] = sorted(order[len(order) - words :], key=lambda i: str(distinct[i]))
    places = {distinct[i]: place for place, i in enumerate(order)}
    return Target(
        name, np.array([places.get(value, -1) for value in labels], np.intp)[codes], list(places), floats[order]
    )


def _parsed(
    spelled: list[str],
    codes: NDArray[np.intp],
    name: str,
    notation: Notation,
    place: Place,
    task: Task | None,
    unlabelled: Collection[str] | None,
) -> tuple[list[str | None], list[str]]:
    """The label that each distinct cell means, and notes. Equal numbers get one spelling, which `float` reads."""
    distinct = from_texts([normal_spelling(text) for text in spelled])
    counts, labels, is_empty = (
        np.bincount(codes, minlength=len(spelled)),
        to_objects(distinct),
        is_among(distinct, [""]),
    )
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
        numerals = take(distinct, np.flatnonzero(is_numeral))
        values = numbers(numerals, name, notation, first_place(is_numeral), required=True)
        assert values is not None
        labels[is_numeral] = _one_spelling(labels[is_numeral], values)
    labels[is_gap] = None
    return labels.tolist(), notes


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
        return np.nan if isinstance(value, bytes | np.datetime64 | np.timedelta64) else float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def odd_classes(classes: list[Any]) -> list[str]:
    """Notes on classes that may not be meant as classes of their own."""
    notes = []
    if twins := case_twins(classes):
        notes.append(f"the labels {shown(twins[0])} and {shown(twins[1])} differ only in case, and are two classes")
    if len(classes) > 2 and [_float(value) for value in classes] in (
        list(range(-1, len(classes) - 1)),
        [-1, *range(1, len(classes))],
    ):
        notes.append("the label -1 is a class like any other; if it means no label, read with `unlabelled=-1`")
    return notes
