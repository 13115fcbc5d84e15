"""Polls of a status feed: how many of a station's ports were in use at a moment."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from petro_pipeline.lake.database import BATCH_ROWS, run_script
from petro_pipeline.lake.side_files import ACTIVITY
from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.reading.hardware import OVER_RATING
from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.spooling import spooled

HERE = Path(__file__).parent


def polled_ports(intake: Intake, stations: pd.DataFrame) -> pd.Series:
    if not intake.study.polls or stations["ports"].notna().all():
        return pd.Series(dtype=float)
    with spooled(intake, intake.reader("polls", intake.study.polls), stations.assign(site=None)) as (_, database):
        return run_script(database, HERE / "polled_ports.sql", **intake.bounds).df().set_index("station_id")["ports"]


def read_polls(intake: Intake, stations: pd.DataFrame | None) -> Iterator[pa.RecordBatch]:
    if intake.study.polls is None:
        return
    with spooled(intake, intake.reader("polls", intake.study.polls), stations) as (reader, database):
        run_script(database, HERE / "polls.sql", over_rating=OVER_RATING, **intake.bounds)
        intake.account(database, [reader])
        hours = {hour for (hour,) in database.sql("SELECT DISTINCT hour(time) FROM polls").fetchall()}
        if hours and (unseen := ", ".join(f"{hour}:00" for hour in range(24) if hour not in hours)):
            said = f"[polls] has none in the hours from {unseen}. Those are taken to be like the others."
            intake.note(Note("note", "times", said))
        intake.save(ACTIVITY, database.sql("FROM activity ORDER BY ALL").to_arrow_table())
        yield from database.sql("FROM polls ORDER BY station_id, polled, time").to_arrow_reader(BATCH_ROWS)
