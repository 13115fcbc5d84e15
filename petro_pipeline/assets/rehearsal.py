"""What `petro check` knows about a run: it takes the run's own early steps, in a lake that is thrown away."""

from pathlib import Path

import pyarrow.parquet as pq

from petro_pipeline.assets import STEPS
from petro_pipeline.assets.run import Run, needed_for
from petro_pipeline.errors import PetroError
from petro_pipeline.models.encoder_files import find_encoder
from petro_pipeline.siting.costs import require_costs
from petro_pipeline.sources.check import Checked
from petro_pipeline.sources.coverage import covered_quarters
from petro_pipeline.study import DEMAND_SOURCES, Study

FEWEST_STATIONS = 3


def _reach(study: Study, checked: Checked) -> tuple[str | None, str | None]:
    """The last asset that a study still being put together can get to, and what it lacks to go further."""
    if study.simulation:
        return "report", None
    if not study.stations:
        return None, "[stations]"
    if not any(getattr(study, name) for name in DEMAND_SOURCES):
        return None, "[sessions], [meters] or [totals]"
    if not (study.pois or study.traces or any(layer.prompts for layer in study.layers)):
        return "station_days", "[pois], [traces] or [[layers]]"
    if 0 < pq.read_metadata(checked.tables["stations"]).num_rows < FEWEST_STATIONS:
        return "cell_days", f"at least {study.evaluation.folds} stations"
    return "report", None


def _refusals(study: Study, last: str, lake: Path) -> list[str]:
    try:
        find_encoder(study.encoder, study.folder, lake, download=False)
        quarters = covered_quarters(study)
    except PetroError as error:
        return [str(error)]
    found: dict[str, list[str]] = {}
    for quarter in quarters:
        try:
            with Run(study, lake, quarter).open() as run:
                run.rehearse([step for step in STEPS.values() if step.early and step.name in needed_for(last)])
        except PetroError as error:
            found.setdefault(str(error), []).append(str(quarter))
    return [
        message if names == list(map(str, quarters)) else f"{', '.join(names)}: {message}"
        for message, names in found.items()
    ]


def rehearse(study: Study, checked: Checked, lake: Path) -> None:
    """Make `checked.problems` what would stop a run, where the study has enough for one to start."""
    last, checked.lacks = _reach(study, checked)
    if last:
        refusals = _refusals(study, last, lake)
        # A run judges each quarter alone, so it may pass over faults in one that has only stray rows.
        if not refusals or not checked.problems:
            checked.problems = refusals
    try:
        if not checked.problems:
            require_costs(study.portfolio, pq.read_table(checked.tables["candidates"]).to_pandas())
    except PetroError as error:
        checked.problems.append(str(error))
