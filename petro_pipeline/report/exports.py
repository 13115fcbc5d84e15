"""Tables as CSV for a spreadsheet and GeoJSON for a GIS."""

import codecs
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from petro_pipeline.lake.tables import TABLES

if TYPE_CHECKING:
    import pandas as pd

FORMULA = "^([\t\r]|[\\s\xa0\u2000-\u200a\u3000]*[=+@-])"
"""Text that a spreadsheet would run."""


def inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and re.match(FORMULA, value) else value


def with_types(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """As pandas would otherwise hold an empty whole number's neighbours as 1.0."""
    kinds = {"integer": "Int64", "boolean": "boolean", "text": "str"}
    return table.astype({each.name: kinds[each.type] for each in TABLES[name].own_columns if each.type in kinds})


def send_csv(table: pd.DataFrame, file: BinaryIO, *, header: bool = True) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    def written(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if pa.types.is_boolean(column.type):
            return pc.if_else(column, "True", "False")
        is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
        return pc.replace_substring_regex(column, FORMULA, r"'\1", max_replacements=1) if is_text else column

    rows = pa.Table.from_pandas(table, preserve_index=False)
    pyarrow.csv.write_csv(
        pa.table([*map(written, rows.columns)], rows.column_names),
        file,
        pyarrow.csv.WriteOptions(include_header=header),
    )


def write_csv(blocks: Iterable[pd.DataFrame], path: Path) -> None:
    """With a byte-order mark, without which Excel garbles any name that is not ASCII."""
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)
        for number, block in enumerate(blocks):
            send_csv(block, file, header=not number)


def write_geojson(blocks: Iterable[pd.DataFrame], shapes_of: Callable[[pd.DataFrame], Any], path: Path) -> None:
    import shapely

    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"type":"FeatureCollection","name":{json.dumps(path.stem)},"features":[')
        for number, block in enumerate(blocks):
            outlines = shapely.to_geojson(shapely.transform(shapes_of(block), lambda points: points.round(7)))
            rows = block.to_json(orient="records", lines=True, double_precision=6, force_ascii=False)
            features = map(
                '\n{{"type":"Feature","geometry":{},"properties":{}}}'.format, outlines, rows.split("\n"), strict=False
            )
            file.write("," * bool(number) + ",".join(features))
        file.write("]}\n")
