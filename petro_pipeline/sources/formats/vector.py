"""GeoJSON, GeoPackage and Shapefile."""

import shutil
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyogrio
import pyogrio.raw

from petro_pipeline.sources.formats import text
from petro_pipeline.sources.formats.shapes import shape_columns
from petro_pipeline.sources.formats.sheet import Sheet, Unreadable, in_memory
from petro_pipeline.study.files import companions

DEFAULT_CODE_PAGES = (0x00, 0x03, 0x57)
"""What programs write in a .dbf's header whatever its text is in."""


def _layer(source: str, name: str, id_column: str | None, **options: Any) -> tuple[dict[str, pa.Array], str | None]:
    info, table = pyogrio.read_arrow(
        source, layer=name, read_geometry=False, return_fids=True, datetime_as_string=True, **options
    )
    ids, *fields = (column.combine_chunks() for column in table.columns)
    columns = dict(zip(table.column_names[1:], fields, strict=True))
    if id_column is not None:
        columns.setdefault(id_column or info["fid_column"], ids)
    # Only this reader turns arcs into the straight lines that Shapely knows.
    _, _, wkb, _ = pyogrio.raw.read(source, layer=name, columns=[])
    # Shapes that are all invalid still make faulty positions, unless the layer has columns for them.
    if wkb is not None and (any(wkb) or "lon" not in map(str.lower, columns)):
        own = shape_columns(wkb)
        columns = own | {field: column for field, column in columns.items() if field.lower() not in own}
    return columns, info["crs"]


def _geojson(path: Path, encoding: str | None, scratch: Path) -> list[Sheet]:
    encoding, has_ids = encoding or text.encoding_of(path), False
    with (copy := scratch / "features.geojson").open("w", encoding="utf-8") as file:
        for block in text.blocks(path, encoding, lines=False):
            has_ids = has_ids or '"id"' in block
            file.write(block)
    # Naming the driver stops GDAL from taking the file for a format that points at other places.
    source = f"GeoJSON:{copy}"
    ((name, _),) = pyogrio.list_layers(source)
    columns, crs = _layer(source, name, "id" if has_ids else None, DATE_AS_STRING="YES")
    return [in_memory(columns, crs=crs, encoding=encoding)]


def _geopackage(path: Path, scratch: Path) -> list[Sheet]:
    # GDAL would write unsaved changes from the -wal file into the user's own.
    if log := companions(path):
        path, *_ = [Path(shutil.copy(part, scratch)) for part in (path, *log)]
    layers = {name: _layer(str(path), name, "") for name, _ in pyogrio.list_layers(path)}
    return [in_memory(columns, name=name, crs=crs) for name, (columns, crs) in layers.items()]


def _shapefile(path: Path, encoding: str | None) -> list[Sheet]:
    parts = {part.suffix.lower(): part for part in companions(path)}
    if not encoding and ".dbf" in parts and ".cpg" not in parts:
        with parts[".dbf"].open("rb") as file:
            head = file.read(text.BLOCK)
        if head[29:30] and head[29] in DEFAULT_CODE_PAGES:
            encoding = text.encoding_in(head[int.from_bytes(head[8:10], "little") :].replace(b"\0", b" "))
    columns, crs = _layer(str(path), path.stem, None, encoding=encoding)
    return [in_memory(columns, name=path.stem, crs=crs, encoding=encoding)]


def open_vector(path: Path, encoding: str | None) -> list[Sheet]:
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning), TemporaryDirectory() as folder:
            match path.suffix.lower():
                case ".gpkg":
                    return _geopackage(path, Path(folder))
                case ".shp":
                    return _shapefile(path, encoding)
                case _:
                    return _geojson(path, encoding, Path(folder))
    except pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError:
        raise Unreadable(
            "it is not valid GeoJSON, GeoPackage or Shapefile (which needs its .shx and .dbf beside it)"
        ) from None
