"""petro.duckdb: views on each table's current version, on its history, and on the list of versions.

The views read whole folders, so a run changes what they show without opening the database. It is
opened only to add a view or after the lake has moved, and is never replaced, so a user's connection
and a user's own tables are safe.
"""

import io
import json
from collections.abc import Collection, Iterable
from datetime import datetime
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.lake.database import OFFLINE, literal, pattern
from petro_pipeline.lake.schema import Table
from petro_pipeline.lake.store import Store, slot
from petro_pipeline.lake.version import DATA
from petro_pipeline.runtime import disk, progress

CATALOG = "petro.duckdb"
VERSIONS = pa.schema(
    {
        **dict.fromkeys(("table_name", "quarter", "version"), pa.string()),
        **dict.fromkeys(("current", "stale"), pa.bool_()),
        "stale_reason": pa.string(),
        "created": pa.timestamp("us", "UTC"),
        "rows": pa.int64(),
        "seconds": pa.float64(),
        **dict.fromkeys(("inputs", "settings", "code", "libraries", "encoder", "path"), pa.string()),
    }
)


def _view_statements(store: Store, tables: Iterable[str]) -> dict[tuple[str, str], str]:
    root = pattern(store.folder)
    options = "union_by_name = true, hive_partitioning = false"
    views = {("main", "versions"): f"FROM read_parquet({literal(f'{root}/versions.parquet')}, {options})"}
    for name in tables:
        current, stored = (
            literal(f"{root}/current/{name}/*.parquet"),
            literal(f"{root}/tables/{name}/*/*/{DATA}"),
        )
        views["main", name] = f"FROM read_parquet({current}, {options})"
        views["history", name] = (
            "SELECT parse_filename(parse_dirpath(filename)) AS version, * EXCLUDE (filename) "
            f"FROM read_parquet({stored}, filename = true, {options})"
        )
    return views


def create_views(database: duckdb.DuckDBPyConnection, store: Store, tables: Iterable[str]) -> None:
    users_own = set(database.execute("SELECT schema_name, table_name FROM duckdb_tables()").fetchall())
    database.execute("CREATE SCHEMA IF NOT EXISTS history")
    for (schema, name), query in _view_statements(store, tables).items():
        if (schema, name) not in users_own:
            # A view on a damaged file cannot be made; the run that rebuilds the file makes it.
            try:
                database.execute(f'CREATE OR REPLACE VIEW {schema}."{name}" AS {query}')
            except duckdb.InvalidInputException as error:
                progress.say(f"The view {schema}.{name} was not made: {error}")
                store.manifest["views"] = None


def views_are_current(store: Store, tables: Iterable[str]) -> bool:
    expected = disk.digest(list(_view_statements(store, sorted(tables)).values()))
    return (store.folder / CATALOG).exists() and store.manifest.get("views") == expected


def list_versions(store: Store) -> dict[str, str]:
    """Write what the versions view reads. Returns why each stale table is stale."""
    stale, rows = store.stale(), []
    for version in store.versions():
        name, record, recipe = slot(version.table, version.quarter), version.record, version.recipe
        current = store.manifest["current"].get(name) == version.id
        rows.append(
            {
                "table_name": version.table,
                "quarter": version.quarter,
                "version": version.id,
                "current": current,
                "stale": current and name in stale,
                "stale_reason": stale.get(name) if current else None,
                "created": datetime.fromisoformat(record["created"]),
                "rows": version.rows,
                "seconds": record["seconds"],
                "inputs": json.dumps(record["input_versions"]),
                "settings": json.dumps(recipe["settings"]),
                "code": recipe["code"],
                "libraries": json.dumps(record["libraries"]),
                "encoder": recipe["encoder"],
                "path": version.place,
            }
        )
    with disk.whole(store.folder / "versions.parquet") as draft:
        pq.write_table(pa.Table.from_pylist(rows, VERSIONS), draft)
    return stale


def declare(store: Store, tables: Iterable[Table]) -> None:
    """A view needs at least one file, so each folder holds an empty one that gives the columns."""
    for table in tables:
        pq.write_table(table.schema().empty_table(), empty := io.BytesIO())
        for path in (
            Path("current", table.name, "columns.parquet"),
            Path("tables", table.name, "columns", "empty", DATA),
        ):
            if not (store.folder / path).exists() or (store.folder / path).read_bytes() != empty.getvalue():
                with disk.whole(store.folder / path) as draft:
                    draft.write_bytes(empty.getvalue())


def refresh(store: Store, tables: Collection[str]) -> None:
    """Bring all that is derived from lake.json up to date. The caller holds the lock."""
    for version in store.currents().values():
        store.publish(version)
    list_versions(store)
    if views_are_current(store, tables):
        return
    path = store.folder / CATALOG
    store.manifest["views"] = disk.digest(list(_view_statements(store, sorted(tables)).values()))
    try:
        if path.exists():
            with duckdb.connect(path, config=OFFLINE) as database:
                create_views(database, store, tables)
        else:
            draft = store.scratch / CATALOG
            with duckdb.connect(draft, config={**OFFLINE, "storage_compatibility_version": "v1.0.0"}) as database:
                create_views(database, store, tables)
            disk.flush(draft)
            draft.rename(path)
    except (duckdb.IOException, duckdb.ConnectionException, duckdb.BinderException) as error:
        store.manifest["views"] = None
        progress.say(f"{path} could not be opened, so its views wait for the next run: {error}")
    store.save_manifest()
