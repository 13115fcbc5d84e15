"""Dagster's own history and settings, which are kept in the study's folder."""

import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import dagster as dg
import filelock
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin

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


def open_history(store: Store) -> dg.DagsterInstance:
    """Its runs say where the UI finds their job, without which they could not be re-executed there."""
    instance = dg.DagsterInstance.from_config(str(dagster_home(store)))
    origin = RemoteJobOrigin(RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(LOCATION), "__repository__"), JOB)
    vars(instance)["create_run_for_job"] = partial(instance.create_run_for_job, remote_job_origin=origin)
    return instance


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
