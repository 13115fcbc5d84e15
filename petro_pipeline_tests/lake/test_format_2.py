"""A lake of format 2, written without the product's code. Later releases keep this recipe and must read it."""

import json
from datetime import date

from petro_pipeline_tests.lake.test_format_1 import ask, write_lake, write_version

DAYS = "SELECT day, poi_count FROM {} WHERE quarter = '2023-Q2' ORDER BY ALL"


def write_cell_days(folder, format_number, created, **columns):
    days = write_version(folder, "cell_days", {"cell_id": ["500_1_2"], "day": [date(2023, 4, 1)], **columns}, created)
    manifest = json.loads((folder / "lake.json").read_text()) | {"format": format_number}
    manifest["current"]["cell_days/2023-Q2"] = days["id"]
    (folder / "lake.json").write_text(json.dumps(manifest))


def test_a_row_stands_for_its_days_beside_the_rows_of_format_1(tmp_path):
    write_lake(tmp_path)
    write_cell_days(tmp_path, 1, "2023-07-04", poi_count=[5.0])
    assert ask(tmp_path, DAYS.format("cell_days")) == [(date(2023, 4, 1), 5)]
    write_cell_days(tmp_path, 2, "2023-07-05", poi_count=[7.0], **{"days in a row": [2]})
    now = [(date(2023, 4, 1), 7), (date(2023, 4, 2), 7)]
    assert ask(tmp_path, DAYS.format("cell_days")) == now
    assert ask(tmp_path, DAYS.format("history.cell_days")) == [(date(2023, 4, 1), 5), *now]
    assert [row[0] for row in ask(tmp_path, "DESCRIBE cell_days")] == ["quarter", "cell_id", "day", "poi_count"]


def test_a_lake_of_format_1_stays_so_until_a_run_and_keeps_its_rows(project):
    write_lake(folder := project.lake / "test")
    write_cell_days(folder, 1, "2023-07-04", poi_count=[5.0])
    before = ask(folder, DAYS.format("cell_days"))
    assert json.loads((folder / "lake.json").read_text())["format"] == 1
    project.with_network(4, 3).build("cell_days", adopt=True)
    assert project.store.manifest["format"] == 2 and ask(folder, DAYS.format("cell_days")) == before
    cells = len(project.table("cells"))
    assert len(project.table("cell_days")) == cells
    assert project.sql("SELECT count(*), count(DISTINCT day) FROM cell_days WHERE quarter = '2023-Q3'") == [
        (3 * cells, 3)
    ]
    assert project.store.current("cell_days", "2023-Q3").rows == 3 * cells
