from datetime import date

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from petro_pipeline.lake.checks import check_table
from petro_pipeline.lake.database import BATCH_ROWS
from petro_pipeline.lake.schema import DAY, SPAN, integer, number, table, text
from petro_pipeline.lake.writing import write_rows

TABLE = table("t", "thing", "a b", text("a", ""), text("b", "", "x", "y"), number("share", "", 0, 1))
GOOD = {"a": ["2", "1", "1"], "b": ["x", "y", "x"], "share": [0, 0.5, 1], "unmapped": [1, 2, 3]}


@pytest.mark.parametrize(
    ("change", "failing"),
    [
        ({}, []),
        ({"b": ["x", "y", "y"]}, ["keys"]),
        ({"a": [None, "1", "1"]}, ["keys"]),
        ({"share": [0, None, 1]}, ["types"]),
        ({"share": [0, 1.5, 1]}, ["ranges"]),
        ({"b": ["x", "z", "x"]}, ["ranges"]),
    ],
)
def test_each_check_catches_its_fault(tmp_path, change, failing):
    write_rows(TABLE, pd.DataFrame(GOOD | change), "2023-Q3", tmp_path / "t.parquet")
    assert pq.read_schema(tmp_path / "t.parquet").names == ["quarter", "a", "b", "share"]
    assert [name for name, found in check_table(TABLE, tmp_path / "t.parquet").items() if found] == failing


def test_a_wrong_type_is_named(tmp_path):
    pq.write_table(pa.table({"quarter": ["q"], "a": [1], "b": ["x"], "share": [0.5]}), tmp_path / "t.parquet")
    assert check_table(TABLE, tmp_path / "t.parquet")["types"] == ["a should be text and is int64"]


def test_runs_of_days_may_touch_and_not_overlap(tmp_path):
    daily = table("t", "day", "day", DAY, in_spans=True)
    for length, failing in ((4, []), (5, ["1 rows repeat a key or are out of key order"])):
        rows = pd.DataFrame({"day": [date(2023, 7, 5), date(2023, 7, 1)], SPAN: [1, length]})
        assert write_rows(daily, rows, "2023-Q3", tmp_path / "t.parquet") == length + 1
        assert check_table(daily, tmp_path / "t.parquet")["keys"] == failing


def test_a_large_table_is_sorted_whole_and_a_repeat_between_batches_is_found(tmp_path):
    numbered = table("t", "thing", "n", integer("n", ""))
    write_rows(numbered, pd.DataFrame({"n": [*range(BATCH_ROWS + 5, -1, -1), BATCH_ROWS - 1]}), "q", tmp_path / "t")
    assert check_table(numbered, tmp_path / "t")["keys"] == ["1 rows repeat a key or are out of key order"]
