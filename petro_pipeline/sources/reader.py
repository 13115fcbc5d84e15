"""Reads a section's files into typed batches under our column names.

Columns that the study does not map never leave the reader, nor does a raw vehicle id.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.errors import PetroError
from petro_pipeline.source_settings import Source
from petro_pipeline.sources import files, names, times
from petro_pipeline.sources.columns import match_columns, missing_column
from petro_pipeline.sources.conversion import REPEATABLE, Converter, Opened
from petro_pipeline.sources.formats import naming, open_sheets
from petro_pipeline.sources.formats.sheet import Batch, Sheet
from petro_pipeline.sources.positions import PositionReader

TYPES = {"text": pa.string(), "time": times.INSTANT, "vehicle": pa.uint64(), "geometry": pa.binary()}


class Reader:
    """A batch's `file` number indexes `labels` and `origins`. `present` holds the columns that were found."""

    def __init__(
        self,
        section: str,
        source: Source,
        timezone: str,
        paths: list[Path],
        more: dict[str, str] | None = None,
    ) -> None:
        self.section, self.source, self.paths = section, source, paths
        self.kinds = source.required | source.optional | (more or {})
        self.mapping = {**source.columns, **getattr(source, "features", {})}
        self.labels: list[str] = []
        self.origins: list[Path] = []
        self.present: set[str] = set()
        self.converter = Converter(section, source, timezone, self.kinds, cache(self._orders_in_all_files))

    @property
    def schema(self) -> pa.Schema:
        fields = {name: TYPES.get(kind, pa.float64()) for name, kind in self.kinds.items()}
        fields |= {f"later_{REPEATABLE[self.section]}": times.INSTANT} if self.section in REPEATABLE else {}
        return pa.schema(fields | {"file": pa.int32(), "line": pa.int64(), "malformed": pa.bool_()})

    def _file_labels(self) -> list[str]:
        if self.section != "traces":
            return files.labels(self.paths)
        # Trace files are often named after their vehicle.
        return [f"trace file {n} of {len(self.paths)}" for n in range(1, len(self.paths) + 1)]

    def sheets_of(self, path: Path, label: str, wanted: list[str]) -> list[Sheet]:
        with naming(label):
            sheets = open_sheets(path, self.source.encoding, wanted)
        chosen = [sheet for sheet in sheets if not sheet.name or self.source.sheet in (None, sheet.name)]
        if sheets and not chosen:
            found = ", ".join(sheet.name for sheet in sheets)
            raise PetroError(f"{label} has no sheet or layer '{self.source.sheet}'. It has: {found}.")
        return [sheet for sheet in chosen if any(sheet.header)]

    def open(self, path: Path, label: str) -> list[Opened]:
        """The sheets of a file that have the columns. Others, such as a page of notes, are passed over."""
        theirs = [self.mapping.get(name, name) for name in self.kinds]
        wanted = [part for name in theirs for part in ([name] if isinstance(name, str) else name)]
        sheets, found, refusals = self.sheets_of(path, label, wanted), [], []
        for sheet in sheets:
            where = f"{label}, sheet {sheet.name}" if len(sheets) > 1 and self.section != "traces" else label
            columns = match_columns(sheet.header, list(self.kinds), self.mapping, where)
            lacking = [name for name in (*self.source.required, *self.mapping) if name not in columns]
            if lacking:
                name = lacking[0]
                error = missing_column(self.section, where, name, self.mapping.get(name, name), sheet.header)
                refusals.append((len(lacking), error, {*map(names.plain, sheet.header)} - {""}))
                continue
            if "end" in columns:
                columns.pop("duration", None)
            if self.section == "traces" and "vehicle_id" not in columns:
                ids = [name for name in sheet.header if names.plain(name) in (*names.synonyms("vehicle_id"), "id")]
                if ids:
                    raise missing_column(self.section, where, "vehicle_id", "vehicle_id", sheet.header)
            found.append(Opened(sheet, path, where, columns))
        if refusals and not found:
            raise min(refusals, key=lambda refusal: refusal[0])[1]
        for _, error, header in refusals:
            # Much the same header means more of the same data, which must not be passed over in silence.
            if len(header & {*map(names.plain, found[0].sheet.header)}) > 0.7 * len(found[0].sheet.header):
                raise PetroError(f'{error} Or choose one sheet, with sheet = "...".')
        return found

    def all_opened(self) -> Iterator[Opened]:
        for path, label in zip(self.paths, self._file_labels(), strict=True):
            yield from self.open(path, label)

    def batches(self) -> Iterator[pa.RecordBatch]:
        for opened in self.all_opened():
            self.labels.append(opened.label)
            self.origins.append(opened.path)
            self.present.update(opened.columns)
            take = [n for positions in opened.columns.values() for n in positions]
            positions = PositionReader(self.source.crs or opened.sheet.crs, self.section, opened.label)
            with naming(opened.label):
                for batch in opened.sheet.read(take):
                    raw = iter(batch.columns)
                    given = {name: [next(raw) for _ in at] for name, at in opened.columns.items()}
                    typed = self.converter.convert(opened, given)
                    if "lon" in typed:
                        typed |= positions.convert(typed)
                    if self.section == "traces" and "vehicle_id" not in typed:
                        stem = pa.array([self._vehicle_of(opened.path)])
                        typed["vehicle_id"] = pa.repeat(self.converter.pseudonyms(stem)[0], len(batch.lines))
                    yield self.assemble(typed, batch)
            positions.finish()

    def _vehicle_of(self, path: Path) -> str:
        """The file's name, or its folder's where every file has the same."""
        named_alike = len(self.paths) > 1 and all(other.name == path.name for other in self.paths)
        return path.parent.name if named_alike else path.name.partition(".")[0]

    def table(self) -> pa.Table:
        return pa.Table.from_batches(self.batches(), self.schema)

    def assemble(self, typed: dict[str, pa.Array], batch: Batch) -> pa.RecordBatch:
        size, schema = len(batch.lines), self.schema
        origin = {"file": np.full(size, len(self.labels) - 1, np.int32), "line": batch.lines}
        known = typed | origin | {"malformed": batch.malformed}
        if batch.malformed.any():
            # In a row whose values have slipped, any text could be a vehicle's id.
            texts = [name for name in typed if self.kinds.get(name) == "text"]
            known |= {name: pc.if_else(batch.malformed, None, typed[name]) for name in texts}
        return pa.record_batch([known.get(f.name, pa.nulls(size, f.type)) for f in schema], schema=schema)

    def _orders_in_all_files(self) -> set[str]:
        return {order for opened in self.all_opened() if (order := self.converter.order_in(opened))}
