"""Sessions, meters and totals: the three ways in which a station's use can be given."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from petro_pipeline.errors import PetroError
from petro_pipeline.lake.database import BATCH_ROWS, connect, run_script
from petro_pipeline.lake.writing import Rows
from petro_pipeline.quarters import Quarter
from petro_pipeline.sources import files
from petro_pipeline.sources.byproducts import ACTIVITY, CARRIED
from petro_pipeline.sources.intake import Intake, judge
from petro_pipeline.sources.places import spellings
from petro_pipeline.sources.reader import Reader
from petro_pipeline.sources.wide import WideReader

HERE = Path(__file__).parent


@contextmanager
def _spooled(intake: Intake, reader: Reader, stations: pd.DataFrame | None) -> Iterator[duckdb.DuckDBPyConnection]:
    spool = intake.spool(reader.batches(), reader.schema)
    with connect(intake.scratch, {"spool": spool}, timezone=intake.study.timezone) as database:
        written = database.sql("SELECT DISTINCT station_id FROM spool").df()["station_id"]
        schema = pa.schema({"written": pa.string(), "station_id": pa.string()})
        database.register("spellings", pa.Table.from_pandas(spellings(written, stations), schema))
        yield database


def read_sessions(intake: Intake, stations: pd.DataFrame | None) -> Iterator[pa.RecordBatch]:
    study = intake.study
    if study.sessions is None:
        return
    own = files.find(study, "sessions", study.sessions.path, intake.quarter)
    beside = [path for path in files.adjoining(study, study.sessions.path, intake.quarter) if path not in own]
    reader = Reader("sessions", study.sessions, study.timezone, sorted(own + beside))
    with _spooled(intake, reader, stations) as database:
        if reader.labels and not reader.present & {"end", "duration"}:
            raise PetroError(
                f"{reader.labels[0]} has no column for end or duration, and [sessions] needs one. "
                'Name it with columns = { end = "..." }.'
            )
        limits: dict[str, Any] = {
            "max_kwh": study.limits.max_session_kwh,
            "max_kw": study.limits.max_session_kw,
        }
        adjoining = [n for n, path in enumerate(reader.origins) if path in beside]
        run_script(database, HERE / "sessions.sql", **intake.bounds, **limits, adjoining=adjoining)
        intake.account(database, "sessions", reader.labels)
        intake.save(ACTIVITY, database.sql("FROM activity ORDER BY ALL").to_arrow_table())
        intake.save(CARRIED, database.sql("FROM carried ORDER BY ALL").to_arrow_table())
        yield from database.sql("FROM sessions ORDER BY session").to_arrow_reader(BATCH_ROWS)


def read_meters(intake: Intake, stations: pd.DataFrame | None) -> Iterator[pa.RecordBatch]:
    meters = intake.study.meters
    if meters is None:
        return
    reader = intake.reader("meters", meters) if meters.path else WideReader(intake.study, meters, intake.quarter)
    with _spooled(intake, reader, stations) as database:
        if reader.labels and not reader.present & {"energy_kwh", "charging_hours"}:
            raise PetroError(
                f"{reader.labels[0]} has no column for energy_kwh or charging_hours, and [meters] needs one. "
                'Name it with columns = { energy_kwh = "..." }.'
            )
        run_script(database, HERE / "meters.sql", **intake.bounds)
        days = database.sql("SELECT DISTINCT day FROM activity ORDER BY day").df()["day"]
        if len(days) > 2 and (apart := days.diff().min().days) >= 7:
            raise PetroError(
                f"The readings of [meters] are {apart} or more days apart, so they cannot give daily features. "
                "Give readings at least daily, or a period's sums as [totals]."
            )
        intake.account(database, "meters", reader.labels)
        intake.save(ACTIVITY, database.sql("FROM activity ORDER BY ALL").to_arrow_table())
        yield from database.sql("FROM meters ORDER BY station_id, time").to_arrow_reader(BATCH_ROWS)


def read_totals(intake: Intake, stations: pd.DataFrame | None) -> Rows:
    totals = intake.study.totals
    if totals is None:
        return None
    reader = intake.reader("totals", totals)
    rows = reader.table().to_pandas()
    measures = [name for name in totals.optional if name in reader.present and rows[name].notna().any()]
    if len(rows) and not {"energy_kwh", "charging_hours"} & set(measures):
        raise PetroError(
            f"{reader.labels[0]} has no values for energy_kwh or charging_hours, and [totals] needs one. "
            'Name the column with columns = { energy_kwh = "..." }.'
        )
    known = rows["station_id"].map(spellings(rows["station_id"], stations).set_index("written")["station_id"])
    values = rows[measures]
    rows = rows.assign(station_id=known.fillna(rows["station_id"]))
    rows["outcome"] = judge(
        rows,
        other_quarter=pd.Series(intake.quarter not in (None, Quarter.of(totals.last_day)), rows.index),
        unknown_station=known.isna(),
        empty=values.isna().all(axis=1),
        bad_value=values[measures[:1]].isna().any(axis=1) | (np.isinf(values) | (values < 0)).any(axis=1),
        duplicate=rows.duplicated(["station_id", *measures]) & (values > 0).any(axis=1),
    )
    # A station on several different rows is one row for each of its chargers.
    kept = intake.kept("totals", reader.labels, rows).sort_values(["station_id", *measures])
    summed = kept.groupby("station_id", as_index=False)[measures].sum(min_count=1)
    return summed.assign(first_day=totals.first_day, last_day=totals.last_day)
