"""Dagster's own history and settings, which are kept in the study's folder."""

import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import dagster as dg
import filelock
import sqlalchemy
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS

from petro_pipeline.lake.store import Store
from petro_pipeline.runtime import disk, machine, progress
from petro_pipeline.runtime.errors import PetroError

JOB, LOCATION = "quarterly", "petro_pipeline.definitions"
PATTERN_MARKS = re.compile(r"[*?\[%]")
SETTINGS = Path(__file__).with_name("dagster.yaml")


def _plainly_named(folder: Path) -> Path:
    """Dagster globs for its settings, and where it finds none its telemetry is on. So some paths need a link."""
    if not PATTERN_MARKS.search(str(folder)):
        return folder
    link = machine.cache_folder() / "dagster" / disk.digest(folder)[:16]
    if PATTERN_MARKS.search(str(link)):
        raise PetroError(
            f"Dagster cannot read its settings under {folder} or {link.parent}, as both have one of * ? [ % in "
            "them. Move the lake, or set XDG_CACHE_HOME to a plain path."
        )
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(folder, target_is_directory=True)
    return link


def _is_damaged(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as database:
            return database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        return not isinstance(error, sqlite3.OperationalError)


def dagster_home(store: Store) -> Path:
    home = store.folder / "dagster"
    for path in (home / "history/runs.db", home / "history/runs/index.db", home / "schedules/schedules.db"):
        if path.exists() and _is_damaged(path):
            progress.say(f"{path} is damaged. Dagster's history is moved to damaged/, and starts afresh.")
            store.keep_damaged(home, "dagster")
    store.folder.mkdir(parents=True, exist_ok=True)
    named = _plainly_named(store.folder) / "dagster"
    if not home.exists():
        with disk.whole(named) as draft:
            draft.mkdir()
            shutil.copy(SETTINGS, draft)
            dg.DagsterInstance.from_config(str(draft)).dispose()
    disk.write_if_changed(home / SETTINGS.name, SETTINGS.read_bytes())
    return named


def _engine(events: Any, shard: str) -> sqlalchemy.Engine:
    engine = sqlalchemy.create_engine(
        events.conn_string_for_shard(shard), connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
    )
    # A power cut may then lose the last events, and damages nothing.
    sqlalchemy.event.listen(engine, "connect", lambda new, _: new.execute("PRAGMA synchronous = NORMAL"))
    # The UI follows a run by watching this file, while the events go to its write-ahead log.
    sqlalchemy.event.listen(engine, "checkin", lambda *_: os.utime(events.path_for_shard(shard)))
    return engine


@contextmanager
def _staying_connected(events: Any) -> Iterator[None]:
    """Dagster would make a new engine and connection for each of a run's thousands of events."""
    connect, engines = events._connect, dict[str, sqlalchemy.Engine]()

    def begin(shard: str) -> AbstractContextManager[sqlalchemy.Connection]:
        if shard not in engines:
            with connect(shard):
                engines[shard] = _engine(events, shard)
        return engines[shard].begin()

    vars(events).update(_connect=begin, has_table=cache(events.has_table))
    try:
        yield
    finally:
        del vars(events)["_connect"], vars(events)["has_table"]
        for engine in engines.values():
            engine.dispose()


@contextmanager
def open_history(store: Store) -> Iterator[dg.DagsterInstance]:
    """Its runs say where the UI finds their job, without which they could not be re-executed there."""
    origin = RemoteJobOrigin(RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(LOCATION), "__repository__"), JOB)
    with dg.DagsterInstance.from_config(str(dagster_home(store))) as instance:
        vars(instance)["create_run_for_job"] = partial(instance.create_run_for_job, remote_job_origin=origin)
        with _staying_connected(instance.event_log_storage):
            yield instance


def last_materialization(instance: dg.DagsterInstance, name: str, quarter: str) -> dg.EventLogRecord | None:
    wanted = dg.AssetRecordsFilter(dg.AssetKey(name), asset_partitions=[quarter])
    return next(iter(instance.fetch_materializations(wanted, limit=1).records), None)


def _lock_of(instance: dg.DagsterInstance, run_id: str) -> filelock.BaseFileLock:
    return filelock.FileLock(Path(instance.root_directory, "running", run_id), timeout=0, thread_local=False)


@contextmanager
def sign_of_life(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """A lock, which the system drops when the run's process ends."""
    with (lock := _lock_of(instance, run_id)).acquire(timeout=-1):
        try:
            yield
        finally:
            Path(lock.lock_file).unlink(missing_ok=True)


def fail_dead_runs(instance: dg.DagsterInstance) -> None:
    """Dagster would take a run whose process was killed to be running for ever."""
    for path in Path(instance.root_directory, "running").glob("*"):
        with suppress(filelock.Timeout), _lock_of(instance, path.name):
            if (run := instance.get_run_by_id(path.name)) and not run.is_finished:
                instance.report_run_failed(run, "The run's process ended without a word. What it finished is kept.")
            path.unlink(missing_ok=True)
