"""Text that a spreadsheet would run as a formula goes into CSV behind an apostrophe, and comes back without."""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc

# "=1+1", "+cmd" and "@SUM(A1)" are formulas; "-5" and "@ann" are not. Text that already starts with
# apostrophes gets one more, so that reading takes off exactly what writing put on.
_FORMULA = r"'*(?:[=\t\r]|[-+](?s:.)|@(?s:.*)[-+*/(|!&^=])"
_NUMBER = r"'*[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def _is_formula(texts: pa.Array, prefix: str) -> pa.Array:
    formula = pc.match_substring_regex(texts, f"^{prefix}{_FORMULA}")
    return pc.and_not(formula, pc.match_substring_regex(texts, f"^{_NUMBER}$"))


def guarded(texts: pa.Array) -> pa.Array:
    """An Arrow string array, safe to open in a spreadsheet."""
    return pc.if_else(_is_formula(texts, ""), pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def unguarded(texts: pa.Array) -> pa.Array:
    """Undo `guarded`."""
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return texts
    return pc.if_else(_is_formula(texts, "'"), pc.utf8_slice_codeunits(texts, 1), texts)


def unguarded_name(name: str) -> str:
    return name[1:] if re.match(f"'{_FORMULA}", name) and not re.fullmatch(_NUMBER, name) else name
