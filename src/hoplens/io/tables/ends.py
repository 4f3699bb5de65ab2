"""Which two columns of an edge list are the ends.

Usual names settle it. Otherwise the content does: the ends of real edges share their ids, and a time, a record
number or a relation does not. The first two columns are given up only where the content rules them out.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from hoplens.data.arrow import from_numpy
from hoplens.errors import InputError, examples
from hoplens.io.options import ReadOptions
from hoplens.io.tables.header import find_ends, sharing, twin_ends
from hoplens.io.tables.table import Table, cell_texts
from hoplens.runtime.lazy import cached_property

_FIRST_ROWS, _SPREAD_ROWS = 3000, 100_000  # sampled from the start, and from all over if that leaves a doubt
_MOST_COLUMNS = 12  # every pair of them is compared, and ends seldom stand further right
_TYPING_CELLS = 100  # enough to show what a column holds; each is matched in Python
_FRACTION_SHARE = 0.2  # measurements are often whole, so a minority of fractions marks them
# Sharing, from 0 to 1. Two columns of a real graph share most ids; a count and an id meet on a few small numbers.
_SOME_SHARING = 0.1  # keeps the first two columns, though they look like times or amounts
_CLEAR_SHARING = 0.2  # more than small numbers give by chance
_FULL_SHARING = 0.5  # most ids stand on both sides
_RIVAL_RATIO = 0.75  # a pair this near to the first two columns is within the noise of a sample
_WINNING_RATIO = 2  # the best pair is taken, unasked, only this far ahead of the next
_FAINT_RATIO = 3  # where all pairs share little, a lead must be larger to mean anything
_FEW_VALUES = 5  # a rating or a flag has no more, and so many may be shared by chance
_MANY_VALUES = 30  # more than a column of categories or days usually has
_NO_END = re.compile(
    r"(?i)(.*[\W_])?(time|timestamp|ts|date|datetime|year|weight|score|rating|count|amount|cost|distance|"
    r"relation|relationship|predicate|type|(edge|record|row|link|interaction)[\W_]?(id|number|no))"
)
_NO, _YES = {"0", "0.0", "false"}, {"1", "1.0", "true"}
_DATE = r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d{2,4}( .*)?|\d\d?:\d\d(:\d\d.*)?"
_FRACTION = r"[-+]?\d*[.,]\d*[1-9]\d*([eE]-\d+|e\+00)?"


class _Column:
    """A sample of one column, and what it shows."""

    def __init__(self, place: int, name: str, cells: list[str]) -> None:
        self.place, self.name, self.cells = place, name, cells
        self.values = set(cells) - {""}

    def _share(self, pattern: str) -> float:
        cells = self.cells[:_TYPING_CELLS]
        return sum(bool(re.fullmatch(pattern, cell)) for cell in cells) / max(len(cells), 1)

    def _mostly(self, pattern: str) -> bool:
        return 2 * self._share(pattern) > 1

    @cached_property
    def integers(self) -> list[int] | None:
        """The first cells, if they are all integers."""
        return [int(cell) for cell in self.cells[:_TYPING_CELLS]] if self._share(r"-?\d{1,30}") == 1 else None

    @cached_property
    def has_fractions(self) -> bool:
        return self._share(_FRACTION) > _FRACTION_SHARE and self._share(r"[-+\d.,eE]*") == 1

    @cached_property
    def has_times(self) -> bool:
        """Dates, or seconds or milliseconds since 1970."""
        return self._mostly(_DATE) or self._share(r"(9\d{8}|1\d{9})(\d{3})?") == 1

    @property
    def has_years(self) -> bool:
        return self._share(r"(19|20)\d\d|") == 1

    @property
    def is_no_id(self) -> bool:
        return bool(_NO_END.fullmatch(self.name)) or self.has_fractions or self.has_times or self._mostly("")

    @property
    def steps(self) -> set[int]:
        return {after - before for before, after in pairwise(self.integers or ())}

    @property
    def is_record_number(self) -> bool:
        return len(self.values) == len(self.cells) and min(self.steps, default=0) > 0


Pair = tuple[_Column, _Column]


class Ends(NamedTuple):
    source: int
    target: int
    is_named: bool  # by the user or by their usual names; else they are a guess
    sharing: float = 0.0  # of a guess: how far the two draw on the same ids, from 0 to 1


def _sharing(a: _Column, b: _Column) -> float:
    return 0.0 if a.values.isdisjoint(b.values) else sharing(a.cells, b.cells)


def _is_rival(pair: Pair, score: float, first: Pair, first_score: float) -> bool:
    """Whether another pair is about as likely to be the ends as the first two columns."""
    fewest = min(len(column.values) for column in pair)
    # A sample of a large graph shares few ids, and seldom repeats one.
    is_sparse = len(pair[0].values & pair[1].values) >= _FEW_VALUES and 2 * fewest > len(pair[0].cells)
    if any(column.is_record_number and column not in pair for column in first) and score and fewest > _FEW_VALUES:
        return score >= _CLEAR_SHARING or fewest > _MANY_VALUES
    if not (score >= _CLEAR_SHARING or is_sparse or (score > _FAINT_RATIO * first_score and fewest > _MANY_VALUES)):
        return False
    if fewest == 1 and all(len(column.values) > 1 for column in first) and first_score:
        return False
    if first_score >= _FULL_SHARING and not set(pair) & set(first):  # properties of the ends, or other names for them
        return len(pair[0].values | pair[1].values) > len(first[0].values | first[1].values) / 2
    return score >= _RIVAL_RATIO * first_score


def _is_explained(column: _Column, ends: Pair) -> bool:
    """Whether a column before or between likelier ends is plainly a record number or a relation."""
    if column.integers is not None:
        return column.is_record_number and (ends[0].integers is None or len(ends[0].values & ends[1].values) > 1)
    has_few = len(column.values) < min(len(end.values) for end in ends) and ends[0].integers is None
    return has_few or ends[0].place < column.place < ends[1].place


def _judge(columns: Sequence[_Column], bipartite: bool) -> Pair | None:
    """The ends, or None if the sample leaves two readings."""
    given = columns[0], columns[1]
    live = [c for c in columns if not c.is_no_id or (c in given and _sharing(*given) > _SOME_SHARING)]
    if len(live) < 2:
        return None if any(column.has_fractions for column in given) and not _sharing(*given) else given
    first = live[0], live[1]
    offsets = set(map(operator.sub, first[1].integers or (), first[0].integers or ()))
    if bipartite or (offsets == {1} and len(first[0].cells) > 1 and len(live) == 3):  # 1 2, 2 3, ...: a path
        return first
    scores = {pair: _sharing(*pair) for pair in combinations(live, 2)}
    if any(_is_rival(pair, score, first, scores[first]) for pair, score in scores.items() if pair != first):
        best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
        is_clear = scores[best] > _WINNING_RATIO * scores[second] and all(
            _is_explained(c, best) for c in first if c not in best
        )
        return best if is_clear else None
    if scores[first] or (len(live) == 2 and first == given):
        return first
    # Nothing shares ids, as in a bipartite graph. Then only columns that look like ends are taken for them.
    if first != given:
        return None
    has_counter = any(column.steps == {1} and len(column.cells) > 2 for column in first)
    has_relation = first[1].integers is None and 2 * len(first[1].values) <= len(live[2].values)
    is_star = any(len(column.values) == 1 for column in first) and len(live[2].values) < len(live[2].cells)
    return None if (has_counter and not is_star) or (has_relation and live[2].integers is None) else first


def _sample(table: Table, places: Sequence[int], spread: bool) -> tuple[list[_Column], bool]:
    """The first rows of some columns, or rows from all over the table; and whether they are all its rows."""
    cells: list[list[str]] = [[] for _ in places]
    stride, is_whole = 1, True
    for make in table.batches(places):
        if cells[0] and not spread:
            is_whole = False
            break
        batch = make()
        size = len(batch.columns[places[0]])
        is_whole = is_whole and size <= _FIRST_ROWS
        rows = np.arange(0, size, stride) if spread else np.arange(min(size, _FIRST_ROWS))
        for sample, place in zip(cells, places, strict=True):
            sample += cell_texts(batch.columns[place].take(from_numpy(rows)))
        while len(cells[0]) > _SPREAD_ROWS:
            cells, stride = [sample[::2] for sample in cells], 2 * stride
    skipped = 1 if table.may_have_header and len(cells[0]) > 2 else 0
    names = [table.names[place] if table.has_header else "" for place in places]
    return [_Column(*parts) for parts in zip(places, names, (c[skipped:] for c in cells), strict=True)], is_whole


def _by_content(table: Table, places: Sequence[int], options: ReadOptions) -> Ends:
    columns, is_whole = _sample(table, places[:_MOST_COLUMNS], spread=False)
    ends = _judge(columns, bool(options.bipartite)) if columns[0].cells else (columns[0], columns[1])
    # In the first rows of a sorted file, a record number overlaps the senders more than the receivers do.
    is_settled = ends == (columns[0], columns[1]) and not any(column.is_record_number for column in columns[:2])
    if not is_settled and not is_whole and len(places) > 2:
        ends = _judge(_sample(table, places[:_MOST_COLUMNS], spread=True)[0], bool(options.bipartite))
    if ends is None and options.shape == "edges" and len(places) == 2:
        return Ends(places[0], places[1], False)
    if ends is None:
        raise table.unclear(
            "which columns are the ends of the edges? The first two do not stand out as ids of the same nodes.",
            "Name them with `source=` and `target=` (by name, or by number from 1); or say what else this is with "
            "`shape=`. A table of values for each node goes in `nodes=`",
        )
    return Ends(ends[0].place, ends[1].place, False, _sharing(*ends))


def switches(table: Table, places: Sequence[int]) -> list[str]:
    """The names of those columns that start with only yes and no, and some no: they may say which rows are edges."""
    batch = next(iter(table.batches(places := places[:_MOST_COLUMNS])), None)
    columns = [] if batch is None else batch().columns
    cells = {i: {cell.casefold() for cell in cell_texts(columns[i][:_TYPING_CELLS])} for i in places if columns}
    return [table.names[i] for i, values in cells.items() if values <= _NO | _YES and values & _NO]


def _twins(table: Table) -> tuple[int, int] | None:
    """Ends such as from_stop and to_stop. Behind two columns that could be the ends, they may be their properties."""
    if not (pairs := twin_ends(table.names)):
        return None
    places = sorted({0, 1}.union(*pairs))
    columns = dict(zip(places, _sample(table, places, spread=False)[0], strict=True))
    if not columns[0].cells:
        return pairs[0]
    if min(pairs[0]) < 2 and not _NO_END.fullmatch(table.names[pairs[0][0]]):
        return pairs[0]
    pairs = [pair for pair in pairs if not any(columns[i].is_no_id for i in pair)]
    a, b = columns[0], columns[1]
    is_one_record = len(set(zip(a.cells, b.cells, strict=True))) == max(len(a.values), len(b.values))  # hash, block
    could_be_ends = not (a.is_no_id or b.is_no_id) and (_sharing(a, b) > 0 or not is_one_record)
    return pairs[0] if len(pairs) == 1 and not could_be_ends else None


def named_ends(table: Table) -> tuple[int, int] | None:
    """The ends, if they have usual names. After other columns, 'from' and 'to' may also be dates."""
    ends = (find_ends(table.names) or _twins(table)) if table.has_header else None
    if ends and min(ends) >= 2 and table.names[ends[0]].casefold() in ("from", "start"):
        columns = _sample(table, ends, spread=False)[0]
        if columns[0].cells and all(column.has_times or column.has_years for column in columns):
            return None
    return ends


def end_columns(table: Table, options: ReadOptions, weight: int | None) -> Ends:
    source = None if options.source is None else table.column(options.source, "source")
    target = None if options.target is None else table.column(options.target, "target")
    if source is not None and source == target:
        raise InputError("`source=` and `target=` name the same column")
    if source is not None and target is not None:
        return Ends(source, target, True)
    usual = named_ends(table)
    # An unnamed column is a row index, as pandas and R write it.
    free = [i for i in usual or range(len(table.names)) if table.names[i] and i not in (weight, source, target)]
    if len(free) < [source, target].count(None):
        raise InputError(f"{table.name}: an edge list needs two columns; received {examples(table.names, 12)}")
    if source is not None:
        return Ends(source, free[0], False)
    if target is not None:
        return Ends(free[0], target, False)
    if not usual:
        return _by_content(table, free, options)
    if table.names.count(table.names[usual[0]]) + table.names.count(table.names[usual[1]]) > 2:
        raise InputError(f"{table.name} has two columns of one name for an end; give `source=` and `target=` numbers")
    return Ends(*usual, True)
