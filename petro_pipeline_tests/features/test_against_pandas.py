import pandas as pd
import pytest

from benchmarks import polars_traces
from benchmarks.fleet import write_fleet
from benchmarks.plain_traces import traffic
from petro_pipeline.features import shards

COUNTS = (
    "SELECT grid_row AS row, grid_col AS col, day, traffic_volume, low_battery_vehicles FROM cell_days JOIN "
    "cells USING (cell_id) WHERE traffic_volume > 0 ORDER BY ALL"
)


@pytest.mark.parametrize("shard_fixes", [10**9, 20_000], ids=["one shard", "many"])
def test_the_sql_gives_the_traffic_of_plain_pandas(project, monkeypatch, shard_fixes):
    monkeypatch.setattr(shards, "SHARD_FIXES", shard_fixes)
    write_fleet(project.folder, 100_000, days=3)
    project.build("cell_days")
    expected = traffic(project.folder).merge(
        project.table("cells"), left_on=["row", "col"], right_on=["grid_row", "grid_col"]
    )
    with project.connect() as database:
        found = database.sql(COUNTS).df()
    assert project.ledger("traces")["jump"] > 0 and found["low_battery_vehicles"].sum() > 0
    pd.testing.assert_frame_equal(found, expected[found.columns], check_dtype=False)


def test_the_two_baselines_agree(tmp_path):
    write_fleet(tmp_path, 100_000, days=3)
    found = polars_traces.traffic(tmp_path).sort("row", "col", "day").to_pandas()
    pd.testing.assert_frame_equal(found, traffic(tmp_path), check_dtype=False)
