"""The stations that the demand estimate learns from, and the districts in which they are hidden."""

from collections import Counter

import numpy as np
import pandas as pd
import shapely
from sklearn.cluster import KMeans
from sklearn.model_selection import GroupKFold

from petro_pipeline.features.demand import least_days, mean_demand
from petro_pipeline.geo.distance import in_space
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.siting.surroundings import Region, surroundings


def _district_folds(sites: pd.DataFrame, boundary: pd.DataFrame, folds: int, seed: int) -> np.ndarray:
    """The boundary's polygons if enough hold stations, or else compact groups of cells. No cell is split."""
    cells = sites.groupby("cell_id")[["lon", "lat"]].mean()
    district = np.zeros(len(cells), int)
    if len(boundary):
        polygons = shapely.STRtree(shapely.from_wkb(boundary["geometry"].to_numpy()))
        district = polygons.nearest(shapely.points(cells.to_numpy()))
    if len(set(district)) < folds:
        at = in_space(cells)
        district = KMeans(min(2 * folds, len(cells)), n_init=3, random_state=seed).fit_predict(at - at.mean(axis=0))
    groups, fold = sites["cell_id"].map(pd.Series(district, cells.index)), np.zeros(len(sites), int)
    for number, (_, test) in enumerate(GroupKFold(folds).split(sites, groups=groups), 1):
        fold[test] = number
    return fold


def describe_sites(
    region: Region, station_days: pd.DataFrame, records: pd.DataFrame, boundary: pd.DataFrame
) -> pd.DataFrame:
    sites = region.stations[["station_id", "cell_id", "lon", "lat", "ports", "power_kw"]].assign(
        demand=lambda rows: rows["station_id"].map(mean_demand(station_days)),
        new_sites=lambda rows: rows["station_id"].map(records.groupby("station_id")["new_sites"].first()),
    )
    sites = sites.dropna(subset=["demand", "new_sites"]).reset_index(drop=True)
    folds, cells = region.study.evaluation.folds, sites["cell_id"].nunique()
    if cells < folds:
        raise PetroError(
            f"Too few stations for {folds} folds: {len(sites)} have been in service for the {least_days(station_days)} "
            f"days that a demand needs, in {cells} cells, and each fold needs a cell of its own. Add stations, or "
            "lower [evaluation] folds."
        )
    if sites["new_sites"].nunique() < folds:
        # A fold of the records held only stations that have no demand.
        sites["new_sites"] = pd.factorize(sites["cell_id"], sort=True)[0] % folds + 1
    sites["district"] = _district_folds(sites, boundary, folds, region.study.seed)
    return sites.join(surroundings(region, sites, sites=True))


def not_learned_from(stations: pd.DataFrame, station_days: pd.DataFrame, learned: pd.Series) -> dict[str, int]:
    """How many open stations the estimate does not learn from, by reason."""
    ids = stations["station_id"][~stations["station_id"].isin(learned)]
    reasons = {
        "with no use": ~ids.isin(station_days["station_id"]),
        f"with under {least_days(station_days)} days in service": ~ids.isin(mean_demand(station_days).index),
    }
    found = np.select(list(reasons.values()), list(reasons), "with no regional feature")
    return dict(Counter(map(str, found)).most_common())
