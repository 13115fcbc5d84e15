"""A study's measure of demand, and each station's mean of it."""

import math

import pandas as pd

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
    whole = station_days[~station_days["partial"]].dropna(subset=column)
    days = whole.groupby("station_id")["days"].sum()
    return ((whole[column] * whole["days"]).groupby(whole["station_id"]).sum() / days)[days >= least_days(station_days)]
