"""The stations that stand in a quarter. No other may count as a competitor, or draw cars to itself."""

from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from petro_pipeline.lake.frames import is_among
from petro_pipeline.lake.side_files import ACTIVITY
from petro_pipeline.study.quarters import Quarter

NEW_AFTER_DAYS = 30
"""A station with no date that first shows this long after the data begins is taken to have opened then."""
BY_CHANCE = 0.001
VAGUEST_DAYS = 92


def find_open_stations(quarter: Quarter, stations: pd.DataFrame, use: list[Path]) -> pd.DataFrame:
    """`use` are the files of the sources of demand. A listed station that never shows any use is taken to stand."""
    files = (path for table in use if (path := table.with_name(ACTIVITY)).exists())
    active = [pq.ParquetFile(path).read().to_pandas(date_as_object=False).query("active") for path in files]
    days = pd.concat([rows[["station_id", "day"]] for rows in active] or [pd.DataFrame(columns=["station_id", "day"])])
    days, ids = days.astype({"day": "datetime64[ms]"}), stations["station_id"]
    first, last = pd.Timestamp(quarter.first_day), pd.Timestamp(quarter.last_day)
    opened, opened_by, closed = (stations[name].astype("datetime64[ms]") for name in ("opened", "opened_by", "closed"))
    first_use = days.groupby("station_id")["day"].min().reindex(ids).set_axis(stations.index)
    used_now = is_among(ids, days.loc[days["day"].between(first, last), "station_id"])
    stands = ~(pd.concat([opened_by, first_use], axis=1).min(axis=1) > last)
    stands &= used_now | (stations["in_service"] & ~(closed < first))

    dated = (opened + (opened_by - opened) / 2).where((opened_by - opened).dt.days <= VAGUEST_DAYS)
    # A station that is seldom used is often silent for a month, and is not new for that.
    calendar = pd.Index(days["day"].drop_duplicates().sort_values())
    silent = pd.Series(calendar.searchsorted(first_use), stations.index)
    rate = ids.map(days.groupby("station_id")["day"].nunique()).astype(float) / (len(calendar) - silent)
    shown = ((first_use - days["day"].min()).dt.days > NEW_AFTER_DAYS) & ((1 - rate) ** silent < BY_CHANCE)
    since = dated.fillna(first_use.where(shown & ~(opened_by < first_use)))
    return stations.assign(since=since.dt.floor("D"))[stands]
