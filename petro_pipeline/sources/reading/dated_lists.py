"""Lists of chargers that are published again and again, which also tell when each opened and closed."""

import numpy as np
import pandas as pd

from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.study.quarters import Quarter

THIN = 0.25
"""A list with under this share of the next one's rows is a fragment, such as a mistyped month makes."""


def as_it_stood(rows: pd.DataFrame, key: str, quarter: Quarter | None) -> tuple[pd.DataFrame, list[Note]]:
    """With `updated` for the rows up to the quarter's end, and the dates that the lists give where the rows give none.

    A list is as of its month's last day. A charger closed with its last list, if a later one lacks it.
    """
    listed = rows["month_by"].astype("datetime64[ms]")
    updated = listed.where(listed <= max(pd.Timestamp(quarter.last_day), listed.min())) if quarter else listed
    sizes = updated.value_counts().sort_index()
    thin = sizes < THIN * sizes.shift(-1).fillna(sizes.shift(1))
    whole = pd.Series(sizes.index[~thin], dtype="datetime64[ms]")
    first, last = (updated.groupby([rows[key], rows["charger"]]).transform(end) for end in ("min", "max"))
    before = whole.reindex(np.searchsorted(whole, first) - 1).set_axis(rows.index)
    opened = (before + (first - before) / 2).dt.floor("D")
    known = rows.assign(updated=updated).dropna(subset=["updated", key]).sort_values("updated", kind="stable")
    placed = known.groupby([key, "charger"])[["lon", "lat"]].ffill()
    said = [
        f"The list of {month:%Y-%m} has only {sizes[month]:,} rows, so no station is taken to have opened or "
        "closed for its sake."
        for month in sizes.index[thin]
    ]
    if moved := placed["lon"].count() - known["lon"].count():
        said.append(f"{moved:,} rows of [stations] have no position, and keep the one from an earlier list.")
    dated = rows.fillna(placed).assign(
        updated=updated,
        opened=rows["opened"].fillna(opened),
        opened_by=rows["opened_by"].fillna(opened).fillna(rows["month"].min()),
        closed=rows["closed"].fillna(last.where(last < whole.max())),
    )
    return dated, [Note("warning", "stations", each) for each in said]
