"""Vehicles in each cell on each day."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from petro_pipeline.features.shards import Shard, shards_of
from petro_pipeline.geo.grid import Grid
from petro_pipeline.lake.database import run_script
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.workers import Workers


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
    pieces = [partial(_count, shard, visits, grid.height, bands, clock) for shard in shards_of(traces, scratch)]
    return workers.map("counting traffic", pieces)
