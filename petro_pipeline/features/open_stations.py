"""The stations that stand in a quarter. No other may count as a competitor, or draw cars to itself."""

from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from petro_pipeline.lake.side_files import ACTIVITY
from petro_pipeline.study.quarters import Quarter


def find_open_stations(
    quarter: Quarter, stations: pd.DataFrame, daily: list[Path], totals: pd.DataFrame
) -> pd.DataFrame:
    """`daily` are the files of sessions and meters. A listed station that never shows any use is taken to stand."""
    used = [totals.loc[totals["energy_kwh"].fillna(totals["charging_hours"]) > 0].rename(columns={"last_day": "day"})]
    for path in (path for table in daily if (path := table.with_name(ACTIVITY)).exists()):
        used.append(pq.ParquetFile(path).read().to_pandas(date_as_object=False).query("active"))
    use = pd.concat(rows[["station_id", "day"]].astype({"day": "datetime64[s]"}) for rows in used)
    first, last = pd.Timestamp(quarter.first_day), pd.Timestamp(quarter.last_day)
    dates = [stations["opened_by"], stations["station_id"].map(use.groupby("station_id")["day"].min().to_dict())]
    since = pd.concat([pd.to_datetime(each) for each in dates], axis=1).min(axis=1)
    used_now = stations["station_id"].isin(use.loc[use["day"].between(first, last), "station_id"])
    return stations[~(since > last) & (stations["in_service"] | used_now)]
