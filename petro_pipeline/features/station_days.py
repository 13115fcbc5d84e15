"""The station features of every station on every day of its working life."""

from pathlib import Path

import pandas as pd

from petro_pipeline.errors import PetroError
from petro_pipeline.features.traffic import clock
from petro_pipeline.lake.database import connect, parquet, run_script
from petro_pipeline.quarters import Quarter
from petro_pipeline.sources.demand import ACTIVITY, CARRIED

HERE = Path(__file__).parent
DAILY = {"sessions": "session_days.sql", "meters": "meter_days.sql"}


def station_days(quarter: Quarter, timezone: str, tables: dict[str, Path], scratch: Path) -> pd.DataFrame:
    """`tables` are the files of stations, sessions, meters, totals and visits."""
    with connect(scratch, {**tables, "clock": clock(quarter, timezone)}) as database:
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
                covered += [
                    day
                    for day in database.sql("SELECT min(day), max(day) FROM activity").fetchall()[0]
                    if day
                ]
        days = run_script(database, HERE / "station_days.sql").to_arrow_table().to_pandas()
    if days["partial"].all():
        found = f" The data runs from {min(covered)} to {max(covered)}." if covered else ""
        raise PetroError(
            f"There is no charging data for {quarter}.{found} `petro check` shows the days covered."
        )
    return days


def demand_column(station_days: pd.DataFrame) -> str:
    """Energy, or hours where the study has none."""
    return "energy_kwh" if (station_days["energy_kwh"] > 0).any() else "charging_hours"


def demand_unit(station_days: pd.DataFrame) -> str:
    return "kWh a day" if demand_column(station_days) == "energy_kwh" else "hours a day"


def mean_demand(station_days: pd.DataFrame) -> pd.Series:
    """Each station's mean over its whole days."""
    whole = station_days[~station_days["partial"]]
    return whole.groupby("station_id")[demand_column(station_days)].mean().dropna()
