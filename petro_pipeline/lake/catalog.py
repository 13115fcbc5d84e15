"""petro.duckdb: views on each table's current version, on its history, and on the list of versions.

The views read whole folders, so a run changes what they show without opening the database. It is
opened only to add a view, when a table's columns have changed or after the lake has moved, and is never
replaced, so a user's connection and a user's own tables are safe.

DuckDB opens a Parquet file by its name once to plan and again to scan, and fails if it was replaced in between.
So the list of versions, which every step replaces, is a CSV file, and our own queries are pinned to stored versions.
"""

import io
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import datetime

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from petro_pipeline.lake.database import OFFLINE, literal, pattern
from petro_pipeline.lake.publishing import publish_pages, publish_table
from petro_pipeline.lake.spans import day_by_day
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.tables import TABLES
from petro_pipeline.lake.version import DATA, Version
from petro_pipeline.runtime import disk, progress

CATALOG = "petro.duckdb"
COLUMNS = "columns.parquet"
LISTING = "versions.csv"
FORMAT_1_LISTING = "versions.parquet"
"""Kept up until the view on it can be replaced."""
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
SQL_TYPES = {"timestamp[us, tz=UTC]": "TIMESTAMPTZ"}
"""Where DuckDB does not know Arrow's name."""


def _view_statements(store: Store) -> dict[tuple[str, str], str]:
    root = pattern(store.folder)
    columns = {field.name: SQL_TYPES.get(str(field.type), str(field.type)) for field in VERSIONS}
    views = {
        ("main", "versions"): f"FROM read_csv({literal(f'{root}/{LISTING}')}, columns = {columns}, header = true, "
        "auto_detect = false, allow_quoted_nulls = false, parallel = false, hive_partitioning = false, "
        """quote = '"', escape = '"')"""
    }
    options = "union_by_name = true, hive_partitioning = false"
    for name in stored_tables(store):
        current, stored = (
            literal(f"{root}/current/{name}/*.parquet"),
            literal(f"{root}/tables/{name}/*/*/{DATA}"),
        )
        queries = {
            "main": f"FROM read_parquet(petro_files({literal(name)}, {current}), {options})",
            "history": "SELECT parse_filename(parse_dirpath(filename)) AS version, * EXCLUDE (filename) "
            f"FROM read_parquet({stored}, filename = true, {options})",
        }
        in_spans = name in TABLES and TABLES[name].in_spans
        views |= {(schema, name): day_by_day(query) if in_spans else query for schema, query in queries.items()}
    return views


def pin(database: duckdb.DuckDBPyConnection, store: Store) -> None:
    """In this connection, have the views read the versions that `store` knows as current, which no run replaces."""
    places = {
        name: store.folder / "tables" / name / version / DATA for name, version in store.manifest["current"].items()
    }
    places |= {f"{path.parent.name}/{path.stem}": path for path in store.folder.glob(f"current/*/{COLUMNS}")}
    files = defaultdict(list)
    for name in sorted(places):
        files[name.partition("/")[0]].append(pattern(places[name]))
    database.execute("SET VARIABLE petro = map(?::VARCHAR[], ?::VARCHAR[][])", [list(files), list(files.values())])
    database.execute("CREATE TEMP MACRO petro_files(name, files) AS coalesce(getvariable('petro')[name], [files])")


def create_views(database: duckdb.DuckDBPyConnection, store: Store, names: Collection[str]) -> bool:
    """Whether all could be made."""
    all_made = True
    users_own = set(database.execute("SELECT schema_name, table_name FROM duckdb_tables()").fetchall())
    database.execute("CREATE SCHEMA IF NOT EXISTS history")
    database.execute("CREATE OR REPLACE MACRO petro_files(name, files) AS files")
    for (schema, name), query in _view_statements(store).items():
        if name in names and (schema, name) not in users_own:
            # A view on a damaged file cannot be made; the run that rebuilds the file makes it.
            try:
                database.execute(f'CREATE OR REPLACE VIEW {schema}."{name}" AS {query}')
            except duckdb.InvalidInputException as error:
                progress.say(f"The view {schema}.{name} was not made: {error}")
                all_made = False
    return all_made


def stored_tables(store: Store) -> list[str]:
    return sorted({path.parts[-4] for path in store.folder.glob(f"tables/*/*/*/{DATA}")})


def _views_digest(store: Store) -> str:
    return disk.digest(list(_view_statements(store).values()))


def views_are_current(store: Store) -> bool:
    has_files = all((store.folder / name).exists() for name in (CATALOG, LISTING))
    return has_files and store.manifest.get("views") == _views_digest(store)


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


def _as_bytes(rows: pa.Table, write: Callable[..., None] = pq.write_table) -> bytes:
    write(rows, content := io.BytesIO())
    return content.getvalue()


def declare(store: Store, name: str, schema: pa.Schema) -> None:
    """A view needs at least one file, so each folder holds an empty one that gives the columns."""
    empty = _as_bytes(schema.empty_table())
    disk.write_if_changed(store.folder / "current" / name / COLUMNS, empty)
    disk.write_if_changed(store.folder / "tables" / name / "columns" / "empty" / DATA, empty)


def _columns_digest(store: Store, tables: list[str]) -> str:
    """In the order in which the views meet them."""
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for files in (each for name in tables for each in (f"current/{name}/*.parquet", f"tables/{name}/*/*/{DATA}")):
        for path in sorted(store.folder.glob(files)):
            with suppress(OSError, pa.ArrowInvalid), pq.ParquetFile(path) as file:
                columns[files] |= {field.name: str(field.type) for field in file.schema_arrow}
    return disk.digest([list(each.items()) for each in columns.values()])


def refresh_views(store: Store) -> None:
    """DuckDB lists a view's columns as they were when it was made, and up to 1.4 refuses it once they differ."""
    path, tables, usable = store.folder / CATALOG, stored_tables(store), views_are_current(store)
    varying = [name for name in tables if name not in TABLES or TABLES[name].extra]
    if (columns := _columns_digest(store, varying)) == store.manifest.get("columns") and usable:
        return
    names, made = varying if usable else ["versions", *tables], False
    try:
        if path.exists():
            with duckdb.connect(path, config=OFFLINE) as database:
                made = create_views(database, store, names)
        else:
            with disk.whole(path) as draft:
                with duckdb.connect(draft, config={**OFFLINE, "storage_compatibility_version": "v1.0.0"}) as database:
                    made = create_views(database, store, names)
        disk.remove(store.folder / FORMAT_1_LISTING)
    except duckdb.Error as error:
        made = False
        progress.say(f"{path} could not be updated, so its views wait for the next run: {error}")
    store.manifest |= {"views": _views_digest(store) if made or usable else None, "columns": columns if made else None}


def refresh(store: Store, changed: Iterable[Version] | None = None) -> None:
    """Save the manifest, and bring all that is derived from it up to date. The caller is `editing`.

    With `changed`, the other tables and the views are known to be in order.
    """
    store.save_manifest()
    for version in store.currents().values() if changed is None else changed:
        publish_table(store, version)
    versions = versions_table(store, stale := store.stale())
    disk.write_if_changed(store.folder / LISTING, _as_bytes(versions, pyarrow.csv.write_csv))
    if (store.folder / FORMAT_1_LISTING).exists():
        disk.write_if_changed(store.folder / FORMAT_1_LISTING, _as_bytes(versions))
    publish_pages(store, stale)
    if changed is None:
        refresh_views(store)
