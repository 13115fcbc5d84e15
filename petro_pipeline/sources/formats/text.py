"""A text file, packed or not, as blocks of whole lines."""

import gzip
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

import chardet

from petro_pipeline.sources.formats.sheet import MAX_LINE_BYTES, Unreadable

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]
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


def encoding_of(path: Path) -> str:
    file: BufferedIOBase
    with gzip.open(path) if _packed(path) else path.open("rb") as file:
        sample = file.read(BLOCK)
    found = chardet.detect(sample, max_bytes=BLOCK, include_encodings=ENCODINGS, no_match_encoding="utf-8")
    return found["encoding"] or "utf-8"


def blocks(path: Path, encoding: str, size: int = BLOCK, *, lines: bool = True) -> Iterator[str]:
    """With `lines`, each block ends at a line's end, and every line ends in a bare line feed."""
    most = max(FREE_BYTES, MAX_PACKING_RATIO * path.stat().st_size)
    read = 0
    with (gzip.open if _packed(path) else open)(path, "rt", encoding=encoding) as file:
        while block := file.read(size):
            if lines:
                block += file.readline(MAX_LINE_BYTES)
                stride = MAX_LINE_BYTES // 2
                for start in range(0, len(block) - MAX_LINE_BYTES, stride):
                    if block.find("\n", start, start + MAX_LINE_BYTES) < 0:
                        raise Unreadable(f"it has a line over the limit of {MAX_LINE_BYTES:,} characters")
            yield block if read else block.removeprefix("\ufeff")
            read += len(block)
            if read > most:
                raise Unreadable(OVERPACKED)
