"""Rows to a Parquet file of the declared shape."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from petro_pipeline.lake.database import BATCH_ROWS
from petro_pipeline.lake.schema import SPAN, Table

type Rows = pd.DataFrame | pa.Table | Iterable[pd.DataFrame | pa.RecordBatch | pa.Table] | None
"""A whole table in any order, a stream of pieces in key order, or nothing. Within a frame, any order will do."""


def _conform(piece: pa.Table | pa.RecordBatch, schema: pa.Schema, quarter: str) -> pa.Table:
    columns = []
    for field in schema:
        if field.name == "quarter":
            columns.append(pa.repeat(quarter, piece.num_rows))
        elif field.name in piece.schema.names and piece[field.name].null_count < piece.num_rows:
            columns.append(piece[field.name].cast(field.type))
        else:
            columns.append(pa.nulls(piece.num_rows, field.type))
    return pa.table(columns, schema=schema)


def _sorted(table: Table, rows: pd.DataFrame | pa.Table, quarter: str) -> Iterator[pa.Table]:
    """A part at a time, so that a large table is not held twice."""
    rows = pa.Table.from_pandas(rows, preserve_index=False) if isinstance(rows, pd.DataFrame) else rows
    keys = pa.schema(field for field in table.schema() if field.name in table.key)
    order = pc.sort_indices(_conform(rows, keys, quarter), [(name, "ascending") for name in table.key])
    rows = rows.select([name for name in table.schema(rows.schema).names if name in rows.schema.names]).combine_chunks()
    for start in range(0, len(order) or 1, BATCH_ROWS):
        yield rows.take(order[start : start + BATCH_ROWS])


def _pieces(table: Table, rows: Rows, quarter: str) -> Iterator[pa.Table | pa.RecordBatch]:
    if isinstance(rows, pd.DataFrame | pa.Table):
        yield from _sorted(table, rows, quarter)
    else:
        for piece in rows or ():
            yield from _sorted(table, piece, quarter) if isinstance(piece, pd.DataFrame) else [piece]


def _writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Readings in order of time are stored as steps, and their positions, which hardly compress, as they are."""
    timed = "time" in schema.names and pa.types.is_timestamp(schema.field("time").type)
    return pq.ParquetWriter(
        path,
        schema,
        use_dictionary=[name for name in schema.names if name not in ("lon", "lat", "time")],
        column_encoding={"time": "DELTA_BINARY_PACKED"} if timed else None,
        compression={name: "none" if timed and name in ("lon", "lat") else "snappy" for name in schema.names},
    )


def write_rows(table: Table, rows: Rows, quarter: str, path: Path) -> int:
    """Write the declared columns, and no others, in key order. Returns the number of rows that a query sees."""
    writer, count = None, 0
    for piece in _pieces(table, rows, quarter):
        if writer is None:
            writer = _writer(path, table.schema(piece.schema))
        writer.write_table(_conform(piece, writer.schema, quarter), row_group_size=500_000)
        count += pc.sum(piece[SPAN], min_count=0).as_py() if table.in_spans else piece.num_rows
    (writer or pq.ParquetWriter(path, table.schema())).close()
    return count
