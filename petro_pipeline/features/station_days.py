"""The station features of every station on every day of its working life."""

from pathlib import Path

import pandas as pd

from petro_pipeline.features.clock import clock
from petro_pipeline.lake.database import connect, parquet, run_script
from petro_pipeline.lake.side_files import ACTIVITY, CARRIED
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.quarters import Quarter

HERE = Path(__file__).parent
DAILY = {"sessions": "session_days.sql", "meters": "meter_days.sql"}


def station_features(quarter: Quarter, timezone: str, tables: dict[str, Path], scratch: Path) -> pd.DataFrame:
    """`tables` are the files of stations, sessions, meters, polls, totals and visits."""
    with connect(scratch, {**tables, "clock": clock(quarter, timezone)}, timezone=timezone) as database:
        run_script(database, HERE / "measured.sql")
        covered = []
        for source, script in DAILY.items():
            for name in (ACTIVITY, CARRIED):
                if (path := tables[source].with_name(name)).exists():
                    database.execute(f"CREATE OR REPLACE VIEW {path.stem} AS FROM {parquet(path)}")
            if tables[source].with_name(ACTIVITY).exists():
                run_script(
                    database,
                    HERE / "working_days.sql",
                    first_day=quarter.first_day,
                    last_day=quarter.last_day,
                )
                run_script(database, HERE / script)
                covered += [day for day in database.sql("SELECT min(day), max(day) FROM activity").fetchall()[0] if day]
        run_script(database, HERE / "poll_days.sql")
        days = run_script(database, HERE / "station_days.sql").to_arrow_table().to_pandas()
    if days["partial"].all():
        found = f" The data runs from {min(covered)} to {max(covered)}." if covered else ""
        raise PetroError(f"There is no charging data for {quarter}.{found} `petro check` shows the days covered.")
    return days
