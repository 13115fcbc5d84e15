"""Visits to chargers, found in the traces."""

from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from petro_pipeline.features.shards import Shard, shards_of
from petro_pipeline.lake.database import connect, run_script
from petro_pipeline.runtime.workers import Workers

MOSTLY_SHARED = """
    SELECT 2 * count(*) FILTER (vehicle_id IN (SELECT vehicle_id FROM sessions)) >= count(*)
    FROM (SELECT DISTINCT vehicle_id FROM traces)
"""


def _visits_in(shard: Shard, sessions: Path, stations: pd.DataFrame, shared: bool) -> pa.Table:
    with shard.connect({"sessions": sessions}, stations=stations) as database:
        return run_script(database, Path(__file__).with_name("visits.sql"), ids_are_shared=shared).to_arrow_table()


def find_visits(
    traces: Path, sessions: Path, stations: pd.DataFrame, scratch: Path, workers: Workers
) -> list[pa.Table]:
    if not (shards := shards_of(traces, scratch)):
        return []
    # Sorted by vehicle, so that each shard reads only its own part.
    traced = scratch / "traced_sessions.parquet"
    with connect(scratch, {"traces": traces, "sessions": sessions}) as database:
        run_script(database, Path(__file__).with_name("traced_sessions.sql")).write_parquet(str(traced))
        # A few matching ids do not show that a vehicle with no session never charged.
        ((shared,),) = database.sql(MOSTLY_SHARED).fetchall()
    pieces = [partial(_visits_in, shard, traced, stations[["station_id", "lon", "lat"]], shared) for shard in shards]
    return workers.map("finding visits", pieces)
