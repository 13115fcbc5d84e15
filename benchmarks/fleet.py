"""A synthetic fleet of any size, for timing. Each vehicle reports every 30 seconds for six hours a day."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.simulation.city import to_degrees

FIXES_A_DAY, DAYS, STATIONS, HALF_KM = 720, 28, 2000, 20
FIRST_MORNING = pd.Timestamp("2023-07-01 08:00", tz="Asia/Shanghai").tz_convert("UTC")
# Each hour is 40 minutes of driving and 20 at rest, and the third rest of the day is at a charger.
LEGS, DRIVING, CHARGING_LEG = 6, 80, 2
STUDY = """name = "fleet"
timezone = "Asia/Shanghai"
[stations]
path = "stations.csv"
[sessions]
path = "sessions.parquet"
[traces]
path = "traces.parquet"
"""


def _instants(seconds: np.ndarray) -> pd.DatetimeIndex:
    return FIRST_MORNING + pd.to_timedelta(seconds.ravel(), unit="s")


def write_fleet(folder: Path, fixes: int, sessions: int = 0, days: int = DAYS) -> Path:
    """A day at a time and in order of time, as a server's log would be. Untraced vehicles make up `sessions`."""
    folder.mkdir(parents=True, exist_ok=True)
    random, vehicles = np.random.default_rng(0), round(fixes / FIXES_A_DAY / days)
    sites = random.uniform(-HALF_KM, HALF_KM, (STATIONS, 2))
    lon, lat = to_degrees(sites)
    pd.DataFrame({"station_id": range(STATIONS), "lon": lon, "lat": lat}).to_csv(folder / "stations.csv", index=False)
    charges = max(vehicles, sessions // days)
    plates, writers = pa.array([f"VIN{n:09}" for n in range(charges)]), dict[str, pq.ParquetWriter]()
    leg, step = np.divmod(np.arange(FIXES_A_DAY), FIXES_A_DAY // LEGS)
    along = np.minimum(step / DRIVING, 1)[:, None, None]
    for day in range(days):
        station = random.integers(STATIONS, size=charges)
        stops = sites[station[:vehicles]] + random.uniform(-7, 7, (LEGS + 1, vehicles, 2))
        stops[CHARGING_LEG + 1] = sites[station[:vehicles]]
        km = stops[leg] + along * (stops[leg + 1] - stops[leg]) + random.normal(0, 0.002, (FIXES_A_DAY, vehicles, 2))
        km[random.random(km.shape[:2]) < 1e-4] += 50
        lon, lat = to_degrees(km)
        soc = np.where(leg <= CHARGING_LEG, 40, 110)[:, None] - (leg[:, None] + along[..., 0]) * random.uniform(
            5, 12, vehicles
        )
        start = day * 86400 + np.where(
            np.arange(charges) < vehicles,
            CHARGING_LEG * 3600 + 2520,
            random.integers(-28_000, 50_000, charges),
        )
        tables = {
            "traces": {
                "vehicle_id": plates.take(np.tile(np.arange(vehicles), FIXES_A_DAY)),
                "time": _instants(day * 86400 + np.arange(FIXES_A_DAY).repeat(vehicles) * 30),
                "lon": lon.ravel().round(6),
                "lat": lat.ravel().round(6),
                "soc": soc.ravel().round(),
            },
            "sessions": {
                "station_id": station,
                "vehicle_id": plates,
                "start": _instants(start),
                "end": _instants(start + 960),
                "energy_kwh": random.uniform(10, 30, charges).round(2),
            },
        }
        for name, columns in tables.items():
            table = pa.table(columns)
            if name not in writers:
                writers[name] = pq.ParquetWriter(folder / f"{name}.parquet", table.schema)
            writers[name].write_table(table)
    for writer in writers.values():
        writer.close()
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"
