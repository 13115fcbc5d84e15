"""Lets `petro run` finish without loading Dagster, when nothing has been touched since it last succeeded."""

from contextlib import suppress
from typing import Any

from petro_pipeline.lake.fingerprints import library_versions, package_stamps
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import DamagedFile
from petro_pipeline.orchestration.ingredients import Ingredients
from petro_pipeline.runtime import disk, machine
from petro_pipeline.sources.values.pseudonyms import signed
from petro_pipeline.study.study_file import Study

DERIVED = ("*.json", "*.csv", "*.html", "current/*/*", "reports/**/*.*", "dagster/history/runs/index.db")


class Shortcut:
    def __init__(self, study: Study, store: Store, *request: Any) -> None:
        self.study, self.store = study, store
        self.note = machine.cache_folder() / "runs" / disk.digest([store.folder, request])[:16]
        # Taken first, so that a change during the run is not missed.
        self.before = [Ingredients(study, store).state, package_stamps(), library_versions()]

    def _state(self) -> str:
        encoder, folder = Ingredients(self.study, self.store).encoder, self.store.folder
        derived = {str(path): disk.stamp(path) for pattern in DERIVED for path in folder.glob(pattern)}
        return disk.digest([self.before, signed("key"), encoder, derived, (folder / "petro.duckdb").exists()])

    def asked(self) -> dict[str, list[str]] | None:
        """Each quarter's tables, if all are still up to date and intact."""
        with suppress(OSError, ValueError, KeyError, DamagedFile):
            # The columns are noted only once every view has been made.
            if (kept := disk.read_json(self.note))["state"] == self._state() and self.store.manifest.get("columns"):
                for quarter, names in kept["asked"].items():
                    for version in filter(None, (self.store.current(name, quarter) for name in names)):
                        version.verify()
                return kept["asked"]
        return None

    def remember(self, asked: dict[str, list[str]]) -> None:
        with suppress(OSError):
            disk.write_json(self.note, {"state": self._state(), "asked": asked})
