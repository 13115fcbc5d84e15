"""Drivers choose a station, queue and charge."""

import heapq

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from petro_pipeline.simulation.city import City, renown, to_km
from petro_pipeline.simulation.driving import KWH_PER_KM, Trips, driving_seconds
from petro_pipeline.study.quarters import Quarter

REACH_KM = 1.5
PRIVATE_APPEAL = 1.5
"""The pull of charging privately, on the scale of a station's appeal at no distance."""
LONGEST_WAIT_S = 1500
LONGEST_DETOUR_S = 900
LONGEST_SESSION_S = 4500
PARKED_S = 420
CHARGING_EFFICIENCY = 0.9


def pull(places: np.ndarray, sites: np.ndarray, appeal: np.ndarray) -> np.ndarray:
    """[places, sites]: a driver picks each option in proportion to its pull."""
    return appeal * np.exp(-cdist(places, sites, "cityblock") / REACH_KM)


def most_kwh(power_kw: np.ndarray) -> np.ndarray:
    """A slow port gives what it can in the time, and the rest is charged privately."""
    return power_kw * CHARGING_EFFICIENCY * LONGEST_SESSION_S / 3600


def _choose(city: City, quarter: Quarter, stations: pd.DataFrame, where: np.ndarray, day: np.ndarray) -> np.ndarray:
    """A station's position in the table for each need, or -1 for private charging."""
    random = np.random.default_rng([city.settings.seed, 5, quarter.year, quarter.number])
    opens = np.array([(opened - quarter.first_day).days for opened in stations["opened"]])
    sites, appeal, draws, choices = to_km(stations), city.appeal(stations), random.random(len(where)), []
    for rows in np.array_split(np.arange(len(where)), len(where) // 20_000 + 1):
        pulls = pull(where[rows], sites, appeal) * renown(day[rows, None] - opens)
        running = np.column_stack([np.full(len(rows), PRIVATE_APPEAL), pulls]).cumsum(axis=1)
        choices.append((running < draws[rows, None] * running[:, -1:]).sum(axis=1) - 1)
    return np.concatenate(choices)


def charge(city: City, quarter: Quarter, trips: Trips, stations: pd.DataFrame) -> pd.DataFrame:
    """One row for each public session, with the trip after which it happens."""
    trip, vehicle = np.nonzero(~np.isnan(trips.soc_charged))
    where, parked = trips.destination[trip, vehicle], trips.arrives[trip, vehicle]
    station = _choose(city, quarter, stations, where, parked // 86400)
    km = np.abs(to_km(stations)[station] - where).sum(axis=1)
    travel = np.minimum(driving_seconds(km), LONGEST_DETOUR_S)
    power = stations["power_kw"].to_numpy()[station]
    energy = np.minimum(trips.needed_kwh[trip, vehicle] + 2 * km * KWH_PER_KM, most_kwh(power))
    length = (energy / (power * CHARGING_EFFICIENCY) * 3600).round()
    needs = pd.DataFrame(
        {
            "trip": trip,
            "vehicle": vehicle,
            "station": station,
            "km": km,
            "travel": travel,
            "energy_kwh": energy,
        }
    ).assign(arrives=parked + PARKED_S + travel, length=length)
    needs = needs[needs["station"] >= 0].sort_values(["arrives", "vehicle"], ignore_index=True)

    free = [[(0.0, port) for port in range(ports)] for ports in stations["ports"]]
    starts, ports = np.full(len(needs), np.nan), np.zeros(len(needs), int)
    for n, (at, arrives, seconds) in enumerate(zip(needs["station"], needs["arrives"], needs["length"], strict=True)):
        ready, port = free[at][0]
        # A driver who sees a long queue in the app stays away. Plugging in takes a minute.
        if ready - arrives <= LONGEST_WAIT_S:
            starts[n], ports[n] = max(ready, arrives) + 60, port
            heapq.heapreplace(free[at], (starts[n] + seconds, port))
    return needs.assign(start=starts, end=starts + needs["length"], port=ports + 1).dropna()
