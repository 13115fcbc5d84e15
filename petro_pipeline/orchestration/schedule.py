"""The quarterly schedule."""

from datetime import datetime
from zoneinfo import ZoneInfo

import dagster as dg

from petro_pipeline.orchestration.instance import JOB
from petro_pipeline.orchestration.project import Project, quarters_in_files
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study import files
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import SOURCES, Study, load_study


def why_not_yet(study: Study, quarter: str) -> str | None:
    """Why a quarter cannot be run yet, as far as is known without reading a file."""
    try:
        for section in SOURCES:
            files.files_of(study, section, Quarter.parse(quarter))
    except files.NoFiles as error:
        return str(error)
    return None if quarter in quarters_in_files(study, parse=False) else f"The files have no data for {quarter} yet."


def running_quarter(study: Study, now: datetime) -> Quarter:
    return Quarter.of(now.astimezone(ZoneInfo(study.timezone)).date())


def quarterly_schedule(project: Project) -> dg.ScheduleDefinition:
    try:
        zone = load_study(project.study_file).timezone
    except PetroError:
        zone = "UTC"

    @dg.schedule(
        "0 6 1 1,4,7,10 *", job_name=JOB, execution_timezone=zone, default_status=dg.DefaultScheduleStatus.RUNNING
    )
    def quarterly_schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Runs everything for the quarter that has just ended, if its files are there."""
        study = load_study(project.study_file)
        ended = str(running_quarter(study, context.scheduled_execution_time).shifted(-1))
        if (lacking := why_not_yet(study, ended)) or ended not in project.quarters:
            return dg.SkipReason(f"{lacking or 'The files are new.'} The sensor runs {ended} when it can.")
        return dg.RunRequest(run_key=ended, partition_key=ended)

    return quarterly_schedule
