"""DuckDB connections that stay within the machine and never download anything."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from petro_pipeline.runtime import machine

OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
MOST_MEMORY = 2 * 2**30
BATCH_ROWS = 250_000


def literal(value: object) -> str:
    """Text as an SQL string, for the few places that take no bound parameter."""
    return "'" + str(value).replace("'", "''") + "'"


def pattern(path: Path) -> str:
    """A path that DuckDB's globbing leaves as it is."""
    return "".join(f"[{letter}]" if letter in "*?[" else letter for letter in str(path))


def parquet(path: Path) -> str:
    return f"read_parquet({literal(pattern(path))}, hive_partitioning = false)"


@contextmanager
def connect(
    scratch: Path,
    tables: Mapping[str, Any] | None = None,
    *,
    timezone: str = "UTC",
    threads: int | None = None,
) -> Iterator[duckdb.DuckDBPyConnection]:
    """An in-memory database that spills to `scratch`, with Parquet files and frames under given names.

    A connection with fewer threads gets that share of the memory, as several then run at once.
    """
    threads = threads or machine.cores()
    memory = min(machine.memory_bytes() // 3, MOST_MEMORY * max(1, machine.cores() // 2))
    config = {
        **OFFLINE,
        "threads": threads,
        "memory_limit": f"{max(256, memory * threads // machine.cores() // 2**20)}MiB",
        "temp_directory": str(scratch / f"spill-{uuid.uuid4().hex}"),
    }
    with duckdb.connect(config=config) as database:
        database.execute(f"SET TimeZone = {literal(timezone)}; SET enable_progress_bar = false")
        for name, table in (tables or {}).items():
            if isinstance(table, Path):
                database.execute(f"CREATE VIEW {name} AS FROM {parquet(table)}")
            else:
                database.register(name, table)
        yield database


def run_script(database: duckdb.DuckDBPyConnection, script: Path, **parameters: Any) -> duckdb.DuckDBPyRelation:
    """Run a .sql file, binding each statement's named parameters. Returns the query that ends it, if any."""
    for statement in database.extract_statements(script.read_text(encoding="utf-8")):
        result = database.sql(statement, params={name: parameters[name] for name in statement.named_parameters})
    return result
