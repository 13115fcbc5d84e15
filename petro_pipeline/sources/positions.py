"""Coordinates to WGS-84. A position that cannot exist becomes null."""

from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from petro_pipeline.errors import PetroError
from petro_pipeline.geo.crs import to_wgs84

POLAR_LIMIT = 85


def shapes_to_wgs84(wkb: Any, crs: str | int | None) -> np.ndarray:
    """Valid polygons; None for anything else."""
    shapes = shapely.from_wkb(np.asarray(wkb, object))
    shapes = shapely.transform(shapes, lambda xy: np.column_stack(to_wgs84(crs)(xy[:, 0], xy[:, 1])))
    bounds = np.abs(shapely.bounds(shapes))
    shapes[~((bounds <= [180, 90, 180, 90]).all(axis=1) & (shapely.get_dimensions(shapes) == 2))] = None
    shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
    shapes[shapely.is_empty(shapes)] = None
    return shapes


class PositionReader:
    """Converts one file's positions, and says so if most of them share one mistake."""

    def __init__(self, crs: str | int | None, section: str, label: str) -> None:
        self.crs, self.section, self.label = crs, section, label
        self.given = self.swapped = self.metres = 0

    def convert(self, typed: dict[str, pa.Array]) -> dict[str, pa.Array]:
        x, y = (typed[name].to_numpy(zero_copy_only=False) for name in ("lon", "lat"))
        with np.errstate(invalid="ignore", over="ignore"):
            lon, lat = to_wgs84(self.crs)(x, y)
        # A receiver with no fix reports (0, 0).
        given = np.isfinite(x) & np.isfinite(y) & ((x != 0) | (y != 0))
        bad = ~(given & (np.abs(lon) <= 180) & (np.abs(lat) <= POLAR_LIMIT))
        self.given += int(given.sum())
        if bad.any():
            east, north = np.abs(x[bad & given]), np.abs(y[bad & given])
            self.swapped += int(((east <= POLAR_LIMIT) & (north <= 180)).sum())
            self.metres += int(((east > 360) & (north > 360)).sum())
        converted = {"lon": pa.array(lon, mask=bad), "lat": pa.array(lat, mask=bad)}
        if "geometry" in typed:
            is_shape = pa.types.is_binary(typed["geometry"].type)
            wkb = typed["geometry"].to_pylist() if is_shape else [None] * len(x)
            converted["geometry"] = pa.array(shapely.to_wkb(shapes_to_wgs84(wkb, self.crs)), pa.binary())
        return converted

    def finish(self) -> None:
        if self.swapped > self.given / 2:
            raise PetroError(
                f"In {self.label}, latitudes are above 85 and longitudes are not: latitude and longitude look "
                f"swapped. Exchange lon and lat in the columns of [{self.section}]."
            )
        if self.metres > self.given / 2:
            raise PetroError(
                f"In {self.label}, the coordinates are not degrees. Set crs under [{self.section}] to their "
                'EPSG code, such as crs = "EPSG:25832".'
            )
