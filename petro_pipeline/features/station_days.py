"""The station features of every station on every day of its working life."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from petro_pipeline.features.clock import clock
from petro_pipeline.lake.database import connect, run_script
from petro_pipeline.lake.side_files import ACTIVITY, CARRIED
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.quarters import Quarter

HERE = Path(__file__).parent
DAILY = {"sessions": "session_days.sql", "meters": "meter_days.sql"}


def _activity(tables: dict[str, Path]) -> dict[str, Path]:
    """Of each daily source that the study has."""
    return {source: path for source in DAILY if (path := tables[source].with_name(ACTIVITY)).exists()}


def find_working_days(quarter: Quarter, tables: dict[str, Path], scratch: Path) -> pa.Table | None:
    """`tables` are the files of stations, sessions and meters."""
    found, days = [], {"first_day": quarter.first_day, "last_day": quarter.last_day}
    for source, path in _activity(tables).items():
        with connect(scratch, {"stations": tables["stations"], "activity": path}) as database:
            found.append(run_script(database, HERE / "working_days.sql", source=source, **days).to_arrow_table())
    return pa.concat_tables(found) if found else None


def station_features(quarter: Quarter, timezone: str, tables: dict[str, Path], scratch: Path) -> pd.DataFrame:
    """`tables` are the files of stations, sessions, meters, polls, totals, visits and working_days."""
    carried = {"carried": path} if (path := tables["sessions"].with_name(CARRIED)).exists() else {}
    with connect(scratch, {**tables, **carried, "clock": clock(quarter, timezone)}, timezone=timezone) as database:
        for script in ("measured.sql", *map(DAILY.__getitem__, _activity(tables)), "poll_days.sql"):
            run_script(database, HERE / script)
        days = run_script(database, HERE / "station_days.sql").to_arrow_table().to_pandas()
    if days["partial"].all():
        covered = [day for path in _activity(tables).values() for day in pd.read_parquet(path)["day"].unique()]
        found = f" The data runs from {min(covered)} to {max(covered)}." if covered else ""
        raise PetroError(f"There is no charging data for {quarter}.{found} `petro check` shows the days covered.")
    return days
