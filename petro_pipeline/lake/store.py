"""A study's folder in the lake: its versions, which of them are current, and who may write.

`lake.json` is the only file that decides anything. A version is moved into place whole and then
named there, so a writer that dies at any point leaves a lake that reads. All else that can change
(current/, reports/, versions.parquet) is derived from it and mended by the next writer.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from petro_pipeline.lake.version import DATA, DamagedFile, Version
from petro_pipeline.runtime import disk, progress
from petro_pipeline.runtime.errors import PetroError

FORMAT = 1
PAGES = {"report": "report.html", "study_report": "study.html"}


def slot(table: str, quarter: str) -> str:
    return f"{table}/{quarter}"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.scratch = self.folder / "work" / "scratch"
        self.checkpoints = self.folder / "work" / "checkpoints"
        self.embeddings = self.folder / "embeddings"
        self._read: dict[Path, Version] = {}
        self.manifest = self._read_manifest()

    @property
    def exists(self) -> bool:
        return (self.folder / "lake.json").exists()

    def _read_manifest(self) -> dict[str, Any]:
        path = self.folder / "lake.json"
        if not path.exists():
            return {"format": FORMAT, "study": {}, "current": {}, "outdated": {}}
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
        return manifest

    def save_manifest(self) -> None:
        if not self.exists or self.manifest != self._read_manifest():
            disk.write_json(self.folder / "lake.json", self.manifest)

    @contextmanager
    def locked(self, *, wait: bool = True) -> Iterator[None]:
        """Be the only writer. The system drops the lock when its process ends, however that happens."""
        made = [path for path in (self.folder, *self.folder.parents) if not path.exists()]
        lock = filelock.FileLock(self.folder / ".lock", thread_local=False)
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            if not wait:
                raise
            progress.say(f"Another run is writing {self.folder}. Waiting for it to finish.")
            lock.acquire()
        try:
            self.manifest = self._read_manifest()
            self._read.clear()
            for leftover in [self.scratch, *self.folder.rglob(f".*{disk.UNFINISHED}")]:
                disk.remove(leftover)
            yield
        finally:
            if not self.exists:
                # A first run that stored nothing leaves nothing.
                Path(lock.lock_file).unlink(missing_ok=True)
                with suppress(OSError):
                    for folder in made:
                        folder.rmdir()
            lock.release()

    @contextmanager
    def writing(self, *, wait: bool = True) -> Iterator[None]:
        """Hold the lock, with an empty `scratch` to work in."""
        with self.locked(wait=wait):
            try:
                self.scratch.mkdir(parents=True)
                yield
            finally:
                disk.remove(self.scratch)
                for folder in (self.checkpoints, self.scratch.parent):
                    with suppress(OSError):
                        folder.rmdir()

    def folder_of(self, table: str, quarter: str, version: str) -> Path:
        return self.folder / "tables" / table / quarter / version

    def read(self, folder: Path) -> Version:
        if folder not in self._read:
            self._read[folder] = Version.read(folder)
        return self._read[folder]

    def current(self, table: str, quarter: str) -> Version | None:
        version = self.manifest["current"].get(slot(table, quarter))
        return self.read(self.folder_of(table, quarter, version)) if version else None

    def versions(self) -> list[Version]:
        """Every stored version whose record can be read, oldest first."""
        found = []
        for folder in (self.folder / "tables").glob("*/*-Q?/[0-9a-f]*"):
            with suppress(DamagedFile):
                found.append(self.read(folder))
        return sorted(found, key=lambda version: version.record["created"])

    def currents(self) -> dict[str, Version]:
        named = self.manifest["current"]
        found = ((slot(version.table, version.quarter), version) for version in self.versions())
        return {name: version for name, version in found if named.get(name) == version.id}

    def stale(self) -> dict[str, str]:
        """Why each current version that is out of date is so, by table/quarter."""
        currents = self.currents()
        reasons = {name: reason for name, reason in self.manifest["outdated"].items() if name in currents}
        while True:
            before = len(reasons)
            for name, version in currents.items():
                for needed, content in version.recipe["inputs"].items():
                    now = currents[needed].content if needed in currents else None
                    # An earlier quarter is taken as it was stored, whether or not it is up to date.
                    if "/" in needed and (now != content or (needed in reasons and needed.endswith(version.quarter))):
                        reasons.setdefault(name, f"{needed} {'is stale' if now == content else 'changed'}")
            if len(reasons) == before:
                return reasons

    def commit(self, version: Version) -> Version:
        """Make a version current, moving it in from scratch if it is new."""
        target = self.folder_of(version.table, version.quarter, version.id)
        if version.folder != target:
            disk.flush(version.folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            version.folder.rename(target)
        stored = self.read(target)
        self.manifest["current"][slot(version.table, version.quarter)] = version.id
        self.manifest["outdated"].pop(slot(version.table, version.quarter), None)
        self.save_manifest()
        self.publish(stored)
        return stored

    def set_aside(self, folder: Path) -> None:
        """Move a damaged version out of the way, keeping what is left of it."""
        table, quarter, version = folder.parts[-3:]
        self._read.pop(folder, None)
        if self.manifest["current"].get(slot(table, quarter)) == version:
            (self.folder / "current" / table / f"{quarter}.parquet").unlink(missing_ok=True)
            del self.manifest["current"][slot(table, quarter)]
            self.save_manifest()
        if folder.exists():
            self.keep_damaged(folder, f"{table}-{quarter}-{version}")

    def keep_damaged(self, folder: Path, name: str) -> None:
        (self.folder / "damaged").mkdir(exist_ok=True)
        folder.rename(self.folder / "damaged" / f"{name}-{os.urandom(3).hex()}")

    def published_path(self, version: Version) -> Path:
        return self.folder / "current" / version.table / f"{version.quarter}.parquet"

    def is_published(self, version: Version) -> bool:
        target = self.published_path(version)
        if not target.exists() or not version.path.exists():
            return False
        return target.samefile(version.path) or disk.file_digest(target) == version.record["files"][DATA]

    def publish(self, version: Version) -> None:
        """Put a current version where the catalog's views and a person with a browser look for it."""
        target = self.published_path(version)
        if version.path.exists() and not self.is_published(version):
            with disk.whole(target) as draft:
                try:
                    os.link(version.path, draft)
                except OSError:
                    shutil.copyfile(version.path, draft)
        if version.table not in PAGES:
            return
        reports = self.folder / "reports" / version.quarter
        copies = {reports / name: version.folder / name for name in version.record["files"] if name != DATA}
        page = PAGES[version.table]
        copies[self.folder / page] = self.headline(version.table).folder / page
        for target, source in copies.items():
            if source.exists() and (not target.exists() or disk.file_digest(target) != disk.file_digest(source)):
                with disk.whole(target) as draft:
                    shutil.copyfile(source, draft)

    def _days_of_service(self, page: Version) -> int:
        import pyarrow.parquet as pq

        used = page.record["input_versions"].get(slot("station_days", page.quarter), "")
        with (
            suppress(OSError, ValueError),
            pq.ParquetFile(self.folder_of("station_days", page.quarter, used) / DATA) as file,
        ):
            return int(file.read(["days"])["days"].to_numpy().clip(max=92).sum())
        return 0

    def headline(self, table: str) -> Version:
        """The newest quarter's page, unless it rests on under half of the station-days of one of the three before."""
        pages = {page.quarter: page for page in self.currents().values() if page.table == table}
        days = {quarter: self._days_of_service(pages[quarter]) for quarter in sorted(pages)[-4:]}
        return pages[max(quarter for quarter in days if 2 * days[quarter] >= max(days.values()))]
