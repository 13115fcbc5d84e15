"""Zip files, which workbooks are too."""

import zipfile
from pathlib import Path

from petro_pipeline.sources.formats.sheet import MAX_IN_MEMORY_BYTES, Unreadable


def open_archive(path: Path) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(path)
    unpacked = sum(member.file_size for member in archive.infolist())
    locked = any(member.flag_bits & 1 for member in archive.infolist())
    if locked or unpacked > MAX_IN_MEMORY_BYTES:
        archive.close()
        raise Unreadable(
            "it is protected by a password. Unpack it first"
            if locked
            else f"it unpacks to {unpacked / 2**30:.1f} GB, and the limit is {MAX_IN_MEMORY_BYTES // 2**30}. "
            "Split it, or save it as CSV"
        )
    return archive
