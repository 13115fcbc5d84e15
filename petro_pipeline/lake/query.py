"""Answers a user's SQL from the catalog."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import filelock

from petro_pipeline.lake import catalog
from petro_pipeline.lake.database import OFFLINE, literal
from petro_pipeline.lake.store import Store
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError


def find_store(lake: Path, name: str | None) -> Store:
    """The named study, or the lake's only one."""
    if name is None and (lake / "lake.json").exists():
        return Store(lake)
    names = sorted(path.parent.name for path in lake.glob("*/lake.json"))
    if name in names or (name is None and len(names) == 1):
        return Store(lake / (name or names[0]))
    if not names:
        raise PetroError(f"There is no study in {lake}. Use `petro run` first, or name another lake with --lake.")
    raise PetroError(f"Choose a study with --study. {lake} holds: {', '.join(names)}.")


def stored_tables(store: Store) -> list[str]:
    return sorted(path.name for path in store.folder.glob("tables/*"))


def _vet(store: Store, sql: str) -> None:
    """Name any damaged file that the query could read, and any stale table."""
    words, stale = set(re.findall(r"\w+", sql.lower())), store.stale()
    for name, version_id in store.manifest["current"].items():
        table, quarter = name.split("/")
        if table in words:
            version = store.read(store.folder_of(table, quarter, version_id))
            version.verify(data_only=True)
            if name in stale:
                progress.say(f"{table} for {quarter} is stale: {stale[name]}. `petro run` brings it up to date.")
    for version in store.versions() if "history" in words else ():
        if version.table in words:
            version.verify(data_only=True)


@contextmanager
def _connection(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """The catalog itself, with the user's own tables; or, while it is locked, the same views in memory."""
    database = None
    if catalog.views_are_current(store, stored_tables(store)):
        with suppress(duckdb.IOException, duckdb.ConnectionException):
            database = duckdb.connect(store.folder / catalog.CATALOG, read_only=True, config=OFFLINE)
    if database is None:
        database = duckdb.connect(config=OFFLINE)
        catalog.create_views(database, store, stored_tables(store))
    with database:
        database.execute(f"SET TimeZone = {literal(store.manifest['study']['timezone'])}")
        yield database


@contextmanager
def query(store: Store, sql: str) -> Iterator[duckdb.DuckDBPyConnection]:
    published = all(map(store.is_published, store.currents().values()))
    if not published or not catalog.views_are_current(store, stored_tables(store)):
        # The lake has moved, or a writer died. One that is at work, or a read-only lake, is left alone.
        with suppress(filelock.Timeout, OSError), store.writing(wait=False):
            catalog.refresh(store, stored_tables(store))
    _vet(store, sql)
    with _connection(store) as database:
        try:
            yield database.execute(sql)
        except duckdb.Error as error:
            raise PetroError(str(error)) from None
