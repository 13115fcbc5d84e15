"""What Dagster loads. PETRO_STUDY names the study file, and PETRO_LAKE the lake."""

import os
from pathlib import Path

import dagster as dg

from petro_pipeline.assets import ASSETS
from petro_pipeline.orchestration import schedule, sensor, survey
from petro_pipeline.orchestration.project import Project, quarters_of

_study, _lake = os.environ.get("PETRO_STUDY", ""), Path(os.environ.get("PETRO_LAKE") or "data_lake")
# Under `dagster dev` the sensor has the files parsed in a run of their own, so that loading is always quick.
_project = Project(ASSETS, _study, _lake, quarters_of(_study, _lake, parse="DAGSTER_IS_DEV_CLI" not in os.environ))

QUARTERS = _project.partitions
"""The study's quarters, for an asset of your own."""
QUARTER_BEFORE = _project.shifted(-1)
"""The partition mapping of an input that is last quarter's."""

defs = dg.Definitions.merge(
    _project.definitions,
    dg.Definitions(
        jobs=[survey.survey_job, survey.bring_up_to_date],
        schedules=[schedule.quarterly_schedule(_project)],
        sensors=[sensor.new_files_sensor(_project)],
    ),
)
