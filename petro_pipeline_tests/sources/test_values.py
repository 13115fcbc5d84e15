from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest

from petro_pipeline.sources.formats import names
from petro_pipeline.sources.values import numbers, spans, times


def never(example):
    raise AssertionError(f"{example} is not ambiguous")


@pytest.mark.parametrize(
    "written",
    [
        *("2023-07-13 14:30:00", "2023-07-13T14:30", "2023/7/13 14:30", "2023.07.13 14:30:00.000"),
        *(
            "13.07.2023 14:30",
            "13.7.23, 14:30",
            "13/07/2023 14:30",
            "7/13/2023 2:30 PM",
            "07-13-2023 2:30:00 p.m.",
        ),
        *("13 Jul 2023 14:30", "July 13, 2023 2:30 pm", "13-JUL-23 14:30", "Thu, 13 Jul 2023 12:30:00 GMT"),
        *(
            "2023年7月13日 14:30",
            "2023/7/13 下午2:30",
            "20230713143000",
            "202307131430",
            "2023年7月13日 14时30分",
            "20230713T123000Z",
            " 2023-07-13  14:30 ",
        ),
        *(
            "2023-07-13T12:30:00Z",
            "2023-07-13 20:30:00+08:00",
            "2023-07-13 07:30 -0500",
            "2023-07-13 14:30 CEST",
            "2023-07-13 08:30 America/New_York",
            "2023-07-13T14:30+02:00[Europe/Paris]",
            "Thu Jul 13 14:30:00 CEST 2023",
            "Thu Jul 13 2023 08:30:00 GMT-0400 (Eastern Daylight Time)",
        ),
        *(
            "1689251400",
            "1689251400000",
            "1689251400.0",
            "45120.604166666664",
            1689251400,
            1689251400000.0,
            20230713143000,
        ),
    ],
)
def test_every_spelling_of_a_time_gives_the_same_instant(written):
    read = times.as_instants(pa.array([written]), "Europe/Berlin", None, never)
    assert read.to_pylist() == [datetime(2023, 7, 13, 12, 30, tzinfo=UTC)]


@pytest.mark.parametrize(
    "written",
    [
        "90/02/2032 10:00",
        "03/00/2000 10:00",
        "2023-02-30 10:00",
        "1970-01-01 00:00",
        "2023-07-13 25:00",
        "2023-07-13 10:00 XYZ",
        "soon",
        "0",
        "",
        "14:30",
    ],
)
def test_an_impossible_time_is_null_and_spoils_no_other(written):
    read = times.as_instants(pa.array([written, "2023-07-13 12:00 AM"]), "UTC", None, never)
    assert read.to_pylist() == [None, datetime(2023, 7, 13, tzinfo=UTC)]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("1234.5", 1234.5),
        ("1234,5", 1234.5),
        ("１２．５", 12.5),
        ("1.234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("1 234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("1,234,567", 1234567),
        ("0,125", 0.125),
        ("€ 3,20", 3.2),
        ("12.5 kWh", 12.5),
        ("45%", 45),
        ("−3", -3),
        ("1,5E+03", 1500),
        ("N/A", None),
        (" ", None),
    ],
)
def test_every_spelling_of_a_number(written, expected):
    assert numbers.as_numbers(pa.array([written]), never).to_pylist() == [expected]


@pytest.mark.parametrize("written", ["abc", "nan", "1.2.3", "1_000", "12 MWh"])
def test_nonsense_is_not_a_number(written):
    assert np.isnan(numbers.as_numbers(pa.array([written]), never)[0].as_py())


@pytest.mark.parametrize(
    "written",
    ["1:30:00", "01:30", "90 min", "90 mins", "1h30", "1h 30m", "PT1H30M", "0 days 01:30:00", "1,5 h", "1小时30分"],
)
def test_every_spelling_of_a_duration(written):
    assert spans.spelled_seconds(pa.array([written])).tolist() == [5400]


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        ("Energy (Wh)", "Wh"),
        ("energyWh", "Wh"),
        ("电量Wh", "Wh"),
        ("Energy (kWh)", None),
        ("energy_kWh", None),
        ("Total KWh", None),
        ("电量(千瓦时)", None),
        ("Power (kW)", None),
    ],
)
def test_a_heading_gives_its_unit(heading, unit):
    assert names.unit_in(heading, "Wh", "W") == unit
