"""Settles what a single value cannot show: the order of a date, the decimal mark, the scale of charge.

Each question is asked only when an ambiguous value turns up, and is answered from the rest of the file.
"""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats.sheet import Sheet
from petro_pipeline.sources.values import numbers, times

INVALID_SOC = (2.54, 2.55)


def order_in(sheet: Sheet, time_columns: Sequence[list[int]], label: str) -> str | None:
    evidence: Counter[str] = Counter()
    for positions in time_columns:
        for batch in sheet.read(positions):
            evidence += times.order_evidence(times.joined(batch.columns))
    ranked = [*evidence.most_common(2), ("", 0), ("", 0)]
    if ranked[1][1] > ranked[0][1] / 20:
        raise PetroError(
            f"{label} mixes date orders: {ranked[0][1]:,} dates can only be {ranked[0][0]} and {ranked[1][1]:,} "
            f"only {ranked[1][0]}. Export it again, or set date_order and the others will be set aside."
        )
    return ranked[0][0] or None


def settle_order(example: str, own: str | None, others: Callable[[], set[str]], section: str, label: str) -> str:
    orders = {own} if own else others()
    if not orders and "." in example:
        # Where dates are written with dots, the day comes first.
        return "dmy"
    if len(orders) != 1:
        raise unsettled_order(example, section, label)
    return next(iter(orders))


def unsettled_order(example: str, section: str, label: str) -> PetroError:
    orders = " or ".join(f'"{order}" ({day})' for order, day in times.readings(example, "ymd").items() if day)
    return PetroError(
        f"In {label}, dates such as {example} can be read in several orders. "
        f"Set date_order = {orders} under [{section}]."
    )


def settle_decimal(example: str, sheet: Sheet, tries: Sequence[Sequence[int]], section: str, label: str) -> str:
    """`tries` are groups of columns to look in, the value's own first."""
    lender = sheet.lenders.get(tries[0][0])
    for positions in tries:
        for batch in sheet.read([n for n in positions if sheet.lenders.get(n) is lender] or tries[0]):
            if mark := numbers.decimal_mark_in(pa.concat_arrays([numbers.as_text(c) for c in batch.columns])):
                return mark
    # Semicolons go with decimal commas, and then a point may mark thousands.
    if (mark := example[-4]) == ("," if (lender or sheet).delimiter == ";" else "."):
        return mark
    raise PetroError(
        f"In {label}, {example} could be a little over {example[:-4]} or {example.replace(mark, '')}. "
        f'Set decimal = "," or "." under [{section}].'
    )


def soc_is_fraction(sheet: Sheet, positions: Sequence[int]) -> bool:
    """True when all but a stray few values are at most 1."""
    above = known = 0
    for batch in sheet.read(positions):
        soc = numbers.as_numbers(batch.columns[0], numbers.own_mark).to_numpy(zero_copy_only=False)
        above += int(((soc > 1.01) & (soc <= 100) & ~np.isin(soc, INVALID_SOC)).sum())
        known += int(((soc > 0) & (soc <= 100)).sum())
        if known > 1000:
            break
    return above <= known / 100
