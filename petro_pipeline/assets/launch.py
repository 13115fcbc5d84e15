"""Runs the assets from the command line, and starts Dagster's UI. Both share one history in the lake."""

import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import dagster as dg
import filelock

from petro_pipeline.assets.run import Run
from petro_pipeline.assets.wiring import ASSETS, lake_io_manager
from petro_pipeline.lake.store import Store
from petro_pipeline.runtime import disk, machine, progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.study_file import Study

COMMAND_LINE = {"petro/launched_by": "petro run"}
PATTERN_MARKS = re.compile(r"[*?\[%]")
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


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


def dagster_home(store: Store) -> Path:
    home = store.folder / "dagster"
    for path in (home / "history/runs.db", home / "history/runs/index.db", home / "schedules/schedules.db"):
        if path.exists() and _is_damaged(path):
            progress.say(f"{path} is damaged. Dagster's history is moved to damaged/, and starts afresh.")
            store.keep_damaged(home, "dagster")
    named, settings = _plainly_named(store.folder), Path(__file__).with_name("dagster.yaml")
    if not home.exists():
        with disk.whole(named / "dagster") as draft:
            draft.mkdir()
            shutil.copy(settings, draft)
            dg.DagsterInstance.from_config(str(draft)).dispose()
    elif not (home / settings.name).exists():
        shutil.copy(settings, home)
    return named / "dagster"


def _is_damaged(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as database:
            return database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        return not isinstance(error, sqlite3.OperationalError)


def _fail_abandoned(instance: dg.DagsterInstance, tags: dict[str, str] | None) -> None:
    """A run whose process was killed would hold the queue for ever. The caller holds the lake's lock."""
    active = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for abandoned in instance.get_runs(dg.RunsFilter(statuses=active, tags=tags)):
        instance.run_storage.handle_run_event(
            abandoned.run_id, dg.DagsterEvent(dg.DagsterEventType.RUN_FAILURE.value, abandoned.job_name)
        )


def materialize(run: Run, names: list[str]) -> None:
    """Run prepared steps through Dagster, and raise the first failure."""
    with dg.DagsterInstance.from_config(str(dagster_home(run.store))) as instance:
        _fail_abandoned(instance, COMMAND_LINE)
        result = dg.materialize(
            ASSETS,
            selection=names,
            partition_key=str(run.quarter),
            resources={"run": dg.ResourceDefinition.hardcoded_resource(run), "io_manager": lake_io_manager},
            instance=instance,
            run_config=QUIET,
            tags=COMMAND_LINE,
            raise_on_error=False,
        )
    if run.failures:
        raise run.failures[0]
    if not result.success:
        raise PetroError("The run was stopped. What it finished is stored, and the next run does the rest.")


def start_ui(study: Study, lake: Path, port: int) -> None:
    """Becomes `dagster dev`, so that signals reach it directly."""
    store = Store(lake / study.name)
    with suppress(filelock.Timeout), store.writing(wait=False):
        with dg.DagsterInstance.from_config(str(dagster_home(store))) as instance:
            _fail_abandoned(instance, None)
    os.environ |= {
        "DAGSTER_HOME": str(dagster_home(store)),
        "PETRO_LAKE": str(lake.absolute()),
        "PETRO_STUDY": str(study.file or ""),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
    }
    command = ["-m", "dagster", "dev", "-m", "petro_pipeline.definitions", "-h", "127.0.0.1", "-p", str(port)]
    os.execv(sys.executable, [sys.executable, *command])
