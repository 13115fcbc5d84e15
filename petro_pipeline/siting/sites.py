"""The stations that the demand estimate learns from, and the districts in which they are hidden."""

from collections import Counter

import numpy as np
import pandas as pd
import shapely
from sklearn.cluster import KMeans
from sklearn.model_selection import GroupKFold

from petro_pipeline.features.demand import least_days, mean_demand
from petro_pipeline.geo.distance import in_space
from petro_pipeline.geo.polygons import shapes_of
from petro_pipeline.lake.frames import is_among
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.siting.designs import HARDWARE, TRADE, like_groups, word_columns
from petro_pipeline.siting.ramp import aged, youth
from petro_pipeline.siting.region import Region
from petro_pipeline.siting.surroundings import surroundings


def _district_folds(sites: pd.DataFrame, districts: pd.DataFrame, folds: int, seed: int) -> np.ndarray:
    """The polygons if enough hold stations, or else compact groups of cells. No cell is split."""
    cells = sites.groupby("cell_id")[["lon", "lat"]].mean()
    district = np.zeros(len(cells), int)
    if len(districts):
        polygons = shapely.STRtree(shapes_of(districts))
        district = polygons.nearest(shapely.points(cells.to_numpy()))
    if len(set(district)) < folds:
        at = in_space(cells)
        district = KMeans(min(2 * folds, len(cells)), n_init=3, random_state=seed).fit_predict(at - at.mean(axis=0))
    groups, fold = sites["cell_id"].map(pd.Series(district, cells.index)), np.zeros(len(sites), int)
    for number, (_, test) in enumerate(GroupKFold(folds).split(sites, groups=groups), 1):
        fold[test] = number
    return fold


def describe_sites(
    region: Region, station_days: pd.DataFrame, districts: pd.DataFrame, folds: int, seed: int
) -> pd.DataFrame:
    stations = region.stations
    sites = stations[
        ["station_id", "cell_id", "lon", "lat", "publish", *HARDWARE, *TRADE, *word_columns(stations)]
    ].assign(
        demand=stations["station_id"].map(mean_demand(station_days)),
        youth=stations["station_id"].map(youth(aged(station_days, stations))),
    )
    sites = sites[sites["demand"] > 0].reset_index(drop=True)
    if (cells := sites["cell_id"].nunique()) < folds:
        raise PetroError(
            f"Too few stations for {folds} folds: {len(sites)} have been in service for the {least_days(station_days)} "
            f"days that a demand needs, in {cells} cells, and each fold needs a cell of its own. Add stations, or "
            "lower [evaluation] folds."
        )
    cell = pd.factorize(sites["cell_id"], sort=True)[0]
    return sites.assign(
        like=like_groups(sites),
        new_sites=np.random.default_rng(seed).permutation(cells)[cell] % folds + 1,
        district=_district_folds(sites, districts, folds, seed),
    ).join(surroundings(region, sites, sites=True))


def not_learned_from(stations: pd.DataFrame, station_days: pd.DataFrame, learned: pd.Series) -> dict[str, int]:
    """How many open stations the estimate does not learn from, by reason."""
    ids, demand = stations["station_id"][~is_among(stations["station_id"], learned)], mean_demand(station_days)
    reasons = {
        "with no use": ~is_among(ids, station_days["station_id"]) | is_among(ids, demand.index),
        "with no whole record": ~is_among(ids, station_days.loc[~station_days["partial"], "station_id"]),
    }
    found = np.select(list(reasons.values()), list(reasons), f"with under {least_days(station_days)} days in service")
    return dict(Counter(map(str, found)).most_common())


def never_placed(set_aside: pd.DataFrame, placed: pd.DataFrame) -> int:
    """Ids in the list of stations that never have a usable position. With merge_m, all of them are chargers'."""
    lost = set_aside.loc[set_aside["reason"].isin(["bad_position", "conflicting_position"]), "station_id"]
    return len({*lost.dropna()} - {*placed["station_id"]})
