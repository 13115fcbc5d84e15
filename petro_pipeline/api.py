"""A study's results from Python: its tables, SQL, its fitted models, and an answer for any place."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from petro_pipeline.lake.origin import study_of
from petro_pipeline.lake.publishing import headline
from petro_pipeline.lake.query import find_store, say_if_stale
from petro_pipeline.lake.query import query as run_query
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import Version, slot
from petro_pipeline.models.registry import MODELS
from petro_pipeline.orchestration.staleness import notice_changes
from petro_pipeline.report.exports import with_types
from petro_pipeline.runtime.errors import PetroError, suggestion
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.source_settings import Grid
from petro_pipeline.study.study_file import Study

if TYPE_CHECKING:
    from petro_pipeline.models.contract import Model
    from petro_pipeline.planning.appraisal import Appraiser


class StudyResults:
    """Each call sees the lake as it then is. `quarter` is such as "2023-Q3"."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._loaded = folder, dict[Any, "Appraiser"]()

    def __repr__(self) -> str:
        store = Store(self.folder)
        return (
            f"<study {store.manifest['study']['name']}{' (simulated)' * self.simulated}: {', '.join(store.quarters())}>"
        )

    @property
    def simulated(self) -> bool:
        return Store(self.folder).manifest["study"]["simulated"]

    @property
    def quarters(self) -> list[str]:
        return Store(self.folder).quarters()

    @property
    def tables(self) -> list[str]:
        return sorted({name.partition("/")[0] for name in Store(self.folder).manifest["current"]})

    def _store(self) -> Store:
        notice_changes(store := Store(self.folder), save=False)
        return store

    def _current(self, store: Store, table: str, quarter: str | None) -> Version:
        """By default for the quarter of report.html, or else the newest."""
        having = {each: version for each in store.quarters() if (version := store.current(table, each))}
        if not having:
            raise PetroError(f"{table} has not been built. Use `petro run` first.")
        if quarter is None:
            reported = any(store.current("report", each) for each in having)
            return having.get(headline(store, "report").quarter if reported else "", having[max(having)])
        if (named := str(Quarter.parse(str(quarter)))) not in having:
            raise PetroError(f"{table} has not been built for {named}. The lake has it for {', '.join(having)}.")
        return having[named]

    def sql(self, query: str) -> pd.DataFrame:
        """Any DuckDB query on the catalog's views."""
        with run_query(self._store(), query) as result:
            return result.df()

    def table(self, name: str, quarter: str | None = None) -> pd.DataFrame:
        """One quarter's rows, or else every quarter's."""
        if name not in self.tables:
            raise PetroError(f"The lake has no table '{name}'. {suggestion(name, self.tables)}")
        where = f"WHERE quarter = '{self._current(Store(self.folder), name, quarter).quarter}'" if quarter else ""
        return self.sql(f'FROM "{name}" {where}')

    def model(self, name: str, quarter: str | None = None, *, protocol: str = "new_sites", fold: int = 1) -> Model:
        """One of the study's models as it was trained for that fold; or "rating_model", which learned from all."""
        from petro_pipeline.models.contract import load_model

        if (name := name.lower()) not in (known := [*MODELS, "rating_model"]):
            raise PetroError(f"There is no model '{name}'. {suggestion(name, known)}")
        store, table = self._store(), f"model_{name}" if name in MODELS else name
        say_if_stale(store, version := self._current(store, table, quarter), store.stale())
        if version.lacks:
            raise PetroError(version.lacks)
        version.verify()
        if name in MODELS and not (version.folder / f"{protocol}-{fold}").is_dir():
            stored = sorted(path.name.replace("-", " ") for path in version.folder.iterdir() if path.is_dir())
            raise PetroError(f"{name} has no fold {fold} under '{protocol}'. It has: {', '.join(stored)}.")
        return load_model(version.folder / f"{protocol}-{fold}" if name in MODELS else version.folder)

    def _ratings(self, store: Store, quarter: str | None, stale: dict[str, str]) -> Version:
        """The cells'; or the candidates', where a run has got that far and no further."""
        if "candidate_scores" not in self.tables:
            return self._current(store, "site_scores", quarter)
        listed = self._current(store, "candidate_scores", quarter)
        cells = store.current("site_scores", listed.quarter)
        is_ahead = listed.rows and listed.slot not in stale and slot("site_scores", listed.quarter) in stale
        return cells if cells and not is_ahead else listed

    def _fit(self, quarter: str | None) -> tuple[Appraiser, Study]:
        """With the settings by which places are read. The fit needs no study file."""
        from petro_pipeline.planning.appraisal import Appraiser

        store = self._store()
        ratings = self._ratings(store, quarter, stale := store.stale())
        if slot("demand_model", ratings.quarter) not in ratings.recipe["inputs"]:
            raise PetroError(f"{ratings.quarter} was rated by a release that stored no fit. Use `petro run` once.")
        cases = store.current("business_cases", ratings.quarter)
        say_if_stale(store, cases if cases and ratings.slot not in stale else ratings, stale)
        study = Study(**{key: store.manifest["study"][key] for key in ("name", "timezone")})
        # A study file that cannot be read has been spoken of already.
        with suppress(PetroError):
            study = study_of(store) or study
        if (key := (ratings.id, cases.id if cases else str(study.designs))) not in self._loaded:
            self._loaded = {key: Appraiser.read(store, ratings, study.designs)}
        appraiser = self._loaded[key]
        return appraiser, study.model_copy(update={"grid": Grid(cell_m=appraiser.rater.region.grid.cell_m)})

    def designs(self, quarter: str | None = None) -> list[str]:
        """The names that `rate` takes."""
        return list(self._fit(quarter)[0].offered)

    def rate(
        self,
        frame: pd.DataFrame | Path | str,
        design: str | Sequence[str] | None = None,
        *,
        ports: int | None = None,
        dc_ports: int | None = None,
        power_kw: float | None = None,
        quarter: str | None = None,
    ) -> pd.DataFrame:
        """A row for each place and design, from the stored fit. `frame` has a candidate's columns, or is a file."""
        from petro_pipeline.sources.asked import places_in_file, places_in_frame

        if not isinstance(frame, pd.DataFrame | Path | str):
            raise PetroError(
                f"The places must be a DataFrame with lon and lat, or a file's name, and are {frame!r:.60}."
            )
        appraiser, study = self._fit(quarter)
        if isinstance(frame, pd.DataFrame):
            places = places_in_frame(study, frame, appraiser.attributes)
        else:
            places = places_in_file(study, Path(frame).expanduser(), appraiser.attributes)
        names = list(design) if pd.api.types.is_list_like(design) and design is not None else [design] * bool(design)
        rated = appraiser.rate(places, names, ports=ports, dc_ports=dc_ports, power_kw=power_kw)
        if isinstance(frame, pd.DataFrame):
            rated.index = frame.index.append([frame.index] * (len(names) - 1))
        return with_types(rated, "candidate_scores").assign(simulated=self.simulated)


def open_study(name: str | Path | None = None, lake: str | Path | None = None) -> StudyResults:
    """`name` is a study's name, file or folder; a lake's only one needs none. `lake` is PETRO_LAKE, or data_lake."""
    lake = Path(lake or os.environ.get("PETRO_LAKE") or "data_lake").expanduser()
    return StudyResults(find_store(lake, str(name or "")).folder)
