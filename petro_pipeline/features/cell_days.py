"""The regional features of every cell on every day."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from petro_pipeline.errors import PetroError
from petro_pipeline.features.layers import layer_values
from petro_pipeline.features.traffic import clock, count_traffic
from petro_pipeline.geo.grid import Grid
from petro_pipeline.lake.database import BATCH_ROWS, connect, pattern, run_script
from petro_pipeline.quarters import Quarter
from petro_pipeline.study import Study
from petro_pipeline.workers import Workers

NO_COUNTS = pa.schema(
    dict.fromkeys(("grid_row", "grid_col", "day_number", "vehicles", "low_battery"), pa.int32())
)


def cell_days(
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
        own = [name for name in ("traffic_volume", "poi_count", "low_battery_vehicles") if name in values]
        result = run_script(database, Path(__file__).with_name("cell_days.sql"), replaced=own)
        yield from result.to_arrow_reader(BATCH_ROWS)


def base_features(cell_days: Path, scratch: Path) -> list[str]:
    """The regional features that this study supplies: those of the prompts, the models and the ablation."""
    with connect(scratch, {"cell_days": cell_days}) as database:
        known = database.sql("SELECT count(COLUMNS(* EXCLUDE (quarter, cell_id, day))) FROM cell_days").df()
    if not (features := [str(name) for name in known.columns if known.at[0, name]]):
        raise PetroError(
            "The models need a regional feature, and the study supplies none for this quarter. "
            "Add [pois], [traces] or [[layers]], or stop at `--until station_labels`."
        )
    return features
