"""A text file, packed or not, as blocks of whole lines."""

import gzip
import re
from collections.abc import Iterator
from functools import lru_cache
from io import BufferedIOBase
from pathlib import Path

import chardet

from petro_pipeline.sources.formats.sheet import MAX_LINE_BYTES, Unreadable

ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "gb18030", "big5hkscs", "cp932", "cp949"),
]
BETWEEN_VALUES = re.compile(rb'[,;"\t\r\n]|  +')
BLOCK = 2**23
MAX_PACKING_RATIO = 200
"""A gzip file may unpack to this many times its size, once it is past its first 256 MB."""
FREE_BYTES = 2**28
OVERPACKED = (
    f"it unpacks to over {MAX_PACKING_RATIO} times its size, which is the limit. If it is real data, unpack it first"
)


def _packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def refuse_if_overpacked(path: Path) -> None:
    """Judged on the first 256 MB, before any of it is parsed."""
    if _packed(path):
        with path.open("rb") as packed, gzip.open(packed) as file:
            if file.seek(FREE_BYTES) == FREE_BYTES > MAX_PACKING_RATIO * packed.tell():
                raise Unreadable(OVERPACKED)


@lru_cache(1)
def _detected(sample: bytes) -> str:
    found = chardet.detect(sample, include_encodings=ENCODINGS, no_match_encoding="utf-8", compat_names=False)
    return str(found["encoding"] or "utf-8")


def encoding_in(block: bytes) -> str:
    """chardet is shown only the values that are not ASCII, as digits and English headers drown a few names."""
    values = [block] if b"\0" in block else dict.fromkeys(BETWEEN_VALUES.split(block))
    sample = b" ".join(value for value in values if b"\0" in value or not value.isascii())
    return _detected(sample)


def encoding_of(path: Path) -> str:
    """Judged from the first stretch that is not plain ASCII."""
    file: BufferedIOBase
    with gzip.open(path) if _packed(path) else path.open("rb") as file:
        while (block := file.read(BLOCK // 8)).isascii() and block and b"\0" not in block:
            pass
        return encoding_in(block if b"\0" in block else block + file.readline(MAX_LINE_BYTES))


def _refuse_long_lines(block: str) -> None:
    start = 0
    while len(block) - start > MAX_LINE_BYTES:
        if not (start := block.rfind("\n", start, start + MAX_LINE_BYTES + 1) + 1):
            raise Unreadable(f"it has a line over the limit of {MAX_LINE_BYTES:,} characters")


def blocks(path: Path, encoding: str, size: int = BLOCK, *, lines: bool = True) -> Iterator[str]:
    """With `lines`, each block ends at a line's end, and every line ends in a bare line feed."""
    most = max(FREE_BYTES, MAX_PACKING_RATIO * path.stat().st_size)
    read = 0
    with (gzip.open if _packed(path) else open)(path, "rt", encoding=encoding) as file:
        while block := file.read(size):
            if lines:
                block += file.readline(MAX_LINE_BYTES + 1)
                _refuse_long_lines(block)
            yield block if read else block.removeprefix("\ufeff")
            read += len(block)
            if read > most:
                raise Unreadable(OVERPACKED)
