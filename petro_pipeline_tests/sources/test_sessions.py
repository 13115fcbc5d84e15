"""Which rows are sessions, and when they took place."""

import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from petro_pipeline.runtime.errors import PetroError

PORTS = "station_id,start,end,energy_kwh,session_id,port_id"


def row(start, end, kwh, id_, port=1, day=5):
    return f"A,2023-07-{day:02} {start},2023-07-{day:02} {end},{kwh},{id_},{port}"


def hours_and_energy(project):
    rows = project.read("sessions", "start", "end", "energy_kwh")
    return [((end - start).total_seconds() / 3600, kwh) for start, end, kwh in rows]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([row("08:00", "08:30", 0, "a"), row("08:00", "09:00", 10, "b")], [(1, 10)]),
        ([row("08:00:00", "09:00", 10, "a"), row("08:00:05", "09:00:03", 10, "b")], [(1, 10)]),
        ([row("00:00", "01:00", 10, "a"), row("00:00", "02:00", 12, "b")], [(1, 10), (2, 12)]),
        ([row("08:00", "08:01", 0.1, "a"), row("08:00", "09:00", 10, "b")], [(1 / 60, 0.1), (1, 10)]),
        ([row("08:00", "09:00", 10, "a", "N/A"), row("08:00", "09:00", 10, "b", "N/A")], [(1, 10), (1, 10)]),
        (["A,2023-07-05 08:00,2023-07-25 08:00,10,a,1", row("10:00", "11:00", 5, "b")], [(2, 10), (1, 5)]),
    ],
    ids=["resent", "resent later", "starts without a time", "second try", "unknown port", "never ended"],
)
def test_a_port_holds_one_car(project, rows, expected):
    assert hours_and_energy(project.with_sessions(rows, PORTS)) == expected


def test_a_station_of_one_port_needs_no_port_id(project):
    project.with_sessions([row("08:00", "20:00", 10, "a", ""), row("10:00", "11:00", 5, "b", "")], PORTS)
    assert hours_and_energy(project) == [(12, 10), (1, 5)]
    project.write("stations.csv", "station_id,lon,lat,ports\nA,114.3,30.8,1\n")
    assert hours_and_energy(project) == [(2, 10), (1, 5)]


def test_a_connectors_number_that_several_chargers_share_is_not_one_port(project):
    rows = [row(f"0{8 + n}:00", "12:00", 10 + n, f"{day}-{n}", day=day) for day in range(1, 9) for n in (0, 1)]
    assert sum(hours for hours, _ in hours_and_energy(project.with_sessions(rows, PORTS))) == 8 * 7
    assert "overlap too often" in project.check().said


def test_a_dated_correction_may_move_the_start(project):
    cdr = {"party_id": "A", "id": "1", "cdr_location": {"id": "A"}, "end_date_time": "2023-07-05T12:00:00Z"}
    cdrs = [
        cdr | {"start_date_time": f"2023-07-05T{hour}:00:00Z", "total_energy": kwh, "last_updated": updated}
        for hour, kwh, updated in (("11", 9, "2023-08-01T00:00:00Z"), ("10", 90, "2023-07-06T00:00:00Z"))
    ]
    project.write("cdrs.json", json.dumps(cdrs))
    project.describe(more='[sessions]\npath = "cdrs.json"')
    assert hours_and_energy(project) == [(1, 9)]


def test_one_quarters_export_may_lack_the_energy_that_anothers_has(project):
    project.with_sessions(["A,2023-04-05 10:00,2023-04-05 11:00,", "A,2023-07-05 10:00,2023-07-05 11:00,4"])
    assert hours_and_energy(project) == [(1, None), (1, 4)]


def test_watt_hours_under_no_such_heading_stop_it(project):
    project.with_sessions([row("08:00", "11:00", wh, n, day=n) for n, wh in enumerate((900, 12000, 30000), 1)], PORTS)
    with pytest.raises(PetroError, match='typically 12,000 kWh a session.*energy_unit = "Wh"'):
        project.read("sessions")


@pytest.mark.parametrize(("int96", "hour"), [(True, 10), (False, 2)])
def test_int96_times_are_utc_and_other_unmarked_ones_local(project, int96, hour):
    times = {"start": [datetime(2023, 7, 5, 10)], "end": [datetime(2023, 7, 5, 11)]}
    options = {"use_deprecated_int96_timestamps": int96, "store_schema": False}
    pq.write_table(pa.table({"station_id": ["A"], **times}), project.folder / "s.parquet", **options)
    project.describe(more='[sessions]\npath = "s.parquet"')
    assert project.read("sessions", "start") == [(datetime(2023, 7, 5, hour, tzinfo=UTC),)]


@pytest.mark.parametrize("start", ["2023-07-05T10:00:00Z", "5 Jul 2023 10:00 +0100", "1688551200"])
def test_a_zone_setting_that_every_time_contradicts_stops_it(project, start):
    header, setting = "station_id,start,duration", 'timezone = "Asia/Shanghai"\n'
    with pytest.raises(PetroError, match="ignore_zones"):
        project.with_sessions([f"A,{start},1:00"], header, more=setting).read("sessions")
    project.with_sessions([f"A,{start},1:00"], header, more=f"{setting}ignore_zones = true")
    assert project.read("sessions", "start") == [(datetime(2023, 7, 5, 2, tzinfo=UTC),)]


@pytest.mark.parametrize("starts", [["2023-07-05T10:00:00+08:00"], ["2023-07-05T02:00:00Z", "2023-07-06 10:00"]])
def test_a_zone_setting_that_agrees_or_is_of_use_stands(project, starts):
    rows = [f"A,{start},1:00" for start in starts]
    project.with_sessions(rows, "station_id,start,duration", more='timezone = "Asia/Shanghai"', timezone="UTC")
    assert {start.hour for (start,) in project.read("sessions", "start")} == {2}


def test_a_short_year_that_comes_first_is_not_read_as_the_day(project):
    rows = [f"A,23/07/{day:02} 10:00,1:00" for day in (3, 14, 25)]
    with pytest.raises(PetroError, match='23/07/03.*"ymd" .2023-07-03'):
        project.with_sessions(rows, "station_id,start,duration").read("sessions")


def test_a_fee_that_cannot_be_read_is_unknown_and_reported(project):
    rows = ["A,2023-07-05 10:00,1:00,free,2", "A,2023-07-06 10:00,1:00,3,1"]
    project.with_sessions(
        rows, "station_id,start,duration,charging_fee,Trip (miles)", more='columns = { distance_km = "Trip (miles)" }'
    )
    assert project.read("sessions", "charging_fee", "distance_km") == [
        (None, pytest.approx(3.218688)),
        (3, pytest.approx(1.609344)),
    ]
    assert "'charging_fee' should hold a number of 0 or more" in project.check().said
    project.build("findings")
    ((stored,),) = project.sql("SELECT message FROM findings WHERE topic = 'values'")
    assert "line 2" in stored and "free" not in stored


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["A,car,yesterday,2023-07-05 11:00,1"], "found 'yesterday' in column 'Von', expected a date and time"),
        (["A,car,2023-07-05 10:00,2023-07-05 11:00,lots"], "found 'lots' in column 'kWh', expected a number"),
        (["A,car,2023-07-05 12:00,2023-07-05 11:00,1"], "'2023-07-05 11:00' in column 'end', expected an end after"),
        (["A,2023-07-05 10:00,RAWVIN1,1"], "found fewer values than columns"),
    ],
)
def test_a_faults_message_shows_the_value_the_column_and_what_was_expected(project, rows, message):
    more = 'columns = { start = "Von", energy_kwh = "kWh" }'
    with pytest.raises(PetroError, match=message) as caught:
        project.with_sessions(rows, "station_id,vehicle_id,Von,end,kWh", more=more).build("sessions")
    assert "RAWVIN" not in str(caught.value)


def test_a_station_with_many_more_ports_than_ids_numbers_its_connectors(project):
    project.with_sessions([row("08:00", "16:00", 10, "a"), row("09:00", "10:00", 5, "b")], PORTS)
    project.write("stations.csv", "station_id,lon,lat,ports\nA,114.3,30.8,4\n")
    assert hours_and_energy(project) == [(8, 10), (1, 5)]


def test_a_providers_column_alone_does_not_make_times_utc(project):
    project.with_sessions(["A,blink,2023-07-05 10:00,1:00"], "station_id,network_provider,start,duration")
    assert project.read("sessions", "start") == [(datetime(2023, 7, 5, 2, tzinfo=UTC),)]
