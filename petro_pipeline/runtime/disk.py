"""Writes that happen whole or not at all, and digests that tell when content has changed."""

import errno
import filecmp
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from petro_pipeline.runtime import machine

UNFINISHED = ".unfinished"
LARGE_FILE = 2**25


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digests_in(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in files}


def flush(path: Path) -> None:
    """Push a file, or a folder and all that it holds, to the disk."""
    for item in [*path.rglob("*"), path] if path.is_dir() else [path]:
        descriptor = os.open(item, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def is_full(error: BaseException) -> bool:
    """Whether an error, from the system or from a library, means that there is no room to write."""
    named = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    # Dagster's history is in SQLite, which may meet a full disk as a write that fails.
    sqlite = getattr(getattr(error, "orig", error), "sqlite_errorname", "")
    named = named or sqlite in ("SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_WRITE")
    return named or any(words in str(error) for words in ("No space left on device", "disk is full", "File too large"))


def stamp(path: Path) -> tuple[int, ...]:
    """Changes whenever the file is written, even with what it held before."""
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def whole(target: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a path to write a file or folder at, which then takes the target's name in one step.

    A folder that another process finished first is left as it is. Scratch need not be `durable`.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")
    try:
        yield draft
        if durable:
            flush(draft)
        if not target.is_dir():
            draft.replace(target)
    finally:
        remove(draft)


def write_if_changed(target: Path, content: bytes) -> None:
    if not target.exists() or target.read_bytes() != content:
        with whole(target) as draft:
            draft.write_bytes(content)


def copy_if_changed(source: Path, target: Path) -> None:
    """Copies keep their source's time, so one that is as it was is not read."""
    if not target.exists() or not filecmp.cmp(source, target):
        with whole(target) as draft:
            shutil.copy2(source, draft)


def write_json(target: Path, value: Any, indent: int | None = 1) -> None:
    with whole(target) as draft:
        draft.write_text(json.dumps(value, indent=indent, sort_keys=True, default=str), encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def remembered(note: Path, state: Any, find: Callable[[], Any]) -> Any:
    """What `find` gave when it was last called in this state. Keeping the note is never a reason to fail."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (kept := read_json(note))["state"] == digest(state):
            return kept["value"]
    value = find()
    with suppress(OSError):
        write_json(note, {"state": digest(state), "value": value}, indent=None)
    return value


def remembered_digest(path: Path) -> str:
    """A large file is hashed again only if the system has recorded a change to it."""
    if path.stat().st_size < LARGE_FILE:
        return file_digest(path)
    return remembered(
        machine.cache_folder() / "digests" / digest(path.resolve()), stamp(path), lambda: file_digest(path)
    )
