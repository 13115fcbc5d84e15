"""What a station would really earn in the simulated city. Only tests and benchmarks may read this."""

import numpy as np
import pandas as pd

from petro_pipeline.simulation.charging import PRIVATE_APPEAL, most_kwh, pull
from petro_pipeline.simulation.city import TYPICAL_PORTS, TYPICAL_POWER_KW, City, renown, to_km
from petro_pipeline.simulation.driving import drive
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.settings import Simulation


class Truth:
    """Expected kWh a day at an established station, before the few who turn away from a queue."""

    def __init__(self, settings: Simulation, quarter: Quarter) -> None:
        self.city = City.found(settings)
        trips = drive(self.city, quarter)
        needed = ~np.isnan(trips.soc_charged)
        self.places, self.place = np.unique(trips.destination[needed], axis=0, return_inverse=True)
        self.needs, self.days = trips.needed_kwh[needed], len(quarter.days())
        stations = self.city.stations(quarter)
        ages = np.array([(quarter.last_day - opened).days for opened in stations["opened"]])
        self.existing = pull(self.places, to_km(stations), self.city.appeal(stations) * renown(ages)).sum(axis=1)

    def _kwh(self, power_kw: float) -> np.ndarray:
        """What each place's drivers would take in a day from ports of this power."""
        return np.bincount(self.place, np.minimum(self.needs, most_kwh(np.array(power_kw)))) / self.days

    def demand(self, sites: pd.DataFrame) -> np.ndarray:
        """Each site's own demand with its ports and power, if it alone were built."""
        km, appeal, demand = to_km(sites), self.city.appeal(sites), np.zeros(len(sites))
        for power, alike in sites.groupby("power_kw").indices.items():
            for rows in np.array_split(alike, len(alike) // 200 + 1):
                pulls = pull(self.places, km[rows], appeal[rows])
                demand[rows] = self._kwh(power) @ (pulls / (pulls + (self.existing + PRIVATE_APPEAL)[:, None]))
        return demand

    def added(self, sites: pd.DataFrame) -> float:
        """What the whole network gains if a typical station is built at each of the sites."""
        appeal = self.city.appeal(sites.assign(ports=TYPICAL_PORTS, power_kw=TYPICAL_POWER_KW))
        built = self.existing + pull(self.places, to_km(sites), appeal).sum(axis=1)
        gained = built / (built + PRIVATE_APPEAL) - self.existing / (self.existing + PRIVATE_APPEAL)
        return float(self._kwh(TYPICAL_POWER_KW) @ gained)
