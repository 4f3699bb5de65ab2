"""A node table's columns. A cell keeps its spelling; the column's type says what it gives."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import full_matches, is_list, is_text, plain, take, text_buffers, to_numpy, to_objects
from hoplens.data.dates import days
from hoplens.data.items import list_separator, listed_items, separator_of, style_for, text_style
from hoplens.data.matrix import Matrix
from hoplens.data.numbers import Notation, Place, are_numerals, has_numeric_type, is_missing, numbers
from hoplens.errors import InputError, shown
from hoplens.runtime.buffers import empty
from hoplens.runtime.resources import require_memory
from hoplens.runtime.threads import parallel_map, spans, thread_count

Kind = Literal["number", "true/false", "category", "list", "text", "date", "vector"]
KINDS: tuple[Kind, ...] = get_args(Kind)
NUMERIC_KINDS = ("number", "true/false", "date", "vector")
Vectors = dict[str, NDArray[Any]]  # columns of numbers, by name
BYTES_PER_ROW = 64  # while one column is parsed
_TRUTH = "(?i)true|false"
_MOST_STRAY_WORDS = 5  # more distinct words among numbers are no slip, such as "?" or "n.a."
_MOST_GRADES = 20  # so few distinct whole numbers, with a word among them, are grades or codes
_CODE_DIGITS = 4  # whole numbers that all have one length, of this or more, are codes such as postcodes


class Column(NamedTuple):
    cells: pa.Array  # as they were spelled or typed
    kind: Kind | None = None  # None: it is no feature
    style: str | None = None  # its decimal mark, the order of its dates, its items' separator, or its kind of n-grams


def read_column(
    cells: pa.Array,
    name: str,
    notation: Notation,
    place: Place,
    kind: Kind | None = None,
    *,
    with_text: bool = True,
    with_dates: bool = False,
) -> tuple[Column, Vectors]:
    """Settle a column's type, unless `kind` gives it, and read its numbers.

    Without `with_text` only numbers are wanted, so a word among them is always an error.
    """
    cells = plain(cells)
    if kind == "category":
        return Column(as_texts(cells, name, place), kind), {}
    if kind == "list":
        return Column(cells, kind, list_separator(cells)), {}
    if kind == "text":
        return Column(cells := as_texts(cells, name, place), kind, style_for(cells)), {}
    if is_list(cells) and (vectors := _vectors(cells, name, place)) is not None:
        column, found = Column(cells, "vector"), {f"{name}_{i}": vectors[:, i] for i in range(vectors.shape[1])}
    elif (kind == "date" or ((with_text or with_dates) and not kind)) and (
        dates := days(cells, name, notation, place, required=bool(kind))
    ) is not None:
        column, found = Column(cells, "date", notation.marks.get(name)), {name: dates}
    else:
        try:
            values = numbers(cells, name, notation, place, required=kind is not None)
        except InputError:
            if kind or not (with_text and (_are_categories(cells) or full_matches(cells, r".*\|.*").any())):
                raise
            values = None
        if values is None or (with_text and not kind and _has_leading_zeros(cells)):
            return _of_words(cells) if with_text else Column(cells), {}
        column, found = Column(cells, "true/false" if _are_truths(cells) else "number", notation.marks.get(name)), {}
        found[name] = values
    if kind == "vector" != column.kind:
        raise InputError(f"{place(0)}: the column {shown(name)} does not hold lists of numbers of one length")
    for values in found.values():
        if (infinite := np.isinf(values)).any():
            row = int(infinite.argmax())
            raise InputError(f"{place(row)}: the column {shown(name)} holds {values[row]}; infinite values are refused")
    return column, found


def read_columns(
    cells: Sequence[pa.Array],
    names: Sequence[str],
    notation: Notation,
    place: Place,
    kinds: Mapping[str, Kind],
    *,
    with_text: bool = True,
) -> tuple[dict[str, Column], Vectors]:
    """`read_column` for each of a table's columns."""
    rows, lists = len(cells[0]) if cells else 0, sum(each.nbytes for each in cells if is_list(each))
    per_row = 8 * len(cells) + BYTES_PER_ROW * min(thread_count(), len(cells))
    require_memory(per_row * rows + 3 * lists, "reading the table's numbers")

    def read(i: int) -> tuple[Column, Vectors]:
        return read_column(cells[i], names[i], notation, place, kinds.get(names[i]), with_text=with_text)

    columns, vectors = dict[str, Column](), Vectors()
    for name, (column, found) in zip(
        names, parallel_map(read, range(len(cells)), 1 if rows < 10_000 else None), strict=True
    ):
        if twice := [each for each in found if each in vectors] or [name] * (name in columns):
            raise InputError(f"the table has two columns named {shown(twice[0])}; rename one")
        columns[name] = column
        vectors |= found
    return columns, vectors


def _of_words(cells: pa.Array) -> Column:
    if is_list(cells):
        items = plain(cells.flatten())
        return Column(cells, "list" if is_text(items) or pa.types.is_integer(items.type) else None)
    if not is_text(cells):
        return Column(cells)
    if separator := separator_of(cells):
        return Column(cells, "list", separator)
    return Column(cells, "text", style) if (style := text_style(cells)) else Column(cells, "category")


def _are_truths(cells: pa.Array) -> bool:
    return pa.types.is_boolean(cells.type) or (is_text(cells) and bool(full_matches(cells[:64], _TRUTH).any()))


def _has_leading_zeros(cells: pa.Array) -> bool:
    """Whether numerals are codes, such as 02134, whose spelling matters."""
    if not is_text(cells):
        return False
    offsets, data = text_buffers(cells)
    starts = offsets[:-1][np.diff(offsets) > 1]
    following = data[starts[data[starts] == ord("0")] + 1]
    return bool(((following >= ord("0")) & (following <= ord("9"))).any() and not full_matches(cells, ".*[.,].*").any())


def _are_categories(cells: pa.Array) -> bool:
    """Whether words among numerals are values in their own right, as in 1,2,1,A."""
    texts = pc.utf8_trim_whitespace(cells)
    texts = take(texts, np.flatnonzero(~is_missing(texts)))
    distinct = texts.unique()
    is_numeral = are_numerals(distinct)
    found, numerals = to_objects(distinct)[~is_numeral], to_objects(distinct)[is_numeral]
    if len(found) > _MOST_STRAY_WORDS:
        return True
    if not any(letter.isalnum() for word in found for letter in word) or not all(map(str.isdecimal, numerals)):
        return False
    lengths = set(map(len, numerals))
    are_grades = len(numerals) <= _MOST_GRADES and len(distinct) < len(texts)
    return are_grades or (len(lengths) == 1 and min(lengths) >= _CODE_DIGITS) or _has_leading_zeros(distinct)


def _vectors(cells: pa.Array, name: str, place: Place) -> Matrix | None:
    """A column of lists of numbers, such as an embedding, as a matrix. None if they are of something else."""
    items, lengths = cells.flatten(), to_numpy(pc.list_value_length(cells), np.float64)
    known = lengths > 0
    if not has_numeric_type(items) or not known.any() or lengths[known].min() != lengths[known].max():
        return None
    values = numbers(items, name, Notation(), place, required=True)
    assert values is not None
    matrix = np.full((len(cells), int(lengths[known][0])), np.nan, values.dtype)
    matrix[known] = values.reshape(-1, matrix.shape[1])
    return matrix


def side_by_side(vectors: Sequence[NDArray[Any]]) -> Matrix:
    dtype = np.result_type(*{vector.dtype for vector in vectors})
    require_memory(len(vectors) * len(vectors[0]) * dtype.itemsize, "the table's features")
    matrix = empty((len(vectors[0]), len(vectors)), dtype)

    def fill(part: slice) -> None:
        matrix[part] = np.array([vector[part] for vector in vectors]).T

    parallel_map(fill, spans(len(matrix), max((1 << 17) // len(vectors), 256)))
    return matrix


def as_texts(cells: pa.Array, name: str, place: Place) -> pa.Array:
    """Any column of single values as Arrow text."""
    cells = plain(cells)
    try:
        return cells if is_text(cells) else cells.cast(pa.large_string())
    except pa.ArrowException:
        raise InputError(f"{place(0)}: the column {shown(name)} holds {cells.type}, not one value a node") from None


def normal_spelling(text: str) -> str:
    """Without spaces around it, and with accents composed: Unicode spells "é" in two ways."""
    return unicodedata.normalize("NFC", text.strip())


def coded_words(texts: pa.Array) -> tuple[NDArray[np.intp], list[str]]:
    """Each cell's place among the distinct words, or -1 if it is missing; and those words, in order."""
    require_memory(48 * len(texts) + 2 * texts.nbytes, "a column of text")
    encoded = texts.dictionary_encode(null_encoding="encode")
    trimmed = pc.utf8_trim_whitespace(encoded.dictionary)
    is_gap = is_missing(trimmed)
    if pc.all(pc.string_is_ascii(encoded.dictionary)).as_py():  # there is no accent to compose
        ranks = to_numpy(pc.rank(trimmed, tiebreaker="dense"), np.intp)
        holders = np.full(len(ranks) + 1, -1)
        holders[ranks[~is_gap]] = np.flatnonzero(~is_gap)
        codes = np.where(is_gap, -1, np.cumsum(holders >= 0)[ranks] - 1)
        return codes[to_numpy(encoded.indices, np.int32)], take(trimmed, holders[holders >= 0]).to_pylist()
    spelled = [
        None if gap else normal_spelling(cell) for cell, gap in zip(encoded.dictionary.to_pylist(), is_gap, strict=True)
    ]
    found = sorted({word for word in spelled if word is not None})
    places: dict[str | None, int] = {word: i for i, word in enumerate(found)}
    return np.array([places.get(word, -1) for word in spelled], np.intp)[to_numpy(encoded.indices, np.intp)], found


def coded_items(
    cells: pa.Array, separator: str | None = None, *, is_single: bool = False
) -> tuple[NDArray[np.intp], NDArray[np.intp], list[str]]:
    """The distinct pairs of a row and one of its items, and those items in order. A plain cell is one item."""
    separator = None if is_single else separator or separator_of(cells)
    if separator is None and not is_list(cells):
        codes, found = coded_words(as_texts(cells, "", str))
        rows = np.flatnonzero(codes >= 0)
        return rows, codes if len(rows) == len(codes) else codes[rows], found
    rows, items = listed_items(cells, separator)
    codes, found = coded_words(items)
    pairs = np.unique((rows * len(found) + codes)[codes >= 0])
    return pairs // max(len(found), 1), pairs % max(len(found), 1), found


def words(texts: pa.Array) -> NDArray[np.object_]:
    """A text column as Python strings, with None where a cell is missing."""
    codes, found = coded_words(texts)
    return np.array([*found, None], object)[codes]


def meaning(value: object) -> object:
    """What a label or a category is, however a file spells it: 1, "1" and "1.0" agree, as do True and "TRUE"."""
    if not isinstance(value, str):
        return value if isinstance(value, int | float) else normal_spelling(str(value))
    try:
        number = int(value) if value.isdecimal() else float(value)
    except ValueError:
        return {"true": True, "false": False}.get(value.casefold(), normal_spelling(value))
    return number if number == number else value


def places_among(values: Sequence[object], known: Sequence[object]) -> NDArray[np.intp]:
    """The place of each value among the `known`: as it is, or else by its meaning. -1 if it has none."""
    exact = {value: i for i, value in enumerate(known)}
    meant = {meaning(value): i for i, value in reversed(list(enumerate(known))) if value is not None}
    return np.array([exact[v] if v in exact else meant.get(meaning(v), -1) for v in values], np.intp)


def case_twins(values: Sequence[object]) -> tuple[object, object] | None:
    """Two values that differ only in case, such as "stay" and "STAY"."""
    seen: dict[str, object] = {}
    for value in values:
        if (twin := seen.setdefault(str(value).casefold(), value)) is not value:
            return twin, value
    return None
