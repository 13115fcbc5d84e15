"""Monthly reports on chargers, and status feeds."""

from datetime import date

import pandas as pd
import pytest

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline_tests.support import Q3, at

HEADER = ["station_id", "month", "east", "power_kw", "operator", "energy_kwh"]
STUDY = """
    name = "test"
    timezone = "UTC"
    [stations]
    path = "reports.csv"
    merge_m = 30
    [totals]
    path = "reports.csv"
"""


def reported(project, rows):
    reports = pd.DataFrame(rows, columns=HEADER)
    reports[["lon", "lat"]] = [at(east) for east in reports.pop("east")]
    project.write("reports.csv", reports)
    project.write("study.toml", STUDY)
    return project


@pytest.fixture
def growing(project):
    """Station 7 gains two chargers and loses its first. 8 opens between May and August, and 9 in the winter."""
    return reported(
        project,
        [
            ("7", "May-23", 0, 7, "Fife", 310),
            ("20", "May-23", 20, 7, "Fife", 0),
            ("20", "Aug-23", 20, 7, "Fife", 62),
            ("30", "Aug-23", 10, 50, "Fife", 620),
            ("4", "Aug-23", 5, 22, "Angus", 31),
            ("8", "Aug-23", 2000, 22, "Angus", 0),
            ("20", "Dec-23", 20, 7, "Fife", 31),
            ("9", "Dec-23", 4000, 7, "Fife", 31),
        ],
    )


def test_a_quarter_sees_each_station_as_it_then_stood(growing):
    for quarter in (Q3.shifted(-1), Q3):
        growing.build("station_days", quarter)
    stood = (
        "SELECT station_id, ports, dc_ports, power_kw, operator, opened FROM stations WHERE quarter = '{}' ORDER BY 1"
    )
    assert growing.sql(stood.format("2023-Q2")) == [("7", 2, 0, 7, "Fife", None)]
    assert growing.sql(stood.format("2023-Q3")) == [
        ("7", 3, 1, 50, "Fife", None),
        ("8", 1, 0, 22, "Angus", date(2023, 7, 16)),
    ]
    days = "SELECT station_id, days, energy_kwh FROM station_days WHERE quarter = '2023-Q3' ORDER BY 1"
    assert growing.sql(days)[0] == ("7", 31, pytest.approx((62 + 620 + 31) / 31))
    ledger = "SELECT sum(rows), sum(energy_kwh) FROM ledger WHERE source = 'totals' GROUP BY quarter"
    assert growing.sql(ledger) == [(8, 1085)] * 2


def test_a_missing_month_is_not_zero_a_listed_zero_is_and_twice_the_rating_is_the_limit(project):
    most = 7 * 24 * 31
    energies = {"A": (310, None), "B": (310, 0), "C": (1.9 * most, 1.9 * most), "D": (310, 2.1 * most)}
    rows = [
        (name, month, 1000 * n, 7, "Fife", energy)
        for n, (name, both) in enumerate(energies.items())
        for month, energy in zip(("2023-07", "2023-08"), both, strict=True)
        if energy is not None
    ]
    reported(project, rows).build("station_days")
    means = "SELECT station_id, avg(energy_kwh) FROM station_days WHERE NOT partial GROUP BY 1"
    assert dict(project.sql(means)) == pytest.approx({"A": 10, "B": 5, "C": 1.9 * 7 * 24, "D": 10})
    assert project.ledger("totals") == {"kept": 6, "impossible_energy": 1}


@pytest.mark.parametrize("month", ["Jul-23", "July 2023", "2023-07", "07/2023", "2023-07-01", "2023年7月", "202307"])
def test_a_month_however_it_is_written(project, month):
    reported(project, [("A", month, 0, 7, "Fife", 310)])
    assert project.read("totals", "first_day", "last_day") == [(date(2023, 7, 1), date(2023, 7, 31))]


def test_a_total_for_the_whole_does_not_count_beside_its_parts(project):
    project.with_sessions([]).describe("stations", "totals")
    rows = ["A,2023-07-01,2023-07-31,31", "A,2023-08-01,2023-08-31,62", "A,2023-07-01,2023-08-31,93"]
    project.write("totals.csv", "\n".join(["station_id,first_day,last_day,energy_kwh", *rows]))
    assert project.read("totals", "energy_kwh") == [(31,), (62,)]


def test_totals_with_no_period_say_so(project):
    project.with_sessions([]).describe("stations", "totals")
    project.write("totals.csv", "station_id,energy_kwh\nA,5\n")
    with pytest.raises(PetroError, match="does not say what period"):
        project.read("totals", "energy_kwh")


def test_polls_weigh_each_hour_of_the_day_alike_and_give_the_ports(project):
    project.with_sessions([]).describe("stations", "polls")
    evenings = [f"A,2023-07-0{day} 18:{minute},2,2" for day in (1, 2, 3) for minute in (10, 20, 30)]
    others = ["A,2023-07-01 04:00,0,2", "A,2023-07-01 04:00,0,2", "A,2023-07-02 04:00,9,2", "X,2023-07-01 04:00,1,2"]
    project.write("polls.csv", "\n".join(["station_id,time,ports_in_use,ports", *evenings, *others]))
    project.build("station_days")
    # Two ports at 18:00 and none at 04:00 are one on average, all day.
    assert project.sql("SELECT avg(charging_hours) FROM station_days") == [(pytest.approx(24),)]
    assert project.ledger("polls") == {"kept": 10, "duplicate": 1, "impossible_use": 1, "unknown_station": 1}
    assert project.sql("SELECT station_id, ports FROM stations ORDER BY 1") == [("A", 2), ("B", None)]


def test_what_measures_use_cannot_be_an_attribute(growing):
    growing.edit("study.toml", "merge_m = 30", 'attributes = ["Energy (kWh)"]')
    with pytest.raises(PetroError, match="known only after building|measures a station's use"):
        _ = growing.study


def test_a_sessions_price_is_not_taken_for_its_stations(project):
    bills = [f"A,10,53,2023-07-0{day} 10:00,2023-07-0{day} 11:00,{day},{0.4 * day}" for day in range(1, 6)]
    project.write("stations.csv", "\n".join(["station_id,lon,lat,start,end,energy_kwh,price", *bills]))
    project.describe("stations", more='[sessions]\npath = "stations.csv"')
    assert project.read("stations", "price") == [(None,)] and "as bills do" in project.check().said


def test_a_stray_month_makes_no_openings_and_a_lost_position_loses_no_station(project):
    rows = [(f"S{n}", month, 1000 * n, 7, "Fife", 31) for n in range(5) for month in ("Jul-23", "Aug-23")]
    reported(project, [*rows, ("S0", "Jun-23", 0, 7, "Fife", 30)])
    reports = pd.read_csv(project.folder / "reports.csv")
    project.write("reports.csv", reports.assign(lon=reports["lon"].mask(reports.index == 3)))
    assert project.read("stations", "station_id", "opened") == [(f"S{n}", None) for n in range(5)]
    assert "The list of 2023-06 has only 1 rows" in (said := project.check().said) and "from an earlier list" in said


@pytest.mark.parametrize(
    ("rows", "said"), [([], "no rows"), ([("A", "soon", 0, 7, "Fife", 1)], "expected a month such as")]
)
def test_a_dated_list_with_nothing_in_it_says_so(project, rows, said):
    reported(project, [("A", "Jul-23", 0, 7, "Fife", 1)])
    project.write("reports.csv", pd.DataFrame(rows, columns=HEADER).assign(lon=10, lat=53))
    with pytest.raises(PetroError, match=said):
        project.read("stations", "station_id")


def test_a_further_charger_does_not_make_a_station_new(project):
    project.with_sessions(["A,2023-07-01 10:00,2023-07-01 11:00,5"])
    project.write("stations.csv", "station_id,charger_id,lon,lat,opened\nA,1,10,53,\nA,2,10,53,2023-08-15\n")
    assert project.read("stations", "opened") == [(None,)]


@pytest.mark.parametrize(
    ("second", "sums"), [([10, 20, 33], [10, 20, 33]), ([1, 2, 3], [11, 22, 33])], ids=["corrected", "more"]
)
def test_a_corrected_report_replaces_the_first_and_another_adds_to_it(project, second, sums):
    reported(project, [(name, "Jul-23", 1000 * n, 7, "Fife", 10 + 10 * n) for n, name in enumerate("ABC")])
    project.write("reports_2.csv", pd.read_csv(project.folder / "reports.csv").assign(energy_kwh=second))
    project.write("study.toml", STUDY.replace("reports.csv", "reports*.csv"))
    assert [kwh for (kwh,) in project.read("totals", "energy_kwh")] == sums


def test_a_day_on_which_one_period_ends_and_the_next_begins_is_the_next_ones(project):
    project.with_sessions([]).describe("stations", "totals")
    rows = ["A,2023-07-15,2023-08-01,17", "A,2023-08-01,2023-09-01,31", "A,2023-09-01,2023-10-01,30"]
    project.write("totals.csv", "\n".join(["station_id,first_day,last_day,energy_kwh", *rows]))
    project.build("station_days")
    assert project.sql("SELECT days, energy_kwh FROM station_days ORDER BY day") == [(17, 1), (31, 1), (30, 1)]


def test_an_unreadable_poll_is_set_aside_and_a_few_hours_do_not_stand_for_the_day(project):
    project.with_sessions([]).describe("stations", "polls")
    rows = [f"{name},2023-07-01 {hour:02}:00,1" for name, hours in (("A", 24), ("B", 6)) for hour in range(hours)]
    project.write("polls.csv", "\n".join(["station_id,time,ports_in_use", *rows, "A,2023-07-02 10:00,error"]))
    project.build("station_days")
    assert project.ledger("polls") == {"kept": 30, "bad_value": 1}
    assert project.sql("SELECT station_id FROM station_days WHERE NOT partial") == [("A",)]
