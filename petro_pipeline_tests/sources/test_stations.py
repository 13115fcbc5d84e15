"""Which station a row means, and what is known of it."""

import json
from datetime import date

import pytest

from petro_pipeline.runtime.errors import PetroError

HEADER = "station_id,start,end,energy_kwh"
HOUR = "2023-07-05 10:00,2023-07-05 11:00"


def stations(project, text, *columns, more=""):
    project.write("stations.csv", text)
    project.describe("stations", more=more)
    return project.read("stations", *columns)


def test_the_ports_of_a_stations_chargers_add_up(project):
    rows = "".join(f"A,10.0{n % 2}01,53.5,c{n},2,{22 + n}\n" for n in (*range(10), 3))
    text = "station_id,lon,lat,charger_id,ports,power_kw\n" + rows + "B,10.1,53.5,c1,2,\nB,10.1,53.5,c2,,\n"
    assert stations(project, text, "ports", "power_kw") == [(20, 31), (3, None)]
    assert stations(project, text.replace("charger_id", "unit"), "ports") == [(2,), (2,)]
    assert "charger_id" in project.check().said


def test_a_later_list_replaces_an_earlier_one(project):
    project.write("s1.csv", "station_id,lon,lat,ports,opened\nA,10.0,53.5,4,2020-02-03\nA,10.0,53.5,4,\n")
    project.write("s2.csv", "station_id,lon,lat,ports\nA,10.005,53.5,1\n")
    project.describe(more='[stations]\npath = "s?.csv"')
    assert project.read("stations", "lon", "ports", "opened") == [(10.005, 1, date(2020, 2, 3))]
    dated = "station_id,lon,lat,ports,updated\nA,10.5,53.5,1,2023-09-01\nA,10.0,53.5,4,2023-07-01\n"
    assert stations(project, dated, "lon", "ports") == [(10.5, 1)]


def test_two_places_with_one_id_and_no_majority_are_both_set_aside(project):
    assert stations(project, "station_id,lon,lat\nA,10,53.5\nA,11,53.5\nB,10,53\n", "station_id") == [("B",)]
    assert "2 conflicting_position" in project.check().said


@pytest.mark.parametrize("column", ["operator", "network_provider"])
def test_an_id_is_unique_only_within_its_operator(project, column):
    project.write(
        "stations.csv", f"station_id,{column},lon,lat\n1,Blink,10,53.5\n1,evgo,10.01,53.5\n2,evgo,10.1,53.5\n"
    )
    rows = [f"1,{HOUR},10,blink", f"1,{HOUR},10,EV-go", f"2.0,{HOUR},5,evgo"]
    project.write("sessions.csv", "\n".join([f"{HEADER},{column}", *rows]))
    project.describe("stations", "sessions")
    assert project.read("sessions", "station_id", "energy_kwh") == [("2", 5), ("Blink/1", 10), ("evgo/1", 10)]
    project.edit("sessions.csv", column, "note")
    with pytest.raises(PetroError, match="Several operators.*'1'.*operator ="):
        project.read("sessions")


def test_another_providers_station_is_not_ours_and_a_takeover_is_no_clash(project):
    project.write("stations.csv", "station_id,operator,lon,lat\n1,old,10,53.5\n1,new,10,53.5\n")
    project.write("sessions.csv", f"{HEADER},operator\n1,{HOUR},10,old\n1,{HOUR},20,new\n")
    project.describe("stations", "sessions")
    assert project.read("sessions", "station_id", "energy_kwh") == [("1", 10), ("1", 20)]
    project.write(
        "sessions.csv",
        (project.folder / "sessions.csv")
        .read_text()
        .replace("operator", "network_provider")
        .replace("start", "session_start"),
    )
    project.describe("stations", "sessions", more='columns = { start = "session_start" }')
    assert project.read("sessions", "energy_kwh") == [(20,)]


@pytest.mark.parametrize(
    ("written", "published"),
    [
        *((word, True) for word in ("", "Yes", "TRUE", "1", "ja", "是")),
        *((word, False) for word in ("N", "0", "n/a", "?", "non")),
    ],
)
def test_only_a_clear_yes_or_nothing_publishes(project, written, published):
    assert stations(project, f"station_id,lon,lat,publish\nA,10,53.5,{written}\n", "publish") == [(published,)]


def test_a_row_that_is_set_aside_still_keeps_its_station_private(project):
    assert stations(project, "station_id,lon,lat,publish\nA,10,53.5,\nA,0,0,no\n", "publish") == [(False,)]


def test_a_year_a_quarter_or_a_month_is_a_date_and_a_code_is_not(project):
    written = ["2021", "2021-Q3", "03/2021", "Mar-21", "2021年3月", "13.05.98", "1900-01-01", "9999-12-31", "soon"]
    text = "station_id,lon,lat,opened\n" + "".join(f"{n},10,53.5,{each}\n" for n, each in enumerate(written))
    assert stations(project, text, "opened", "opened_by") == [
        (date(2021, 1, 1), date(2021, 12, 31)),
        (date(2021, 7, 1), date(2021, 9, 30)),
        *[(date(2021, 3, 1), date(2021, 3, 31))] * 3,
        (date(1998, 5, 13),) * 2,
        *[(None, None)] * 3,
    ]
    assert "unknown: 3 in all" in (said := project.check().said) and "'soon'" in said


@pytest.mark.parametrize(("heading", "value", "unit"), [("power_kw", 22000, "W"), ("Power (W)", 22, "kW")])
def test_a_power_that_cannot_be_in_its_unit_stops_it(project, heading, value, unit):
    text, mapping = f"station_id,lon,lat,{heading}\nA,10,53.5,{value}\n", f'columns = {{ power_kw = "{heading}" }}\n'
    with pytest.raises(PetroError, match=f'Set power_unit = "{unit}"'):
        stations(project, text, more=mapping)
    assert stations(project, text, "power_kw", more=f'{mapping}power_unit = "{unit}"') == [(22,)]


def test_ports_in_several_columns_add_up_and_where_chooses_rows(project):
    text = "station_id,lon,lat,slow,fast,Fuel\nA,10,53.5,2,1,ELEC\nB,10,53.6,,4,elec\nC,x,,,,CNG\n"
    more = 'columns = { ports = ["slow", "fast"] }\nwhere = { fuel = "ELEC" }'
    assert stations(project, text, "ports", more=more) == [(3,), (4,)]
    assert project.check().ledger.set_index("outcome")["rows"].to_dict() == {"filtered": 1, "kept": 2}
    with pytest.raises(PetroError, match="no rows.*fuel is 'LPG'"):
        stations(project, text, more=more.replace("ELEC", "LPG"))


@pytest.mark.parametrize(
    ("heading", "value"),
    [("geom", "POINT (10.5 53.5)"), ("LatLng", '"53.5, 10.5"'), ("coordonneesXY", '"[10.5,53.5]"')],
)
def test_a_position_in_one_column(project, heading, value):
    more = f'columns = {{ lon = "{heading}", lat = "{heading}" }}'
    assert stations(project, f"station_id,{heading}\nA,{value}\n", "lon", "lat", more=more) == [(10.5, 53.5)]


def test_a_pair_that_could_be_either_way_round_needs_its_order(project):
    text, more = 'station_id,at\nA,"53.5, 10.5"\n', 'columns = { lon = "at", lat = "at" }\n'
    with pytest.raises(PetroError, match="53.5, 10.5.*position_order"):
        stations(project, text, more=more)
    assert stations(project, text, "lon", more=f'{more}position_order = "lat,lon"') == [(10.5,)]


def test_an_ocpi_211_location_counts_its_built_ports(project):
    plug = {"power_type": "AC_3_PHASE", "voltage": 400, "amperage": 32}
    evses = [{"status": status, "connectors": [plug]} for status in ("CHARGING", "OUTOFORDER", "PLANNED")]
    place = {"id": "A", "coordinates": {"latitude": "53.5", "longitude": "10"}, "evses": evses}
    project.write("s.json", json.dumps([place]))
    project.describe(more='[stations]\npath = "s.json"')
    assert project.read("stations", "ports", "power_kw") == [(2, pytest.approx(22.17, abs=0.01))]


def test_a_newer_row_that_says_nothing_leaves_a_station_private_and_its_ports_known(project):
    text = "station_id,lon,lat,ports,publish,updated\nA,10,53.5,4,no,2023-01-01\nA,10,53.5,,{},2023-06-01\n"
    assert stations(project, text.format(""), "ports", "publish") == [(4, False)]
    assert stations(project, text.format("yes"), "publish") == [(True,)]


def test_a_later_files_count_replaces_an_earlier_files_chargers(project):
    project.write("s1.csv", "station_id,lon,lat,charger_id,ports\nA,10,53.5,1,2\nA,10,53.5,2,2\n")
    project.write("s2.csv", "station_id,lon,lat,ports\nA,10,53.5,3\n")
    project.describe(more='[stations]\npath = "s?.csv"')
    assert project.read("stations", "ports") == [(3,)]


def test_ocpi_ids_ignore_case_and_211_names_its_operators(project):
    places = [
        {"id": id_, "operator": {"name": name}, "coordinates": {"latitude": "53.5", "longitude": lon}, "evses": []}
        for id_, name, lon in (("L1", "X", "10"), ("l1", "X", "10"), ("L1", "Y", "10.001"))
    ]
    project.write("s.json", json.dumps(places))
    project.describe(more='[stations]\npath = "s.json"')
    assert project.read("stations", "station_id") == [("X/L1",), ("Y/L1",)]


def test_a_list_with_no_id_at_all_is_explained(project):
    with pytest.raises(PetroError, match="2 missing_id"):
        stations(project, "station_id,lon,lat\n,10,53\n,11,53\n")
