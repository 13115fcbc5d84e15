"""Reads all of a study's sources, for every quarter, and reports on them without touching the lake."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from petro_pipeline.geo.area import cells_of
from petro_pipeline.geo.grid import Grid
from petro_pipeline.lake.side_files import LEDGER, SET_ASIDE
from petro_pipeline.lake.tables import TABLES
from petro_pipeline.lake.version import DATA
from petro_pipeline.lake.writing import write_rows
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.sources.quality.findings import inspect
from petro_pipeline.sources.quality.same_place import sources_apart
from petro_pipeline.sources.reading.intake import Intake, gathered
from petro_pipeline.sources.reading.station_ids import listed_ids
from petro_pipeline.study.files import sizes_of
from petro_pipeline.study.study_file import DEMAND_SOURCES, SOURCES, Study


@dataclass
class Checked:
    tables: dict[str, Path] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """What would stop a run."""
    lacks: str | None = None
    """What a study that is still being put together needs before a run can get to its report."""
    cost: str | None = None
    """Of a run, in words."""
    findings: pd.DataFrame = field(default_factory=pd.DataFrame)

    def _gathered(self, name: str, table: str) -> pd.DataFrame:
        found = gathered([path.parent for path in self.tables.values()], name)
        return (TABLES[table].schema().empty_table() if found is None else found).to_pandas()

    @property
    def ledger(self) -> pd.DataFrame:
        return self._gathered(LEDGER, "ledger")

    @property
    def set_aside(self) -> pd.DataFrame:
        return self._gathered(SET_ASIDE, "set_aside")


def check(study: Study, folder: Path) -> Checked:
    """A source that cannot be read is a problem, and the others are read all the same."""
    checked, stations = Checked(), None
    for name in SOURCES:
        read = getattr(import_module(f"petro_pipeline.sources.{name}"), f"read_{name}")
        intake = Intake(study, None, folder / name, folder / f"{name}-scratch", Workers(), checked.problems)
        intake.folder.mkdir()
        intake.scratch.mkdir()
        path = checked.tables[name] = intake.folder / DATA
        try:
            wanted = name != "stations" or study.stations
            seconds = progress.reading_seconds(sizes_of(study, name))
            with progress.step(f"reading {name}", seconds) if seconds else nullcontext():
                rows = read(intake, *([stations] if name in DEMAND_SOURCES else [])) if wanted else None
                if write_rows(TABLES[name], rows, "all", path) and name == "stations":
                    stations = listed_ids(path)
        except PetroError as error:
            checked.problems.append(str(error))
            write_rows(TABLES[name], None, "all", path)
    checked.problems += sources_apart(checked.tables)
    named = [name for name in DEMAND_SOURCES if getattr(study, name)]
    if named and not checked.problems and not any(pq.read_metadata(checked.tables[name]).num_rows for name in named):
        checked.problems.append(f"[{named[0]}] has no row that can be used.")
    if stations is not None:
        places = (pd.read_parquet(checked.tables[name]) for name in ("boundary", "stations", "candidates"))
        try:
            cells_of(Grid(study.grid.cell_m), study.grid.margin_m, *places)
        except PetroError as error:
            checked.problems.append(str(error))
    checked.findings = inspect(checked.tables, study.timezone, folder, name_private=True)
    return checked
