"""A lake of format 1, written without the product's code. Later releases keep this recipe and must read it."""

import hashlib
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from petro_pipeline import open_study
from petro_pipeline.lake.query import query
from petro_pipeline.lake.store import Store
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline_tests.support import at


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def write_version(folder, table, columns, created, inputs=()):
    recipe = {
        "table": table,
        "quarter": "2023-Q2",
        "settings": {"made": created},
        "files": None,
        "code": "0",
        "libraries": {},
        "encoder": None,
    }
    recipe["inputs"] = {f"{each['recipe']['table']}/2023-Q2": each["content"] for each in inputs}
    place = folder / "tables" / table / "2023-Q2" / digest(recipe)[:16]
    place.mkdir(parents=True)
    pq.write_table(pa.table({"quarter": ["2023-Q2"], **columns}), place / "data.parquet")
    files = {"data.parquet": hashlib.sha256((place / "data.parquet").read_bytes()).hexdigest()}
    record = {
        "id": place.name,
        "recipe": recipe,
        "files": files,
        "content": digest(files)[:16],
        "created": f"{created}T00:00:00+00:00",
        "rows": 1,
        "problems": {"keys": [], "types": [], "ranges": []},
        "libraries": {"petro-pipeline": "0.1.0"},
        "seconds": 0.1,
        "input_versions": {f"{each['recipe']['table']}/2023-Q2": each["id"] for each in inputs},
    }
    (place / "version.json").write_text(json.dumps({**record, "seal": digest(record)}))
    return record


def write_lake(folder, format_number=1):
    lon, lat = at(0)
    stations = write_version(
        folder,
        "stations",
        {"station_id": ["A"], "lon": [lon], "lat": [lat], "cell_id": ["500_1_2"]},
        "2023-07-01",
    )
    write_version(folder, "site_scores", {"cell_id": ["500_1_2"], "demand": [10.0]}, "2023-07-02", [stations])
    scores = write_version(folder, "site_scores", {"cell_id": ["500_1_2"], "demand": [12.5]}, "2023-07-03", [stations])
    study = {
        "name": "test",
        "timezone": "UTC",
        "simulated": False,
        "file": "/gone/study.toml",
        "file_from_lake": "x",
        "data": "0",
    }
    current = {"stations/2023-Q2": stations["id"], "site_scores/2023-Q2": scores["id"]}
    (folder / "lake.json").write_text(
        json.dumps({"format": format_number, "study": study, "current": current, "outdated": {}})
    )


def ask(folder, sql):
    with query(Store(folder), sql) as result:
        return result.fetchall()


def test_it_is_read_whole_and_can_be_added_to(project):
    write_lake(folder := project.lake / "test")
    for _ in range(2):
        assert ask(folder, "SELECT station_id, demand FROM site_scores JOIN stations USING (quarter, cell_id)") == [
            ("A", 12.5)
        ]
        assert ask(folder, "SELECT demand FROM history.site_scores ORDER BY 1") == [(10,), (12.5,)]
        assert ask(folder, "SELECT count(*), count_if(current) FROM versions WHERE quarter = '2023-Q2'") == [(3, 2)]
        project.with_sessions(["A,2023-07-05 10:00,2023-07-05 11:00,10"]).build("station_days")


def test_a_newer_format_is_refused(tmp_path):
    write_lake(tmp_path, 99)
    with pytest.raises(PetroError, match="lake format 99.*Upgrade"):
        Store(tmp_path)


def test_python_reads_it_and_says_that_rating_needs_a_run(tmp_path):
    write_lake(tmp_path)
    assert (study := open_study(lake=tmp_path)).table("site_scores", "2023-Q2")["demand"].tolist() == [12.5]
    with pytest.raises(PetroError, match="stored no fit. Use `petro run` once"):
        study.rate("places.csv")
