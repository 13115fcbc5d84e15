"""The two pages."""

import dagster as dg

from petro_pipeline.lake.version import Version
from petro_pipeline.lake.writing import Rows
from petro_pipeline.models.registry import PLANNERS_MODELS
from petro_pipeline.orchestration.checks import declared
from petro_pipeline.orchestration.reuse import Work, unless_stored
from petro_pipeline.orchestration.session import PLANNING, RESEARCH
from petro_pipeline.report.planner import write_report
from petro_pipeline.report.study import write_study

HEADING = ("name", "preset", "simulated", "seed", "labels", "petroberta", "evaluation")
FOR_PLANNERS = (
    *("verdict", "site_scores", "candidate_scores", "portfolio", "holdout", "demand_parts", "backtest"),
    *("design_scores", "calibration", "ramp", "network", "effects", "assumptions", "cash_flows", "plan_totals"),
    *("sensitivity", "alternatives", "coverage", "coverage_gaps", "candidates", "portfolio_reasons", "residents"),
    *("stations", "station_days", "station_clusters", "station_moves", "class_drift"),
    *("cells", "boundary", "exclusions", "districts", "named_places", "pois", "ledger", "findings"),
    *(f"model_{name}" for name in PLANNERS_MODELS),
)
FOR_RESEARCHERS = (
    *("stations", "station_days", "cluster_diagnostics", "station_clusters", "records", "predictions", "fold_models"),
    *("model_scores", "fold_scores", "class_scores", "ablation", "variants"),
)


@dg.asset(**declared("report", PLANNING))
@unless_stored(
    *HEADING,
    "grid.cell_m",
    "portfolio",
    "finance",
    "coverage",
    "designs",
    "supply",
    "report",
    inputs=FOR_PLANNERS,
    previous=("stations", "backtest"),
    reach="all",
)
def report(work: Work, **inputs: Version) -> Rows:
    """The planner's page, with its map, its exports and plan.xlsx."""
    return write_report(work.study, work.quarter, inputs, work.earlier, work.folder)


@dg.asset(**declared("study_report", RESEARCH))
@unless_stored(*HEADING, "roberta", "baselines", inputs=FOR_RESEARCHERS, encoder=True)
def study_report(work: Work, **inputs: Version) -> Rows:
    """The researcher's page, with the paper's tables and figures."""
    return write_study(work.study, work.quarter, inputs, work.encoder, work.folder)
