"""Cells that hold several things: lists such as a|b, and free text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import is_list, is_text, text_buffers, to_numpy

if TYPE_CHECKING:
    from scipy import sparse

HASHED = 1 << 13  # columns for the n-grams of one column
_SAMPLE = 2000  # distinct cells, by which a column is judged
_WRAPPING = " \t[]{}'\""  # around the items of ['a', 'b']
_MOST_ITEM_WORDS = 3.5  # on average; longer pieces between commas are clauses
_MANY_VALUES = 64  # fewer distinct cells are categories, however long
_SENTENCE_WORDS = 5
_LONG_TEXT = 80  # characters; of longer texts, words say enough and take far less time than letters


def _sample(texts: pa.Array) -> tuple[list[str], int]:
    """Some of the distinct cells, whatever the order of the rows; and how many there are."""
    distinct = texts.unique().drop_null()
    order = pc.sort_indices(distinct)[:: len(distinct) // _SAMPLE + 1]
    return [cell for cell in distinct.take(order).to_pylist() if cell.strip()], len(distinct)


def _marks_in(cells: pa.Array) -> list[str]:
    """The separators that occur at all."""
    if not is_text(cells) or not len(cells):
        return []
    bounds, data = text_buffers(cells)
    return [mark for mark in "|;," if (data[bounds[0] : bounds[-1]] == ord(mark)).any()]


def separator_of(cells: pa.Array) -> str | None:
    """What parts the items of a text column, if it holds lists. "Bern, CH" is no list, nor is a sentence."""
    marks = _marks_in(cells)
    sample = _sample(cells)[0] if marks else []
    for mark in marks:
        lists = [[item.strip(_WRAPPING) for item in cell.split(mark)] for cell in sample if mark in cell]
        if not lists or 10 * len(lists) < len(sample):
            continue
        items = [item for each in lists for item in each]
        is_short = np.mean([len(item.split()) for item in items]) <= _MOST_ITEM_WORDS
        if not is_short or np.mean([bool(re.search(r"\d[.:]\d|\": |^[$€£]", item)) for item in items]) > 0.2:
            continue  # sentences, vectors, records and amounts
        # In a list an item may stand anywhere. In a date, a name or an address, each place has values of its own.
        firsts, others = {each[0] for each in lists}, {item for each in lists for item in each[1:]}
        wander = len(firsts & others) > 0.25 * min(len(firsts), len(others))
        are_numerals = all(item.isdecimal() for item in items)
        if mark != "," or sample[0].lstrip().startswith("[") or (wander and not are_numerals):
            return mark
    return None


def list_separator(cells: pa.Array) -> str:
    """For a column that the user calls a list."""
    return separator_of(cells) or next(iter(_marks_in(cells)), "|")


def text_style(texts: pa.Array) -> str | None:
    """How a column of free text is cut into n-grams, of "letters" or "words"; None if it holds names of categories."""
    sample, count = _sample(texts)
    words = np.mean([len(cell.split()) for cell in sample]) if sample else 0
    if count <= _MANY_VALUES or words < (1.5 if 2 * count > len(texts) else _SENTENCE_WORDS):
        return None
    return style_for(texts)


def style_for(texts: pa.Array) -> str:
    return "words" if np.mean([len(cell) for cell in _sample(texts)[0]] or 0) > _LONG_TEXT else "letters"


def listed_items(cells: pa.Array, separator: str | None) -> tuple[NDArray[np.intp], pa.Array]:
    """The row of each item, and the items as text."""
    if not is_list(cells):
        cells = pc.split_pattern(cells.cast(pa.large_string()), separator or "|")
    items = pc.utf8_trim(cells.flatten().cast(pa.large_string()), _WRAPPING)
    lengths = np.nan_to_num(to_numpy(pc.list_value_length(cells), np.float64)).astype(np.intp)
    return np.repeat(np.arange(len(cells)), lengths), items


def ngram_counts(texts: pa.Array, style: str) -> sparse.csr_array:
    """Hashed, so that there is no vocabulary to store or download."""
    from scipy import sparse
    from sklearn.feature_extraction.text import HashingVectorizer

    analyzer, lengths = ("word", (1, 2)) if style == "words" else ("char_wb", (3, 5))
    hashing = HashingVectorizer(
        analyzer=analyzer, ngram_range=lengths, n_features=HASHED, norm=None, alternate_sign=False, dtype=np.float32
    )
    encoded = pc.utf8_normalize(texts, "NFKD").dictionary_encode(null_encoding="encode")
    counts = sparse.csr_array(hashing.transform([text or "" for text in encoded.dictionary.to_pylist()] + [""]))
    return counts[to_numpy(encoded.indices, np.intp)]
