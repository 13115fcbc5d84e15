"""Wide meter files, with time in the first column and then a column for each station, read as long ones."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats import naming
from petro_pipeline.sources.formats.names import plain, synonyms
from petro_pipeline.sources.formats.sheet import Batch
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.reading.sheets import sheets_of
from petro_pipeline.sources.values.numbers import as_text
from petro_pipeline.sources.values.opened import Opened
from petro_pipeline.study import files
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.source_settings import MEASURES, Meters
from petro_pipeline.study.study_file import Study

TIME_OF_DAY = r"^\d\d?:\d\d"


class WideReader(Reader):
    def __init__(self, study: Study, meters: Meters, quarter: Quarter | None) -> None:
        named = [(measure, paths) for measure in MEASURES if (paths := getattr(meters, measure))]
        found = [(measure, path) for measure, paths in named for path in files.to_read(study, "meters", paths, quarter)]
        super().__init__("meters", meters, study.timezone, [path for _, path in found])
        self.measures = [measure for measure, _ in found]

    def all_opened(self, only: Path | None = None) -> Iterator[Opened]:
        for measure, path, label in zip(self.measures, self.paths, self.file_labels(), strict=True):
            sheets = sheets_of(self.source, path, label, []) if only in (None, path) else []
            for sheet in sheets:
                names = [plain(name) for name in sheet.header]
                timed = [n for n, name in enumerate(names) if name in synonyms("time")][:1] or [0]
                with naming(label):
                    first = next(iter(sheet.read([1])), None) if len(names) > 2 else None
                if first and pc.any(pc.match_substring_regex(as_text(first.columns[0]), TIME_OF_DAY)).as_py():
                    timed = [0, 1]
                others = ("", *files.partitions_of(path))
                stations = [n for n, name in enumerate(sheet.header) if name not in others and n not in timed]
                where = f"{label}, sheet {sheet.name}" if len(sheets) > 1 else label
                if stations:
                    yield Opened(sheet, path, where, {"time": timed, measure: stations}, wide=True)
                elif len(sheets) == 1:
                    raise PetroError(f"{label} should have time in its first column and then a column a station.")

    def read(self, opened: Opened) -> Iterator[pa.RecordBatch]:
        (_, timed), (measure, stations) = opened.columns.items()
        ids = pa.array([opened.sheet.header[n] for n in stations])
        if len(ids.unique()) < len(ids):
            raise PetroError(f"{opened.label} has two columns for one station. Remove or rename one.")
        for batch in opened.sheet.read(timed + stations):
            row = np.tile(np.arange(len(batch.lines)), len(stations))
            cells = batch.columns[len(timed) :]
            if len({column.type for column in cells}) > 1:
                cells = [column.cast(pa.string()) for column in cells]
            when = self.convert(opened, {"time": batch.columns[: len(timed)]}, batch)
            typed = {name: column.take(row) for name, column in when.items()}
            typed |= self.converter.convert(opened, {measure: [pa.concat_arrays(cells)]})
            typed["station_id"] = ids.take(np.repeat(np.arange(len(stations)), len(batch.lines)))
            yield self.assemble(typed, Batch([], batch.lines[row], batch.malformed[row]))
