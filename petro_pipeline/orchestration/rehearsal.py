"""What `petro check` knows about a run: it takes the run's own early steps, in a lake that is thrown away."""

from collections.abc import Sequence
from pathlib import Path

import dagster as dg
import pyarrow.parquet as pq

from petro_pipeline.lake.store import Store
from petro_pipeline.orchestration.ingredients import Ingredients
from petro_pipeline.orchestration.launch import Outcome, materialize
from petro_pipeline.orchestration.preflight import preflight
from petro_pipeline.orchestration.project import Project
from petro_pipeline.orchestration.session import EARLY, PHASE
from petro_pipeline.planning.costs import require_money
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.quality.check import Checked
from petro_pipeline.sources.quality.coverage import covered_quarters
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


def _refusals(assets: Sequence[dg.AssetsDefinition], study: Study, goals: list[str], lake: Path) -> list[str]:
    try:
        project = Project(assets, str(study.file or ""), lake, map(str, covered_quarters(study)))
    except PetroError as error:
        return [str(error)]
    names, found = project.needed_for(goals), dict[str, list[str]]()
    early = {name for name in names if project.specs[name].tags[PHASE] == EARLY}
    for quarter in project.quarters:
        with dg.DagsterInstance.ephemeral() as instance:
            materialize(project, instance, quarter, outcome := Outcome(early), early, trial=True)
        try:
            if not outcome.failures:
                store = Store(lake / study.name)
                tables = {each.table: each for each in store.currents().values() if each.quarter == quarter}
                preflight(study, names, tables, Ingredients(study, store).find_encoder(download=False))
        except PetroError as error:
            outcome.failures.append(str(error))
        for message in dict.fromkeys(outcome.failures):
            found.setdefault(message, []).append(quarter)
    return [f"{', '.join(which)}: " * (which != project.quarters) + message for message, which in found.items()]


def rehearse(assets: Sequence[dg.AssetsDefinition], study: Study, checked: Checked, lake: Path) -> None:
    """Make `checked.problems` what would stop a run, where the study has enough for one to start."""
    goals, checked.lacks = _reach(study, checked)
    # A run judges each quarter alone, so it may pass over faults in files of one that it does not cover.
    if goals and not ((refusals := _refusals(assets, study, goals, lake)) and checked.problems):
        checked.problems = refusals
    if checked.lacks and not checked.problems:
        try:
            require_money(study, pq.read_table(checked.tables["candidates"]).to_pandas())
        except PetroError as error:
            checked.problems.append(str(error))
