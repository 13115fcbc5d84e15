from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from petro_pipeline.features.demand import mean_demand
from petro_pipeline.study.quarters import Quarter
from petro_pipeline_tests.support import Project, at


def daily(station, days, per_day=4):
    return [
        f"{station},2023-07-{day:02} {hour:02}:00,2023-07-{day:02} {hour:02}:30,5"
        for day in days
        for hour in range(8, 8 + per_day)
    ]


def days_of(project, station):
    return {
        day.day: sessions
        for day, sessions in project.sql(f"SELECT day, sessions FROM station_days WHERE station_id = '{station}'")
    }


def test_a_session_across_midnight_is_split_and_counted_on_its_first_day(project):
    project.with_sessions(["A,2023-07-05 23:00,2023-07-06 01:00,10"]).build("station_days")
    assert project.sql(
        "SELECT day, sessions, energy_kwh, charging_hours, avg_charging_min, partial FROM station_days ORDER BY day"
    ) == [
        (date(2023, 7, 5), 1, 5, 1, 120, False),
        (date(2023, 7, 6), 0, 5, 1, None, True),
    ]


def test_a_utc_time_falls_on_the_local_day(project):
    project.with_sessions(["A,2023-07-05T17:00:00Z,2023-07-05T18:00:00Z,10"]).build("station_days")
    assert project.sql("SELECT day, timezone('Asia/Shanghai', start)::VARCHAR FROM sessions") == [
        (date(2023, 7, 6), "2023-07-06 01:00:00")
    ]


@pytest.mark.parametrize(
    ("times", "quarter", "hours"),
    [
        ("2023-03-25 22:00,2023-03-26 04:00", 1, [2, 3]),
        ("2023-10-28 22:00,2023-10-29 04:00", 4, [2, 5]),
        ("2023-10-29 02:45,2023-10-29 02:15", 4, [0.5]),
    ],
)
def test_a_clock_change_splits_by_the_time_that_passed(project, times, quarter, hours):
    project.with_sessions([f"A,{times},{2 * sum(hours)}"], timezone="Europe/Berlin").build(
        "station_days", Quarter(2023, quarter)
    )
    assert project.sql("SELECT charging_hours, energy_kwh FROM station_days ORDER BY day") == [
        (each, 2 * each) for each in hours
    ]


@pytest.mark.parametrize("timezone", ["Asia/Shanghai", "Asia/Kathmandu"])
def test_peak_load_and_fees(project, timezone):
    # From 10:00 to 11:00 the first gives half of 20 kWh, and the second all of its 5.
    rows = ["A,2023-07-05 09:30,2023-07-05 10:30,20,20,2", "A,2023-07-05 10:15,2023-07-05 10:45,5,10,"]
    project.with_sessions(rows, "station_id,start,end,energy_kwh,charging_fee,service_fee", timezone=timezone).build(
        "station_days"
    )
    assert project.sql("SELECT peak_load_kw, avg_charging_min, charging_fee, service_fee FROM station_days") == [
        (15, 45, 1.2, 0.1)
    ]


def test_nine_silent_days_are_missing_and_one_stations_quiet_day_is_zero(project):
    fed = [*range(1, 6), *range(15, 20)]
    project.with_sessions(daily("A", fed) + daily("B", [day for day in fed if day != 3])).build("station_days")
    assert days_of(project, "A") == dict.fromkeys(fed, 4)
    assert days_of(project, "B") == dict.fromkeys(fed, 4) | {3: 0}


def test_there_are_no_zero_days_outside_a_working_life(project):
    rows = daily("A", range(1, 21)) + daily("late", range(10, 21)) + daily("closed", range(1, 8))
    project.with_sessions(rows + daily("slow", range(6, 19, 3), 1))
    opened = {"A": "", "late": "", "closed": "", "dead": "2020-01-01", "slow": "2023-07-04"}
    project.write(
        "stations.csv",
        pd.DataFrame(
            [(id_, *at(0), day) for id_, day in opened.items()],
            columns=["station_id", "lon", "lat", "opened"],
        ),
    )
    project.build("station_days")
    lives = {station: sorted(days_of(project, station)) for station in opened}
    assert lives["late"] == list(range(10, 21)) and lives["closed"] == list(range(1, 8)) and lives["dead"] == []
    assert lives["slow"] == list(range(4, 21))


SESSIONS = st.lists(
    st.tuples(
        st.sampled_from("AB"),
        st.integers(0, 5 * 1440),
        st.integers(1, 3000),
        st.integers(0, 1500),
        st.integers(0, 2),
    ),
    min_size=1,
    max_size=25,
    unique_by=lambda session: session[:2],
)


@settings(max_examples=8)
@given(
    SESSIONS,
    st.sampled_from(["UTC", "Europe/Berlin", "Asia/Kathmandu", "America/St_Johns", "Africa/Cairo", "Pacific/Chatham"]),
)
def test_energy_is_conserved_under_any_files_order_and_zone(tmp_path_factory, sessions, timezone):
    project, files = (
        Project(tmp_path_factory.mktemp("conserved")),
        {n: ["station_id,start,end,energy_kwh"] for n in range(3)},
    )
    for station, start, minutes, centi_kwh, file in sessions:
        since = pd.Timestamp("2023-10-25", tz="UTC") + timedelta(minutes=start)
        files[file].append(
            f"{station},{since.isoformat()},{(since + timedelta(minutes=minutes)).isoformat()},{centi_kwh / 100}"
        )
    project.with_sessions([], timezone=timezone).edit("study.toml", "sessions.csv", "part*.csv")
    for n, rows in files.items():
        project.write(f"part{n}.csv", "\n".join(rows))
    project.build("station_days", Quarter(2023, 4))
    expected = len(sessions), sum(each[3] for each in sessions) / 100, sum(each[2] for each in sessions) / 60
    assert project.sql("SELECT sum(sessions), sum(energy_kwh), sum(charging_hours) FROM station_days")[
        0
    ] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("covered", "life", "counts"), [(30, 1, False), (30, 13, False), (30, 14, True), (10, 4, False), (10, 5, True)]
)
def test_a_demand_needs_a_fortnight_in_service_or_half_of_the_data(project, covered, life, counts):
    project.with_sessions(daily("A", range(1, covered + 1)) + daily("B", range(2, life + 2), 8)).build("station_days")
    assert mean_demand(project.table("station_days")).to_dict() == {"A": 20} | ({"B": 40} if counts else {})


def test_totals_over_a_few_days_in_service_give_no_demand(project):
    project.write("stations.csv", "station_id,lon,lat,opened\nA,114.3,30.8,\nB,114.31,30.8,2023-09-29\n")
    project.write("totals.csv", "station_id,energy_kwh\nA,300\nB,80\n")
    project.describe("stations", "totals", more="first_day = 2023-09-01\nlast_day = 2023-09-30")
    project.build("station_days")
    assert mean_demand(project.table("station_days")).to_dict() == {"A": 10}


def test_a_year_of_opening_does_not_make_zeros_of_the_days_before_the_first_session(project):
    project.with_sessions(daily("A", range(1, 21)) + daily("B", range(15, 21)))
    project.write("stations.csv", "station_id,lon,lat,opened\nA,114.3,30.8,\nB,114.31,30.8,2023\n")
    project.build("station_days")
    assert sorted(days_of(project, "B")) == list(range(15, 21))


@pytest.mark.parametrize("source", ["sessions", "meters"])
def test_other_quarters_files_show_who_is_alive_and_who_is_yet_to_open(project, source):
    use = {
        "2023-Q1": [("quiet", "2023-03-30"), ("A", "2023-03-31")],
        "2023-Q3": [("A", f"2023-07-0{day}") for day in (1, 2, 3)],
        "2024-Q1": [("quiet", "2024-01-05"), ("later", "2024-01-05")],
    }
    for quarter, rows in use.items():
        column = "start" if source == "sessions" else "time"
        project.write(
            f"{quarter}.csv", pd.DataFrame(rows, columns=["station_id", column]).assign(duration="1:00", energy_kwh=5)
        )
    places = [(name, *at(600 * n)) for n, name in enumerate(("A", "quiet", "later", "never"))]
    project.write("stations.csv", pd.DataFrame(places, columns=["station_id", "lon", "lat"]))
    project.describe("stations", more=f'[{source}]\npath = "{{quarter}}.csv"')
    project.build("cell_days")
    assert project.sql("SELECT station_id FROM open_stations") == [("A",), ("never",), ("quiet",)]
    assert project.sql("SELECT sum(stations) FROM cells") == [(3,)]
    assert project.sql("SELECT count(*), sum(energy_kwh) FROM station_days WHERE station_id = 'quiet'") == [(3, 0)]


def test_a_late_first_use_is_an_opening_only_if_the_silence_was_unlikely(project):
    days = pd.date_range("2023-07-01", "2023-09-30")
    use = {"A": days, "B": days[40:], "C": days[40::25]}
    project.with_sessions([f"{name},{day:%F} 10:00,{day:%F} 11:00,5" for name in use for day in use[name]])
    project.append("stations.csv", "C,114.3,30.8\n")
    project.build("open_stations")
    assert project.sql("SELECT station_id, since::TEXT FROM open_stations WHERE since IS NOT NULL") == [
        ("B", "2023-08-10")
    ]
