"""Tables as CSV for a spreadsheet and GeoJSON for a GIS."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from petro_pipeline.lake.tables import TABLES

if TYPE_CHECKING:
    import pandas as pd


def inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    risky = isinstance(value, str) and (
        value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    )
    return f"'{value}" if risky else value


def with_types(table: "pd.DataFrame", name: str) -> "pd.DataFrame":
    """As pandas would otherwise write an empty whole number's neighbours as 1.0."""
    kinds = {"integer": "Int64", "boolean": "boolean", "text": "str"}
    return table.astype({each.name: kinds[each.type] for each in TABLES[name].own_columns if each.type in kinds})


def write_csv(table: "pd.DataFrame", path: Path | TextIO) -> None:
    """A file has a byte-order mark, without which Excel garbles any name that is not ASCII."""
    text = table.select_dtypes(["str", "object"])
    table.assign(**{name: text[name].map(inert) for name in text}).to_csv(path, index=False, encoding="utf-8-sig")


def write_geojson(table: "pd.DataFrame", shapes: Any, path: Path) -> None:
    import pyarrow as pa
    import pyogrio
    import shapely

    rows = pa.Table.from_pandas(table.round(6), preserve_index=False)
    rows = rows.append_column("geometry", pa.array(shapely.to_wkb(shapes), pa.binary()))
    # GDAL would read marks such as ! in a path as its own, so it writes to memory.
    geometry = {"geometry_name": "geometry", "geometry_type": "Unknown", "crs": "EPSG:4326"}
    pyogrio.write_arrow(rows, text := io.BytesIO(), layer=path.stem, driver="GeoJSON", RFC7946="YES", **geometry)
    path.write_bytes(text.getbuffer())
