"""What Dagster's UI shows of a version."""

import base64
from collections.abc import Iterable
from typing import Any

import dagster as dg
import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.lake.publishing import PAGES
from petro_pipeline.lake.schema import Table
from petro_pipeline.lake.version import Version
from petro_pipeline.orchestration.recipes import RECIPES
from petro_pipeline.orchestration.session import Session
from petro_pipeline.report import previews


def column_schema(table: Table, present: Iterable[pa.Field] = ()) -> dg.TableSchema:
    columns = [dg.TableColumn(column.name, column.type, column.meaning) for column in table.columns]
    for field in (field for field in present if field.name not in table.schema().names):
        columns.append(dg.TableColumn(field.name, "text" if field.type == pa.string() else "number", table.extra))
    return dg.TableSchema(columns)


def describe(session: Session, version: Version, inputs: dict[str, Version]) -> dict[str, Any]:
    if session.trial:
        return {}
    table, store = RECIPES[version.table].table, session.inputs.store
    wants_stations = "station_id" in (schema := pq.read_schema(version.path)).names and "publish" not in schema.names
    tables = inputs | session.inputs.at_hand(version.quarter, *["stations"] * wants_stations)
    metadata = {
        "preview": dg.MetadataValue.md(version.lacks or previews.rows(table, version, tables)),
        "dagster/row_count": version.rows,
        "dagster/column_schema": column_schema(table, schema),
        "version": version.id,
        "path": dg.MetadataValue.path(store.folder / version.place),
    }
    if table.name in PAGES:
        metadata["page"] = dg.MetadataValue.path(store.reports / version.quarter / PAGES[table.name])
    pictures = {} if version.lacks else previews.pictures(version, tables, session.inputs.ingredients.study.simulated)
    for name, image in pictures.items():
        metadata[name] = dg.MetadataValue.md(f"![{name}](data:image/png;base64,{base64.b64encode(image).decode()})")
    return metadata
