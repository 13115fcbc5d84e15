"""What Dagster loads. PETRO_STUDY names the study file, and PETRO_LAKE the lake."""

import dagster as dg

from petro_pipeline.assets.automation import JOB, new_files_sensor, quarterly_schedule
from petro_pipeline.assets.wiring import ASSETS, lake_io_manager, run_resource

defs = dg.Definitions(
    assets=ASSETS,
    jobs=[JOB],
    schedules=[quarterly_schedule],
    sensors=[new_files_sensor],
    resources={"run": run_resource, "io_manager": lake_io_manager},
    # One process holds the lake's lock and loads the encoder once; the work inside uses every core.
    executor=dg.in_process_executor,
)
