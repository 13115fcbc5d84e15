"""Shapes as columns: their outline, and the position of their centre."""

from typing import Any

import numpy as np
import pyarrow as pa
import shapely

SHAPE_COLUMNS = ("lon", "lat", "geometry")


def shape_columns(wkb: Any) -> dict[str, pa.Array]:
    shapes = shapely.force_2d(shapely.from_wkb(np.asarray(wkb, object), "fix"))
    centres = shapely.centroid(shapes)
    centres[shapely.is_empty(centres)] = None
    return {
        "lon": pa.array(shapely.get_x(centres), from_pandas=True),
        "lat": pa.array(shapely.get_y(centres), from_pandas=True),
        "geometry": pa.array(shapely.to_wkb(shapes), pa.binary()),
    }
