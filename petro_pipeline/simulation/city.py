"""A simulated city's places: where things are, and what draws drivers to a charger."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from petro_pipeline.geo import METRES_PER_DEGREE
from petro_pipeline.geo.grid import Grid
from petro_pipeline.sources.reading.hardware import FAST_KW
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.settings import Simulation

CENTRE_LON, CENTRE_LAT = 114.3, 30.6
KM_PER_DEGREE = np.array([np.cos(np.radians(CENTRE_LAT)), 1]) * METRES_PER_DEGREE / 1000
GRID = Grid(500)
POIS_PER_KM2 = 20
HOMES = 1.8, 0.35
"""How loosely they lie around the centres, and the share of them that lie anywhere."""
LUCK_SPREAD = 0.35
"""The standard deviation of a site's log luck, which no feature shows."""
CATEGORIES = {
    "restaurant": 0.3,
    "shop": 0.25,
    "office": 0.15,
    "parking": 0.12,
    "school": 0.1,
    "hospital": 0.08,
}
TYPICAL_PORTS, TYPICAL_POWER_KW = 4, 60
POWERS_KW = {11: 0.1, 22: 0.2, TYPICAL_POWER_KW: 0.45, 120: 0.25}
SLOW_APPEAL = 0.5
"""What is left of a station's appeal when it has no fast port."""
FIRST_SHARE, KNOWN_AFTER_DAYS = 0.3, 270
"""A new station has this share of its appeal, and gains the rest evenly as drivers come to know it."""


def renown(days_open: np.ndarray) -> np.ndarray:
    return np.interp(days_open, [0, KNOWN_AFTER_DAYS], [FIRST_SHARE, 1], left=0)


def to_degrees(km: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[..., 2] kilometres east and north of the centre, as longitude and latitude."""
    degrees = km / KM_PER_DEGREE + (CENTRE_LON, CENTRE_LAT)
    return degrees[..., 0], degrees[..., 1]


def to_km(places: pd.DataFrame) -> np.ndarray:
    return (places[["lon", "lat"]].to_numpy(float) - (CENTRE_LON, CENTRE_LAT)) * KM_PER_DEGREE


@dataclass(frozen=True)
class City:
    settings: Simulation
    centres: np.ndarray
    """[n, 4]: each centre's east, north, spread and weight."""
    pois: pd.DataFrame

    @classmethod
    def found(cls, settings: Simulation) -> City:
        random, size = np.random.default_rng([settings.seed, 0]), settings.size_km
        suburbs = np.column_stack(
            [
                random.uniform(-0.38, 0.38, (9, 2)) * size,
                random.uniform(0.025, 0.06, 9) * size,
                random.uniform(0.3, 1, 9),
            ]
        )
        centres = np.vstack([[0, 0, 0.1 * size, 3], suburbs])
        count = int(POIS_PER_KM2 * size**2)
        lon, lat = to_degrees(cls(settings, centres, pd.DataFrame()).scatter(random, count, 1, 0.15))
        category = random.choice(list(CATEGORIES), count, p=list(CATEGORIES.values()))
        return cls(settings, centres, pd.DataFrame({"lon": lon.round(6), "lat": lat.round(6), "category": category}))

    def scatter(self, random: np.random.Generator, count: int, looseness: float, anywhere: float) -> np.ndarray:
        """[count, 2] places around the centres, with a share of them anywhere in the city."""
        half = self.settings.size_km / 2
        centre = self.centres[random.choice(len(self.centres), count, p=self.centres[:, 3] / self.centres[:, 3].sum())]
        near = centre[:, :2] + random.normal(size=(count, 2)) * centre[:, 2:3] * looseness
        spread = (random.random(count) < anywhere) | (np.abs(near).max(axis=1) > half)
        return np.where(spread[:, None], random.uniform(-half, half, (count, 2)), near)

    def stations(self, quarter: Quarter) -> pd.DataFrame:
        """Those that have opened by the quarter's end. A station is the same in every quarter."""
        first = Quarter.parse(self.settings.quarter)
        later = max(0, (quarter.year - first.year) * 4 + quarter.number - first.number)
        rows = []
        for n in range(self.settings.stations + later * self.settings.openings):
            random = np.random.default_rng([self.settings.seed, 1, n])
            lon, lat = to_degrees(self.scatter(random, 1, 1.3, 0.3)[0])
            wave = (n - self.settings.stations) // max(self.settings.openings, 1) + 1
            opened = first.shifted(wave if n >= self.settings.stations else -8).first_day
            rows.append(
                {
                    "station_id": f"S{n + 1:03}",
                    "name": f"Simulated station {n + 1}",
                    "lon": round(float(lon), 6),
                    "lat": round(float(lat), 6),
                    "ports": random.choice([2, TYPICAL_PORTS, 6], p=[0.25, 0.5, 0.25]),
                    "power_kw": random.choice(list(POWERS_KW), p=list(POWERS_KW.values())),
                    "opened": opened + timedelta(days=int(random.integers(30))),
                    "price": round(random.uniform(0.7, 1.0), 2),
                    "service_price": round(random.uniform(0.3, 0.6), 2),
                }
            )
        return pd.DataFrame(rows)

    def appeal(self, sites: pd.DataFrame) -> np.ndarray:
        """How much drivers like each site, distance aside: things to do there, its hardware, and luck."""
        row, col = GRID.locate(sites["lon"], sites["lat"])
        counts = pd.Series(GRID.cell_ids(self.pois["lon"], self.pois["lat"])).value_counts()
        pois = counts.reindex(GRID.ids(row, col), fill_value=0).to_numpy()
        luck = [np.random.default_rng([self.settings.seed, 2, r, c]).normal() for r, c in zip(row, col, strict=True)]
        size = (sites["ports"] / TYPICAL_PORTS) ** 0.3 * (sites["power_kw"] / TYPICAL_POWER_KW) ** 0.15
        size *= np.where(sites["power_kw"] < FAST_KW, SLOW_APPEAL, 1)
        return (2 + pois) ** 0.5 * size.to_numpy() * np.exp(LUCK_SPREAD * np.array(luck))
