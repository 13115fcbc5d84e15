"""Sessions, meter readings and polls may be too many for memory, so they are judged in DuckDB from a file."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import pandas as pd
import pyarrow as pa

from petro_pipeline.lake.database import connect
from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.parsed import as_file
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.reading.station_ids import stations_meant
from petro_pipeline.study import files

SPELLINGS = pa.schema(dict.fromkeys(("written", "operator", "station_id"), pa.string()))
HARDWARE = pa.schema({"station_id": pa.string(), "site": pa.string(), "ports": pa.float64(), "power_kw": pa.float64()})


@contextmanager
def spooled(
    intake: Intake, reader: Reader, stations: pd.DataFrame | None
) -> Iterator[tuple[Reader, duckdb.DuckDBPyConnection]]:
    """A database with `spool`, `spellings` (what each id means), `hardware` and `origins` (facts about each file)."""
    reader, spool = as_file(reader, intake.scratch)
    with connect(intake.scratch, {"spool": spool}, timezone=intake.study.timezone) as database:
        ids = database.sql("SELECT station_id, operator, bool_or(scoped) AS scoped FROM spool GROUP BY ALL").df()
        ids = ids.assign(written=ids["station_id"], station_id=stations_meant(reader.section, ids, stations))
        database.register("spellings", pa.Table.from_pandas(ids.dropna(subset="station_id"), SPELLINGS))
        hardware = HARDWARE.empty_table() if stations is None else pa.Table.from_pandas(stations, HARDWARE)
        database.register("hardware", hardware)
        named = files.paths_of(intake.study, reader.section)
        own = {path for paths in named for path in files.find(intake.study, reader.section, paths, intake.quarter)}
        facts = {
            "file": pa.array(range(len(reader.origins)), pa.int32()),
            "of_another_quarter": pa.array([origin.path not in own for origin in reader.origins], pa.bool_()),
        }
        database.register("origins", pa.table(facts))
        yield reader, database
