"""Lists of chargers that are published again and again, which also tell when each opened and closed."""

import numpy as np
import pandas as pd

from petro_pipeline.study.quarters import Quarter


def _midway(lists: np.ndarray, after: pd.Series) -> pd.Series:
    """Between the list of this number and the next, if there are both."""
    ends = pd.Series(lists)
    return after.map((ends + (ends.shift(-1) - ends) / 2).dt.floor("D")).astype("datetime64[ms]")


def as_it_stood(rows: pd.DataFrame, key: str, quarter: Quarter | None) -> pd.DataFrame:
    """With `updated` for the rows up to the quarter's end, and the dates that the lists give where the rows give none.

    A list is as of its month's last day. A charger has closed if it is in no later list up to the quarter's end.
    """
    listed = rows["month_by"]
    known = listed <= (max(pd.Timestamp(quarter.last_day), listed.min()) if quarter else listed.max())
    lists = np.unique(listed[known])
    number = pd.Series(np.searchsorted(lists, listed), rows.index).where(known)
    spans = number.groupby([rows[key], rows["charger"]])
    opened, closed = _midway(lists, spans.transform("min") - 1), _midway(lists, spans.transform("max"))
    return rows.assign(
        updated=listed.where(known),
        opened=rows["opened"].fillna(opened),
        opened_by=rows["opened_by"].fillna(opened).fillna(rows["month"].min()),
        closed=rows["closed"].fillna(closed),
    )
