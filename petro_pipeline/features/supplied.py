"""What a study's daily features supply: its measure of demand, and its base features."""

import math
from pathlib import Path

import pandas as pd

from petro_pipeline.errors import PetroError
from petro_pipeline.lake.database import connect

LEAST_DAYS = 14


def demand_column(station_days: pd.DataFrame) -> str:
    """Energy, or hours where the study has none."""
    return "energy_kwh" if (station_days["energy_kwh"] > 0).any() else "charging_hours"


def demand_unit(station_days: pd.DataFrame) -> str:
    return "kWh a day" if demand_column(station_days) == "energy_kwh" else "hours a day"


def least_days(station_days: pd.DataFrame) -> int:
    """The days in service that a demand needs: a fortnight, or half of what the data covers if that is less."""
    whole = station_days[~station_days["partial"]]
    return min(LEAST_DAYS, math.ceil(max(whole["day"].nunique(), whole["days"].to_numpy().max(initial=1)) / 2))


def mean_demand(station_days: pd.DataFrame, column: str | None = None) -> pd.Series:
    """Each station's mean over its whole days, if it has enough. `column` asks for another quarter's measure."""
    column = column or demand_column(station_days)
    stations = station_days[~station_days["partial"]].dropna(subset=column).groupby("station_id")
    return stations[column].mean()[stations["days"].sum() >= least_days(station_days)]


def base_features(cell_days: Path, scratch: Path) -> list[str]:
    """The regional features that this study supplies: those of the prompts, the models and the ablation."""
    with connect(scratch, {"cell_days": cell_days}) as database:
        known = database.sql("SELECT count(COLUMNS(* EXCLUDE (quarter, cell_id, day))) FROM cell_days").df()
    if not (features := [str(name) for name in known.columns if known.at[0, name]]):
        raise PetroError(
            "The models need a regional feature, and the study supplies none for this quarter. "
            "Add [pois], [traces] or [[layers]], or stop at `--until station_labels`."
        )
    return features
