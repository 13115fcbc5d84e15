"""Chargers that stand together, as one station."""

from itertools import chain, count

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from petro_pipeline.geo.distance import in_space
from petro_pipeline.sources.reading.places import combined, standing
from petro_pipeline.study.quarters import Quarter

LONGEST_ID = 60


def _in_order(sightings: pd.DataFrame) -> pd.DataFrame:
    """Oldest first, and then by id, with 9 before 10."""
    rows = sightings.assign(padded=sightings["station_id"].str.zfill(LONGEST_ID))
    return rows.sort_values(["when", "padded", "lon", "lat"], na_position="first", ignore_index=True)


def sites_of(sightings: pd.DataFrame, metres: float) -> pd.Series:
    """Each charger's station, from rows of station_id (the charger's), lon, lat and when, in the order of their age.

    A station is named after its first charger and keeps that name, and a later charger never unites two.
    """
    rows = _in_order(sightings)
    spots, spot = np.unique(rows[["lon", "lat"]].to_numpy(), axis=0, return_inverse=True)
    tree = KDTree(in_space({"lon": spots[:, 0], "lat": spots[:, 1]}))
    near = tree.sparse_distance_matrix(tree, metres, output_type="coo_matrix").tocsr()
    near.data[:] = 1
    names: list[str] = []
    numbers: dict[str, int] = {}
    site, found = np.full(len(spots), -1), dict[str, str]()
    for _, wave in rows.assign(spot=spot).groupby("when", dropna=False, sort=False):
        fresh = wave[site[wave["spot"]] < 0]
        new, position = np.unique(fresh["spot"], return_inverse=True)
        group = connected_components(near[new][:, new], directed=False)[1][position]
        for members in sorted(fresh.groupby(group).indices.values(), key=min):
            here, ids = fresh["spot"].to_numpy()[members], fresh["station_id"].to_numpy()[members]
            if len(beside := [number for number in site[near[here].indices] if number >= 0]):
                number = min(beside)
            elif ids[0] in numbers and numbers[ids[0]] not in site[wave["spot"]]:
                # The whole station has moved, as it does when its position is corrected.
                site[site == (number := numbers[ids[0]])] = -1
            else:
                options = chain(ids, (f"{ids[0]}-{n}" for n in count(2)))
                names.append(next(name for name in options if name not in numbers))
                number = numbers[names[-1]] = len(names) - 1
            site[here] = number
        found |= dict(zip(wave["station_id"], (names[number] for number in site[wave["spot"]]), strict=True))
    return pd.Series(found, dtype="str")


def merged(chargers: pd.DataFrame, quarter: Quarter | None) -> pd.DataFrame:
    """The stations of chargers that have a `site`. Each is where its oldest standing charger is."""
    oldest = _in_order(chargers.assign(when=chargers["opened"], stands=standing(chargers, quarter)).reset_index())
    positions = oldest.sort_values("stands", ascending=False, kind="stable").groupby("site")[["lon", "lat"]].first()
    stations = combined(chargers.set_index("site"), quarter).join(positions)
    return stations.assign(publish=chargers.groupby("site")["publish"].all()).rename_axis("station_id")
