"""The regional features of every cell on every day."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from petro_pipeline.features.clock import clock
from petro_pipeline.features.layers import layer_values
from petro_pipeline.features.traffic import count_traffic
from petro_pipeline.geo.grid import Grid
from petro_pipeline.lake.database import BATCH_ROWS, connect, pattern, run_script
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.source_settings import prompt_features
from petro_pipeline.study.study_file import Study

NO_COUNTS = pa.schema(dict.fromkeys(("grid_row", "grid_col", "day_number", "vehicles", "low_battery"), pa.int32()))


def cell_features(
    study: Study,
    quarter: Quarter,
    cells: pd.DataFrame,
    layers: pd.DataFrame,
    tables: dict[str, Path],
    scratch: Path,
    workers: Workers,
) -> Iterator[pa.RecordBatch]:
    """`tables` are the files of traces, visits, pois and station_days."""
    grid, slots = Grid(study.grid.cell_m), clock(quarter, study.timezone)
    counts = count_traffic(tables["traces"], tables["visits"], cells, grid, slots, scratch, workers)
    prompted = [layer for layer in study.layers if layer.prompts]
    values = layer_values(prompted, layers, cells, grid, sites=False).assign(cell_id=cells["cell_id"])
    pois = pd.read_parquet(tables["pois"], columns=["lon", "lat"])
    row, col = grid.locate(pois["lon"], pois["lat"])
    named = {
        **tables,
        "cells": cells,
        "clock": slots,
        "layer_values": pa.Table.from_pandas(values, preserve_index=False),
        "pois": pa.table({"grid_row": row, "grid_col": col}),
    }
    with connect(scratch, named) as database:
        if counts:
            database.read_parquet([pattern(path) for path in counts]).create_view("counts")
        else:
            database.register("counts", NO_COUNTS.empty_table())
        # A layer may stand in for one of the three, as Hamburg's count of POIs does.
        result = run_script(database, Path(__file__).with_name("cell_days.sql"), replaced=prompt_features(prompted))
        yield from result.to_arrow_reader(BATCH_ROWS)
