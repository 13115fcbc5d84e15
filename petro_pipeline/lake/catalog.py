"""petro.duckdb: views on each table's current version, on its history, and on the list of versions.

The views read whole folders, so a run changes what they show without opening the database. It is
opened only to add a view or after the lake has moved, and is never replaced, so a user's connection
and a user's own tables are safe.
"""

import io
import json
from collections.abc import Iterable
from datetime import datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.lake.database import OFFLINE, literal, pattern
from petro_pipeline.lake.publishing import publish_pages, publish_table
from petro_pipeline.lake.spans import day_by_day
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.tables import TABLES
from petro_pipeline.lake.version import DATA, Version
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
        "archived": pa.bool_(),
    }
)


def _view_statements(store: Store) -> dict[tuple[str, str], str]:
    root = pattern(store.folder)
    options = "union_by_name = true, hive_partitioning = false"
    views = {("main", "versions"): f"FROM read_parquet({literal(f'{root}/versions.parquet')}, {options})"}
    for name in stored_tables(store):
        current, stored = (
            literal(f"{root}/current/{name}/*.parquet"),
            literal(f"{root}/tables/{name}/*/*/{DATA}"),
        )
        queries = {
            "main": f"FROM read_parquet({current}, {options})",
            "history": "SELECT parse_filename(parse_dirpath(filename)) AS version, * EXCLUDE (filename) "
            f"FROM read_parquet({stored}, filename = true, {options})",
        }
        in_spans = name in TABLES and TABLES[name].in_spans
        views |= {(schema, name): day_by_day(query) if in_spans else query for schema, query in queries.items()}
    return views


def create_views(database: duckdb.DuckDBPyConnection, store: Store) -> None:
    users_own = set(database.execute("SELECT schema_name, table_name FROM duckdb_tables()").fetchall())
    database.execute("CREATE SCHEMA IF NOT EXISTS history")
    for (schema, name), query in _view_statements(store).items():
        if (schema, name) not in users_own:
            # A view on a damaged file cannot be made; the run that rebuilds the file makes it.
            try:
                database.execute(f'CREATE OR REPLACE VIEW {schema}."{name}" AS {query}')
            except duckdb.InvalidInputException as error:
                progress.say(f"The view {schema}.{name} was not made: {error}")
                store.manifest["views"] = None


def stored_tables(store: Store) -> list[str]:
    return sorted({path.parts[-4] for path in store.folder.glob(f"tables/*/*/*/{DATA}")})


def _views_digest(store: Store) -> str:
    return disk.digest(list(_view_statements(store).values()))


def views_are_current(store: Store) -> bool:
    return (store.folder / CATALOG).exists() and store.manifest.get("views") == _views_digest(store)


def versions_table(store: Store, stale: dict[str, str]) -> pa.Table:
    rows = []
    for version in store.versions():
        record, recipe = version.record, version.recipe
        current = store.manifest["current"].get(version.slot) == version.id
        rows.append(
            {
                "table_name": version.table,
                "quarter": version.quarter,
                "version": version.id,
                "current": current,
                "stale": current and version.slot in stale,
                "stale_reason": stale.get(version.slot) if current else None,
                "created": datetime.fromisoformat(record["created"]),
                "rows": version.rows,
                "seconds": record["seconds"],
                "inputs": json.dumps(record["input_versions"]),
                "settings": json.dumps(recipe["settings"]),
                "code": recipe["code"],
                "libraries": json.dumps(record["libraries"]),
                "encoder": recipe["encoder"],
                "path": version.place,
                "archived": version.quarter in store.manifest["archived"],
            }
        )
    return pa.Table.from_pylist(rows, VERSIONS)


def _as_parquet(rows: pa.Table) -> bytes:
    pq.write_table(rows, content := io.BytesIO())
    return content.getvalue()


def declare(store: Store, name: str, schema: pa.Schema) -> None:
    """A view needs at least one file, so each folder holds an empty one that gives the columns."""
    empty = _as_parquet(schema.empty_table())
    disk.write_if_changed(store.folder / "current" / name / "columns.parquet", empty)
    disk.write_if_changed(store.folder / "tables" / name / "columns" / "empty" / DATA, empty)


def _refresh_views(store: Store) -> None:
    path = store.folder / CATALOG
    store.manifest["views"] = _views_digest(store)
    try:
        if path.exists():
            with duckdb.connect(path, config=OFFLINE) as database:
                create_views(database, store)
        else:
            with disk.whole(path) as draft:
                with duckdb.connect(draft, config={**OFFLINE, "storage_compatibility_version": "v1.0.0"}) as database:
                    create_views(database, store)
    except (duckdb.IOException, duckdb.ConnectionException, duckdb.BinderException) as error:
        store.manifest["views"] = None
        progress.say(f"{path} could not be opened, so its views wait for the next run: {error}")


def refresh(store: Store, changed: Iterable[Version] | None = None) -> None:
    """Save the manifest, and bring all that is derived from it up to date. The caller is `editing`.

    With `changed`, the other tables and the views are known to be in order.
    """
    store.save_manifest()
    for version in store.currents().values() if changed is None else changed:
        publish_table(store, version)
    disk.write_if_changed(store.folder / "versions.parquet", _as_parquet(versions_table(store, stale := store.stale())))
    publish_pages(store, stale)
    if changed is None and not views_are_current(store):
        _refresh_views(store)
