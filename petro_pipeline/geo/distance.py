"""Distances in metres between places given in degrees."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from petro_pipeline.geo.grid import METRES_PER_DEGREE

EARTH_RADIUS_M = np.degrees(METRES_PER_DEGREE)
SAME_SITE_M = 150


def in_space(places: pd.DataFrame | dict[str, np.ndarray]) -> np.ndarray:
    """[n, 3] positions in metres. Over a region the straight line between two is their distance."""
    lon, lat = np.radians(np.asarray(places["lon"], float)), np.radians(np.asarray(places["lat"], float))
    return EARTH_RADIUS_M * np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def nearest(places: pd.DataFrame, others: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each place, the distance to the nearest of `others` and that one's position among them."""
    metres, index = KDTree(in_space(others)).query(in_space(places))
    return np.asarray(metres), np.asarray(index)
