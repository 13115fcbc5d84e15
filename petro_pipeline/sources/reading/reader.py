"""Reads a section's files into typed batches under our column names.

Columns that the study does not map never leave the reader, nor does a raw vehicle id.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.runtime import progress
from petro_pipeline.sources.formats import naming
from petro_pipeline.sources.formats.sheet import Batch
from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.reading.columns import position_of
from petro_pipeline.sources.reading.joins import Lookup
from petro_pipeline.sources.reading.matching import Matcher
from petro_pipeline.sources.reading.sheets import rows_wanted
from petro_pipeline.sources.values import numbers, times
from petro_pipeline.sources.values.conversion import PERIODS, REPEATABLE, Converter
from petro_pipeline.sources.values.opened import Opened, Origin
from petro_pipeline.sources.values.positions import PositionReader
from petro_pipeline.sources.values.pseudonyms import pseudonym_of
from petro_pipeline.sources.values.unread import Unread
from petro_pipeline.sources.values.zones import Zones
from petro_pipeline.study import files
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.source_settings import Source
from petro_pipeline.study.study_file import Study

TYPES = {
    **dict.fromkeys(("text", "label", "attribute"), pa.string()),
    "time": times.INSTANT,
    **dict.fromkeys(PERIODS, pa.date32()),
    "yes_no": pa.bool_(),
    "vehicle": pa.uint64(),
    "geometry": pa.binary(),
}
SHOWN_TEXT = ("name", "category", "station_id", "candidate_id", "operator")
NAMELESS = re.compile(r"(?i)part-.*|(data|chunk|day)[-_ ]?\d+|20\d\d[-_]?[01]\d[-_]?[0-3]\d|20\d\d-[01]\d")
"""File names that tell of a date or a piece, and not of a vehicle."""
FEWEST_ROWS = 20_000
Given = dict[str, list[pa.Array]]


def _has_value(column: pa.Array) -> pa.Array:
    return numbers.known(numbers.as_text(column)).is_valid()


class Reader:
    """A batch's `file` number indexes `origins`. `present` holds the columns that were found."""

    def __init__(
        self,
        section: str,
        source: Source,
        timezone: str,
        paths: list[Path],
        more: dict[str, str] | None = None,
        lookups: Sequence[Lookup] = (),
    ) -> None:
        self.section, self.source, self.paths, self.lookups = section, source, paths, lookups
        self.kinds = source.required | source.optional | source.from_ocpi | (more or {})
        self.origins: list[Origin] = []
        self.present: set[str] = set()
        self.filtered: list[tuple[int, float | None]] = []
        """The rows and the energy that `where` has left out, batch by batch."""
        self.unread = Unread(section, list(getattr(source, "features", ())))
        zones = Zones(section, source, timezone)
        self.converter = Converter(section, source, zones, self.kinds, cache(self._orders_in_all_files))

    @classmethod
    def of(
        cls,
        study: Study,
        section: str,
        source: Source,
        quarter: Quarter | None,
        more: dict[str, str] | None = None,
        *,
        across_quarters: bool = True,
    ) -> Reader:
        paths = (files.to_read if across_quarters else files.find)(study, section, source.path, quarter)
        return cls(section, source, study.timezone, paths, more, Lookup.all_of(study, section, source, quarter))

    @cached_property
    def schema(self) -> pa.Schema:
        fields = {name: TYPES.get(kind, pa.float64()) for name, kind in self.kinds.items()}
        fields |= {f"{name}_by": pa.date32() for name, kind in self.kinds.items() if kind in PERIODS}
        fields |= {f"later_{REPEATABLE[self.section]}": times.INSTANT} if self.section in REPEATABLE else {}
        fields |= {"scoped": pa.bool_()} if "operator" in self.kinds else {}
        fields |= {"blank": pa.bool_()} if self.section == "sessions" else {}
        return pa.schema(fields | {"file": pa.int32(), "line": pa.int64(), "malformed": pa.bool_()})

    def notes(self) -> list[Note]:
        return [*self.unread.notes(), *(note for lookup in self.lookups for note in lookup.notes())]

    def file_labels(self) -> list[str]:
        # Trace files are often named after their vehicle, and so may be the folders of a partitioned data set.
        partitioned = self.section == "sessions" and any(map(files.partitions_of, self.paths))
        if self.section == "traces" or partitioned:
            return [f"{self.section[:-1]} file {n} of {len(self.paths)}" for n in range(1, len(self.paths) + 1)]
        return files.labels(self.paths)

    def all_opened(self, only: Path | None = None) -> Iterator[Opened]:
        matcher = Matcher(self.section, self.source, self.kinds, self.lookups)
        for path, label in zip(self.paths, self.file_labels(), strict=True):
            if only in (None, path):
                yield from matcher.open(path, label)

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Small files' rows go on together."""
        waiting, rows = [], 0
        for batch in self._file_by_file():
            waiting.append(batch)
            if (rows := rows + len(batch)) >= FEWEST_ROWS:
                yield pa.concat_batches(waiting) if len(waiting) > 1 else batch
                waiting, rows = [], 0
        if waiting:
            yield pa.concat_batches(waiting)

    def _file_by_file(self) -> Iterator[pa.RecordBatch]:
        label, before = f"files of [{self.section}]", {path: n for n, path in enumerate(self.paths)}
        for opened in self.all_opened():
            progress.listener().count(label, before[opened.path], len(before))
            headings = {name: opened.heading(name) for name in opened.columns}
            self.origins.append(Origin(opened.path, opened.label, headings, opened.sheet.encoding))
            self.present.update(opened.columns)
            with naming(opened.label):
                yield from self.read(opened)
        progress.listener().count(label, len(before), len(before))
        self.converter.zones.finish()

    def read(self, opened: Opened) -> Iterator[pa.RecordBatch]:
        positions = PositionReader(self.source.crs, opened.sheet.crs, self.section, opened.label)
        for given, batch in self._chosen_rows(opened):
            typed = self.convert(opened, given, batch)
            if "lon" in typed:
                typed |= positions.convert(typed)
            if self.section == "traces" and "vehicle_id" not in typed:
                name = opened.path.parent.name if self._folders_name_vehicles else opened.path.name.partition(".")[0]
                typed["vehicle_id"] = pa.array(np.full(len(batch.lines), pseudonym_of(name, self.converter.key), "u8"))
            if self.section == "sessions" and typed["start"].null_count:
                timed = [_has_value(given[name][0]) for name in ("start", "end") if name in given]
                typed["blank"] = pa.array(~np.any(timed, axis=0))
            if "scoped" in self.schema.names:
                typed["scoped"] = pa.repeat(bool(opened.sheet.standard), len(batch.lines))
            yield self.assemble(typed, batch)
        positions.finish()

    def _chosen_rows(self, opened: Opened) -> Iterator[tuple[Given, Batch]]:
        """Each of our columns as it is written, in the rows that `where` asks for."""
        take = [n for positions in opened.columns.values() for n in positions]
        take += [position_of(name, opened.sheet.header, opened.label) or 0 for name in self.source.where]
        for batch in opened.sheet.read(take):
            raw = iter(batch.columns)
            given = {name: [next(raw) for _ in at] for name, at in opened.columns.items()}
            if not (chosen := rows_wanted(self.source, list(raw), len(batch.lines)) | batch.malformed).all():
                left = {"energy_kwh": [part.filter(~chosen) for part in given.get("energy_kwh", ())]}
                energy = (
                    self.converter.convert(opened, left)["energy_kwh"] if left["energy_kwh"] else pa.nulls(0, "double")
                )
                self.filtered.append((int((~chosen).sum()), pc.sum(energy.filter(pc.is_finite(energy))).as_py()))
                given = {name: [part.filter(chosen) for part in parts] for name, parts in given.items()}
                batch = Batch([], batch.lines[chosen], batch.malformed[chosen])
            if chosen.any():
                yield given, batch

    def convert(self, opened: Opened, given: Given, batch: Batch) -> dict[str, pa.Array]:
        if batch.malformed.any():
            # In a row whose values have slipped, any of them could be a vehicle's id.
            slipped = [name for name in given if self.kinds[name] not in ("time", "energy")]
            given = given | {
                name: [pc.if_else(batch.malformed, None, each) for each in given[name]] for name in slipped
            }
        typed, origin = self.converter.convert(opened, given), self.origins[-1]
        if origin.encoding and not origin.sample:
            texts = [pa.array(opened.sheet.header), *(typed[name] for name in SHOWN_TEXT if name in typed)]
            foreign = pa.chunked_array([text.filter(pc.invert(pc.string_is_ascii(text))) for text in texts[::-1]])
            origin.sample = foreign[0].as_py() if len(foreign) else None
        if self.section == "meters":
            time = times.joined(given["time"])
            origin.in_local_time = origin.in_local_time or self.converter.zones.are_local(opened, "time", time)
            if pa.types.is_string(time.type):
                origin.ends_at_24 |= bool(pc.any(pc.match_substring_regex(time, r"[\sT]24:00")).as_py())
        return typed | self.unread.sift(opened, given, typed, batch.lines)

    @cached_property
    def _folders_name_vehicles(self) -> bool:
        stems = {path.name.partition(".")[0] for path in self.paths}
        return len(self.paths) > 1 and (len(stems) == 1 or all(map(NAMELESS.fullmatch, stems)))

    def table(self) -> pa.Table:
        return pa.Table.from_batches(self.batches(), self.schema)

    def assemble(self, typed: dict[str, pa.Array], batch: Batch) -> pa.RecordBatch:
        size = len(batch.lines)
        origin = {"file": np.full(size, len(self.origins) - 1, np.int32), "line": batch.lines}
        known = typed | origin | {"malformed": batch.malformed}
        columns = [known[each.name] if each.name in known else pa.nulls(size, each.type) for each in self.schema]
        return pa.record_batch(columns, schema=self.schema)

    def _orders_in_all_files(self) -> set[str]:
        return {order for opened in self.all_opened() if (order := self.converter.order_in(opened))}
