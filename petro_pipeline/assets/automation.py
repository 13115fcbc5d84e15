"""The job, the quarterly schedule, and the sensor for files that arrive late or are corrected."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import dagster as dg

from petro_pipeline.assets import STEPS
from petro_pipeline.assets.recipe import Recipes
from petro_pipeline.assets.wiring import configured_lake, configured_study
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import DamagedFile
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study import files
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import Study

JOB = dg.define_asset_job("quarterly", description="The whole graph for one quarter")
SOURCE_STEPS = [step for step in STEPS.values() if step.source]


def _study_timezone() -> str:
    """A broken study file must not stop the UI from loading; its runs and ticks then say what is wrong."""
    try:
        return configured_study().timezone
    except PetroError:
        return "UTC"


@dg.schedule(
    job=JOB,
    cron_schedule="0 6 1 1,4,7,10 *",
    execution_timezone=_study_timezone(),
    default_status=dg.DefaultScheduleStatus.RUNNING,
)
def quarterly_schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
    """Re-labels and retrains for the quarter that has just ended."""
    today = context.scheduled_execution_time.astimezone(ZoneInfo(configured_study().timezone)).date()
    ended = str(Quarter.of(today).shifted(-1))
    return dg.RunRequest(run_key=ended, partition_key=ended)


def _state_of_files(study: Study) -> str:
    found = [study.file] if study.file else []
    for step in SOURCE_STEPS:
        with suppress(files.NoFiles):
            found += files.files_of(study, str(step.source), None)
    return disk.digest([(path, disk.stamp(path)) for path in found])[:16]


def _has_news(recipes: Recipes, store: Store, quarter: Quarter) -> bool:
    """Whether all of a quarter's files are there, and are not the ones that its report was made from."""
    try:
        now = {step.name: recipes.own(step, quarter) for step in SOURCE_STEPS}
        stored = {name: store.current(name, str(quarter)) for name in (*now, "report")}
    except files.NoFiles:
        return False
    except DamagedFile:
        return True
    if f"report/{quarter}" in store.stale() or None in stored.values():
        return True
    return any(
        version and version.recipe[part] != now[name][part]
        for name, version in stored.items()
        if name in now
        for part in ("files", "settings")
    )


@dg.sensor(job=JOB, minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.RUNNING)
def new_files_sensor(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest | dg.SkipReason]:
    """Runs each ended quarter whose files have arrived or changed, once they have stopped changing."""
    from petro_pipeline.sources.quality.coverage import covered_quarters

    study = configured_study()
    if study.simulation:
        yield dg.SkipReason("The simulated city has no files to watch.")
        return
    state, cursor = _state_of_files(study), json.loads(context.cursor or "{}")
    if state == cursor.get("handled"):
        yield dg.SkipReason("No file has changed.")
        return
    if state != cursor.get("seen"):
        context.update_cursor(json.dumps({"seen": state}))
        yield dg.SkipReason("Files have changed. They will be read if they are the same at the next look.")
        return
    context.update_cursor(json.dumps({"handled": state}))
    running = Quarter.of(datetime.now(ZoneInfo(study.timezone)).date())
    recipes, store = Recipes(study), Store(configured_lake() / study.name)
    try:
        ended = [quarter for quarter in covered_quarters(study) if quarter < running]
        changed = [quarter for quarter in ended if _has_news(recipes, store, quarter)]
    except PetroError as error:
        yield dg.SkipReason(str(error))
        return
    # The quarter after a changed one compares itself with it.
    for quarter in ended:
        if quarter in changed or quarter.shifted(-1) in changed:
            yield dg.RunRequest(run_key=f"{quarter}-{state}", partition_key=str(quarter))
    if not changed:
        yield dg.SkipReason("No ended quarter has new files.")
