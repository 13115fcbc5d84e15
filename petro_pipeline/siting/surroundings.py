"""What lies around a place, as far as it is known before a station is built there.

Each column is named group:detail, and a site's reasons are given by group.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from petro_pipeline.features.base_features import base_features
from petro_pipeline.features.layers import layer_values
from petro_pipeline.geo.distance import SAME_SITE_M, in_space, nearest
from petro_pipeline.geo.grid import Grid
from petro_pipeline.lake.database import connect, run_script
from petro_pipeline.lake.side_files import LANDMARKS
from petro_pipeline.study.source_settings import prompt_features
from petro_pipeline.study.study_file import Study

POI_RADII_M = (250, 500, 1000, 2000)
KIND_RADII_M = (300, 1000, 3000)
MOST_KINDS = 10
KINDS = {
    "food and drink": "restaurant fast_food cafe bar pub food_court ice_cream biergarten",
    "shops": "shop marketplace mall supermarket convenience retail craft",
    "schools": "school kindergarten university college library childcare",
    "health care": "hospital clinic pharmacy doctors dentist healthcare",
    "parking": "parking parking_space parking_entrance",
    "transport stops": "bus_station taxi ferry_terminal shelter bicycle_rental bicycle_parking station",
    "car services": "fuel car_wash car_rental car_sharing car_repair services",
    "offices and services": "office bank atm post_office police townhall courthouse fire_station",
    "leisure": "leisure tourism cinema theatre arts_centre community_centre hotel nightclub place_of_worship",
}
KIND_OF = {category: kind for kind, categories in KINDS.items() for category in categories.split()}
TRAFFIC = {"traffic_volume": "traffic", "low_battery_vehicles": "low-battery vehicles"}
FEWEST_VEHICLES = 3
"""A cell that never has this many in a day is taken to have none, so no output can show one vehicle's way."""
RATED_DAYS = 14


@dataclass(frozen=True)
class Region:
    """All that is known of the area, apart from how its stations perform."""

    study: Study
    cell_means: pd.DataFrame
    cell_days: pd.DataFrame
    """The base features on a fortnight's worth of days, spread over the quarter."""
    pois: pd.DataFrame
    landmarks: pd.DataFrame
    layers: pd.DataFrame
    stations: pd.DataFrame
    """Those that are open."""

    @property
    def grid(self) -> Grid:
        return Grid(self.study.grid.cell_m)

    @classmethod
    def read(cls, study: Study, tables: dict[str, Path], scratch: Path) -> "Region":
        """`tables` are the files of cells, cell_days, pois, layers, stations and open_stations."""
        traced = not set(TRAFFIC) & set(prompt_features(study.layers))
        with connect(scratch, tables, threads=1) as database:
            script = Path(__file__).with_name("cell_summary.sql")
            run_script(database, script, fewest=FEWEST_VEHICLES, days=RATED_DAYS, traced=traced)
            means, days = (database.sql(f"FROM {name} ORDER BY ALL").df() for name in ("cell_means", "rated_days"))
        days = days[["cell_id", "day", *base_features(tables["cell_days"], scratch)]]
        pois, layers, listed, opened = (
            pd.read_parquet(tables[name]) for name in ("pois", "layers", "stations", "open_stations")
        )
        marked = tables["pois"].with_name(LANDMARKS)
        landmarks = pd.read_parquet(marked) if marked.exists() else pd.DataFrame(columns=["kind", "lon", "lat"])
        # A map shows the study's own stations too, and also those that had yet to open.
        own = (landmarks["kind"] == "charger") & (nearest(landmarks, listed)[0] <= SAME_SITE_M)
        return cls(study, means, days, pois, landmarks[~own], layers, opened)


def _within(points: pd.DataFrame, places: np.ndarray, radius: float) -> np.ndarray:
    return KDTree(in_space(points)).query_ball_point(places, radius, return_length=True).astype(float)


def _pois(region: Region, places: np.ndarray) -> dict[str, np.ndarray]:
    pois = region.pois
    if pois.empty:
        return {}
    columns = {f"points of interest:{radius}m": _within(pois, places, radius) for radius in POI_RADII_M}
    kinds = pois["category"].map(KIND_OF).fillna(pois["category"].str.replace(":", " "))
    sizes = kinds[kinds != "other"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    for kind in sizes[(sizes >= 5) & (sizes < len(pois))].index[:MOST_KINDS]:
        columns |= {f"{kind}:{radius}m": _within(pois[kinds == kind], places, radius) for radius in KIND_RADII_M}
    return columns


def _roads(region: Region, places: np.ndarray) -> dict[str, np.ndarray]:
    roads = region.landmarks[region.landmarks["kind"] != "charger"]
    return {
        f"{str(kind).replace('_', ' ')}s:{radius}m": _within(points, places, radius)
        for kind, points in roads.groupby("kind")
        for radius in (300, 1000)
    }


def _traffic(region: Region, places: pd.DataFrame, at: np.ndarray) -> dict[str, np.ndarray]:
    means, columns = region.cell_means, {}
    known = [
        feature
        for feature in TRAFFIC
        if means[feature].notna().any() and feature not in prompt_features(region.study.layers)
    ]
    for feature in known:
        columns[f"{TRAFFIC[feature]}:cell"] = places["cell_id"].map(means.set_index("cell_id")[feature]).to_numpy(float)
    # Within the area's margin, so that the edge of the grid does not look like an empty place.
    for cells in (1.6, 3.6) if known else ():
        pairs = KDTree(at).sparse_distance_matrix(
            KDTree(in_space(means)), cells * region.grid.cell_m, output_type="ndarray"
        )
        counts = np.maximum(np.bincount(pairs["i"], minlength=len(at)), 1)
        for feature in known:
            total = np.bincount(pairs["i"], means[feature].fillna(0).to_numpy()[pairs["j"]], len(at))
            columns[f"{TRAFFIC[feature]}:{cells} cells"] = total / counts
    return columns


def _competitors(region: Region, places: pd.DataFrame, at: np.ndarray) -> dict[str, np.ndarray]:
    """Chargers in a place's own cell are left out, as a built site would otherwise find itself there."""
    mapped = region.landmarks[region.landmarks["kind"] == "charger"]
    chargers = pd.concat([region.stations[["lon", "lat"]], mapped[["lon", "lat"]]])
    cell = pd.factorize(np.concatenate([region.grid.cell_ids(chargers["lon"], chargers["lat"]), places["cell_id"]]))[0]
    charger_cell, place_cell = cell[: len(chargers)], cell[len(chargers) :]
    tree, closest = KDTree(in_space(chargers)), np.bincount(charger_cell).max() + 1
    metres, index = tree.query(at, list(range(1, closest + 1)))
    beside = np.append(charger_cell, -1)[index] == place_cell[:, None]
    columns = {"distance to other chargers:nearest": np.where(beside, np.inf, metres).min(axis=1).clip(max=50_000)}
    for radius in (1000, 3000):
        inside = tree.query_ball_point(at, radius, return_length=True) - (beside & (metres <= radius)).sum(axis=1)
        columns[f"other chargers:{radius}m"] = inside.astype(float)
    return columns


def surroundings(region: Region, places: pd.DataFrame, *, sites: bool) -> pd.DataFrame:
    """`places` have lon, lat and cell_id. They are `sites` at exact positions, or else whole cells."""
    at = in_space(places)
    columns = _pois(region, at) | _roads(region, at) | _traffic(region, places, at) | _competitors(region, places, at)
    layered = layer_values(region.study.layers, region.layers, places, region.grid, sites=sites)
    columns |= {f"{feature}:layer": layered[feature].to_numpy() for feature in layered}
    return pd.DataFrame(columns, places.index)


def base_days(region: Region, places: pd.DataFrame, *, sites: bool) -> pd.DataFrame:
    """What PETRoberta reads for each place, on each rated day. `place` is its index in `places`."""
    numbered = places[["cell_id"]].assign(place=places.index)
    days = region.cell_days
    if sites:
        prompted = [layer for layer in region.study.layers if layer.prompts]
        own = layer_values(prompted, region.layers, places, region.grid, sites=True)
        numbered, days = numbered.join(own), days.drop(columns=own.columns, errors="ignore")
    return numbered.merge(days, on="cell_id", how="left")
