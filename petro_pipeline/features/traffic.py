"""Vehicles in each cell on each day."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from petro_pipeline import disk
from petro_pipeline.features.shards import Shard, shards_of
from petro_pipeline.geo.grid import Grid
from petro_pipeline.lake.database import run_script
from petro_pipeline.quarters import Quarter
from petro_pipeline.workers import Workers

SLOT_SECONDS = 900


def clock(quarter: Quarter, timezone: str) -> pa.Table:
    """Each quarter of an hour with its local day and hour. Every zone's offset is a multiple of one."""
    since, until = (int(bound.timestamp()) // SLOT_SECONDS for bound in quarter.bounds(timezone))
    slot = np.arange(since, until)
    local = pd.to_datetime(slot * SLOT_SECONDS, unit="s", utc=True).tz_convert(timezone)
    day = local.tz_localize(None).to_numpy().astype("datetime64[D]")
    day_number = (day - np.datetime64(quarter.first_day)).astype(np.int16)
    return pa.table(
        {"slot": slot, "day": day, "day_number": day_number, "hour_slot": slot - local.minute // 15}
    )


def _count(shard: Shard, visits: Path, height: float, bands: pa.Table, clock: pa.Table) -> Path:
    path = shard.scratch / f"traffic-{shard.first}.parquet"
    with shard.connect({"visits": visits}, bands=bands, clock=clock) as database:
        counts = run_script(database, Path(__file__).with_name("traffic.sql"), height=height).to_arrow_table()
        with disk.whole(path, durable=False) as draft:
            database.from_arrow(counts).write_parquet(str(draft))
    return path


def count_traffic(
    traces: Path,
    visits: Path,
    cells: pd.DataFrame,
    grid: Grid,
    clock: pa.Table,
    scratch: Path,
    workers: Workers,
) -> list[Path]:
    """A file of counts for each shard. A vehicle is in one shard only, so the files add up."""
    rows = np.unique(cells["grid_row"]).astype(np.int32)
    bands = pa.table({"grid_row": rows, "width": grid.width(rows)})
    pieces = [
        partial(_count, shard, visits, grid.height, bands, clock) for shard in shards_of(traces, scratch)
    ]
    return workers.map("counting traffic", pieces)
