"""A study's folder in the lake: its versions, which of them are current, and who may write.

`lake.json` is the only file that decides anything. A version is moved into place whole and then
named there, so a writer that dies at any point leaves a lake that reads. All else that can change
(current/, reports/, versions.csv) is derived from it and mended by the next writer.
"""

import os
import re
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from petro_pipeline.lake.version import DamagedFile, Version, slot
from petro_pipeline.runtime import disk, progress
from petro_pipeline.runtime.errors import PetroError

FORMAT = 2
LANES = {"planning": ".lock", "research": ".research.lock"}
"""One run at a time works in each, so a report need not wait for the research models."""


def _would_take(version: Version, other: Version) -> bool:
    """For a table that is made from however many quarters of another the lake holds."""
    table, after = version.recipe.get("follows", ("", ""))
    is_earlier = other.table == table and after < other.quarter < version.quarter
    return is_earlier or other.table in version.recipe.get("every_quarter_of", ())


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.work = self.folder / "work"
        self.scratch, self.staged, self.checkpoints = (
            self.work / name for name in ("scratch", "staged", "checkpoints")
        )
        self.reports = self.folder / "reports"
        self.embeddings = self.folder / "embeddings"
        self._read: dict[Path, Version] = {}
        self.manifest = self._read_manifest()

    @property
    def exists(self) -> bool:
        return (self.folder / "lake.json").exists()

    def _read_manifest(self) -> dict[str, Any]:
        path = self.folder / "lake.json"
        empty = {
            "format": FORMAT,
            "study": {},
            "current": {},
            "outdated": {},
            "archived": [],
            "checked": {},
            "rebuilt": {},
            "began": {},
        }
        if not path.exists():
            return empty
        try:
            manifest = disk.read_json(path)
            newer = manifest["format"] > FORMAT
        except (ValueError, KeyError, TypeError):
            raise PetroError(
                f"{path} is damaged. Restore it from a backup, or delete it and run again: the run finds "
                "the stored versions and makes them current."
            ) from None
        if newer:
            raise PetroError(
                f"{self.folder} has lake format {manifest['format']}, and this release reads up to format "
                f"{FORMAT}. Upgrade petro-pipeline."
            )
        return empty | manifest

    def save_manifest(self) -> None:
        if self.manifest != self._read_manifest():
            disk.write_json(self.folder / "lake.json", self.manifest)

    @contextmanager
    def _holding(self, lock_file: str, waiting: str = "") -> Iterator[None]:
        """The system drops a lock when its process ends, however that happens."""
        lock = filelock.FileLock(self.folder / lock_file, thread_local=False)
        try:
            lock.acquire(timeout=0 if waiting else -1)
        except filelock.Timeout:
            progress.say(waiting)
            lock.acquire()
        try:
            self.manifest = self._read_manifest()
            self._read = {folder: version for folder, version in self._read.items() if folder.exists()}
            yield
        finally:
            lock.release()

    @contextmanager
    def lane(self, name: str) -> Iterator[None]:
        """Be the only one to build this lane's tables. Its scratch is emptied before and after."""
        with self._holding(LANES[name], f"Another run is writing {self.folder}. Waiting for it to finish."):
            disk.remove(self.scratch / name)
            try:
                yield
            finally:
                disk.remove(self.scratch / name)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Be the only one, for a moment, to change `manifest` and what is derived from it."""
        with self._holding(".editing.lock"):
            yield
            self.save_manifest()

    def folder_of(self, table: str, quarter: str, version: str) -> Path:
        return self.folder / "tables" / table / quarter / version

    def read(self, folder: Path) -> Version:
        if folder not in self._read:
            self._read[folder] = Version.read(folder)
        return self._read[folder]

    def current(self, table: str, quarter: str) -> Version | None:
        version = self.manifest["current"].get(slot(table, quarter))
        return self.read(self.folder_of(table, quarter, version)) if version else None

    def _readable(self, folders: Iterable[Path]) -> list[Version]:
        found = []
        for folder in folders:
            with suppress(DamagedFile):
                found.append(self.read(folder))
        return sorted(found, key=lambda version: version.record["created"])

    def versions(self) -> list[Version]:
        """Every stored version whose record can be read, oldest first."""
        return self._readable((self.folder / "tables").glob("*/*/[0-9a-f]*"))

    def currents(self) -> dict[str, Version]:
        """Those whose record can be read, oldest first."""
        found = self._readable(self.folder / "tables" / name / each for name, each in self.manifest["current"].items())
        return {version.slot: version for version in found}

    def quarters(self) -> list[str]:
        """Those that have a current table."""
        return sorted({name[-7:] for name in self.manifest["current"] if re.search(r"/\d{4}-Q\d$", name)})

    def stale(self) -> dict[str, str]:
        """Why each current version that is out of date is so, by table/quarter."""
        currents = self.currents()
        reasons = {name: reason for name, reason in self.manifest["outdated"].items() if name in currents}
        while True:
            before = len(reasons)
            for name, version in currents.items():
                for needed, content in version.recipe["inputs"].items():
                    same = currents[needed].is_as_taken(content) if needed in currents else content is None
                    # Our own tables take an earlier quarter as it was stored, whether or not it is up to date.
                    inherits = needed in reasons and (needed.endswith(version.quarter) or version.is_users_own)
                    if "/" in needed and (inherits or not same):
                        reasons.setdefault(name, f"{needed} {'is stale' if same else 'changed'}")
                for other in currents.values() if version.recipe.keys() & {"every_quarter_of", "follows"} else ():
                    if _would_take(version, other) and other.slot not in version.recipe["inputs"]:
                        reasons.setdefault(name, f"{other.slot} is new")
            if len(reasons) == before:
                return reasons

    def find(self, table: str, quarter: str, version: str) -> Path | None:
        """The folder of a version that is stored or staged."""
        places = self.folder_of(table, quarter, version), self.staged / table / quarter / version
        return next((folder for folder in places if folder.exists()), None)

    def is_staged(self, version: Version) -> bool:
        return version.folder.is_relative_to(self.staged)

    def stage(self, version: Version) -> Version:
        """Keep a new version where no query sees it, and where a run that is tried again finds it."""
        if not version.folder.is_relative_to(self.scratch):
            return version
        disk.remove(place := self.staged / version.table / version.quarter)
        disk.flush(version.folder)
        place.mkdir(parents=True)
        return Version(version.folder.rename(place / version.id), version.record)

    def promote(self, versions: Collection[Version]) -> list[Version]:
        """Make these current, all at once. The caller is `editing`."""
        for version in versions:
            if not (target := self.folder_of(version.table, version.quarter, version.id)).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                version.folder.rename(target)
            disk.remove(self.staged / version.table / version.quarter)
            disk.remove(self.checkpoints / f"{version.table}-{version.id}")
            self.manifest["current"][version.slot] = version.id
            self.manifest["outdated"].pop(version.slot, None)
        self.manifest["format"] = FORMAT
        self.save_manifest()
        return [self.read(self.folder_of(version.table, version.quarter, version.id)) for version in versions]

    def remove_leftovers(self, older_than: float = 3600) -> None:
        """Drafts of writers that were killed. A young one may be another run's, at work."""
        for draft in list(self.folder.rglob(f".*{disk.UNFINISHED}")):
            with suppress(FileNotFoundError):
                if time.time() - draft.stat().st_mtime >= older_than:
                    disk.remove(draft)

    def set_aside(self, error: DamagedFile) -> None:
        """Move a damaged version out of the way, keeping what is left of it."""
        progress.say(f"{error.path} is damaged. It is moved to damaged/.")
        root = self.staged if error.path.is_relative_to(self.staged) else self.folder / "tables"
        table, quarter, version = error.path.relative_to(root).parts[:3]
        with self.editing():
            if root != self.staged and self.manifest["current"].get(slot(table, quarter)) == version:
                (self.folder / "current" / table / f"{quarter}.parquet").unlink(missing_ok=True)
                del self.manifest["current"][slot(table, quarter)]
                self.save_manifest()
            if (folder := root / table / quarter / version).exists():
                self._read.pop(folder, None)
                self.keep_damaged(folder, f"{table}-{quarter}-{version}")

    def keep_damaged(self, folder: Path, name: str) -> None:
        (self.folder / "damaged").mkdir(exist_ok=True)
        folder.rename(self.folder / "damaged" / f"{name}-{os.urandom(3).hex()}")
