"""The custom that stations share.

Two stations d metres apart overlap by exp(-d / reach_m). A site whose overlaps add up to s shares s / (1 + s) of its
custom with them, and `diversion` is the part of that which they would have had anyway.
"""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from petro_pipeline.geo.distance import in_space
from petro_pipeline.lake.frames import in_blocks

REACHES = 6
"""Beyond so many, an existing station's overlap is left out."""
PLACES_AT_ONCE = 64
SLIGHT = 0.05
"""Two sites of a plan that overlap by less do not affect each other."""


def overlap(metres: np.ndarray, reach_m: float) -> np.ndarray:
    return np.exp(-metres / reach_m)


def spots_of(actions: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Each action's number among their distinct positions, and those."""
    spot, spots = pd.factorize(actions["lon"].to_numpy(float) + 1j * actions["lat"].to_numpy(float))
    return spot, pd.DataFrame({"lon": spots.real, "lat": spots.imag})


def around(places: pd.DataFrame, stations: pd.DataFrame, reach_m: float) -> tuple[np.ndarray, np.ndarray]:
    """For each place, its overlaps with these stations, and their `demand` weighted by its overlap."""
    crowding, custom = np.zeros((2, len(places)))
    at, theirs, furthest = in_space(places), KDTree(in_space(stations)), REACHES * reach_m
    # In a city every place is within reach of most stations, so neighbouring places are measured against them at once.
    in_order, demand = KDTree(at, balanced_tree=False).indices, stations["demand"].to_numpy(float)
    for rows in in_blocks(in_order, PLACES_AT_ONCE):
        middle = at[rows].mean(axis=0)
        near = theirs.query_ball_point(middle, furthest + np.linalg.norm(at[rows] - middle, axis=1).max())
        metres = cdist(at[rows], theirs.data[near])
        overlaps = overlap(metres, reach_m) * (metres <= furthest)
        crowding[rows], custom[rows] = overlaps.sum(axis=1), overlaps @ demand[near]
    return crowding, custom


def shared(crowding: np.ndarray, custom: np.ndarray, demand: np.ndarray) -> np.ndarray:
    """The share of a site's demand that its neighbours could have had, which is never more than they sell."""
    return np.fmin(crowding / (1 + crowding), custom / np.maximum(demand, 1e-9))


def between(metres: np.ndarray, reach_m: float) -> np.ndarray:
    """The overlap of two sites of a plan."""
    return (near := overlap(metres, reach_m)) * (near > SLIGHT)


def also_shared(crowding: np.ndarray, more: np.ndarray) -> np.ndarray:
    """What more overlap adds to s / (1 + s)."""
    return more / ((1 + crowding) * (1 + crowding + more))


def shared_in_a_plan(actions: pd.DataFrame, reach_m: float) -> np.ndarray:
    more = between(cdist(at := in_space(actions), at), reach_m).sum(axis=1) - 1
    return actions["shared"].to_numpy() + also_shared(actions["crowding"].to_numpy(), more)
