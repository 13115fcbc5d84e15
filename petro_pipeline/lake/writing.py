"""Rows to a Parquet file of the declared shape."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.lake.schema import SPAN, Table

Rows: TypeAlias = pd.DataFrame | pa.Table | Iterable[pa.RecordBatch | pa.Table] | None
"""A whole table in any order, a stream of pieces already in key order, or nothing."""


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


def write_rows(table: Table, rows: Rows, quarter: str, path: Path) -> int:
    """Write the declared columns, and no others, in key order. Returns the number of rows that a query sees."""
    if isinstance(rows, pd.DataFrame):
        rows = pa.Table.from_pandas(rows, preserve_index=False)
    if isinstance(rows, pa.Table):
        whole = _conform(rows, table.schema(rows.schema), quarter)
        rows = [whole.sort_by([(name, "ascending") for name in table.key]).combine_chunks()]
    writer, count = None, 0
    for piece in rows or ():
        if writer is None:
            schema = table.schema(piece.schema)
            repetitive = [field.name for field in schema if field.name not in ("lon", "lat", "time")]
            writer = pq.ParquetWriter(path, schema, use_dictionary=repetitive)
        writer.write_table(_conform(piece, writer.schema, quarter), row_group_size=500_000)
        count += int(piece[SPAN].to_numpy().sum()) if table.in_spans else piece.num_rows
    (writer or pq.ParquetWriter(path, table.schema())).close()
    return count
