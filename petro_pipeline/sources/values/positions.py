"""Coordinates to WGS-84. A position that cannot exist becomes null."""

import re
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from petro_pipeline.geo.crs import is_projected, to_wgs84
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats.names import plain
from petro_pipeline.sources.values.numbers import as_text, for_each_text

POLAR_LIMIT = 85
SEXAGESIMAL = re.compile(
    r"(?P<before>[NSEW]?)\s*(?P<minus>-?)(?P<degrees>\d{1,3}(\.\d+)?)"
    r"([°º:\s]+(?P<minutes>\d\d?(\.\d+)?)(['′’:\s]+(?P<seconds>\d\d?(\.\d+)?))?)?[°º'′’\"″”\s]*(?P<after>[NSEW]?)"
)
PAIR = r"^[^\d-]*(?P<first>-?\d+(?:\.\d+)?)[\s,;]+(?P<second>-?\d+(?:\.\d+)?)[\s)\]]*$"


def shapes_to_wgs84(wkb: Any, crs: str | int | None) -> np.ndarray:
    """Valid polygons; None for anything else."""
    shapes = shapely.from_wkb(np.asarray(wkb, object))
    shapes = shapely.transform(shapes, lambda xy: np.column_stack(to_wgs84(crs)(xy[:, 0], xy[:, 1])))
    bounds = np.abs(shapely.bounds(shapes))
    shapes[~((bounds <= [180, 90, 180, 90]).all(axis=1) & (shapely.get_dimensions(shapes) == 2))] = None
    shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
    shapes[shapely.is_empty(shapes)] = None
    return shapes


def _degrees(text: str, hemispheres: str) -> float:
    match = SEXAGESIMAL.fullmatch(text.upper().replace(",", "."))
    letters = (match["before"] + match["after"]) if match else "?"
    if not match or len(letters) > 1 or letters not in hemispheres:
        return np.nan
    degrees, minutes, seconds = (float(match[part] or 0) for part in ("degrees", "minutes", "seconds"))
    sign = -1 if match["minus"] or letters in ("W", "S") else 1
    return sign * (degrees + minutes / 60 + seconds / 3600) if max(minutes, seconds) < 60 else np.nan


def spelled_degrees(column: pa.Array, name: str) -> np.ndarray:
    """From 10°00′45″E or 10.0125 W. A letter of the other axis makes it NaN."""
    return for_each_text(as_text(column), partial(_degrees, hemispheres="EW" if name == "lon" else "NS"))


def split_pairs(column: pa.Array, heading: str, order: str | None, where: str) -> dict[str, list[pa.Array]]:
    """Longitude and latitude from one column. `where` names the file and the section."""
    text = as_text(column)
    pairs = pc.extract_regex(text, PAIR)
    first, second = (pc.struct_field(pairs, part) for part in ("first", "second"))
    sizes = [pc.approximate_median(pc.abs(part.cast(pa.float64()))).as_py() or 0 for part in (first, second)]
    example = next(iter(text.drop_null().to_pylist()), "")
    signs = {
        "lon,lat": re.search(r"xy|lo?ng?[a-z]*lat", plain(heading)) or example.upper().startswith("POINT"),
        "lat,lon": re.search(r"yx|lat[a-z]*lo?n", plain(heading)) or sizes[0] < 90 < sizes[1] < 180,
    }
    signs["lon,lat"] = signs["lon,lat"] or sizes[1] < 90 < sizes[0] < 180 or not pc.any(pairs.is_valid()).as_py()
    if not (order := order or next((each for each, shown in signs.items() if shown), None)):
        raise PetroError(
            f"In {where}, '{heading}' holds positions such as {example}, and either number could be the longitude. "
            'Set position_order = "lon,lat" or "lat,lon".'
        )
    return dict(zip(order.split(","), ([first], [second]), strict=True))


class PositionReader:
    """Converts one file's positions, and says so if most of them share one mistake."""

    def __init__(self, crs: str | int | None, file_crs: str | None, section: str, label: str) -> None:
        self.crs, self.file_crs, self.section, self.label = crs, file_crs, section, label
        self.given = self.swapped = self.metres = 0

    def convert(self, typed: dict[str, pa.Array]) -> dict[str, pa.Array]:
        x, y = (typed[name].to_numpy(zero_copy_only=False) for name in ("lon", "lat"))
        # A map in metres may carry columns in degrees, to which its own system does not apply.
        own_columns = self.file_crs and is_projected(self.file_crs) and not (np.abs([x, y]) > 180).any()
        with np.errstate(invalid="ignore", over="ignore"):
            lon, lat = to_wgs84(self.crs or (None if own_columns else self.file_crs))(x, y)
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
            shapes = shapes_to_wgs84(
                typed["geometry"].to_pylist() if is_shape else [None] * len(x), self.crs or self.file_crs
            )
            converted["geometry"] = pa.array(shapely.to_wkb(shapes), pa.binary())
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
