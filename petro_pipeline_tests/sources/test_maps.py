import pandas as pd
import pytest

from petro_pipeline.errors import PetroError
from petro_pipeline_tests.support import at, cell

SESSION = "A,2023-07-05 10:00,2023-07-05 11:00,10"


def test_charging_stations_and_repeats_are_not_pois(project):
    rows = [
        (*at(0), "Cafe", "x"),
        (*at(0), "cafe", "x"),
        (*at(0), "cafe", "y"),
        (*at(9), "charging_station", ""),
        (*at(9), "汽车服务;充电站", ""),
    ]
    project.with_sessions([SESSION]).write("pois.csv", pd.DataFrame(rows, columns=["lon", "lat", "category", "name"]))
    project.describe("stations", "sessions", "pois")
    project.build("cell_days")
    assert project.ledger("pois") == {"charging_station": 2, "duplicate": 1, "kept": 2}
    assert project.sql("SELECT cell_id, poi_count FROM cell_days WHERE poi_count > 0") == [(cell(0), 2)]


def test_a_station_on_many_rows_stands_where_most_put_it(project):
    project.with_sessions([SESSION]).write(
        "stations.csv", "station_id,lon,lat,ports\nA,114.9,30.8,\nA,114.3,30.8,2\nA,114.3,30.8,\n,1,1,\n"
    )
    project.build("ledger")
    assert project.sql("SELECT station_id, lon, ports FROM stations") == [("A", 114.3, 2)]
    assert project.ledger("stations") == {
        "conflicting_position": 1,
        "duplicate": 1,
        "kept": 1,
        "missing_id": 1,
    }


@pytest.mark.parametrize(
    ("station", "poi", "message"),
    [
        ("30.8,114.3", "114.3,30.8", "stations.csv.*look swapped"),
        ("10.0,53.5", "53.5,10.0", "swapped in one of them"),
        ("10.0,53.5", "2.3,48.8", "do not overlap"),
        ("566000,5934000", "10.0,53.5", "not degrees. Set crs"),
    ],
)
def test_sources_in_the_wrong_place_are_explained(project, station, poi, message):
    project.with_sessions([SESSION]).write("stations.csv", f"station_id,lon,lat\nA,{station}\n")
    project.write("pois.csv", f"lon,lat\n{poi}\n")
    project.describe("stations", "sessions", "pois")
    with pytest.raises(PetroError, match=message):
        project.build("station_days")
