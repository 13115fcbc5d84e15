"""Tables as CSV for a spreadsheet and GeoJSON for a GIS."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    risky = isinstance(value, str) and (
        value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    )
    return f"'{value}" if risky else value


def write_csv(table: "pd.DataFrame", path: Path) -> None:
    """With a byte-order mark, without which Excel garbles any name that is not ASCII."""
    text = table.select_dtypes(["str", "object"])
    table.assign(**{name: text[name].map(inert) for name in text}).to_csv(path, index=False, encoding="utf-8-sig")


def write_geojson(table: "pd.DataFrame", shapes: Any, path: Path) -> None:
    import shapely

    outlines = shapely.to_geojson(shapely.transform(shapes, lambda points: points.round(7)))
    properties = json.loads(table.to_json(orient="records", double_precision=6))
    features = (
        f'{{"type":"Feature","geometry":{outline},"properties":{json.dumps(row, ensure_ascii=False)}}}'
        for outline, row in zip(outlines, properties, strict=True)
    )
    path.write_text('{"type":"FeatureCollection","features":[\n' + ",\n".join(features) + "\n]}\n", encoding="utf-8")
