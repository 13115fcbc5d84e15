"""Writes a simulated quarter as raw files: stations, sessions, traces, POIs and people, never features or labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.runtime import disk
from petro_pipeline.simulation.charging import charge
from petro_pipeline.simulation.city import City, to_degrees
from petro_pipeline.simulation.driving import drive
from petro_pipeline.simulation.people import districts, population
from petro_pipeline.simulation.tracing import trace
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.settings import Simulation


def write_quarter(settings: Simulation, quarter: Quarter, timezone: str, folder: Path) -> None:
    city = City.found(settings)
    stations, trips = city.stations(quarter), drive(city, quarter)
    sessions = charge(city, quarter, trips, stations)
    fixes = trace(trips, sessions, stations, max(1, round(settings.vehicles * settings.traced_share)))
    since = pd.Timestamp(quarter.bounds(timezone)[0]).tz_convert("UTC")
    plates = np.array([f"SIMVIN{n:06}" for n in range(settings.vehicles)])

    def instants(seconds: pd.Series) -> pd.DatetimeIndex:
        return since + pd.to_timedelta(seconds.to_numpy(np.int64), unit="s")

    folder.mkdir(parents=True)
    stations.drop(columns=["price", "service_price"]).to_csv(folder / "stations.csv", index=False)
    city.pois.to_csv(folder / "pois.csv", index=False)
    population(city).to_csv(folder / "population.csv", index=False)
    disk.write_json(folder / "districts.geojson", districts(city))
    at = stations.iloc[sessions["station"]]
    energy = sessions["energy_kwh"].to_numpy()
    export = pd.DataFrame(
        {
            "station_id": at["station_id"].to_numpy(),
            "port_id": sessions["port"].to_numpy(),
            "vehicle_id": plates[sessions["vehicle"]],
            "start": instants(sessions["start"]).tz_convert(timezone).tz_localize(None),
            "end": instants(sessions["end"]).tz_convert(timezone).tz_localize(None),
            "energy_kwh": energy.round(2),
            "charging_fee": (energy * at["price"].to_numpy()).round(2),
            "service_fee": (energy * at["service_price"].to_numpy()).round(2),
        }
    )
    export.to_csv(folder / "sessions.csv", index=False)
    lon, lat = to_degrees(fixes[["east", "north"]].to_numpy())
    traces = {
        "vehicle_id": pa.array(plates).take(fixes["vehicle"].to_numpy()),
        "time": instants(fixes["seconds"]),
        "lon": lon.round(6),
        "lat": lat.round(6),
        "soc": fixes["soc"].to_numpy(),
    }
    pq.write_table(pa.table(traces), folder / "traces.parquet")
