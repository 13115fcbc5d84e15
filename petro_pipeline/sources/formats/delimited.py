"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from petro_pipeline.sources.formats import text
from petro_pipeline.sources.formats.names import words
from petro_pipeline.sources.formats.sheet import (
    HEADER_WITHIN_ROWS,
    MAX_LINE_BYTES,
    Batch,
    Sheet,
    Unreadable,
    batches_of,
    find_header,
)

DELIMITERS = ("\t", ";", ",", "|")
SMALL_BLOCK = 9000
"""Up to this many characters, Python is done before Arrow has started."""
NO_AMOUNT = r"\b(id|nr|no|number|code|ports?|connector)\b"
csv.field_size_limit(2 * MAX_LINE_BYTES)


def _rows(blocks: Iterable[str], delimiter: str, line: int) -> Iterator[tuple[int, list[str]]]:
    """Rows with the line that each starts on, given the number of the first line."""
    ended = []

    def lines() -> Iterator[str]:
        for block in blocks:
            yield from io.StringIO(block)
        ended.append(True)

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    start = line
    unclosed = "line {:,} opens a quotation mark that is never closed. Close or remove it"
    try:
        for row in reader:
            # A field that swallows whole rows has lost its closing mark, and would hide them silently.
            swallowed = reader.line_num + line - start > 1 and any(
                cell.count("\n") and cell.count(delimiter) >= max(len(row) - 1, 2) * cell.count("\n") for cell in row
            )
            if ended or swallowed:
                raise Unreadable(unclosed.format(start))
            yield start, row
            start = line + reader.line_num
    except csv.Error:
        raise Unreadable(unclosed.format(start)) from None


def _unquoted(columns: list[pa.Array], marks: int) -> list[pa.Array] | None:
    """If each of the block's quotation marks is at one end of a value that has another at its other end."""
    found = []
    for column in columns:
        if (opens := pc.starts_with(column, '"')).true_count:
            quoted = pc.and_(pc.and_(opens, pc.ends_with(column, '"')), pc.greater(pc.binary_length(column), 1))
            inner = pc.binary_slice(column.view(pa.binary()), 1, -1).view(pa.string())
            column, marks = pc.if_else(quoted, inner, column), marks - 2 * quoted.true_count
        found.append(column)
    return None if marks else found


def _plain_block(block: str, delimiter: str, width: int, take: Sequence[int]) -> list[pa.Array] | None:
    """The columns of a block with one full row on every line, which Arrow reads ten times faster."""
    marks = block.count('"') if '"' in block else 0
    names, wanted = [str(n) for n in range(width)], list(range(width)) if marks else sorted(set(take))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block.encode()),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=4 * MAX_LINE_BYTES, use_threads=len(block) > MAX_LINE_BYTES
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, quote_char=False),
            pyarrow.csv.ConvertOptions(
                include_columns=[names[n] for n in wanted], column_types=dict.fromkeys(names, pa.string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.combine_chunks() for column in table.columns]
    if not (values := _unquoted(columns, marks) if marks else columns):
        return None
    blank = reduce(pc.and_, (pc.equal(pc.utf8_trim_whitespace(column), "") for column in values[:2]))
    return None if pc.any(blank).as_py() else [values[wanted.index(n)] for n in take]


def _slipped(header: Sequence[str], top: Sequence[Sequence[str]]) -> Callable[[Sequence[str]], bool]:
    """Tells whether a comma inside a number, as in 7,9, has pushed a row's empty last value past the header.

    Some programs end every row with a comma, which the first rows show unless each of them could hold such a number.
    """
    amounts = [n for n, name in enumerate(header) if not re.search(NO_AMOUNT, words(name))]

    def could_be_split(row: Sequence[str]) -> bool:
        has_points = any(re.fullmatch(r"\s*-?\d+\.\d+\s*", cell) for cell in row)
        pattern = r"\s*-?\d+,\d{3}\.\d+\s*" if has_points else r"\s*-?\d+,\d+\s*"
        return any(re.fullmatch(pattern, ",".join(row[n : n + 2])) for n in amounts)

    rows = [row for row in top if any(map(str.strip, row))]
    padding = min(map(len, rows), default=0)
    usual = padding if padding > len(header) and not all(map(could_be_split, rows)) else len(header)
    return lambda row: len(row) > usual and could_be_split(row)


def open_delimited(path: Path, encoding: str | None, wanted: Sequence[str]) -> list[Sheet]:
    encoding = encoding or text.encoding_of(path)
    top = list(islice(io.StringIO(next(text.blocks(path, encoding, MAX_LINE_BYTES), "")), HEADER_WITHIN_ROWS))

    def reading(delimiter: str) -> tuple[tuple[int, int], str, list[str], int, list[list[str]]]:
        reader = csv.reader(top, delimiter=delimiter, skipinitialspace=True)
        rows = [(row, reader.line_num) for row in reader] or [([], 0)]
        position, evidence = find_header([row for row, _ in rows], wanted)
        return evidence, delimiter, *rows[position], [row for row, _ in rows[position + 1 :]]

    readings = [reading(each) for each in DELIMITERS if any(each in line for line in top)]
    if all(evidence <= (1, 1) for evidence, *_ in readings):
        # It may be one column, whatever marks its values hold.
        readings.insert(0, reading(DELIMITERS[0]))
    _, delimiter, header, header_lines, below = max(readings, key=itemgetter(0))
    slipped = _slipped(header, below) if delimiter == "," else lambda row: False

    def read(take: Sequence[int]) -> Iterator[Batch]:
        blocks = text.blocks(path, encoding)
        first = next(blocks, "").split("\n", header_lines)[header_lines:]
        body, line = chain(first, blocks), header_lines + 1
        # A separator at the end of the header adds no column.
        width = max((n + 1 for n, name in enumerate(header) if name.strip()), default=0)
        for block in body:
            for_arrow = len(block) > SMALL_BLOCK and width == len(header)
            if columns := for_arrow and _plain_block(block, delimiter, width, take):
                size = len(columns[0])
                yield Batch(columns, np.arange(line, line + size), np.zeros(size, bool))
            elif '"' in block:
                # A value may run on into the next block.
                yield from batches_of(_rows(chain([block], body), delimiter, line), width, take, slipped)
            else:
                yield from batches_of(_rows([block], delimiter, line), width, take, slipped)
            line += block.count("\n")

    return [Sheet([name.strip() for name in header], read, delimiter=delimiter, encoding=encoding)]
