"""A quarter's trips, and the moments at which a battery needs charging.

None of it depends on where the stations are: a driver who charges makes a round trip from where the
car is parked, and one who does not charges there privately.
"""

from dataclasses import dataclass

import numpy as np

from petro_pipeline.simulation.city import HOMES, City, to_km
from petro_pipeline.study.quarters import Quarter

DEPARTURE_HOURS = (7, 11, 15, 19)
KWH_PER_KM = 0.19
KM_PER_HOUR = 30
LONGEST_TRIP_S = 3000
TRIP_KM = 9
"""The distance over which a destination's pull falls to 1/e."""


@dataclass(frozen=True)
class Trips:
    """Arrays of [trips, vehicles]. Times are seconds from the quarter's start, and charge is in percent."""

    origin: np.ndarray
    destination: np.ndarray
    departs: np.ndarray
    arrives: np.ndarray
    soc_before: np.ndarray
    soc_after: np.ndarray
    soc_charged: np.ndarray
    """NaN unless the battery is charged after this trip."""
    battery_kwh: np.ndarray

    @property
    def needed_kwh(self) -> np.ndarray:
        return (self.soc_charged - self.soc_after) / 100 * self.battery_kwh


def driving_seconds(km: np.ndarray) -> np.ndarray:
    return np.clip(km / KM_PER_HOUR * 3600, 60, LONGEST_TRIP_S).round()


def drive(city: City, quarter: Quarter) -> Trips:
    count = city.settings.vehicles
    owners = np.random.default_rng([city.settings.seed, 3])
    home = city.scatter(owners, count, *HOMES)
    battery, worry = owners.uniform(35, 60, count), owners.uniform(15, 30, count)
    random = np.random.default_rng([city.settings.seed, 4, quarter.year, quarter.number])
    pois, here, soc = to_km(city.pois), home, random.uniform(30, 90, count)
    legs = []
    for number, day in enumerate(quarter.days()):
        for hour in DEPARTURE_HOURS:
            # People go further afield at the weekend.
            options = pois[random.integers(len(pois), size=(3, count))]
            pull = -np.abs(options - here).sum(axis=2) / (TRIP_KM * (2 if day.weekday() >= 5 else 1))
            there = options[(pull + random.gumbel(size=pull.shape)).argmax(axis=0), np.arange(count)]
            there = home if hour == DEPARTURE_HOURS[-1] else there
            km = np.abs(there - here).sum(axis=1)
            departs = number * 86400 + hour * 3600 + random.integers(2400, size=count)
            left = np.maximum(soc - 100 * km * KWH_PER_KM / battery, 3)
            charged = np.where(left < worry, random.uniform(75, 95, count), np.nan)
            legs.append((here, there, departs, departs + driving_seconds(km), soc, left, charged))
            here, soc = there, np.where(np.isnan(charged), left, charged)
    origin, destination, departs, arrives, before, after, charged = (np.stack(part) for part in zip(*legs, strict=True))
    return Trips(origin, destination, departs, arrives, before, after, charged, battery)
