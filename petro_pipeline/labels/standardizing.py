"""The standardized space in which records are clustered."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.settings import Labels

WORDS = {
    "sessions": "sessions",
    "energy_kwh": "energy",
    "charging_hours": "connected time",
    "peak_load_kw": "peak load",
    "avg_charging_min": "session length",
    "charging_fee": "energy price",
    "service_fee": "service price",
    "avg_wait_min": "waiting time",
    "avg_distance_km": "distance driven",
}
FEES = ("charging_fee", "service_fee")
FARTHEST = 4.0
"""With the log transform, no value counts as more than this many standard deviations out."""


def records_of(station_days: pd.DataFrame) -> pd.DataFrame:
    return station_days[~station_days["partial"]].sort_values(["station_id", "day"], ignore_index=True)


def left_out(records: pd.DataFrame, settings: Labels) -> dict[str, str]:
    """The station features that cannot shape the classes, each with the reason."""
    reasons = {}
    for feature in WORDS:
        values = records[feature]
        highest = values.groupby(records["station_id"]).max()
        if values.isna().all():
            reasons[feature] = "the data cannot supply it"
        elif np.isclose(values.min(), values.max(), rtol=1e-6, atol=1e-9):
            reasons[feature] = "it is constant"
        elif highest.isna().mean() > 0.5:
            reasons[feature] = "most stations lack it"
        elif feature in FEES and (free := int((highest == 0).sum())) and not settings.zero_fees_are_real:
            reasons[feature] = (
                f"it is zero throughout at {free} stations, which may be a missing tariff "
                "(see [labels] zero_fees_are_real)"
            )
    return reasons


def _values(records: pd.DataFrame, features: list[str], log: bool) -> pd.DataFrame:
    values = records[features]
    values = values.fillna(values.groupby(records["station_id"]).transform("mean"))
    return values.apply(lambda column: np.log1p(column) if log and column.name not in FEES else column)


@dataclass(frozen=True)
class Space:
    features: list[str]
    log: bool
    mean: list[float]
    scale: list[float]

    @classmethod
    def fit(cls, records: pd.DataFrame, settings: Labels) -> Space:
        reasons = left_out(records, settings)
        if not (features := [feature for feature in WORDS if feature not in reasons]):
            raise PetroError("Every record has the same station features, so there are no classes to find.")
        values = _values(records, features, log := settings.transform == "log")
        return cls(features, log, values.mean().tolist(), values.std(ddof=0).tolist())

    def place(self, records: pd.DataFrame) -> np.ndarray:
        """[records, features]. A feature that a station never has puts it at the average."""
        points = np.nan_to_num((_values(records, self.features, self.log).to_numpy() - self.mean) / self.scale)
        return points.clip(-FARTHEST, FARTHEST) if self.log else points
