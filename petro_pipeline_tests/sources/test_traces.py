import pandas as pd
import pytest

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline_tests.support import at

SESSION = "A,2023-07-05 10:00,2023-07-05 11:00,10"


def drive(minutes=8, vehicle="RAWVIN777"):
    return pd.DataFrame(
        [(vehicle, f"2023-07-05 08:{minute:02}:00", *at(500 * minute), 50.0) for minute in range(minutes)],
        columns=["vehicle_id", "time", "lon", "lat", "soc"],
    )


def read(project, fixes):
    project.with_sessions([SESSION]).write("traces.csv", fixes)
    project.describe("stations", "sessions", "traces")
    project.build("ledger")
    return project.table("traces")


def test_a_bad_fix_is_dropped_and_the_next_good_one_kept(project):
    damage = [(3, (0, 0)), (3, (1555.6, 30.8)), *((n, at(0, 50_000)) for n in (0, 1, 3, 6, 7))]
    drives = [drive(vehicle=f"V{n}") for n in range(len(damage))]
    for fixes, (row, position) in zip(drives, damage, strict=True):
        fixes.loc[row, ["lon", "lat"]] = position
    kept = read(project, pd.concat(drives))
    assert project.ledger("traces") == {"bad_position": 2, "jump": 5, "kept": 49}
    assert (kept["lat"] - at(0)[1]).abs().max() < 1e-9


@pytest.mark.parametrize("scale", [1, 0.01])
def test_invalid_marks_of_charge_are_unknown(project, scale):
    fixes = drive().assign(soc=[50 * scale, 254, 255, 49 * scale, 48 * scale, 1 * scale, 48 * scale, None])
    assert read(project, fixes)["soc"].fillna(-1).tolist() == [50, -1, -1, 49, 48, -1, 48, -1]


def test_one_file_a_vehicle_leaves_no_id_in_the_lake(project):
    for vehicle in ("RAWVIN111", "RAWVIN222"):
        fixes = drive().drop(columns="vehicle_id").assign(driver="PRIVATENAME")
        project.write(f"cars/{vehicle}.csv", fixes.assign(lon=[1555, *fixes["lon"][1:]]))
    project.with_sessions([f"{SESSION},rawvin111"], "station_id,start,end,energy_kwh,vehicle_id")
    project.describe("stations", "sessions", more='[traces]\npath = ["cars/RAWVIN111.csv", "cars/RAWVIN222.csv"]')
    project.build("cell_days")
    assert project.sql("SELECT count(DISTINCT vehicle_id), count(*) FROM traces") == [(2, 14)]
    assert project.sql("SELECT count(*) FROM sessions SEMI JOIN traces USING (vehicle_id)") == [(1,)]
    assert project.sql("SELECT file, line FROM set_aside ORDER BY 1") == [
        ("trace file 1 of 2", 2),
        ("trace file 2 of 2", 2),
    ]
    for path in filter(lambda path: path.is_file(), project.lake.rglob("*")):
        content = pd.read_parquet(path).to_csv().encode() if path.suffix == ".parquet" else path.read_bytes()
        assert b"RAWVIN" not in content.upper() and b"PRIVATENAME" not in content, path


@pytest.mark.parametrize("written", ["MU\u0308 A 12", "MÜ\xa0A\xa012", "ｍü Ａ　１２", "MÜ  A 12"])
def test_ids_that_look_the_same_are_the_same(project, written):
    project.with_sessions([f"{written}{SESSION[1:]},{written}"], "station_id,start,end,energy_kwh,vehicle_id")
    project.edit("stations.csv", "A,", "MÜ A 12,")
    project.write("traces.csv", pd.concat([drive(vehicle="MÜ A 12"), drive(vehicle="MU A 12")]))
    project.describe("stations", "sessions", "traces")
    project.build("ledger")
    assert project.sql("SELECT station_id, count(*) FROM sessions JOIN traces USING (vehicle_id) GROUP BY 1") == [
        ("MÜ A 12", 8)
    ]


def test_ids_that_look_different_or_are_listed_apart_stay_apart(project):
    project.with_sessions([f"{each}{SESSION[1:]}" for each in ("a1", "ａ1", "P²")])
    listed = [(each, *at(1000 * n)) for n, each in enumerate(("A1", "Ａ1", "P2"))]
    project.write("stations.csv", pd.DataFrame(listed, columns=["station_id", "lon", "lat"]))
    project.build("ledger")
    assert project.ledger("sessions") == {"kept": 2, "unknown_station": 1}
    assert project.sql("SELECT station_id FROM sessions ORDER BY 1") == [("A1",), ("Ａ1",)]


def test_where_finds_a_value_in_any_unicode_form(project):
    towns = ["Bad Tölz", "BAD \xa0TO\u0308LZ", "Bad Tolz"]
    project.with_sessions(
        [f"A,2023-07-0{n} 10:00,2023-07-0{n} 11:00,{n},{town}" for n, town in enumerate(towns, 1)],
        "station_id,start,end,energy_kwh,town",
        more='where = { town = "Bad Tölz" }',
    )
    assert project.read("sessions", "energy_kwh") == [(1,), (2,)]


def test_pseudonyms_depend_on_the_key(project, monkeypatch):
    first = set(read(project, drive())["vehicle_id"])
    monkeypatch.setenv("PETRO_KEY", "a key of the operator's own")
    assert set(read(project, drive())["vehicle_id"]).isdisjoint(first)


def test_a_vehicle_column_under_another_name_is_not_mistaken_for_none(project):
    with pytest.raises(PetroError, match="no column 'vehicle_id'.*VIN"):
        read(project, drive().rename(columns={"vehicle_id": "VIN"}))


@pytest.mark.parametrize("row", ["RAWVIN1,2023-07-05 10:00,2023-07-05 11:00", "A,,RAWVIN1,2023-07-05 10:00,x,y"])
def test_an_id_in_a_slipped_row_is_not_stored(project, row):
    project.with_sessions(["A,car,2023-07-05 10:00,2023-07-05 11:00", row], "station_id,vehicle_id,start,end").build(
        "set_aside"
    )
    assert project.sql("SELECT line, station_id FROM set_aside") == [(3, None)]


@pytest.mark.parametrize("stray", [[8, 9], [5, 6, 7, 8, 9], [0, 1, 2], [18, 19], [4, 5, 10, 11]])
def test_a_jump_can_last_several_fixes(project, stray):
    fixes = drive(20)
    fixes.loc[stray, "lat"] += 0.5
    project.write("traces.csv", fixes)
    project.describe("traces")
    assert [lon for (lon,) in project.read("traces", "lon")] == fixes["lon"].drop(stray).tolist()


@pytest.mark.parametrize("name", ["{car}/2023-07-0{day}.csv", "2023-07-0{day}/{car}.csv", "{car}/part-{day}.csv"])
def test_a_vehicles_fixes_may_lie_in_several_files(project, name):
    for car, day in (("x", 5), ("x", 6), ("y", 5), ("z", 7)):
        project.write(
            f"t/{name.format(car=car, day=day)}",
            drive().drop(columns="vehicle_id").replace("07-05", f"07-0{day}", regex=True),
        )
    project.describe(more='[traces]\npath = "t"')
    assert sorted(pd.Series(project.read("traces", "vehicle_id")).value_counts()) == [8, 8, 16]
