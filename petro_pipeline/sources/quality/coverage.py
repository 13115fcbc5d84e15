"""Which quarters a study's data covers."""

from collections import Counter
from contextlib import suppress
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.lake.fingerprints import fingerprint
from petro_pipeline.runtime import disk, machine, progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.reading.parsed import as_batches, as_table
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.reading.wide import WideReader
from petro_pipeline.sources.totals import dated
from petro_pipeline.study import files
from petro_pipeline.study.quarters import Quarter, known_quarters
from petro_pipeline.study.study_file import DEMAND_SOURCES, Study

Sizes = dict[str, tuple[int, int, str]]
"""Each quarter's rows, its days that have any, and the first of those."""


def _rows_by_day(study: Study) -> Counter[date]:
    readers = []
    for section, column in (("sessions", "start"), ("meters", "time"), ("polls", "time")):
        source = getattr(study, section)
        if source and source.path:
            readers.append((column, Reader.of(study, section, source, None)))
        elif source:
            readers.append((column, WideReader(study, source, None)))
    rows: Counter[date] = Counter()
    if study.totals and not study.totals.last_day:
        reader, table = as_table(Reader.of(study, "totals", study.totals, None))
        periods = dated(reader, study.totals, table.to_pandas(date_as_object=False))
        rows.update(periods["last_day"].dropna().dt.date)
    for column, reader in readers:
        by_day: dict[bool, Counter[date]] = {True: Counter(), False: Counter()}
        for batch in as_batches(reader)[1]:
            local = pc.local_timestamp(batch[column].drop_null().cast(pa.timestamp("us", study.timezone)))
            # A meter's reading at midnight may close the day before, so it counts only where all are at midnight.
            closing = pc.and_(pc.equal(local, pc.floor_temporal(local, unit="day")), reader.section == "meters")
            for kind, days in by_day.items():
                counts = pc.value_counts(local.filter(pc.equal(closing, kind)).cast(pa.date32()))
                days.update({entry["values"]: entry["counts"] for entry in counts.to_pylist()})
        rows += by_day[False] or by_day[True]
    return rows


def _sizes(study: Study) -> Sizes:
    with progress.step("reading the files", progress.reading_seconds(files.sizes_of(study, *DEMAND_SOURCES))):
        by_day = _rows_by_day(study)
    sizes: Sizes = {}
    for day, count in sorted(by_day.items()):
        rows, days, first = sizes.get(quarter := str(Quarter.of(day)), (0, 0, str(day)))
        sizes[quarter] = rows + count, days + 1, first
    return sizes


def _remembered_sizes(study: Study, *, reread: bool) -> Sizes:
    note = machine.cache_folder() / "quarters" / disk.digest(study.file)[:16]
    if not reread:
        with suppress(OSError, ValueError, KeyError):
            return disk.read_json(note)["value"]
        return {}
    stamps = [(path, disk.stamp(path)) for name in DEMAND_SOURCES for path in files.files_of(study, name, None)]
    state = [stamps, study.model_dump(include={*DEMAND_SOURCES, "timezone"}), fingerprint(_sizes)]
    return disk.remembered(note, state, lambda: _sizes(study))


def first_days(study: Study) -> dict[str, str]:
    """Of each quarter, as the files were last found."""
    return {quarter: size[-1] for quarter, size in _remembered_sizes(study, reread=False).items()}


def covered_quarters(study: Study, *, reread: bool = True) -> list[Quarter]:
    """Oldest first. A quarter that holds only a few stray rows is named and left out.

    Files are parsed only when they have changed. Without `reread`, what was last found is taken even then.
    """
    if study.simulation:
        return [Quarter.parse(study.simulation.quarter).shifted(n) for n in range(study.simulation.quarters)]
    if not any(getattr(study, name) for name in DEMAND_SOURCES):
        raise PetroError("The study has none of [sessions], [meters], [polls] and [totals], and needs one.")
    sizes, known = _remembered_sizes(study, reread=reread), {str(quarter) for quarter in known_quarters()}
    covered = {Quarter.of(study.totals.last_day)} if study.totals and study.totals.last_day else set()
    for quarter, (rows, days, _) in sorted(sizes.items()):
        if quarter in known and (days >= 7 or rows >= max(most for most, *_ in sizes.values()) / 50):
            covered.add(Quarter.parse(quarter))
        elif reread:
            progress.say(f"{quarter} has only {rows:,} stray rows, so it runs only if asked for by name.")
    if not covered:
        raise PetroError("No row of the stations' use has a readable time. `petro check` says more.")
    return sorted(covered)
