"""The GPS fixes of the vehicles that report them."""

import numpy as np
import pandas as pd

from petro_pipeline.simulation.city import to_km
from petro_pipeline.simulation.driving import KWH_PER_KM, Trips

ARTERIAL_KM = 1.5


def _fixes(vehicle: np.ndarray, path: np.ndarray, times: np.ndarray, charges: np.ndarray) -> pd.DataFrame:
    """`path` is [trips, points, 2]; `times` and `charges` are [trips, 2], at its two ends."""
    along = np.abs(np.diff(path, axis=1, prepend=path[:, :1])).sum(axis=2).cumsum(axis=1)
    along += np.arange(path.shape[1]) * 1e-9
    share = along / along[:, -1:]
    seconds = (times[:, :1] + share * np.diff(times)).round()
    # Points that fall in the same second are one fix.
    new = (np.diff(seconds, append=np.inf) > 0).ravel()
    return pd.DataFrame(
        {
            "vehicle": np.repeat(vehicle, path.shape[1])[new],
            "seconds": seconds.ravel()[new],
            "east": path[..., 0].ravel()[new],
            "north": path[..., 1].ravel()[new],
            "soc": (charges[:, :1] + share * np.diff(charges)).clip(1, 100).round().ravel()[new],
        }
    )


def _by_arterials(origin: np.ndarray, destination: np.ndarray) -> np.ndarray:
    """To the nearest east-west main road, along it, up a north-south one, and off to the destination."""
    road = (origin[:, 1] / ARTERIAL_KM).round() * ARTERIAL_KM
    cross = (destination[:, 0] / ARTERIAL_KM).round() * ARTERIAL_KM
    joins, turns = np.column_stack([origin[:, 0], road]), np.column_stack([cross, road])
    leaves = np.column_stack([cross, destination[:, 1]])
    first, second = np.linspace(joins, turns, 4, axis=1), np.linspace(turns, leaves, 4, axis=1)
    return np.concatenate([origin[:, None], first, second[:, 1:], destination[:, None]], axis=1)


def trace(trips: Trips, sessions: pd.DataFrame, stations: pd.DataFrame, traced: int) -> pd.DataFrame:
    def ends(first: np.ndarray, last: np.ndarray) -> np.ndarray:
        return np.column_stack([first[:, :traced].ravel(), last[:, :traced].ravel()])

    vehicle = np.tile(np.arange(traced), len(trips.departs))
    path = _by_arterials(trips.origin[:, :traced].reshape(-1, 2), trips.destination[:, :traced].reshape(-1, 2))
    parts = [_fixes(vehicle, path, ends(trips.departs, trips.arrives), ends(trips.soc_before, trips.soc_after))]

    own = sessions[sessions["vehicle"] < traced]
    at = own["trip"].to_numpy(), own["vehicle"].to_numpy()
    parked, charger = trips.destination[at], to_km(stations)[own["station"]]
    there = np.stack([parked, np.column_stack([charger[:, 0], parked[:, 1]]), charger], axis=1)
    used = 100 * own["km"].to_numpy() * KWH_PER_KM / trips.battery_kwh[at[1]]
    low, full = trips.soc_after[at], trips.soc_charged[at]
    going = np.column_stack([own["arrives"] - own["travel"], own["arrives"]])
    coming = np.column_stack([own["end"] + 60, own["end"] + 60 + own["travel"]])
    parts.append(_fixes(at[1], there, going, np.column_stack([low, low - used])))
    parts.append(_fixes(at[1], there[:, ::-1], coming, np.column_stack([full + used, full])))
    return pd.concat(parts).sort_values(["vehicle", "seconds"])
