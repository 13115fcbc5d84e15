"""Charging sessions."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from petro_pipeline.lake.database import BATCH_ROWS, run_script
from petro_pipeline.lake.side_files import ACTIVITY, CARRIED
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.quality.plausibility import refuse_impossible_unit
from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.spooling import spooled

HERE = Path(__file__).parent
# One of many files may hold only a failed try or two, which say nothing of its unit.
SIZES = """
    SELECT file, if(count(*) >= 3, median(energy_kwh), 0), max(energy_kwh) FROM spool
    WHERE energy_kwh > 0 AND isfinite(energy_kwh)
    GROUP BY file QUALIFY count(*) >= least(3, sum(count(*)) OVER ()) ORDER BY file
"""


def _about_ports(cut: int, hours: float, shared: int) -> Iterator[Note]:
    if cut:
        yield Note(
            "note",
            "ports",
            f"Sessions that ran on after the next one began at their port were ended there: {cut:,} in all. "
            f"That takes {hours:,.1f} connected hours away, and no energy.",
        )
    if shared:
        yield Note(
            "note",
            "ports",
            f"At {shared:,} ports, sessions overlap too often, or the station has too many ports, for the id to be one "
            "port, so they are kept as written. "
            "If port_id is a connector's number, list its charger's column with it.",
        )


def read_sessions(intake: Intake, stations: pd.DataFrame | None) -> Iterator[pa.RecordBatch]:
    study = intake.study
    if study.sessions is None:
        return
    reader, limits = intake.reader("sessions", study.sessions), study.limits
    with spooled(intake, reader, stations) as (reader, database):
        if reader.origins and not reader.present & {"end", "duration"}:
            raise PetroError(
                f"{reader.origins[0].label} has no column for end or duration, and [sessions] needs one. "
                'Name it with columns = { end = "..." }.'
            )
        sizes = database.sql(SIZES).fetchall()
        refuse_impossible_unit(reader, "energy_kwh", sizes, least=0.5, most=limits.max_session_kwh, each="a session")
        run_script(
            database, HERE / "session_verdicts.sql", max_kwh=limits.max_session_kwh, max_kw=limits.max_session_kw
        )
        overlaps = run_script(database, HERE / "session_ports.sql", **intake.bounds).fetchall()[0]
        intake.note(*_about_ports(*overlaps))
        run_script(database, HERE / "sessions.sql", **intake.bounds)
        intake.account(database, [reader])
        intake.save(ACTIVITY, database.sql("FROM activity ORDER BY ALL").to_arrow_table())
        intake.save(CARRIED, database.sql("FROM carried ORDER BY ALL").to_arrow_table())
        yield from database.sql("FROM sessions ORDER BY session").to_arrow_reader(BATCH_ROWS)
