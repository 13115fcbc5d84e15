"""Answers a user's SQL from the catalog."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from petro_pipeline.lake import catalog
from petro_pipeline.lake.database import OFFLINE, literal
from petro_pipeline.lake.publishing import is_published
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import Version
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.study_file import load_study


def find_store(lake: Path, name: str | None) -> Store:
    """The study of that name, file or folder, or the lake's only one."""
    if name and name != Path(name).name and Path(name, "lake.json").exists():
        return Store(Path(name))
    name = load_study(name).name if name and Path(name).is_file() else name or None
    if name in (None, lake.name) and (lake / "lake.json").exists():
        return Store(lake)
    names = sorted(path.parent.name for path in lake.glob("*/lake.json"))
    if name in names or (name is None and len(names) == 1):
        return Store(lake / (name or names[0]))
    if not names:
        raise PetroError(f"There is no study in {lake}. Use `petro run` first, or name another lake with --lake.")
    if name:
        raise PetroError(f"There is no study '{name}'. {lake} holds: {', '.join(names)}.")
    raise PetroError(f"Name one of the studies (--study). {lake} holds: {', '.join(names)}.")


def say_if_stale(store: Store, version: Version, stale: dict[str, str]) -> None:
    said = f"{version.table} for {version.quarter}"
    if version.slot in stale:
        remedy = "Materializing it in Dagster" if version.is_users_own else "`petro run`"
        progress.say(f"{said} is stale: {stale[version.slot]}. {remedy} brings it up to date.")
    elif version.quarter in store.manifest["archived"]:
        progress.say(f"{said} is kept as it was: that quarter has left the study's files.")


def _vet(store: Store, sql: str) -> None:
    """Name any damaged file that the query could read, and any table that is not up to date."""
    words, stale = set(re.findall(r"\w+", sql.lower())), store.stale()
    for table, quarter in (name.split("/") for name in store.manifest["current"]):
        if table.lower() in words and (version := store.current(table, quarter)):
            version.verify(data_only=True)
            say_if_stale(store, version, stale)
    for version in store.versions() if "history" in words else ():
        if version.table.lower() in words:
            version.verify(data_only=True)


@contextmanager
def _connection(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """The catalog itself, with the user's own tables; or, while it is locked, the same views in memory."""
    database = None
    if catalog.views_are_current(store):
        with suppress(duckdb.IOException, duckdb.ConnectionException):
            database = duckdb.connect(store.folder / catalog.CATALOG, read_only=True, config=OFFLINE)
    if database is None:
        database = duckdb.connect(config=OFFLINE)
        catalog.create_views(database, store, catalog.stored_tables(store))
    with database:
        catalog.pin(database, store)
        # What is known to be stale cannot be written down on a full disk or in a read-only lake.
        database.register("versions", catalog.versions_table(store, store.stale()))
        database.execute(f"SET TimeZone = {literal(store.manifest['study']['timezone'])}")
        yield database


@contextmanager
def query(store: Store, sql: str) -> Iterator[duckdb.DuckDBPyConnection]:
    if not all(is_published(store, each) for each in store.currents().values()) or not catalog.views_are_current(store):
        # The lake has moved, or a writer died. A read-only lake is left alone.
        with suppress(OSError), (mended := Store(store.folder)).editing():
            catalog.refresh(mended)
            store.manifest["views"] = mended.manifest["views"]
    _vet(store, sql)
    with _connection(store) as database:
        try:
            yield database.execute(sql)
        except duckdb.Error as error:
            raise PetroError(str(error)) from None
