"""What a meter's reading measures, and when."""

from datetime import date

import pandas as pd
import pytest

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.quality.coverage import covered_quarters
from petro_pipeline.study.quarters import Quarter


def meters(project, values, start="2023-07-10", step="h", heading="station_id,time,energy_kwh", more=""):
    times = pd.date_range(start, periods=len(values), freq=step)
    rows = [f"A,{time},{value}" for time, value in zip(times, values, strict=True) if value is not None]
    project.write("meters.csv", "\n".join([heading, *rows]))
    project.describe("meters", more=more, timezone="Europe/Berlin")
    return project


def by_day(project):
    return pd.DataFrame(project.read("meters", "day", "energy_kwh")).groupby(0)[1].sum().round(6).to_dict()


@pytest.mark.parametrize(
    ("register", "used"),
    [
        ([400, 402, 405, 405, 409], [2, 3, 0, 4]),
        ([400, 402, 405, 1, 3, 6], [2, 3, 1, 2, 3]),
        ([400, 402, 405, 0, 2, 5], [2, 3, 0, 2, 3]),
        ([400, 402, 405, 120, 122], [2, 3, 0, 2]),
        ([400, 402, 0, 0, 408, 410], [2, 6, 2]),
        ([400, 402, 7000, 406, 408], [2, 4, 2]),
        ([400, 402, 404, 90000, 90000, 410, 412], [2, 2, 6, 2]),
        ([0, 15000, 15010, 15020, 48000, 48010], [0, 10, 10, 0, 10]),
        ([2_000_400, 2_000_402, 2_000_405], [2, 3]),
    ],
    ids=["plain", "reset", "reset to zero", "new meter", "dropout", "spike", "long spike", "leaps", "large"],
)
def test_a_register_gives_its_differences(project, register, used):
    assert meters(project, register, more='readings = "register"').read("meters", "energy_kwh") == [(n,) for n in used]


def test_use_over_a_registers_silence_is_spread_across_it(project):
    register = [100 + hour if hour < 24 or hour >= 72 else None for hour in range(97)]
    assert list(by_day(meters(project, register, more='readings = "register"')).values()) == [24] * 4


@pytest.mark.parametrize(
    "values",
    [
        [400, 402, 404],
        [0, 0, 1, 3, 3, 4, 9],
        ([0] * 6 + [7] * 6 + [14] * 6 + [21] * 6) * 3,
        [100] * 9 + [120] * 9 + [145],
    ],
    ids=["short", "from zero", "daily", "seldom used"],
)
def test_readings_that_only_rise_stop_it_until_the_study_says_what_they_are(project, values):
    with pytest.raises(PetroError, match='readings = "register"'):
        meters(project, values).read("meters")
    assert sum(by_day(meters(project, values, more='readings = "interval"')).values()) == sum(values)


def test_intervals_are_not_taken_for_a_register(project):
    with pytest.raises(PetroError, match="do not look like one running total"):
        meters(project, [3, 0, 5, 1] * 6, more='readings = "register"').read("meters")


@pytest.mark.parametrize(
    ("options", "hours"),
    [
        ({}, 48),
        ({"heading": "station_id,Interval End,energy_kwh", "more": 'columns = { time = "Interval End" }'}, 30),
        ({"more": 'marks = "end"'}, 30),
    ],
    ids=["by its span", "by its name", "by the study"],
)
def test_a_time_may_end_its_interval(project, options, hours):
    found = by_day(meters(project, [1] * hours, "2023-09-29 01:00", **options))
    assert found == {date(2023, 9, 29): 24, date(2023, 9, 30): hours - 24}
    assert covered_quarters(project.study) == [Quarter(2023, 3)]


def test_hours_numbered_to_24_end_their_interval_in_a_wide_file_too(project):
    project.write("kwh.csv", "date,hour,A\n" + "".join(f"2023-07-10,{hour}:00,1\n" for hour in range(13, 25)))
    project.describe(more='[meters]\nenergy_kwh = "kwh.csv"')
    assert by_day(project) == {date(2023, 7, 10): 12}


@pytest.mark.parametrize(("heading", "values", "unit"), [("Wh", [7, 3, 11], "kWh"), ("kWh", [7000, 3000, 11000], "Wh")])
def test_a_unit_that_cannot_be_true_stops_it(project, heading, values, unit):
    options = {"heading": f"station_id,time,{heading}", "more": f'columns = {{ energy_kwh = "{heading}" }}\n'}
    with pytest.raises(PetroError, match=f'Set energy_unit = "{unit}"'):
        meters(project, values, **options).read("meters")
    options["more"] += f'energy_unit = "{unit}"'
    assert sum(by_day(meters(project, values, **options)).values()) == 21


def test_a_code_for_no_data_is_no_reading(project):
    assert meters(project, [7, 99999, 3, 9999, 4]).read("meters", "energy_kwh") == [(7,), (3,), (4,)]
    assert "found '99999' in column 'energy_kwh'" in project.check().said


def test_connected_time_takes_the_unit_of_its_name(project):
    meters(
        project, [30, "0:45", 6], heading="station_id,time,Use (min)", more='columns = { charging_hours = "Use (min)" }'
    )
    assert project.read("meters", "charging_hours") == [(0.5,), (0.75,), (0.1,)]


def test_whole_days_in_utc_are_not_taken_to_end_their_hours(project):
    rows = [f"A,2023-01-01T{hour:02}:00Z,{hour % 3}" for hour in range(24)]
    project.write("meters.csv", "\n".join(["station_id,time,energy_kwh", *rows]))
    project.describe("meters", timezone="Europe/Berlin")
    assert project.read("meters", "time")[0][0].isoformat() == "2023-01-01T00:00:00+00:00"


def test_a_code_in_one_of_several_phases_is_not_added(project):
    meters(project, ["1,2", "9999,2"], heading="station_id,time,a,b", more='columns = { energy_kwh = ["a", "b"] }')
    assert project.read("meters", "energy_kwh") == [(3,)]
