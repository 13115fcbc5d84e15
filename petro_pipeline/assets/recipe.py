"""All that decides a table's content. Its digest is the version, so equal recipes are never built twice."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from petro_pipeline.assets.code import code_of
from petro_pipeline.assets.step import Step
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.simulation import files as simulated
from petro_pipeline.study import files
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.source_settings import MEASURES, Meters
from petro_pipeline.study.study_file import Study

PSEUDONYMIZED = ("sessions", "traces")


def _without_paths(value: Any) -> Any:
    """Files count by their content. Their paths would tie a lake to one machine, and may name vehicles."""
    if isinstance(value, list):
        return [_without_paths(each) for each in value]
    if not isinstance(value, BaseModel):
        return value
    paths = {"path", "boundary", *(MEASURES if isinstance(value, Meters) else ())}
    values = value.model_dump(mode="json")
    # The order of a layer's features is the order of the prompt's clauses.
    values |= {"features": [*map(list, values["features"].items())]} if "features" in values else {}
    return {key: bool(each) if key in paths else each for key, each in values.items()}


def settings_of(step: Step, study: Study) -> dict[str, Any]:
    values = {name: reduce(getattr, name.split("."), study) for name in step.settings}
    return to_jsonable_python({name: _without_paths(value) for name, value in values.items()})


def only(study: Study, settings: tuple[str, ...]) -> Study:
    """The study with nothing but these settings, so that a step cannot depend on one unnoticed."""

    def cut(section: Any, names: list[list[str]]) -> Any:
        if [] in names:
            return section
        copy = section.model_copy()
        for field in list(vars(copy)):
            if inner := [name[1:] for name in names if name[0] == field]:
                vars(copy)[field] = cut(vars(copy)[field], inner)
            else:
                del vars(copy)[field]
        return copy

    return cut(study, [name.split(".") for name in settings])


class Recipes:
    """Reads each file once for a run."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._digests: dict[Path, str] = {}
        self._stamps: dict[Path, tuple[int, ...]] = {}
        self._listed: dict[tuple[str, Quarter], list[Path]] = {}

    def _digest(self, path: Path) -> str:
        if path not in self._digests:
            from petro_pipeline.sources.formats import naming

            with naming("one of the study's files"):
                self._stamps[path] = disk.stamp(path)
                self._digests[path] = disk.remembered_digest(path)
        return self._digests[path]

    def files(self, section: str, quarter: Quarter) -> str | None:
        if self.study.simulation and section in simulated.FILES:
            content: Any = simulated.identity(self.study)
        elif paths := self._listed.setdefault((section, quarter), files.files_of(self.study, section, quarter)):
            content = [files.labels(paths), [[self._digest(path), files.partitions_of(path)] for path in paths]]
        else:
            return None
        if section in PSEUDONYMIZED:
            from petro_pipeline.sources.values.pseudonyms import signed

            # Pseudonyms made under different keys do not match, so a new key reads both again.
            return signed(disk.digest(content))
        return disk.digest(content)[:16]

    @contextmanager
    def watching(self, section: str | None, quarter: Quarter) -> Iterator[None]:
        """Stop if the section's files were written to after their digest was taken, whatever came of reading them."""
        try:
            yield
        finally:
            if section and (listed := self._listed.get((section, quarter))):
                now = {}
                with suppress(files.NoFiles, FileNotFoundError):
                    now = {path: disk.stamp(path) for path in files.files_of(self.study, section, quarter)}
                if now != {path: self._stamps[path] for path in listed}:
                    raise PetroError(
                        f"A file of [{section}] changed while it was being read, so nothing of it was stored. "
                        "Run again when the export has finished."
                    ) from None

    def own(self, step: Step, quarter: Quarter) -> dict[str, Any]:
        """The part of a recipe that does not depend on other tables or the encoder."""
        code, libraries = code_of(step)
        return {
            "table": step.name,
            "quarter": str(quarter),
            "settings": settings_of(step, self.study),
            "files": self.files(step.source, quarter) if step.source else None,
            "code": code,
            "libraries": libraries,
        }
