"""Parquet and GeoParquet."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.sources.formats.shapes import SHAPE_COLUMNS, shape_columns
from petro_pipeline.sources.formats.sheet import BATCH_CELLS, Batch, Sheet, numbered


def _shapes_in(metadata: pq.FileMetaData) -> tuple[str | None, str | None]:
    """GeoParquet's column of shapes, and its coordinate system."""
    geo = json.loads((metadata.metadata or {}).get(b"geo", "{}"))
    facts = geo.get("columns", {}).get(geo.get("primary_column"), {})
    if facts.get("encoding") != "WKB":
        return None, None
    crs = facts.get("crs") or "EPSG:4326"
    return geo["primary_column"], crs if isinstance(crs, str) else json.dumps(crs)


def open_parquet(path: Path) -> list[Sheet]:
    with pq.ParquetFile(path) as file:
        stored, (shapes, crs) = file.schema_arrow.names, _shapes_in(file.metadata)
        # Spark and Hive write instants as INT96, which has no place to say that they are UTC.
        instants = {column.path for column in file.schema if column.physical_type == "INT96"}
    own = [name for name in stored if name != shapes]
    derived = [name for name in SHAPE_COLUMNS if shapes and name not in map(str.lower, own)]
    header = [*derived, *own]

    def columns_of(batch: pa.RecordBatch, names: list[str]) -> list[pa.Array]:
        found = dict(zip(batch.schema.names, batch.columns, strict=True))
        found |= {name: found[name].cast(pa.timestamp("us", "UTC")) for name in instants & {*found}}
        if shapes in found:
            made = shape_columns(found[shapes].to_pylist())
            found |= {name: made[name] for name in derived}
        return [found[name] for name in names]

    def read(take: Sequence[int]) -> Iterator[Batch]:
        names = [header[n] for n in take]
        needed = list(dict.fromkeys(shapes if name in derived else name for name in names))
        with pq.ParquetFile(path, pre_buffer=False, coerce_int96_timestamp_unit="us") as file:
            batches = file.iter_batches(max(1, BATCH_CELLS // len(names)), columns=needed)
            yield from numbered(columns_of(batch, names) for batch in batches)

    return [Sheet(header, read, crs=crs)]
