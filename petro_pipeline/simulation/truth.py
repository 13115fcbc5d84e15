"""What a station would really earn in the simulated city. Only tests and benchmarks may read this."""

import numpy as np
import pandas as pd

from petro_pipeline.simulation.charging import PRIVATE_APPEAL, pull
from petro_pipeline.simulation.city import TYPICAL_PORTS, TYPICAL_POWER_KW, City, renown, to_km
from petro_pipeline.simulation.driving import drive
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.settings import Simulation


class Truth:
    """Expected kWh a day at an established station of typical size, before the few who turn away from a queue."""

    def __init__(self, settings: Simulation, quarter: Quarter) -> None:
        self.city = City.found(settings)
        trips = drive(self.city, quarter)
        needed = ~np.isnan(trips.soc_charged)
        self.places, place = np.unique(trips.destination[needed], axis=0, return_inverse=True)
        self.kwh = np.bincount(place, trips.needed_kwh[needed]) / len(quarter.days())
        stations = self.city.stations(quarter)
        ages = np.array([(quarter.last_day - opened).days for opened in stations["opened"]])
        self.existing = pull(self.places, to_km(stations), self.city.appeal(stations) * renown(ages)).sum(axis=1)

    def _appeal(self, sites: pd.DataFrame) -> np.ndarray:
        return self.city.appeal(sites.assign(ports=TYPICAL_PORTS, power_kw=TYPICAL_POWER_KW))

    def demand(self, sites: pd.DataFrame) -> np.ndarray:
        """Each site's own demand, if it alone were built."""
        km, appeal, demand = to_km(sites), self._appeal(sites), []
        for rows in np.array_split(np.arange(len(sites)), len(sites) // 200 + 1):
            pulls = pull(self.places, km[rows], appeal[rows])
            demand.append(self.kwh @ (pulls / (pulls + (self.existing + PRIVATE_APPEAL)[:, None])))
        return np.concatenate(demand)

    def added(self, sites: pd.DataFrame) -> float:
        """What the whole network gains if all the sites are built."""
        built = self.existing + pull(self.places, to_km(sites), self._appeal(sites)).sum(axis=1)
        return float(self.kwh @ (built / (built + PRIVATE_APPEAL) - self.existing / (self.existing + PRIVATE_APPEAL)))
