"""Distances in metres between places given in degrees, and what is too far to have been driven."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from petro_pipeline.geo import METRES_PER_DEGREE

type Places = pd.DataFrame | Mapping[str, np.ndarray]
EARTH_RADIUS_M = np.degrees(METRES_PER_DEGREE)
SAME_SITE_M = 150
FASTEST_M_PER_S = 50
SHORTEST_JUMP_M = 500
PAIRS_AT_ONCE = 4_000_000


def in_space(places: Places) -> np.ndarray:
    """[n, 3] positions in metres. Over a region the straight line between two is their distance."""
    lon, lat = np.radians(np.asarray(places["lon"], float)), np.radians(np.asarray(places["lat"], float))
    return EARTH_RADIUS_M * np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def on_a_plane(places: Places, centre: np.ndarray) -> np.ndarray:
    """[n, 2] metres east and north of a point in space."""
    east = np.cross([0, 0, 1], centre)
    axes = np.array([east, np.cross(centre, east)])
    return in_space(places) @ (axes / np.linalg.norm(axes, axis=1, keepdims=True)).T


def metres(places: Places, others: Places) -> np.ndarray:
    """From each place to the one in the same row of `others`."""
    return np.linalg.norm(in_space(places) - in_space(others), axis=1)


def too_fast(places: Places, others: Places, seconds: np.ndarray) -> np.ndarray:
    furthest = np.maximum(SHORTEST_JUMP_M, FASTEST_M_PER_S * seconds)
    # No distance exceeds that along both axes at the equator, so most pairs need no trigonometry.
    far = METRES_PER_DEGREE * sum(np.abs(others[axis] - places[axis]) for axis in ("lon", "lat")) > furthest
    doubtful = ({axis: side[axis][far] for axis in ("lon", "lat")} for side in (places, others))
    far[far] = metres(*doubtful) > furthest[far]
    return far


def nearest(places: pd.DataFrame, others: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each place, the distance to the nearest of `others` and that one's position among them."""
    distances, index = KDTree(in_space(others)).query(in_space(places))
    return np.asarray(distances), np.asarray(index)


def pairs_within(places: np.ndarray, others: KDTree, radius: float) -> Iterator[np.ndarray]:
    """Records of `i` among the places in space, `j` among the others and their distance `v`, a block at a time."""
    ends = np.cumsum(others.query_ball_point(places, radius, return_length=True)) // PAIRS_AT_ONCE
    for rows in np.split(np.arange(len(places)), np.flatnonzero(np.diff(ends)) + 1):
        pairs = KDTree(places[rows]).sparse_distance_matrix(others, radius, output_type="ndarray")
        pairs["i"] = rows[pairs["i"]]
        yield pairs


def sql_macros() -> str:
    """Statements that give DuckDB `metres` and `too_fast`. A macro takes no bound parameter."""
    script = Path(__file__).with_name("distance.sql").read_text(encoding="utf-8")
    return script.format(degree_m=round(METRES_PER_DEGREE), fastest=FASTEST_M_PER_S, shortest_jump=SHORTEST_JUMP_M)
