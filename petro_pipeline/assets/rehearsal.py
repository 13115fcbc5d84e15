"""What `petro check` knows about a run: it takes the run's own early steps, in a lake that is thrown away."""

from collections.abc import Collection
from pathlib import Path

import pyarrow.parquet as pq

from petro_pipeline.assets import STEPS
from petro_pipeline.assets.run import Run, needed_for
from petro_pipeline.planning.costs import require_costs
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.quality.check import Checked
from petro_pipeline.sources.quality.coverage import covered_quarters
from petro_pipeline.study.study_file import DEMAND_SOURCES, Study

FEWEST_FOLDS = 3


def _reach(study: Study, checked: Checked) -> tuple[Collection[str], str | None]:
    """The assets that a study can get to, and what it lacks to go further if it is still being put together."""
    if study.simulation:
        return STEPS, None
    if not study.stations:
        return (), "[stations]"
    if not any(getattr(study, name) for name in DEMAND_SOURCES):
        return (), "[sessions], [meters] or [totals]"
    if not (study.pois or study.traces or any(layer.prompts for layer in study.layers)):
        return needed_for("station_days"), "[pois], [traces] or [[layers]]"
    if 0 < pq.read_metadata(checked.tables["stations"]).num_rows < FEWEST_FOLDS:
        return needed_for("cell_days"), f"stations in {study.evaluation.folds} cells, one for each fold"
    return STEPS, None


def _refusals(study: Study, names: Collection[str], lake: Path) -> list[str]:
    try:
        quarters = covered_quarters(study)
    except PetroError as error:
        return [str(error)]
    found: dict[str, list[str]] = {}
    for quarter in quarters:
        try:
            with Run(study, lake, quarter).open() as run:
                run.rehearse(names)
        except PetroError as error:
            found.setdefault(str(error), []).append(str(quarter))
    return [f"{', '.join(which)}: " * (len(which) < len(quarters)) + message for message, which in found.items()]


def rehearse(study: Study, checked: Checked, lake: Path) -> None:
    """Make `checked.problems` what would stop a run, where the study has enough for one to start."""
    names, checked.lacks = _reach(study, checked)
    # A run judges each quarter alone, so it may pass over faults in files of one that it does not cover.
    if names and not ((refusals := _refusals(study, names, lake)) and checked.problems):
        checked.problems = refusals
    if checked.lacks and not checked.problems:
        try:
            require_costs(study.portfolio, pq.read_table(checked.tables["candidates"]).to_pandas())
        except PetroError as error:
            checked.problems.append(str(error))
