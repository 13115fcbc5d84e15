import numpy as np
import pandas as pd
import pytest

from petro_pipeline.lake.side_files import LANDMARKS, ROADS
from petro_pipeline.report.bearings import lines_of
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline_tests.support import SHARED, at, cell, needs_shared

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


def test_a_charger_is_known_by_its_name_and_competes_only_if_cars_may_use_it(project):
    chargers = ["特来电充电站", "Tesla Supercharger", "EnBW Ladestation", "Borne de recharge", "Blink Charging"]
    others = ["Chargers Sports Bar", "怪兽充电宝", "Phone Charging Station", "电动自行车充电桩"]
    others += ["Free of charge parking", "Discharge Point", "Schokoladenpark", "麦当劳(特来电大厦店)"]
    rows = [(*at(200 * n), "汽车服务", name) for n, name in enumerate(chargers + others)]
    project.write("pois.csv", pd.DataFrame(rows, columns=["lon", "lat", "category", "名称"]))
    project.describe("pois")
    checked = project.check()
    assert checked.ledger.set_index("outcome")["rows"].to_dict() == {"charging_station": 6, "kept": 7}
    assert len(pd.read_parquet(checked.tables["pois"].with_name("landmarks.parquet"))) == 5


def layer(project, values, more=""):
    project.write("layer.csv", pd.DataFrame({"lon": range(10, 10 + len(values)), "lat": 50, "n": values}))
    project.describe(more=f'[[layers]]\npath = "layer.csv"\nfeatures = ["n"]\n{more}')
    return [value for (value,) in project.read("layers", "value")]


@pytest.mark.parametrize("code", [-999, -9999, -99997, -32768, -888888888, -3.4028235e38, 99999, 65535, 99999997, 1e20])
def test_a_code_for_no_data_is_no_number(project, code):
    assert layer(project, [120, code, 0, 80]) == [120, 0, 80]


@pytest.mark.parametrize("values", [[-999, -850, 40], [-3, -1, 2], [9999, 8000, 10], [999, 5, 1]])
def test_a_real_value_is_no_code(project, values):
    assert layer(project, values) == values


def test_a_lone_minus_one_could_be_either(project):
    with pytest.raises(PetroError, match=r"no_data = \[-1\]"):
        layer(project, [120, -1, 80])
    assert layer(project, [120, -1, 80], "no_data = [-1]") == [120, 80]
    assert layer(project, [120, -1, -9999], "no_data = []") == [120, -1, -9999]


def test_equal_counts_at_one_spot_add_up(project):
    project.with_sessions([SESSION]).write("homes.csv", pd.DataFrame([(*at(0), 3)] * 2, columns=["lon", "lat", "n"]))
    project.describe("stations", "sessions", more='[[layers]]\npath = "homes.csv"\nfeatures = ["n"]\npoints = "sum"')
    project.build("cell_days")
    assert project.sql("SELECT max(n) FROM cell_days") == [(6,)]


def test_the_180th_meridian_is_named_as_the_cause(project):
    project.with_sessions([SESSION]).write("stations.csv", "station_id,lon,lat\nA,179.98,-16.8\nB,-179.98,-16.8\n")
    with pytest.raises(PetroError, match="180th meridian") as caught:
        project.build("cells")
    assert "cell_m" not in str(caught.value)


@needs_shared
def test_an_extracts_roads_are_kept_as_lines_as_long_as_their_points_say(project):
    project.describe(more=f'[pois]\npath = "{SHARED / "data/osm/Helsinki.osm.pbf"}"')
    project.build("pois")
    pois, none = project.store.current("pois", "2023-Q3"), pd.DataFrame({"geometry": []})
    drawn = lines_of(dict.fromkeys(("boundary", "districts", "exclusions"), none), pois.folder / ROADS)
    counts = pois.frame(LANDMARKS)["kind"].value_counts()
    for kind in ("major_road", "middle_road", "minor_road"):
        steps = np.vstack([np.reshape(line, (-1, 2))[1:] for line in drawn[kind]])
        assert np.hypot(*(steps * [0.553, 1.112]).T).sum() == pytest.approx(50 * counts[kind], rel=0.05)
