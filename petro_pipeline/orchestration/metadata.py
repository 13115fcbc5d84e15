"""What Dagster's UI shows of a version."""

import base64
from collections.abc import Iterable
from typing import Any

import dagster as dg
import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.lake.fingerprints import fingerprint
from petro_pipeline.lake.publishing import PAGES
from petro_pipeline.lake.schema import Table
from petro_pipeline.lake.version import Version
from petro_pipeline.orchestration.instance import last_materialization
from petro_pipeline.orchestration.recipes import RECIPES
from petro_pipeline.orchestration.session import Session
from petro_pipeline.report import previews
from petro_pipeline.runtime import disk

DRAWN_FROM = "figures_drawn_from"


def column_schema(table: Table, present: Iterable[pa.Field] = ()) -> dg.TableSchema:
    columns = [dg.TableColumn(column.name, column.type, column.meaning) for column in table.columns]
    for field in (field for field in present if field.name not in table.schema().names):
        columns.append(dg.TableColumn(field.name, "text" if field.type == pa.string() else "number", table.extra))
    return dg.TableSchema(columns)


def _figures(
    version: Version, tables: dict[str, Version], simulated: bool, instance: dg.DagsterInstance
) -> dict[str, Any]:
    """Drawing takes longer than the rest of an unchanged step, so the last figures serve while they are right."""
    drawn_from = disk.digest(
        [
            version.content,
            {name: each.content for name, each in tables.items()},
            simulated,
            fingerprint(previews.pictures),
        ]
    )[:16]
    last = last_materialization(instance, version.table, version.quarter)
    shown = last.asset_materialization.metadata if last and last.asset_materialization else {}
    if shown.get(DRAWN_FROM) == dg.MetadataValue.text(drawn_from):
        return {
            name: value
            for name, value in shown.items()
            if name == DRAWN_FROM or str(value.value).startswith(f"![{name}]")
        }
    figures = {
        name: dg.MetadataValue.md(f"![{name}](data:image/png;base64,{base64.b64encode(image).decode()})")
        for name, image in previews.pictures(version, tables, simulated).items()
    }
    return figures | {DRAWN_FROM: drawn_from} if figures else {}


def describe(
    session: Session, version: Version, inputs: dict[str, Version], instance: dg.DagsterInstance
) -> dict[str, Any]:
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
    simulated = session.inputs.ingredients.study.simulated
    return metadata | _figures(version, tables, simulated, instance) if previews.has_pictures(version) else metadata
