"""Tables as CSV for a spreadsheet and GeoJSON for a GIS."""

import codecs
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from petro_pipeline.lake.tables import TABLES

if TYPE_CHECKING:
    import pandas as pd

FORMULA = "^([\t\r]|[\\s\xa0\u2000-\u200a\u3000]*[=+@-])"
"""Text that a spreadsheet would run."""
FEATURES_AT_ONCE = 20_000


def inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and re.match(FORMULA, value) else value


def with_types(table: "pd.DataFrame", name: str) -> "pd.DataFrame":
    """As pandas would otherwise hold an empty whole number's neighbours as 1.0."""
    kinds = {"integer": "Int64", "boolean": "boolean", "text": "str"}
    return table.astype({each.name: kinds[each.type] for each in TABLES[name].own_columns if each.type in kinds})


def send_csv(table: "pd.DataFrame", file: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    def written(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if pa.types.is_boolean(column.type):
            return pc.if_else(column, "True", "False")
        is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
        return pc.replace_substring_regex(column, FORMULA, r"'\1", max_replacements=1) if is_text else column

    rows = pa.Table.from_pandas(table, preserve_index=False)
    pyarrow.csv.write_csv(pa.table([*map(written, rows.columns)], rows.column_names), file)


def write_csv(table: "pd.DataFrame", path: Path) -> None:
    """With a byte-order mark, without which Excel garbles any name that is not ASCII."""
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)
        send_csv(table, file)


def write_geojson(table: "pd.DataFrame", shapes: Any, path: Path) -> None:
    import shapely

    outlines = shapely.to_geojson(shapely.transform(shapes, lambda points: points.round(7)))
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"type":"FeatureCollection","name":{json.dumps(path.stem)},"features":[')
        for start in range(0, len(table), FEATURES_AT_ONCE):
            part = slice(start, start + FEATURES_AT_ONCE)
            rows = table.iloc[part].to_json(orient="records", lines=True, double_precision=6, force_ascii=False)
            features = map(
                '\n{{"type":"Feature","geometry":{},"properties":{}}}'.format, outlines[part], rows.split("\n")
            )
            file.write("," * bool(start) + ",".join(features))
        file.write("]}\n")
