"""The custom that stations share.

Two stations d metres apart overlap by exp(-d / reach_m). A site whose overlaps add up to s shares s / (1 + s) of its
custom with them, and `diversion` is the part of that which they would have had anyway.
"""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from petro_pipeline.geo.distance import in_space, pairs_within

REACHES = 6
"""Beyond so many, an existing station's overlap is left out."""
SLIGHT = 0.05
"""Two sites of a plan that overlap by less do not affect each other."""


def overlap(metres: np.ndarray, reach_m: float) -> np.ndarray:
    return np.exp(-metres / reach_m)


def around(places: pd.DataFrame, stations: pd.DataFrame, reach_m: float) -> tuple[np.ndarray, np.ndarray]:
    """For each place, its overlaps with these stations, and their `demand` weighted by its overlap."""
    crowding, custom = np.zeros((2, len(places)))
    for pairs in pairs_within(in_space(places), KDTree(in_space(stations)), REACHES * reach_m):
        near = overlap(pairs["v"], reach_m)
        crowding += np.bincount(pairs["i"], near, len(places))
        custom += np.bincount(pairs["i"], near * stations["demand"].to_numpy()[pairs["j"]], len(places))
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
