"""What `petro check` knows about a run: it takes the run's own early steps, in a lake that is thrown away."""

from collections.abc import Sequence
from pathlib import Path

import dagster as dg
import pyarrow.parquet as pq

from petro_pipeline.lake.store import Store
from petro_pipeline.orchestration.cost import ANY_STEP, STARTING, Cost
from petro_pipeline.orchestration.ingredients import Ingredients
from petro_pipeline.orchestration.launch import Outcome, materialize
from petro_pipeline.orchestration.preflight import preflight
from petro_pipeline.orchestration.project import Project
from petro_pipeline.orchestration.session import EARLY, PHASE, PLANNING, RESEARCH
from petro_pipeline.planning.costs import require_money
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.progress import in_words, reading_seconds
from petro_pipeline.sources.quality.check import Checked
from petro_pipeline.sources.quality.coverage import covered_quarters
from petro_pipeline.study.files import sizes_of
from petro_pipeline.study.study_file import DEMAND_SOURCES, Study

FEWEST_FOLDS = 3


def _reach(study: Study, checked: Checked) -> tuple[list[str], str | None]:
    """The last assets that a study can get to, and what it lacks to go further if it is still being put together."""
    if not (study.stations or study.simulation):
        return [], "[stations]"
    if not (study.simulation or any(getattr(study, name) for name in DEMAND_SOURCES)):
        return [], "[sessions], [meters], [polls] or [totals]"
    if not study.simulation and 0 < pq.read_metadata(checked.tables["stations"]).num_rows < FEWEST_FOLDS:
        return ["cell_days"], f"stations in {study.evaluation.folds} cells, one for each fold"
    return ["report", "study_report"], None


def _in_words(costs: list[Cost], project: Project, names: set[str]) -> str:
    """The early steps take what they took in the rehearsal, for which the stations' use was already parsed."""
    early = sum(ANY_STEP + version.record["seconds"] for cost in costs for version in cost.tables.values())
    early += STARTING + reading_seconds(sizes_of(costs[0].study, *DEMAND_SOURCES))
    planning, research = (
        sum(cost.seconds(name for name in names if project.specs[name].tags[PHASE] == phase) for cost in costs)
        for phase in (PLANNING, RESEARCH)
    )
    return (
        f"On two cores, a first run{f' of the {len(costs)} quarters' * (len(costs) > 1)} will take roughly "
        f"{in_words(early + planning)} to the planner's report, and {in_words(research)} more for the paper's study. "
        f"It needs about {max(cost.memory_gb for cost in costs):.0f} GB of memory and "
        f"{sum(cost.disk_gb for cost in costs):.1f} GB of disk."
    )


def _rehearsed(
    assets: Sequence[dg.AssetsDefinition], study: Study, goals: list[str], lake: Path
) -> tuple[list[str], str | None]:
    """What would stop a run, and what it would cost."""
    try:
        project = Project(assets, str(study.file or ""), lake, map(str, covered_quarters(study)))
    except PetroError as error:
        return [str(error)], None
    names, found, costs = project.needed_for(goals), dict[str, list[str]](), []
    early = {name for name in names if project.specs[name].tags[PHASE] == EARLY}
    for quarter in project.quarters:
        with dg.DagsterInstance.ephemeral() as instance:
            materialize(project, instance, quarter, outcome := Outcome(early), early, trial=True)
        try:
            if not outcome.failures:
                store = Store(lake / study.name)
                tables = {each.table: each for each in store.currents().values() if each.quarter == quarter}
                preflight(study, names, tables, Ingredients(study, store).find_encoder(download=False))
                costs.append(Cost(study, tables))
        except PetroError as error:
            outcome.failures.append(str(error))
        for message in dict.fromkeys(outcome.failures):
            found.setdefault(message, []).append(quarter)
    refusals = [f"{', '.join(which)}: " * (which != project.quarters) + message for message, which in found.items()]
    return refusals, _in_words(costs, project, names) if "report" in names and not refusals else None


def rehearse(assets: Sequence[dg.AssetsDefinition], study: Study, checked: Checked, lake: Path) -> None:
    """Make `checked.problems` what would stop a run, where the study has enough for one to start."""
    goals, checked.lacks = _reach(study, checked)
    if goals:
        refusals, checked.cost = _rehearsed(assets, study, goals, lake)
        # A run judges each quarter alone, so it may pass over faults in files of one that it does not cover.
        checked.problems = checked.problems if refusals and checked.problems else refusals
    if checked.lacks and not checked.problems:
        try:
            require_money(study, pq.read_table(checked.tables["candidates"]).to_pandas())
        except PetroError as error:
            checked.problems.append(str(error))
