"""Meter readings: of each interval's energy, or of a running register."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

from petro_pipeline.lake.database import BATCH_ROWS, run_script
from petro_pipeline.lake.side_files import ACTIVITY
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats import names
from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.quality.plausibility import HIGH_CODE, refuse_impossible_unit
from petro_pipeline.sources.reading.hardware import OVER_RATING
from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.reading.spooling import spooled
from petro_pipeline.sources.reading.wide import WideReader
from petro_pipeline.study.source_settings import Meters

HERE = Path(__file__).parent
SIZES = """
    SELECT file, median(energy_kwh / greatest(step / 3600, 1)), max(energy_kwh / least(step / 3600, 1))
    FROM verdicts WHERE verdict = 'kept' AND energy_kwh > 0 GROUP BY file HAVING count(*) >= 3 ORDER BY file
"""


def _date_by_start(intake: Intake, database: duckdb.DuckDBPyConnection, reader: Reader, meters: Meters) -> None:
    origins = list(enumerate(reader.origins))
    ending = run_script(
        database,
        HERE / "meter_times.sql",
        marks="start" if meters.readings == "register" else meters.marks,
        at_24=[n for n, origin in origins if origin.ends_at_24],
        local=[n for n, origin in origins if origin.in_local_time],
        named_so=[n for n, origin in origins if names.unit_in(origin.headings["time"], "end")],
    ).fetchall()
    if ending and not meters.marks:
        message = (
            f"The times of {reader.origins[ending[0][0]].label}{' and others' * (len(ending) > 1)} are read as the "
            'ends of their intervals, as they run to midnight or are named so. If not, set marks = "start".'
        )
        intake.note(Note("note", "times", message))


def _settle_readings(intake: Intake, database: duckdb.DuckDBPyConnection, reader: Reader, meters: Meters) -> None:
    """Take a register's differences; and stop where the readings are not what the study takes them for."""
    if meters.readings == "interval":
        return
    series = run_script(database, HERE / "meter_trends.sql").df()
    rises, falls = series["rises"].sum(), series["falls"].sum()
    if meters.readings is None:
        together = rises >= max(4, 5 * falls) or (not falls and series["stays_high"].any())
        climbing = series[series["climbs_alone"] | (together & (series["rises"] > 0))]
        for first in climbing[:1].itertuples():
            origin = reader.origins[first.file]
            raise PetroError(
                f"In {origin.label}, the readings of '{origin.headings['energy_kwh']}' at station {first.station_id} "
                f"keep rising, from {first.lowest:,.10g} to {first.highest:,.10g} kWh, as a running total does. Set "
                'readings = "register" under [meters], or "interval" if each is the energy of its own interval.'
            )
    elif series.empty or falls > max(4, rises / 2) or series["several"].any():
        found = f"they fall {falls:,} times and rise {rises:,} times" if len(series) else "none gives energy_kwh"
        if series["several"].any():
            found = 'a station has several at one time, so name each meter with columns = { port_id = "..." }'
        raise PetroError(f'[meters] has readings = "register", but they do not look like one running total: {found}.')
    elif leaps := run_script(database, HERE / "meter_registers.sql").fetchall()[0][0]:
        message = f"A register leaps to another level {leaps:,} times, as a new meter does. Each counts as no energy."
        intake.note(Note("warning", "energy", message))


def read_meters(intake: Intake, stations: pd.DataFrame | None) -> Iterator[pa.RecordBatch]:
    meters = intake.study.meters
    if meters is None:
        return
    reader = intake.reader("meters", meters) if meters.path else WideReader(intake.study, meters, intake.quarter)
    with spooled(intake, reader, stations) as (reader, database):
        if reader.origins and not reader.present & {"energy_kwh", "charging_hours"}:
            raise PetroError(
                f"{reader.origins[0].label} has no column for energy_kwh or charging_hours, and [meters] needs one. "
                'Name it with columns = { energy_kwh = "..." }.'
            )
        _date_by_start(intake, database, reader, meters)
        run_script(database, HERE / "meter_verdicts.sql", code=HIGH_CODE)
        _settle_readings(intake, database, reader, meters)
        refuse_impossible_unit(reader, "energy_kwh", database.sql(SIZES).fetchall(), least=1, most=2000, each="an hour")
        run_script(database, HERE / "meters.sql", over_rating=OVER_RATING, **intake.bounds)
        days = database.sql("SELECT DISTINCT time::DATE AS day FROM verdicts WHERE verdict = 'kept' ORDER BY day").df()
        if len(days) > 2 and (apart := days["day"].diff().min().days) >= 7:
            raise PetroError(
                f"The readings of [meters] are {apart} or more days apart, so they cannot give daily features. "
                "Give readings at least daily, or each period's sums as [totals]."
            )
        intake.account(database, [reader])
        intake.save(ACTIVITY, database.sql("FROM activity ORDER BY ALL").to_arrow_table())
        yield from database.sql("FROM meters ORDER BY station_id, time").to_arrow_reader(BATCH_ROWS)
