"""The real cities as plain tables, and study files for any part of their stations."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
from scipy.spatial import KDTree

from benchmarks.common import SHARED
from petro_pipeline.geo.crs import to_wgs84
from petro_pipeline.geo.distance import in_space

DATA = SHARED / "data"


@dataclass(frozen=True)
class City:
    name: str
    stations: pd.DataFrame
    """station_id, lon, lat and demand, of the stations with any use."""
    surroundings: pd.DataFrame
    """POIs by kind and radius, for the baselines. The first column is the plain count."""
    sections: str

    def write_study(self, folder: Path, known: pd.DataFrame, hidden: pd.DataFrame) -> Path:
        """Nothing of a hidden station but its position is in the folder."""
        folder.mkdir(parents=True)
        known[["station_id", "lon", "lat"]].to_csv(folder / "stations.csv", index=False)
        hidden.rename(columns={"station_id": "candidate_id"})[["candidate_id", "lon", "lat"]].to_csv(
            folder / "candidates.csv", index=False
        )
        if self.name == "hamburg":
            sessions = pd.read_csv(
                DATA / "hamburg/charging_processes.csv",
                usecols=["location_id", "charger_id", "start_time", "end_time"],
            )
            sessions = sessions.set_axis(["port_id", "start", "end", "station_id"], axis=1)
            sessions[sessions["station_id"].isin(known["station_id"])].to_csv(folder / "use.csv", index=False)
        else:
            known.drop(columns=["lon", "lat", "demand"]).to_csv(folder / "use.csv", index=False)
        places = "".join(f'[{name}]\npath = "{name}.csv"\n' for name in ("stations", "candidates"))
        (folder / "study.toml").write_text(f'name = "{self.name}"\n{self.sections}\n{places}')
        return folder / "study.toml"


def _from_totals(name: str, timezone: str, crs: str | None) -> City:
    sites = pd.read_csv(DATA / name / "sites.csv").query("total_volume > 0").reset_index(drop=True)
    lon, lat = to_wgs84(crs)(sites["longitude"].to_numpy(), sites["latitude"].to_numpy())
    use = {
        "energy_kwh": sites["total_volume"],
        "charging_hours": sites["total_duration"],
        "demand": sites["total_volume"] / 183,
    }
    stations = pd.DataFrame({"station_id": sites["site_id"], "lon": lon, "lat": lat, **use})
    pois = pd.read_csv(DATA / name / "poi.csv").rename(columns={"longitude": "lon", "latitude": "lat"})
    kinds = {"all": pois} | {kind: pois[pois["type"] == kind] for kind in pois["type"].value_counts().index[1:16]}
    counts = {
        f"{kind} {radius}": KDTree(in_space(points)).query_ball_point(in_space(stations), radius, return_length=True)
        for kind, points in kinds.items()
        for radius in (300, 1000, 3000)
    }
    sections = f"""timezone = "{timezone}"
[totals]
path = "use.csv"
first_day = 2023-04-01
last_day = 2023-09-30
[pois]
path = "{DATA / name / "poi.csv"}"
columns = {{ lon = "longitude", lat = "latitude", category = "type" }}"""
    return City(name, stations, pd.DataFrame(counts), sections)


def shenzhen() -> City:
    return _from_totals("shenzhen", "Asia/Shanghai", "GCJ-02")


def johannesburg() -> City:
    return _from_totals("johannesburg", "Africa/Johannesburg", None)


def hamburg() -> City:
    path = DATA / "hamburg/charging_sites.geojson"
    features = json.loads(path.read_text())["features"]
    sites = pd.DataFrame([feature["properties"] for feature in features])
    x, y = np.array([feature["geometry"]["coordinates"] for feature in features]).T
    lon, lat = pyproj.Transformer.from_crs(3035, 4326, always_xy=True).transform(x, y)
    hours = pd.read_csv(DATA / "hamburg/charging_processes.csv").groupby("location_id")["duration"].sum() / 3600
    stations = pd.DataFrame(
        {
            "station_id": sites["location_id"],
            "lon": lon,
            "lat": lat,
            "demand": sites["location_id"].map(hours) / 25,
        }
    )
    columns = [name for name in sites if "_poi_num_" in name]
    sections = f"""timezone = "Europe/Berlin"
[sessions]
path = "use.csv"
[[layers]]
path = "{path}"
features = {{ poi_count = "poi_sum", population = "population", business_share = "business_area_share" }}
[[layers]]
path = "{path}"
prompts = false
features = {json.dumps(columns)}"""
    return City("hamburg", stations, sites[["poi_sum", "population", "business_area_share", *columns]], sections)
