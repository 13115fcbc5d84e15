"""Folders for what must not outlast a command."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from petro_pipeline.runtime import disk

_ours: set[Path] = set()


def _lock_of(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder.with_suffix(".lock"), timeout=0, thread_local=False)


def clear_abandoned(within: Path) -> None:
    """Those of processes that were killed, whose locks the system has dropped."""
    for folder in within.glob("*.passing"):
        with suppress(filelock.Timeout), _lock_of(folder):
            disk.remove(folder)
            disk.remove(folder.with_suffix(".lock"))


def private_folder() -> Path:
    """Outside any lake. Whoever asks for one clears it, unless the command is stopped first."""
    _ours.add(folder := Path(tempfile.mkdtemp(prefix="petro-")))
    return folder


def clear(folder: Path) -> None:
    disk.remove(folder)
    _ours.discard(folder)


def clear_ours() -> None:
    for folder in list(_ours):
        clear(folder)


@contextmanager
def passing_folder(within: Path) -> Iterator[Path]:
    clear_abandoned(within)
    with _lock_of(folder := within / f"{uuid.uuid4().hex}.passing"):
        try:
            _ours.add(folder)
            folder.mkdir()
            yield folder
        finally:
            clear(folder)
            disk.remove(folder.with_suffix(".lock"))
