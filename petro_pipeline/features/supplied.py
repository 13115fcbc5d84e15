"""What a study's daily features supply: its measure of demand, and its base features."""

from pathlib import Path

import pandas as pd

from petro_pipeline.errors import PetroError
from petro_pipeline.lake.database import connect


def demand_column(station_days: pd.DataFrame) -> str:
    """Energy, or hours where the study has none."""
    return "energy_kwh" if (station_days["energy_kwh"] > 0).any() else "charging_hours"


def demand_unit(station_days: pd.DataFrame) -> str:
    return "kWh a day" if demand_column(station_days) == "energy_kwh" else "hours a day"


def mean_demand(station_days: pd.DataFrame, column: str | None = None) -> pd.Series:
    """Each station's mean over its whole days. `column` asks for another quarter's measure."""
    whole = station_days[~station_days["partial"]]
    return whole.groupby("station_id")[column or demand_column(station_days)].mean().dropna()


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
