"""The two pages."""

from __future__ import annotations

from typing import TYPE_CHECKING

from petro_pipeline.assets.step import Stage, Task
from petro_pipeline.lake.version import Version
from petro_pipeline.models.registry import PLANNERS_MODELS

if TYPE_CHECKING:
    from petro_pipeline.lake.writing import Rows

STEPS = Stage("reports")
HEADING = ("name", "preset", "simulated", "seed", "labels", "petroberta", "evaluation")
FOR_PLANNERS = (
    *("verdict", "site_scores", "candidate_scores", "portfolio", "holdout", "demand_parts", "backtest"),
    *("stations", "open_stations", "station_days", "station_clusters", "station_moves", "class_drift"),
    *("cells", "boundary", "exclusions", "pois", "ledger", "findings"),
    *(f"model_{name}" for name in PLANNERS_MODELS),
)
FOR_RESEARCHERS = (
    *("stations", "station_days", "cluster_diagnostics", "station_clusters", "records", "predictions", "fold_models"),
    *("model_scores", "fold_scores", "class_scores", "ablation", "variants"),
)


@STEPS.step(*HEADING, "grid.cell_m", "portfolio", gathers=FOR_PLANNERS)
def report(task: Task, **inputs: Version) -> Rows:
    from petro_pipeline.report.planner import write_report

    return write_report(task.study, task.quarter, inputs, task.folder)


@STEPS.step(*HEADING, "roberta", "baselines", gathers=FOR_RESEARCHERS, late=True, encoder=True)
def study_report(task: Task, **inputs: Version) -> Rows:
    from petro_pipeline.report.study import write_study

    return write_study(task.study, task.quarter, inputs, task.encoder, task.folder)
