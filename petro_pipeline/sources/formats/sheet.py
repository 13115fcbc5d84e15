"""What every format is read into: a header, and batches of rows that know their line."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from petro_pipeline.sources.names import plain

MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 2**20
MAX_IN_MEMORY_BYTES = 2 * 2**30
"""For formats that are unpacked whole: workbooks, JSON documents and zipped shapefiles."""
HEADER_WITHIN_ROWS = 50
BATCH_CELLS = 4_000_000


class Unreadable(Exception):
    """Why a file cannot be read. The reader adds which file, as some names must not be shown."""


class Batch(NamedTuple):
    columns: list[pa.Array]
    lines: np.ndarray
    malformed: np.ndarray
    """Rows whose values cannot be matched to the header."""


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    read: Callable[[Sequence[int]], Iterator[Batch]]
    """Reads the columns at these positions. It can be called again."""
    name: str = ""
    crs: str | None = None
    delimiter: str | None = None
    ocpi: bool = False

    def __post_init__(self) -> None:
        if len(self.header) > MAX_COLUMNS:
            raise Unreadable(f"it has {len(self.header):,} columns, and the limit is {MAX_COLUMNS:,}")


def find_header(rows: Sequence[Sequence[str]], wanted: Iterable[str]) -> tuple[int, tuple[int, int]]:
    """Which of the first rows is the header, and how strong the evidence is.

    It is the row with most of the wanted names. With none to look for, as in a wide meter file, it is
    the row before the first that starts with a time, or else the first of the fullest rows.
    """
    names = {plain(name) for name in wanted}
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    matches = [len(names & {plain(cell) for cell in row}) for row in rows]
    if max(matches, default=0):
        best = matches.index(max(matches))
        return best, (matches[best], filled[best])
    wide = [n for n, count in enumerate(filled) if count >= max(filled) * 0.6]
    if not wide:
        return 0, (0, 0)
    for n, row in enumerate(rows):
        timed = row and re.match(r"\s*(\d+[-/.年]\w+[-/.月]\d+|\d{9}|\w+ \w+,? \d{4},? \d+:)", row[0])
        if timed and n in wide and (above := [m for m in range(n) if filled[m]]):
            # A row of units under the header repeats itself, and a header does not.
            header = max(above[-2:], key=lambda m: (len({cell.strip() for cell in rows[m]} - {""}), m))
            return header, (0, min(filled[header], filled[n]))
    return wide[0], (0, filled[wide[0]])


def batches_of(rows: Iterable[tuple[int, Sequence[str]]], width: int, take: Sequence[int]) -> Iterator[Batch]:
    """Numbered rows of text as batches. Empty rows are not rows, and short ones end in empty values."""
    filled = ((line, row) for line, row in rows if any(map(str.strip, row)))
    while chunk := list(islice(filled, max(1, BATCH_CELLS // 4 // max(width, 1)))):
        yield Batch(
            [pa.array([row[n] if n < len(row) else None for _, row in chunk], pa.string()) for n in take],
            np.array([line for line, _ in chunk]),
            np.array([any(map(str.strip, row[width:])) for _, row in chunk]),
        )


def numbered(batches: Iterable[Sequence[pa.Array]]) -> Iterator[Batch]:
    """Typed columns as batches, for formats that have records rather than lines."""
    first = 1
    for columns in batches:
        size = len(columns[0])
        yield Batch(list(columns), np.arange(first, first + size), np.zeros(size, bool))
        first += size
