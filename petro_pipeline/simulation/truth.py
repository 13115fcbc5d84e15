"""What a station would really earn in the simulated city. Only tests and benchmarks may read this."""

import numpy as np
import pandas as pd

from petro_pipeline.simulation.charging import PRIVATE_APPEAL, most_kwh, pull
from petro_pipeline.simulation.city import City, renown, to_km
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
        self.stations = self.city.stations(quarter).set_index("station_id")
        ages = np.array([(quarter.last_day - opened).days for opened in self.stations["opened"]])
        pulls = self._pulls(self.stations) * renown(ages)
        self.existing = pulls.sum(axis=1)
        self.sold = (pulls * self._each_kwh(self.stations)).sum(axis=1)

    def _pulls(self, sites: pd.DataFrame) -> np.ndarray:
        return pull(self.places, to_km(sites), self.city.appeal(sites))

    def _each_kwh(self, sites: pd.DataFrame) -> np.ndarray:
        return np.column_stack([self._kwh(power) for power in sites["power_kw"]])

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

    def added(self, actions: pd.DataFrame, known: float = 1) -> np.ndarray:
        """What the whole network gains from each action, if all are taken and have this share of their appeal.

        One with a `station_id` adds its ports there. At each place the gain is shared out by the actions' pull.
        """
        grown = actions.reindex(columns=["station_id"])["station_id"].isin(self.stations.index).to_numpy()
        before = self.stations.loc[actions.loc[grown, "station_id"]] if grown.any() else self.stations[:0]
        after = actions.copy()
        after.loc[grown, "ports"] += before["ports"].to_numpy()
        after.loc[grown, "power_kw"] = before["power_kw"].to_numpy()
        pulls = self._pulls(after)
        pulls[:, grown] -= self._pulls(before)
        total = self.existing + PRIVATE_APPEAL
        gains = known * pulls * (self._each_kwh(after) - (self.sold / total)[:, None])
        return (gains / (total + known * pulls.sum(axis=1))[:, None]).sum(axis=0)
