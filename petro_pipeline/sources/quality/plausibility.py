"""Values that cannot mean what they were read as: a unit that is a thousand times out, and codes for no data."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.values.units import SCALES, unit_of

Size = tuple[int, float, float]
"""A file's number, and the typical and the largest of its positive values, in our unit."""
LOW_CODE = r"-((\d)\2{2,}(\.9+)?|9{3,}\d|32767|32768|214748364[78])"
HIGH_CODE = r"9{4,}(\.9+)?|9{5,}\d|32767|65535|2147483647|4294967295"
DOUBTFUL_CODES = (-1, -8, -9, -88, -99)


def sizes_in(rows: pd.DataFrame, name: str) -> list[Size]:
    positive = rows[rows[name].between(0, np.inf, "neither")]
    return list(positive[name].groupby(positive["file"]).agg(["median", "max"]).itertuples(name=None))


def refuse_impossible_unit(
    reader: Reader, name: str, sizes: Iterable[Size], *, least: float, most: float, each: str
) -> None:
    """Stop where a whole file is too small or too large for its unit, unless the study states the unit."""
    kind = reader.kinds[name]
    ours, smaller, _ = SCALES[kind]
    for file, typical, largest in () if getattr(reader.source, f"{kind}_unit") else sizes:
        origin = reader.origins[file]
        unit = unit_of(reader.source, kind, origin.headings[name]) or ours
        if typical > most or (unit == smaller and largest < least):
            found = f"is typically {typical:,.0f}" if typical > most else f"is never over {largest:.2g}"
            raise PetroError(
                f"In {origin.label}, '{origin.headings[name]}' read as {unit} {found} {ours} {each}, which is hardly "
                f'true. Set {kind}_unit = "{smaller if unit == ours else ours}" under [{reader.section}], or '
                f'"{unit}" if it is.'
            )


def _spelt_like(values: pd.Series, pattern: str) -> pd.Series:
    return values.map(lambda value: bool(re.fullmatch(pattern, f"{value:.12g}"))).astype(bool)


def no_data_codes(values: pd.Series) -> list[float]:
    """Values such as -9999 or 99999 that lie far outside the rest of a column."""
    distinct = pd.Series(values.dropna().unique(), dtype=float)
    suspects = distinct[(distinct.abs() >= 999) & (distinct.isin([*distinct.nsmallest(9), *distinct.nlargest(9)]))]
    low, high = suspects[_spelt_like(suspects, LOW_CODE)], suspects[_spelt_like(suspects, HIGH_CODE)]
    rest = distinct[~distinct.isin([*low, *high, *DOUBTFUL_CODES])]
    return sorted([*low[low < 3 * min([0, *rest.nsmallest(1)])], *high[high > 3 * rest.max()]])


def doubtful_codes(values: pd.Series) -> list[float]:
    """Small codes such as -1, where they are all that is negative in a column. They could be real."""
    negative = values[values < 0].unique()
    return sorted(negative) if len(negative) and pd.Series(negative).isin(DOUBTFUL_CODES).all() else []
