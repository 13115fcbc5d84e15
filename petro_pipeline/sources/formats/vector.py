"""GeoJSON, GeoPackage and Shapefile. A shape's position becomes the columns lon and lat."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyogrio
import shapely

from petro_pipeline.sources.formats.sheet import Batch, Sheet, Unreadable, numbered
from petro_pipeline.sources.formats.workbook import refuse_oversized_archive


def _layer(source: str, name: str) -> Sheet:
    info, table = pyogrio.read_arrow(source, layer=name, force_2d=False, datetime_as_string=True)
    shape_column = info["geometry_name"] or "wkb_geometry"
    columns = {field: table[field].combine_chunks() for field in table.column_names if field != shape_column}
    if shape_column in table.column_names and table[shape_column].null_count < table.num_rows:
        shapes = shapely.force_2d(shapely.from_wkb(np.asarray(table[shape_column].to_pylist(), object), "fix"))
        centres = shapely.centroid(shapes)
        centres[shapely.is_empty(centres)] = None
        own = {
            "lon": pa.array(shapely.get_x(centres)),
            "lat": pa.array(shapely.get_y(centres)),
            "geometry": pa.array(shapely.to_wkb(shapes), pa.binary()),
        }
        columns = own | {field: column for field, column in columns.items() if field.lower() not in own}
    arrays = list(columns.values())

    def read(take: Sequence[int]) -> Iterator[Batch]:
        return numbered([[arrays[n] for n in take]])

    return Sheet(list(columns), read, name, crs=info["crs"])


def open_vector(path: Path) -> list[Sheet]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        refuse_oversized_archive(path)
    # Naming the driver stops GDAL from taking the file for a format that points at other places.
    source = f"GeoJSON:{path}" if suffix in (".json", ".geojson") else str(path)
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return [_layer(source, name) for name, _ in pyogrio.list_layers(source)]
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError):
        raise Unreadable(
            "it is not valid GeoJSON, GeoPackage or Shapefile (which needs its .shx and .dbf beside it)"
        ) from None
