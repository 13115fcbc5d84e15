"""Text and numbers as people write them. An empty value becomes null, and nonsense becomes NaN."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NO_VALUE = pa.array(["na", "n/a", "#n/a", "#na", "null", "none", "-", "--", "—", "\\n"])
YES = pa.array(
    [
        *("true", "t", "yes", "y", "1", "1.0", "public"),
        *("ja", "j", "wahr", "oui", "vrai", "si", "sí", "sì", "sim", "tak", "да", "是", "公开", "はい", "예"),
    ]
)
AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
DECORATION = r"(?i)^(\p{Sc}|rmb|eur|usd|gbp)|(\p{Sc}|%|°|kwh|kw|元|度|eur|usd|gbp)$|[\s\p{Z}'’]"


def _only_decimal(mark: str) -> str:
    """The pattern of a number that can be read only with this decimal mark."""
    decimal, group = f"[{mark}]", "[,]" if mark == "." else "[.]"
    grouped = rf"\d{{1,3}}({group}\d{{3}})"
    forms = (
        rf"\d*{decimal}(\d{{1,2}}|\d{{4,}})([eE][+-]?\d+)?",
        rf"(0|\d{{4,}})?{decimal}\d+",
        rf"{grouped}+{decimal}\d+",
        rf"{grouped}{{2,}}",
    )
    return rf"^[+-]?({'|'.join(forms)})$"


def as_text(column: pa.Array) -> pa.Array:
    """Trimmed text. A whole number that was stored as a float loses its ".0"."""
    if pa.types.is_nested(column.type) or column.type == pa.uuid():
        column = pa.array([str(each) if each else None for each in column.to_pylist()], pa.string())
    if pa.types.is_floating(column.type):
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        digits = pc.if_else(whole, column, None).cast(pa.int64()).cast(pa.string())
        column = pc.if_else(pc.is_nan(column), None, pc.coalesce(digits, column.cast(pa.string())))
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    filled = pc.binary_length(text).cast(pa.bool_())
    return pc.if_else(filled, text, None) if filled.false_count else text


def known(text: pa.Array) -> pa.Array:
    """Without the words that stand for no value, which would otherwise all be one port or one vehicle."""
    distinct = text.unique()
    unknown = distinct.filter(pc.is_in(pc.utf8_lower(distinct), NO_VALUE))
    return pc.if_else(pc.is_in(text, unknown), None, text) if len(unknown) else text


def as_label(text: pa.Array) -> pa.Array:
    """An id that may be unknown, without the .0 that it gains by passing through a column of decimals."""
    pointed = pc.any(pc.ends_with(text, ".0")).as_py()
    return known(pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1") if pointed else text)


def as_yes_no(column: pa.Array) -> pa.Array:
    """True only for a clear yes, and null only for an empty value."""
    text = pc.utf8_lower(as_text(column))
    return pc.if_else(text.is_null(), None, pc.is_in(text, YES))


def _bare(text: pa.Array) -> pa.Array:
    text = known(pc.utf8_normalize(text, "NFKC"))
    return pc.replace_substring_regex(pc.replace_substring(text, "−", "-"), DECORATION, "")


def for_each_text(column: pa.Array, convert: Callable[[str], Any]) -> np.ndarray:
    """Convert each distinct text once, to a float or NaN."""
    coded = column.fill_null("").dictionary_encode()
    return np.array([convert(text) for text in coded.dictionary.to_pylist()], float)[coded.indices.to_numpy()]


def decimal_mark_in(column: pa.Array) -> str | None:
    """The decimal mark that a column's unambiguous values show, if they do."""
    text = _bare(as_text(column))
    points, commas = (pc.sum(pc.match_substring_regex(text, _only_decimal(mark))).as_py() or 0 for mark in ".,")
    return None if points == commas else "." if points > commas else ","


def own_mark(example: str) -> str:
    """Takes the mark in a value such as 1,234 for the decimal one."""
    return example[-4]


def as_numbers(column: pa.Array, settle: Callable[[str], str]) -> pa.Array:
    """`settle` is given a value such as 1,234 and returns the decimal mark."""
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type) or pa.types.is_decimal(column.type):
        return column.cast(pa.float64(), safe=False)
    text = as_text(column)
    with suppress(pa.ArrowInvalid):
        numbers = text.cast(pa.float64())
        if settle is own_mark or not pc.match_substring_regex(text, AMBIGUOUS).true_count:
            return numbers
    text = _bare(text)
    comma = pc.match_substring_regex(text, _only_decimal(","))
    point = pc.match_substring_regex(text, _only_decimal("."))
    ambiguous = pc.match_substring_regex(text, AMBIGUOUS)
    if pc.any(ambiguous).as_py():
        if settle(text.filter(ambiguous)[0].as_py()) == ",":
            comma = pc.or_(comma, ambiguous)
        else:
            point = pc.or_(point, ambiguous)
    text = pc.if_else(point, pc.replace_substring(text, ",", ""), text)
    text = pc.if_else(comma, pc.replace_substring(pc.replace_substring(text, ".", ""), ",", "."), text)
    return pc.if_else(pc.match_substring_regex(text, NUMBER), text, "nan").cast(pa.float64())
