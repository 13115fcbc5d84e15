"""Stretches of time as people write them: durations, and a year or a month in place of a day."""

import re
from contextlib import suppress
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa

from petro_pipeline.sources.values.numbers import as_text, for_each_text

FIRST_OPENING = datetime(1990, 1, 1)
"""Earlier dates, such as 1900-01-01 and 1970-01-01, are what databases write for an unknown one."""


def spelled_seconds(column: pa.Array, *, minutes_first: bool = False) -> np.ndarray:
    """Seconds from 1:30:00, 1:30, 90 min, 1h 30m or PT1H30M. NaN for a bare number, which needs a unit."""

    def seconds(text: str) -> float:
        if match := re.fullmatch(r"(\d+):([0-5]?\d)(?::([0-5]?\d(?:\.\d+)?))?", text):
            total = int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3] or 0)
            return total / 60 if minutes_first and not match[3] else total
        text = re.sub(r"(\dh ?\d\d)$", r"\1min", re.sub(r"(min|sec|hr)s", r"\1", text))
        for chinese, unit in (("小时", "h"), ("时", "h"), ("分钟", "min"), ("分", "min"), ("秒", "s")):
            text = text.replace(chinese, unit)
        with suppress(ValueError, OverflowError):
            if (
                re.search("[a-zA-Z]", text)
                and (span := pd.Timedelta(re.sub(r"(?<=\d),(?=\d)", ".", text))) is not pd.NaT
            ):
                return span.total_seconds()
        return np.nan

    if pa.types.is_duration(column.type):
        return column.cast(pa.duration("us"), safe=False).to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
    return for_each_text(as_text(column), seconds)


def _period(text: str | None) -> tuple[date, date] | tuple[None, None]:
    text = re.sub(r"^([a-zA-Z]{3,})[- ](\d\d)$", r"\1 20\2", text or "")
    text = re.sub(r"^(\d\d?)\.(\d{4})$", r"\2-\1", re.sub(r"^(Q[1-4])\W?(\d{4})$", r"\2\1", text))
    text = re.sub(r"^(20\d\d)[M/.]?([01]\d)$", r"\1-\2", text)
    with suppress(ValueError, OverflowError):
        period = pd.Period(text.replace("年", "-").strip("-月"))
        if period is not pd.NaT and period.freqstr[0] in "YQM" and FIRST_OPENING.year <= period.year < 2100:
            return period.start_time.date(), period.end_time.date()
    return None, None


def months_of(days: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The first and last day of each day's month."""
    months = days.to_numpy(zero_copy_only=False).astype("datetime64[M]")
    return pa.array(months.astype("datetime64[D]")), pa.array(months + np.timedelta64(1, "M") - np.timedelta64(1, "D"))


def as_periods(column: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The first and last day of each year, quarter or month; null for anything else."""
    coded = as_text(column).dictionary_encode()
    periods = [_period(text) for text in coded.dictionary.to_pylist()]
    first, last = (pa.array([each[n] for each in periods], pa.date32()).take(coded.indices) for n in (0, 1))
    return first, last
