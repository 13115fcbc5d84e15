"""What a study puts into a table: settings, files and the encoder, each in a form that tells when it has changed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from petro_pipeline.lake.store import Store
from petro_pipeline.models.encoder.files import EncoderFiles, find_encoder
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.simulation import files as simulated
from petro_pipeline.sources.values.pseudonyms import PSEUDONYMIZED, signed
from petro_pipeline.study import files
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.source_settings import MEASURES, Files, Meters
from petro_pipeline.study.study_file import SOURCES, Study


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
    values |= {"joins": _without_paths(value.joins)} if isinstance(value, Files) else {}
    return {key: bool(each) if key in paths else each for key, each in values.items()}


def _key_of(section: Any, key: str) -> Any:
    return [getattr(each, key) for each in section] if isinstance(section, list) else section and getattr(section, key)


def settings_of(study: Study, names: Iterable[str]) -> dict[str, Any]:
    return to_jsonable_python({name: _without_paths(reduce(_key_of, name.split("."), study)) for name in names})


def only(study: Study, settings: tuple[str, ...]) -> Study:
    """The study with nothing but these settings, so that an asset cannot depend on one unnoticed."""

    def cut(section: Any, names: list[list[str]]) -> Any:
        if [] in names or section is None:
            return section
        if isinstance(section, list):
            return [cut(each, names) for each in section]
        copy = section.model_copy()
        for field in list(vars(copy)):
            if inner := [name[1:] for name in names if name[0] == field]:
                vars(copy)[field] = cut(vars(copy)[field], inner)
            else:
                del vars(copy)[field]
        return copy

    return cut(study, [name.split(".") for name in settings])


def stamps_of(study: Study) -> dict[str, tuple[int, ...]]:
    """For the study file and all that it names, without reading any."""
    found = [study.file] if study.file else []
    for section in SOURCES:
        with suppress(files.NoFiles):
            found += files.files_of(study, section, None)
    return {str(path): disk.stamp(path) for path in found if path.exists()}


class Ingredients:
    """Reads each file once."""

    def __init__(self, study: Study, store: Store) -> None:
        self.study, self.store = study, store
        self.state = disk.digest(stamps_of(study))[:16]
        """Changes whenever any of them might have."""
        self._digests: dict[Path, str] = {}
        self._stamps: dict[Path, tuple[int, ...]] = {}
        self._listed: dict[tuple[str, str], list[Path]] = {}

    @cached_property
    def encoder(self) -> EncoderFiles | None:
        """If it is at hand, and whole."""
        with suppress(PetroError):
            return self.find_encoder(download=False)
        return None

    def find_encoder(self, *, download: bool) -> EncoderFiles | None:
        self.encoder = find_encoder(self.study.encoder, self.study.folder, self.store.embeddings, download=download)
        return self.encoder

    def _digest(self, section: str, path: Path) -> str:
        if path not in self._digests:
            try:
                self._stamps[path] = disk.stamp(path)
                self._digests[path] = disk.remembered_digest(path)
            except OSError as error:
                # Its name may be a vehicle's.
                raise PetroError(f"A file of [{section}] cannot be read: {error.strerror}.") from None
        return self._digests[path]

    def _list(self, section: str, quarter: str) -> list[Path]:
        return files.files_of(self.study, section, Quarter.parse(quarter))

    def files(self, table: str, quarter: str) -> str | None:
        """A digest of the files that a table is read from, if it is."""
        if table in SOURCES and (table, quarter) not in self._listed:
            self._listed[table, quarter] = self._list(table, quarter)
        if simulated.supplies(self.study, table):
            content: Any = simulated.identity(self.study)
        elif paths := self._listed.get((table, quarter)):
            content = [files.labels(paths), [[self._digest(table, path), files.partitions_of(path)] for path in paths]]
        else:
            return None
        # Pseudonyms made under different keys do not match, so a new key reads them again.
        return signed(disk.digest(content)) if table in PSEUDONYMIZED else disk.digest(content)[:16]

    def file_sizes(self, table: str, quarter: str) -> list[int]:
        """Of the files whose digest has been taken."""
        return [self._stamps[path][1] for path in self._listed.get((table, quarter), ())]

    @contextmanager
    def watching(self, table: str, quarter: str) -> Iterator[None]:
        """Stop if the table's files were written to after their digest was taken, whatever came of reading them."""
        try:
            yield
        finally:
            if listed := self._listed.get((table, quarter)):
                now = {}
                with suppress(files.NoFiles, FileNotFoundError):
                    now = {path: disk.stamp(path) for path in self._list(table, quarter)}
                if now != {path: self._stamps[path] for path in listed}:
                    raise PetroError(
                        f"A file of [{table}] changed while it was being read, so nothing of it was stored. "
                        "Run again when the export has finished."
                    ) from None
