import json
from datetime import date

import pytest

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.quality.coverage import covered_quarters
from petro_pipeline.study.quarters import Quarter
from petro_pipeline_tests.support import at

GOOD = "A,2023-07-05 10:00,2023-07-05 11:00,10"


def test_every_row_and_kwh_is_accounted_for_with_its_reason_and_line(project):
    rows = {
        GOOD: "kept",
        GOOD + " ": "duplicate",
        "a,2023-07-06 10:00,2023-07-06 11:00,1": "kept",
        "A,2023-06-05 10:00,2023-06-05 11:00,2": "other_quarter",
        "A,2023-07-07 10:00,2023-07-07 11:00,-3": "negative_energy",
        "A,2023-07-08 10:00,2023-07-08 11:00,nan": "energy_not_a_number",
        "A,2023-07-08 12:00,2023-07-08 13:00,": "missing_energy",
        "A,2023-07-09 10:00,2023-07-09 11:00,5000": "impossible_energy",
        "A,2023-07-09 12:00,2023-07-09 12:01,100": "impossible_energy",
        "A,2023-07-10 10:00,2023-07-10 09:00,4": "end_before_start",
        "A,2023-07-11 10:00,2023-07-19 10:00,5": "over_a_week",
        "Z,2023-07-12 10:00,2023-07-12 11:00,6": "unknown_station",
        "A,2023-07-13 10:00,2023-07-13 10:00,0": "failed_attempt",
        "A,2023-07-14 10:00,,7": "no_end",
        "A,someday,2023-07-14 10:00,8": "bad_time",
    }
    project.with_sessions(rows).build("station_days")
    aside = [("sessions.csv", n, why) for n, why in enumerate(rows.values(), 2) if why not in ("kept", "other_quarter")]
    assert project.sql("SELECT file, line, reason FROM set_aside ORDER BY line") == aside
    assert project.sql("SELECT sum(rows), sum(energy_kwh) FROM ledger WHERE source = 'sessions'") == [(15, 5150)]
    assert project.sql("SELECT sum(sessions), sum(energy_kwh) FROM station_days") == [(2, 11)]


def test_overlapping_exports_count_once_and_two_ports_twice(project):
    header = "station_id,start,end,energy_kwh,port_id,session_id"
    project.with_sessions([f"{GOOD},1,", f"{GOOD},2,", f"{GOOD},3,x"], header)
    project.write("sessions_later.csv", f"{header}\n{GOOD},2,\n{GOOD}.5,3,x\n")
    project.edit("study.toml", "sessions.csv", "sessions*.csv")
    project.build("ledger")
    assert project.ledger("sessions") == {"kept": 3, "duplicate": 2}
    assert project.sql("SELECT port_id, energy_kwh FROM sessions ORDER BY 1") == [
        ("1", 10),
        ("2", 10),
        ("3", 10.5),
    ]


@pytest.mark.parametrize(("good", "faulty", "stops"), [(100, 20, False), (100, 21, True), (420, 21, False)])
def test_a_run_stops_above_five_percent_and_twenty_faulty_rows(project, good, faulty, stops):
    harmless = [GOOD] * good + ["A,2023-07-13 10:00,2023-07-13 10:00,0"] * 30 * stops
    project.with_sessions(harmless + [GOOD.replace("A", "Z")] * faulty)
    if stops:
        with pytest.raises(
            PetroError, match=r"21 unknown_station \(first in sessions.csv, line 132: found 'Z' in column"
        ):
            project.build("ledger")
        assert not project.store.exists
        project.describe("stations", "sessions", more="[limits]\nmax_fault_share = 0.5")
    project.build("ledger")
    assert project.ledger("sessions")["unknown_station"] == faulty


def cdr(id_, kwh, hour, price="excl_vat", **more):
    lon, lat = at(0)
    return {
        "country_code": "DE",
        "party_id": "ABC",
        "id": id_,
        "total_energy": kwh,
        "start_date_time": f"2023-07-05T{hour}:00:00",
        "end_date_time": f"2023-07-05T{hour}:30:00Z",
        "cdr_token": {"uid": "RAWTOKEN1"},
        "cdr_location": {
            "id": "A",
            "evse_uid": "1",
            "coordinates": {"latitude": str(lat), "longitude": str(lon)},
        },
        "total_cost": {price: 0.5 * kwh},
        "total_energy_cost": {price: 0.4 * kwh},
        **more,
    }


def test_a_credit_cdr_cancels_the_one_it_refers_to(project):
    credit = cdr("one-C", 10, 17, credit=True, credit_reference_id="ONE", country_code="de ")
    project.write("cdrs.json", json.dumps({"data": [credit, cdr("one", 10, 17), cdr("two", 8, 17, "before_taxes")]}))
    project.describe(more='[stations]\npath = "cdrs.json"\n[sessions]\npath = "cdrs.json"')
    project.build("station_days")
    assert project.ledger("sessions") == {"credit": 1, "credited": 1, "kept": 1}
    assert project.sql("SELECT day, energy_kwh, charging_fee, service_fee FROM station_days") == [
        (date(2023, 7, 6), 8, 0.4, 0.1)
    ]


def test_a_file_for_each_quarter_loses_nothing_at_the_join(project):
    project.with_sessions([])
    header = "station_id,start,end,energy_kwh\n"
    project.write(
        "2023-Q2.csv",
        header + "A,2023-06-29 10:00,2023-06-29 11:00,1\nA,2023-06-30 23:00,2023-07-01 01:00,10\n",
    )
    project.write(
        "2023-Q3.csv",
        header + "A,2023-07-01 10:00,2023-07-01 11:00,2\nB,2023-06-30 22:00,2023-07-01 02:00,8\n",
    )
    project.edit("study.toml", "sessions.csv", "{quarter}.csv")
    for quarter in (quarters := covered_quarters(project.study)):
        project.build("station_days", quarter)
    assert quarters == [Quarter(2023, 2), Quarter(2023, 3)]
    assert project.sql("SELECT quarter, sum(energy_kwh) FROM station_days GROUP BY 1 ORDER BY 1") == [
        ("2023-Q2", 10),
        ("2023-Q3", 11),
    ]
    assert project.sql("SELECT sum(energy_kwh) FROM ledger WHERE outcome = 'kept'") == [(21,)]


def half_hours(day):
    return [f"2023-07-{day:02} {hour:02}:{minute}" for hour in range(24) for minute in ("00", "30")]


@pytest.mark.parametrize("form", ["wide", "long"])
def test_meters_give_daily_features(project, form):
    project.with_sessions([])
    times = half_hours(1) + half_hours(2) + half_hours(3)[:10]
    energy = {"2023-07-01 08:00": 3, "2023-07-01 08:30": 5, "2023-07-01 20:00": 2, "2023-07-03 01:00": 1}
    price = {time: 2 if time.endswith("20:00") else 1 for time in times}
    if form == "wide":
        project.write(
            "kwh.csv",
            "Energy by site\n,A,B\n,kWh,kWh\n" + "".join(f"{time},{energy.get(time, 0)},0\n" for time in times),
        )
        project.write("price.csv", "time;B;A\n" + "".join(f"{time};9;{price[time]},0\n" for time in times))
        project.describe("stations", more='[meters]\nenergy_kwh = "kwh.csv"\ncharging_fee = "price.csv"')
    else:
        rows = "".join(f"A,{time},{energy.get(time, 0)},{price[time]}\nB,{time},0,9\n" for time in times)
        project.write("meters.csv", "station_id,time,energy_kwh,charging_fee\n" + rows)
        project.describe("stations", "meters")
    project.build("station_days")
    assert project.sql(
        "SELECT station_id, energy_kwh, peak_load_kw, charging_fee, sessions, partial FROM station_days ORDER BY day"
    ) == [
        ("A", 10, 8, 1.2, None, False),
        ("A", 0, 0, None, None, False),
        ("A", 1, 1, 1, None, True),
    ]


def test_the_hour_that_the_clocks_repeat_is_two_readings(project):
    project.with_sessions([])
    project.write("kwh.csv", "time,A\n" + "".join(f"2023-10-29 {hour:02}:00,1\n" for hour in [0, 1, 2, *range(2, 24)]))
    project.describe("stations", more='[meters]\nenergy_kwh = "kwh.csv"', timezone="Europe/Berlin")
    project.build("station_days", Quarter(2023, 4))
    assert project.sql("SELECT energy_kwh, peak_load_kw FROM station_days") == [(25, 1)]


def test_totals_become_one_record_of_daily_means(project):
    project.with_sessions([]).write(
        "totals.csv", "station_id,energy_kwh,charging_hours,sessions\nA,300,30,60\nB,0,0,0\n"
    )
    project.describe("stations", "totals", more="first_day = 2023-09-01\nlast_day = 2023-09-30")
    project.build("station_days")
    assert project.sql(
        "SELECT station_id, day, energy_kwh, charging_hours, sessions, avg_charging_min FROM station_days"
    ) == [("A", date(2023, 9, 30), 10, 1, 2, 30)]


def test_a_session_counts_once_when_one_export_lacks_its_id_and_seconds(project):
    project.with_sessions([GOOD, "B,2023-07-05 10:00,2023-07-05 11:00,10"])
    project.write(
        "sessions_2.csv", "station_id,start,end,energy_kwh,session_id\nA,2023-07-05 10:00:23,2023-07-05 11:00:41,10,x\n"
    )
    project.edit("study.toml", "sessions.csv", "sessions*.csv")
    project.build("ledger")
    assert project.sql("SELECT station_id, session_id FROM sessions") == [("A", "x"), ("B", None)]


def test_each_meter_may_have_its_own_interval_and_the_time_its_own_column(project):
    rows = [f"{time.replace(' ', ';')};500;{'1000' * time.endswith('00')}" for time in half_hours(1)]
    project.with_sessions([]).write("energy_wh.csv", "\n".join(["Datum;Uhrzeit;A;B", *rows]))
    project.describe("stations", more='[meters]\nenergy_kwh = "energy_wh.csv"')
    project.build("station_days")
    assert project.sql("SELECT energy_kwh, partial FROM station_days") == [(24, False), (24, False)]


def test_weekly_readings_are_not_taken_for_a_days(project):
    project.with_sessions([]).write(
        "meters.csv", "station_id,time,energy_kwh\nA,2023-07-03,700\nA,2023-07-10,700\nA,2023-07-17,700\n"
    )
    project.describe("stations", "meters")
    with pytest.raises(PetroError, match="7 or more days apart"):
        project.build("station_days")


def test_totals_know_codes_chargers_and_an_empty_file(project):
    project.write(
        "totals.csv", "station_id,charger_id,energy_kwh\nA,1,50\nA,2,50\nA,2,50\nB,1,999999\nC,1,inf\nD,1,?\n"
    )
    project.describe("totals", more="first_day = 2023-09-01\nlast_day = 2023-09-30")
    assert project.read("totals", "station_id", "energy_kwh") == [("A", 100)]
    assert "3 bad_value" in project.check().said
    project.write("totals.csv", "station_id,energy_kwh\n")
    assert project.check().problems == ["[totals] has no row that can be used."]
