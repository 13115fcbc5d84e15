"""Which quarters a study's data covers."""

from collections import Counter
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.reading.wide import WideReader
from petro_pipeline.study import files
from petro_pipeline.study.quarters import Quarter, known_quarters
from petro_pipeline.study.study_file import Study


def _rows_by_day(study: Study) -> Counter[date]:
    readers = {}
    for section, column in (("sessions", "start"), ("meters", "time")):
        source = getattr(study, section)
        if source and source.path:
            readers[column] = Reader(section, source, study.timezone, files.find(study, section, source.path, None))
        elif source:
            readers[column] = WideReader(study, source, None)
    rows: Counter[date] = Counter()
    for column, reader in readers.items():
        by_day: dict[bool, Counter[date]] = {True: Counter(), False: Counter()}
        for batch in reader.batches():
            local = pc.local_timestamp(batch[column].drop_null().cast(pa.timestamp("us", study.timezone)))
            # A meter's reading at midnight may close the day before, so it counts only where all are at midnight.
            closing = pc.and_(pc.equal(local, pc.floor_temporal(local, unit="day")), column == "time")
            for kind, days in by_day.items():
                counts = pc.value_counts(local.filter(pc.equal(closing, kind)).cast(pa.date32()))
                days.update({entry["values"]: entry["counts"] for entry in counts.to_pylist()})
        rows += by_day[False] or by_day[True]
    return rows


def covered_quarters(study: Study) -> list[Quarter]:
    """Oldest first. A quarter that holds only a few stray rows is named and left out."""
    if study.simulation:
        return [Quarter.parse(study.simulation.quarter).shifted(n) for n in range(study.simulation.quarters)]
    if not (study.sessions or study.meters or study.totals):
        raise PetroError("The study has none of [sessions], [meters] and [totals], and needs one.")
    rows: Counter[Quarter] = Counter()
    days: Counter[Quarter] = Counter()
    for day, count in _rows_by_day(study).items():
        rows[Quarter.of(day)] += count
        days[Quarter.of(day)] += 1
    covered = {Quarter.of(study.totals.last_day)} if study.totals else set()
    for quarter in sorted(rows):
        if quarter in known_quarters() and (days[quarter] >= 7 or rows[quarter] >= max(rows.values()) / 50):
            covered.add(quarter)
        else:
            progress.say(f"{quarter} has only {rows[quarter]:,} stray rows, so it runs only if asked for by name.")
    if not covered:
        raise PetroError("No row of the study's sessions or meters has a readable time. `petro check` says more.")
    return sorted(covered)
