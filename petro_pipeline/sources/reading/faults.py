"""Says what is wrong with a faulty row: its value, its column, and what was expected."""

import numpy as np

from petro_pipeline.sources.formats import naming
from petro_pipeline.sources.reading.columns import position_of
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.values import numbers
from petro_pipeline.study import files
from petro_pipeline.study.source_settings import MEASURES

TIME = "a date and time from 2000 on, such as 2023-07-13 14:30"
EXPECTED: dict[str, tuple[tuple[str, ...], str]] = {
    "malformed_row": ((), "one value for each column; a number with a comma in it needs quotation marks"),
    "bad_time": (("start", "time", "month", "first_day", "last_day"), TIME),
    "no_end": (("end", "duration"), f"{TIME}, or a duration"),
    "end_before_start": (("start", "end", "duration"), "an end after the start"),
    "over_a_week": (("start", "end", "duration"), "a session of at most seven days"),
    "unknown_station": (("station_id", "operator"), "a station that [stations] lists"),
    "missing_id": (("station_id", "candidate_id", "vehicle_id"), "an id"),
    "missing_name": (("name",), "a name"),
    "not_a_polygon": ((), "a polygon"),
    "missing_energy": (("energy_kwh",), "an energy, as other rows have"),
    "energy_not_a_number": (("energy_kwh",), "a number"),
    "negative_energy": (("energy_kwh",), "0 or more"),
    "impossible_energy": (("energy_kwh",), "what a charger can give in that time; see energy_unit and [limits]"),
    "stray_reading": (("energy_kwh",), "a reading between the one before and the one after"),
    "overlapping_period": (("month", "first_day", "last_day"), "a period that overlaps no other of its station's"),
    "impossible_use": (("ports_in_use", "ports"), "at most twice the station's ports"),
    "bad_value": ((*MEASURES, "sessions", "ports_in_use"), "a number of 0 or more, and no code such as 9999"),
    "bad_position": (("lon", "lat"), "a longitude and a latitude on the globe, and not 0, 0"),
    "conflicting_position": (("lon", "lat"), "one place for each id; if operators share ids, name the column operator"),
    "jump": ((), "a fix that could be driven to"),
}
LONGEST_VALUE = 60


def _values(reader: Reader, file: int, line: int, station_id: str | None, ours: tuple[str, ...]) -> str:
    origin = reader.origins[file]
    opened = next(each for each in reader.all_opened(origin.path) if each.label == origin.label)
    header = opened.sheet.header
    wanted = [n for name in ours for n in opened.columns.get(name, ())]
    if opened.wide and "time" not in ours:
        if "station_id" in ours:
            return f"a column '{station_id}'"
        wanted = [n for n in wanted if header[n].casefold() == str(station_id).casefold()]
    own = header[: min(opened.sheet.lenders, default=None)]
    last = max(n for n, name in enumerate(own) if name and name not in files.partitions_of(opened.path))
    if any(n >= len(own) for n in wanted):
        # A joined value is usually lacking because its key found no row.
        keys = (position_of(name, own, origin.label) for join in reader.source.joins[:1] for name in join.on)
        wanted += [n for n in keys if n is not None and reader.section not in ("sessions", "traces")]
    with naming(origin.label):
        for batch in opened.sheet.read([*wanted, last]) if wanted else ():
            for row in np.flatnonzero(batch.lines == line)[:1]:
                if opened.sheet.delimiter and not batch.columns[-1][row].is_valid:
                    # What stands in a column of such a row may belong to another, and be a vehicle's id.
                    return "fewer values than columns"
                found = (numbers.as_text(column[row : row + 1])[0].as_py() for column in batch.columns)
                return ", ".join(
                    f"{repr(value[:LONGEST_VALUE]) if value else 'nothing'} in column '{header[n]}'"
                    for n, value in dict(zip(wanted, found, strict=False)).items()
                )
    return ""


def describe(origin: tuple[Reader, int], line: int, station_id: str | None, outcome: str) -> str:
    """`origin` is a reader, and the number of one of its files."""
    (reader, file), (ours, expected) = origin, EXPECTED[outcome]
    if outcome == "bad_time" and reader.section in ("stations", "totals"):
        expected = (
            "a month such as 2023-07 or Jul 2023" if "month" in reader.present else "a first day, and a later last"
        )
    found = _values(reader, file, line, station_id, ours) if ours else ""
    found = "more values than columns" if outcome == "malformed_row" else found
    return f"first in {reader.origins[file].label}, line {line}: {f'found {found}, ' * bool(found)}expected {expected}"
