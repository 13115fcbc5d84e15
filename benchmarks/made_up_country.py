"""A made-up country of any size, for timing: towns of all sizes, a quarter's sessions, and three designs."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from petro_pipeline.geo import METRES_PER_DEGREE

STATIONS, CELLS, POIS, HOMES, TOWNS = 20_000, 1_500_000, 500_000, 600_000, 2000
"""At full size. HOMES are the points of a population layer."""
DISTRICTS_A_SIDE, CANDIDATES, SESSIONS_A_DAY = 8, 40, 2
MIDDLE = np.array([10.0, 51.0])
KINDS = ["restaurant", "supermarket", "school", "pharmacy", "parking", "fuel", "office", "hotel"]
STUDY = """name = "country"
timezone = "Europe/Berlin"
grid = { boundary = "districts.geojson" }
stations = { path = "stations.csv" }
sessions = { path = "sessions.csv" }
pois = { path = "pois.csv" }
districts = { path = "districts.geojson" }
layers = [{ path = "homes.csv", features = ["population"], points = "sum" }]
designs = [
    { name = "slow", ports = 2, power_kw = 11, cost = 4000, running_cost = 200, price = 0.45 },
    { name = "rapid", ports = 2, power_kw = 50, cost = 12000, running_cost = 600, price = 0.65 },
    { name = "hub", ports = 4, power_kw = 150, cost = 30000, running_cost = 1200, price = 0.75 },
]
finance = { energy_cost = 0.25 }
coverage = { population = "population", within_m = 2000 }
portfolio = { budget = 1000000, objective = "npv" }
"""


def _degrees(km: np.ndarray) -> np.ndarray:
    return (MIDDLE + 1000 * km / METRES_PER_DEGREE / [np.cos(np.radians(MIDDLE[1])), 1]).round(6)


def _districts(half_km: float) -> dict[str, object]:
    side, square = 2 * half_km / DISTRICTS_A_SIDE, np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    features = [
        {
            "type": "Feature",
            "properties": {"name": f"District {east + 1}-{north + 1}"},
            "geometry": {
                "type": "Polygon",
                "coordinates": [_degrees((square + [east, north]) * side - half_km).tolist()],
            },
        }
        for east, north in np.ndindex(DISTRICTS_A_SIDE, DISTRICTS_A_SIDE)
    ]
    return {"type": "FeatureCollection", "features": features}


def write_country(folder: Path, size: float) -> None:
    """Writes study.toml, and candidates.toml, which is the same study with forty candidates."""
    folder.mkdir(parents=True)
    random, half_km = np.random.default_rng(0), np.sqrt(size * CELLS) / 4
    towns = random.uniform(-half_km, half_km, (round(size * TOWNS), 2))
    people = 1 / (3 * size + np.arange(len(towns)) + 1) ** 0.8
    people /= people.sum()

    def scattered(count: float, in_the_country: float) -> tuple[pd.DataFrame, np.ndarray]:
        """With how central each place is, from 0 to 1."""
        town, off = random.choice(len(towns), round(count), p=people), random.normal(size=(round(count), 2))
        km = towns[town] + off * 60 * np.sqrt(size * people[town])[:, None]
        rural = (random.random(len(km)) < in_the_country) | (np.abs(km) > half_km).any(axis=1)
        km[rural] = random.uniform(-half_km, half_km, (rural.sum(), 2))
        return pd.DataFrame(_degrees(km), columns=["lon", "lat"]), np.exp(-(off**2).sum(axis=1) / 2) * ~rural

    stations, central = scattered(size * STATIONS, 0.15)
    power = random.choice([11, 22, 50, 150], count := len(stations), p=[0.4, 0.35, 0.15, 0.1])
    ports, operator = random.choice([1, 2, 4, 8], count, p=[0.15, 0.6, 0.2, 0.05]), random.zipf(1.5, count) % 40
    busy = (0.3 + central) * (ports * power) ** 0.4 * random.lognormal(0, 0.6, count)
    at = np.repeat(np.arange(count), random.poisson(92 * SESSIONS_A_DAY * busy / busy.mean()))
    start = pd.Timestamp("2023-07-01") + pd.to_timedelta(random.integers(92 * 86400, size=len(at)), "s")
    energy = random.gamma(4, 4 + power[at] / 30).round(2)
    pois, homes = scattered(size * POIS, 0.1)[0], scattered(size * HOMES, 0.3)[0]
    tables = {
        "stations": stations.assign(
            station_id=range(count), ports=ports, power_kw=power, operator=[f"Operator {n}" for n in operator]
        ),
        "sessions": pd.DataFrame(
            {
                "station_id": at,
                "start": start,
                "end": start + pd.to_timedelta((300 + 3600 * energy / (0.7 * power[at])).round(), "s"),
                "energy_kwh": energy,
            }
        ).sort_values("start"),
        "pois": pois.assign(category=random.choice(KINDS, len(pois))),
        "homes": homes.assign(population=np.ceil(random.lognormal(4.4, 1, len(homes)))),
        "candidates": scattered(CANDIDATES, 0.2)[0].assign(candidate_id=[f"plot {n}" for n in range(CANDIDATES)]),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    (folder / "districts.geojson").write_text(json.dumps(_districts(half_km)))
    (folder / "study.toml").write_text(STUDY)
    (folder / "candidates.toml").write_text(f'{STUDY}candidates = {{ path = "candidates.csv" }}\n')


if __name__ == "__main__":
    write_country(Path(sys.argv[1]), float(sys.argv[2]))
