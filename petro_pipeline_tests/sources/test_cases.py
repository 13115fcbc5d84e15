"""The small studies in ../shared/cases, each with the answer that its README gives."""

import re
import shutil
from datetime import UTC, date, datetime

import pandas as pd
import pytest

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.drafting.sections import write_draft
from petro_pipeline.study.quarters import Quarter
from petro_pipeline_tests.support import SHARED, needs_shared

pytestmark = needs_shared


@pytest.fixture
def case(project):
    def copy(name, more=""):
        for path in filter(lambda path: path.is_file(), (SHARED / "cases" / name).rglob("*")):
            (target := project.folder / path.relative_to(SHARED / "cases" / name)).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copyfile(path, target)
        project.write("study.toml", f"{project.file.read_text()}\n{more}\n")
        return project

    return copy


def utc(month, day, hour):
    return datetime(2023, month, day, hour, tzinfo=UTC)


READ = {
    "ocpi-same-id-two-operators": ("sessions", "station_id energy_kwh", [("DE*AAA/1", 10), ("DE*BBB/1", 30)]),
    "ocpi-later-snapshot": ("stations", "lon ports", [(10.005, 1)]),
    "ocpi-reservation": ("sessions", "energy_kwh", [(10.5,)]),
    "resent-start-new-id": ("sessions", "station_id energy_kwh", [("A", 10), ("B", 10)]),
    "evchart-no-z": ("sessions", "start", [(utc(7, 1, 2),)]),
    "ocpi-211": ("sessions", "start", [(utc(7, 3, 10),)]),
    "publish": ("stations", "publish", [(False,)] * 6),
    "opened-year": (
        "stations",
        "opened ports",
        [(date(2021, 1, 1), None), (date(2021, 3, 1), None), (date(1998, 5, 1), None), (date(2024, 1, 1), None)],
    ),
    "phases-as-column-list": ("meters", "energy_kwh", [(6,), (4,), (2,)]),
    "nodata-in-layer": ("layers", "value", [(120,), (80,)]),
    "enc-cp1250": ("stations", "name", [("Łódź Śródmieście",), ("North Garage",), ("Town Hall",), ("Harbour Road",)]),
    "shp-gbk-ldid": ("pois", "category", [("餐饮",)]),
    "geojson-datelike-id": ("stations", "station_id", [("1001/01/02",), ("1001/01/03",)]),
    "xlsx-1904-serial": ("sessions", "start", [(utc(7, 3, 10),)]),
    "chargepoint-zones": ("sessions", "energy_kwh", [(5.25,), (4.25,), (3.25,), (2.25,), (1.25,)]),
    "dms": ("stations", "lon", [(10.0125,), (10.0625,), (10.1025,), (-10.04,)]),
    "geojson-feature-id": ("stations", "station_id name", [("17", "a"), ("18", "b")]),
    "geoparquet": ("stations", "lon lat", [(10, 53.55)]),
    "gpkg-boundary-layer": ("boundary", "polygon", [(1,)]),
    "gpkg-curves": ("exclusions", "polygon", [(1,)]),
    "gpkg-fid": ("stations", "station_id", [("17",)]),
    "js-date": ("sessions", "start", [(utc(7, 10, 8),)]),
    "ocpi-pages-jsonl": ("sessions", "energy_kwh", [(10.5,), (10.5,)]),
    "parquet-folder": ("sessions", "energy_kwh", [(10,)] * 16),
    "parquet-uuid": ("sessions", "session_id", [("f47ac10b-58cc-4372-a567-0e02b2c3d479",)]),
    "xlsx-over-24h": ("sessions", "end", [(utc(7, 4, 10),), (utc(7, 5, 9),)]),
    "xy-one-column": ("stations", "lon lat", [(13.4, 52.5), (13.42, 52.51)]),
    "zip-with-folder": ("stations", "station_id", [("A",)]),
    "jump-two-fixes": ("traces", "lon", [(13.4,), (13.401,), (13.402,), (13.405,), (13.406,), (13.407,)]),
}


@pytest.mark.parametrize("name", READ)
def test_it_is_read_rightly(case, name):
    source, columns, expected = READ[name]
    assert case(name).read(source, *columns.split()) == expected


@pytest.mark.parametrize(
    ("name", "message", "setting", "source", "column", "total"),
    [
        (
            "running-register",
            'from 400 to 494.*readings = "register"',
            'readings = "register"',
            "meters",
            "energy_kwh",
            188,
        ),
        ("kwh-under-wh-header", 'energy_unit = "kWh"', 'energy_unit = "kWh"', "sessions", "energy_kwh", 160),
        ("local-marked-z", "00:00:00.000Z.*ignore_zones", "ignore_zones = true", "meters", "energy_kwh", 24),
        ("gpkg-two-levels", "boroughs, blocks.*sheet", 'sheet = "blocks"', "layers", "value", 1000),
        ("yy-ymd", '23-07-03.*"ymd"', 'date_order = "ymd"', "sessions", "energy_kwh", 18.5),
    ],
)
def test_it_stops_and_names_the_key_that_settles_it(case, name, message, setting, source, column, total):
    with pytest.raises(PetroError, match=message):
        case(name).read(source, column)
    assert sum(value for (value,) in case(name, setting).read(source, column)) == total


def test_formulas_without_values_stop_it(case):
    with pytest.raises(PetroError, match="'energy_kwh' has formulas with no saved value"):
        case("xlsx-formulas").read("sessions")


@pytest.mark.parametrize(
    ("name", "expected"),
    [("evchart-no-session-rows", {"kept": 20, "empty": 25}), ("bare-decimal-comma", {"kept": 1, "malformed_row": 2})],
)
def test_its_rows_get_their_outcomes(case, name, expected):
    (project := case(name)).build("ledger", Quarter(2023, 3))
    found = project.ledger("sessions")
    assert {"kept": found.pop("kept") + found.pop("other_quarter", 0), **found} == expected


@pytest.mark.parametrize(
    ("name", "more", "quarter", "query", "expected"),
    [
        ("ocpi-late-credit", "", 1, "SELECT sum(energy_kwh) FROM station_days", [(9.5,)]),
        ("zombie-session", "", 3, "SELECT max(charging_hours), sum(energy_kwh) FROM station_days", [(6, 90)]),
        ("hour-ending-24", "", 3, "SELECT energy_kwh FROM station_days", [(48,), (48,)]),
        ("local-marked-z", "ignore_zones = true", 3, "SELECT energy_kwh FROM station_days", [(24,)]),
        ("points-averaged", 'points = "sum"', 3, "SELECT max(population) FROM cell_days", [(180,)]),
        (
            "ocpi-planned-removed",
            "",
            3,
            "SELECT station_id, ports, power_kw, (SELECT sum(stations) FROM cells) FROM open_stations",
            [("A", 1, 22.08, 2), ("ZERO", 1, 22.08, 2)],
        ),
    ],
)
def test_its_run_gives_the_right_figure(case, name, more, quarter, query, expected):
    (project := case(name, more)).build("cell_days", Quarter(2023, quarter))
    assert project.sql(query) == expected


def test_partitions_name_the_vehicles(case):
    assert len(set(case("parquet-hive").read("traces", "vehicle_id"))) == 3


def test_an_edit_to_a_part_in_capitals_is_noticed(case):
    (project := case("shp-upper-case")).build("stations")
    table = project.folder / "SITES.DBF"
    table.write_bytes(re.sub(rb"8(\x1a?)$", rb"4\1", table.read_bytes()))
    assert project.build("stations") == {"stations"} and project.sql("SELECT ports FROM stations") == [(4,)]


def test_openstreetmaps_tags_mean_what_they_say(case):
    path = case("osm-tags").check().tables["pois"]
    assert sorted(pd.read_parquet(path)["category"]) == [
        *("car_repair", "hospital", "parking", "parking_space", "services", "shop", "station", "tourism"),
        "waste_basket",
    ]
    assert pd.read_parquet(path.with_name("landmarks.parquet"))["lon"].tolist() == [pytest.approx(10.005)]


@pytest.mark.parametrize(
    ("name", "has", "asks"),
    [
        ("init-no-draft", ["Garage_ID: G1", "El_kWh: 6,5"], "Which column is station_id"),
        ("init-hour-as-start", ['start = "created", end = "ended", energy_kwh = "kwhTotal"'], "time zone"),
        ("init-zone-column", ['start = "Start_Date___Time", end = "End_Date___Time"'], "time zone"),
        ("init-name-over-id", ['station_id = "ID"'], "Fuel Type Code has ELEC, CNG"),
        ("points-averaged", ['points = "?"'], '"sum"'),
    ],
)
def test_its_draft(case, name, has, asks):
    (project := case(name)).file.unlink()
    assert asks in write_draft(project.folder, project.file)[-1][1]
    assert all(text in project.file.read_text() for text in has)


def test_a_zone_column_beside_an_offset_does_no_harm(case):
    assert case("init-zone-column").read("sessions", "start")[0] == (utc(7, 13, 16),)
