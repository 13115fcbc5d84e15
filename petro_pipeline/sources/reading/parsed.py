"""Lets one command parse a source's files once, however many quarters it reads from them.

What is parsed has not been vetted, and a slipped value could be a vehicle's id, so it does not outlast the command.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.lake.database import BATCH_ROWS
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.passing import passing_folder
from petro_pipeline.runtime.workers import read_ahead
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.values.pseudonyms import signed
from petro_pipeline.study.study_file import DEMAND_SOURCES


def _write(reader: Reader, path: Path) -> Path:
    with disk.whole(path, durable=False) as draft, pq.ParquetWriter(draft, reader.schema) as writer:
        for batch in read_ahead(reader.batches()):
            writer.write_batch(batch)
    return path


def _state_of(reader: Reader) -> str:
    paths = [*reader.paths, *(path for lookup in reader.lookups for path in lookup.paths)]
    settings = reader.source.model_dump(), reader.kinds, reader.converter.zones.local
    return disk.digest([settings, [(path, disk.stamp(path)) for path in paths]])


@dataclass
class Parses:
    folder: Path
    sections: set[str] = field(default_factory=lambda: {*DEMAND_SOURCES})
    _kept: dict[str, tuple[Reader, str, str]] = field(default_factory=dict)
    """By section: the reader that read it, the state of its files, and the pseudonyms' key."""

    def of(self, reader: Reader) -> tuple[Reader, Path]:
        path, state = self.folder / f"{reader.section}.parquet", _state_of(reader)
        first, then, key = self._kept.get(reader.section, (reader, None, None))
        if then == state and path.exists() and ("vehicle_id" not in first.present or key == signed("key")):
            return first, path
        _write(reader, path)
        self._kept[reader.section] = reader, state, signed("key") if "vehicle_id" in reader.present else ""
        return reader, path


_parses: ContextVar[Parses | None] = ContextVar("parses", default=None)


@contextmanager
def parsing_once(within: Path) -> Iterator[Parses]:
    with passing_folder(within) as folder:
        token = _parses.set(parses := Parses(folder))
        try:
            yield parses
        finally:
            _parses.reset(token)


def _kept(reader: Reader) -> tuple[Reader, Path] | None:
    return parses.of(reader) if (parses := _parses.get()) and reader.section in parses.sections else None


def as_file(reader: Reader, scratch: Path) -> tuple[Reader, Path]:
    """All its batches, with the reader that knows what was found in reading them."""
    return _kept(reader) or (reader, _write(reader, scratch / "spool.parquet"))


def _read(path: Path) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        yield from file.iter_batches(BATCH_ROWS)


def as_batches(reader: Reader) -> tuple[Reader, Iterable[pa.RecordBatch]]:
    """The same, for whoever needs no file."""
    return (kept[0], _read(kept[1])) if (kept := _kept(reader)) else (reader, reader.batches())


def as_table(reader: Reader) -> tuple[Reader, pa.Table]:
    reader, batches = as_batches(reader)
    return reader, pa.Table.from_batches(batches, reader.schema)
