"""What lies around a place, as far as it is known before a station is built there.

Each column is named group:detail, and a site's reasons are given by group.
"""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from petro_pipeline.features.layers import layer_values
from petro_pipeline.geo.distance import in_space
from petro_pipeline.runtime import machine
from petro_pipeline.siting.region import TRAFFIC, Region
from petro_pipeline.study.source_settings import prompt_features

POI_RADII_M = (250, 500, 1000, 2000)
KIND_RADII_M = (300, 1000, 3000)
ROAD_RADII_M = (300, 1000)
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
Columns = dict[str, np.ndarray]


def _counts(region: Region, group: str, points: pd.DataFrame, places: np.ndarray, radii: tuple[int, ...]) -> Columns:
    tree, counts, rows = region.tree(f"{group}:{radii}", points), {}, np.arange(len(places))
    # Most of a country has none within the widest radius, and so none within the others.
    for radius in sorted(radii, reverse=True):
        counts[radius] = np.zeros(len(places))
        counts[radius][rows] = tree.query_ball_point(places[rows], radius, return_length=True, workers=machine.cores())
        rows = np.flatnonzero(counts[radius])
    return {f"{group}:{radius}m": counts[radius] for radius in radii}


def _pois(region: Region, places: np.ndarray) -> Columns:
    pois = region.pois
    if pois.empty:
        return {}
    columns = _counts(region, "points of interest", pois, places, POI_RADII_M)
    kinds = pois["category"].map(
        {each: KIND_OF.get(each, each.replace(":", " ")) for each in pois["category"].dropna().unique()}
    )
    sizes = kinds[kinds != "other"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    for kind in sizes[(sizes >= 5) & (sizes < len(pois))].index[:MOST_KINDS]:
        columns |= _counts(region, kind, pois[kinds == kind], places, KIND_RADII_M)
    return columns


def _roads(region: Region, places: np.ndarray) -> Columns:
    columns: Columns = {}
    for kind, points in region.landmarks[region.landmarks["kind"] != "charger"].groupby("kind"):
        columns |= _counts(region, f"{str(kind).replace('_', ' ')}s", points, places, ROAD_RADII_M)
    return columns


def _traffic(region: Region, places: pd.DataFrame, at: np.ndarray) -> Columns:
    means, columns = region.cell_means, {}
    known = [
        feature
        for feature in TRAFFIC
        if means[feature].notna().any() and feature not in prompt_features(region.layer_settings)
    ]
    for feature in known:
        columns[f"{TRAFFIC[feature]}:cell"] = places["cell_id"].map(means.set_index("cell_id")[feature]).to_numpy(float)
    # Within the area's margin, so that the edge of the grid does not look like an empty place.
    for cells in (1.6, 3.6) if known else ():
        pairs = KDTree(at).sparse_distance_matrix(
            region.tree("cells", means), cells * region.grid.cell_m, output_type="ndarray"
        )
        counts = np.maximum(np.bincount(pairs["i"], minlength=len(at)), 1)
        for feature in known:
            total = np.bincount(pairs["i"], means[feature].fillna(0).to_numpy()[pairs["j"]], len(at))
            columns[f"{TRAFFIC[feature]}:{cells} cells"] = total / counts
    return columns


def _competitors(region: Region, places: pd.DataFrame, at: np.ndarray) -> Columns:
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
    layered = layer_values(region.layer_settings, region.layers, places, region.grid, sites=sites)
    columns |= {f"{feature}:layer": layered[feature].to_numpy() for feature in layered}
    return pd.DataFrame(columns, places.index, copy=False)


def base_days(region: Region, places: pd.DataFrame, *, sites: bool) -> pd.DataFrame:
    """What PETRoberta reads on each rated day. `places` have their surroundings, and `place` is their index."""
    numbered = places[["cell_id"]].assign(place=places.index)
    days = region.cell_days
    if sites:
        own = pd.DataFrame(
            {name: places[f"{name}:layer"] for name in prompt_features(region.layer_settings)}, places.index
        )
        numbered, days = numbered.join(own), days.drop(columns=own.columns, errors="ignore")
    return numbered.merge(days, on="cell_id", how="left")
