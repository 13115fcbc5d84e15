"""Dates and times as people write them. What cannot be read becomes null."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import dateutil.parser
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.sources.formats.sheet import Sheet
from petro_pipeline.sources.values.numbers import as_text, for_each_text

NAIVE, INSTANT = pa.timestamp("us"), pa.timestamp("us", "UTC")
SECOND = 1_000_000
EARLIEST, LATEST = datetime(2000, 1, 1), datetime(2100, 1, 1)
EPOCH = date(1970, 1, 1)
PARTS = (
    r"(?i)^(?P<date>.*?)[T\s,_]*(?:(?P<half_before>上午|下午)?\s*(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?[\s\p{Z}]*(?:(?P<half>[ap])\.?m\b\.?)?\s*"
    r"(?P<zone>(?:UTC|GMT)?\s*[+-]\d\d?(?::?\d\d)?|[A-Z]{1,5}|[A-Z]+/[\w/-]+)?)?$"
)
RESPELLINGS = {
    # JavaScript and Java name the zone again after its offset, and some exports do so in a column of its own.
    r"(\d:\d\d[\d.:]* ?(?:Z|(?:GMT|UTC)?[+-]\d\d(?::?\d\d)?))(?: ?\(.+\)|\[.+\]| [A-Z]{2,5})$": r"\1",
    r"^(\w{3} \w{3} +\d\d?) (\d\d:\d\d:\d\d(?: [A-Z]{2,5})?) (\d{4})$": r"\1 \3 \2",
    r"^(\d{5}(?:[.,]\d+)?) ([A-Z]{1,5})$": r"\1 0:00 \2",
    r"^(20\d\d)([01]\d)([0-3]\d)[T ]?(\d\d)(\d\d)(\d\d)((?:\.\d+)?(?:Z|[+-][\d:]+)?)$": r"\1-\2-\3 \4:\5:\6\7",
    r"^(20\d\d)([01]\d)([0-3]\d)[T ]?(\d\d)(\d\d)$": r"\1-\2-\3 \4:\5",
    r"(\d)时(\d\d)分(\d\d)秒": r"\1:\2:\3",
    r"(\d)时(\d\d)分": r"\1:\2",
    r"(?i) (\d\d?) ?([ap]m)$": r" \1:00 \2",
}
YEAR_FIRST = re.compile(r"(\d{4})\s*[-/.年]\s*(\d\d?)\s*[-/.月]\s*(\d\d?)日?|(\d{4})(\d\d)(\d\d)")
YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?")

_zones = cache(available_timezones)


class YearFirst(Exception):
    """Dates that can be read with the year last, but hardly mean it."""


def _day(year: int, month: int, day: int) -> date | None:
    try:
        return date(year if year >= 100 else year + (2000 if year < 70 else 1900), month, day)
    except ValueError:
        return None


def readings(text: str, order: str | None = None) -> dict[str, date | None]:
    """The day that a date means under each order that it could be in; "" where its order is plain."""
    if match := YEAR_FIRST.fullmatch(text):
        return {"": _day(*(int(part) for part in match.groups() if part))}
    if match := YEAR_LAST.fullmatch(text):
        first, mark, second, last = int(match[1]), match[2], int(match[3]), int(match[4])
        orders = {"dmy": _day(last, second, first), "mdy": _day(last, first, second)}
        year_first = last < 100 and (mark == "-" or order == "ymd")
        return orders | ({"ymd": _day(first, second, last)} if year_first else {})
    if re.search("[a-zA-Z]{3}", text) and len(re.findall(r"\d+", text)) == 2:
        with suppress(ValueError, OverflowError):
            named = dateutil.parser.parse(text, dayfirst=True, ignoretz=True)
            return {"": _day(named.year, named.month, named.day)}
    return {"": None}


def joined(columns: Sequence[pa.Array]) -> pa.Array:
    """A date, a time and perhaps a zone from separate columns, as one text."""
    if len(columns) == 1:
        return columns[0]
    day, *rest = (as_text(column) for column in columns)
    # Spreadsheets pad a date with midnight, and a time with a dummy date.
    rest[0] = pc.replace_substring_regex(rest[0], r"^\d{4}-\d\d-\d\d[T ]", "")
    rest[0] = pc.replace_substring_regex(rest[0], r"^(\d\d?)$", r"\1:00")
    bare = pc.replace_substring_regex(day, r"(?i)[T ]+(0?0:00(:00(\.0+)?)?Z?|12:00(:00)? ?am)$", "")
    day = pc.if_else(pc.match_substring_regex(rest[0], r"^\d").fill_null(False), bare, day)
    # A time may lack its zone, but a date that lacks its time is not a midnight.
    is_zone = not pc.any(pc.match_substring_regex(rest[0], r"^\d")).as_py()
    rest = [part.fill_null("") if n or is_zone else part for n, part in enumerate(rest)]
    text = pc.utf8_rtrim_whitespace(pc.binary_join_element_wise(day, *rest, " "))
    return pc.if_else(pc.or_(pc.not_equal(rest[0], ""), pc.match_substring_regex(day, r":|^\d+\.\d+$")), text, None)


def _parts(column: pa.Array) -> pa.StructArray:
    text = pc.utf8_normalize(as_text(column), "NFKC")
    if pc.any(pc.match_substring_regex(text, "|".join(RESPELLINGS))).as_py():
        for pattern, usual in RESPELLINGS.items():
            text = pc.replace_substring_regex(text, pattern, usual)
    return pc.extract_regex(text, PARTS)


def order_evidence(column: pa.Array) -> Counter[str]:
    """For each order, the rows that can be read in it and in no other."""
    evidence: Counter[str] = Counter()
    for entry in pc.value_counts(pc.struct_field(_parts(column), "date").drop_null()).to_pylist():
        possible = [order for order, day in readings(entry["values"]).items() if day]
        if len(possible) == 1 and possible != [""]:
            evidence[possible[0]] += entry["counts"]
    return evidence


def year_first_example(dates: pa.Array) -> str | None:
    """An example, if dates such as 23/07/13 run through many years on one day of the month unless the year is first."""
    short = [match for text in dates.unique().drop_null().to_pylist() if (match := YEAR_LAST.fullmatch(text))]
    short = [match for match in short if len(match[4]) == 2]
    firsts, lasts = ({int(match[n]) for match in short} for n in (1, 4))
    return short[0][0] if short and min(firsts) > 12 and len(firsts) <= 2 and len(lasts) > len(firsts) + 1 else None


def _offset_seconds(zone: str, timezone: str) -> float:
    """NaN for a time with no zone, and infinity for one whose zone is unknown."""
    if match := re.fullmatch(r"(?:UTC|GMT)?\s*([+-])(\d\d?):?(\d\d)?", zone.upper()):
        return int(match[1] + "1") * (int(match[2]) * 3600 + int(match[3] or 0) * 60)
    seasons = [datetime(2024, month, 1, tzinfo=ZoneInfo(timezone)) for month in (1, 7)]
    known = {season.tzname(): (season.utcoffset() or timedelta()).total_seconds() for season in seasons}
    return {**known, "": np.nan, "Z": 0, "UTC": 0, "GMT": 0}.get(zone.upper(), np.inf)


def _from_number(value: np.ndarray, day_zero: date) -> tuple[np.ndarray, np.ndarray]:
    """Microseconds and zone offset, from epoch times of any precision or a spreadsheet's day numbers."""
    micros = np.select(
        [value < 1e5, value < 1e11, value < 1e14, value < 1e17],
        [np.round((value + (day_zero - EPOCH).days) * 86400) * SECOND, value * SECOND, value * 1000, value],
        value / 1000,
    )
    return micros, np.where(value < 1e5, np.nan, 0)


def _from_text(
    column: pa.Array, timezone: str, order: str | None, settle: Callable[[str], str], day_zero: date
) -> tuple[np.ndarray, np.ndarray]:
    def midnight(text: str) -> float:
        days = readings(text, order)
        possible = {day for day in days.values() if day}
        if order in days or "" in days:
            day = days[order if order in days else ""]
        else:
            day = days.get(settle(text)) if len(possible) > 1 else next(iter(possible), None)
        return (day - EPOCH).days * 86400 if day else np.nan

    parts = _parts(column)
    field = {name.name: pc.struct_field(parts, name.name) for name in parts.type}
    if not order and (example := year_first_example(field["date"])):
        raise YearFirst(example)
    hour, minute, second = (
        for_each_text(field[name], lambda text: float(text.replace(",", ".") or 0))
        for name in ("hour", "minute", "second")
    )
    half = pc.binary_join_element_wise(field["half"], field["half_before"], "")
    added = for_each_text(half, lambda text: {"a": 0, "上午": 0, "p": 12, "下午": 12}.get(text.lower(), np.nan))
    hour = np.where(np.isnan(added), hour, hour % 12 + added)
    micros = (for_each_text(field["date"], midnight) + hour * 3600 + minute * 60) * SECOND + np.round(second * SECOND)
    offset = for_each_text(field["zone"], lambda zone: _offset_seconds(zone, timezone))
    for name in (name for name in field["zone"].unique().drop_null().to_pylist() if "/" in name and name in _zones()):
        rows = np.asarray(pc.equal(field["zone"], name).fill_null(False))
        instants = pc.assume_timezone(_stamps(micros[rows], NAIVE), name, ambiguous="earliest", nonexistent="latest")
        offset[rows] = (micros[rows] - instants.cast(pa.int64()).to_numpy(zero_copy_only=False)) / SECOND
    numeric = pc.match_substring_regex(field["date"], r"^(\d{5}|\d{9,19})([.,]\d+)?$")
    if pc.any(numeric).as_py():
        value = pc.replace_substring(pc.if_else(numeric, field["date"], None), ",", ".").cast(pa.float64())
        mask = numeric.fill_null(False).to_numpy(zero_copy_only=False)
        micros[mask], own = _from_number(value.to_numpy(zero_copy_only=False)[mask], day_zero)
        offset[mask] = np.where(np.isnan(own), offset[mask], own)
    return micros, offset


def _stamps(micros: np.ndarray, kind: pa.DataType) -> pa.Array:
    usable = np.abs(micros) < 1e17
    return pa.array(np.where(usable, micros, 0).astype(np.int64), mask=~usable).cast(kind)


@cache
def _bounds(earliest: datetime, kind: pa.DataType) -> list[pa.Scalar]:
    return [pa.scalar(bound, NAIVE).cast(kind) for bound in (earliest, LATEST)]


def has_unmarked(column: pa.Array) -> bool:
    """Whether any time lacks a zone of its own. Only such a one moves with the zone that it is read in."""
    pairs = ([as_instants(column, zone, order, str) for zone in ("UTC", "Etc/GMT-1")] for order in ("dmy", "mdy"))
    return any(pc.any(pc.not_equal(*pair)).as_py() for pair in pairs)


def as_instants(
    column: pa.Array,
    timezone: str,
    order: str | None,
    settle: Callable[[str], str],
    *,
    repeat: str = "earliest",
    ignore_zones: bool = False,
    day_zero: date = Sheet.day_zero,
    earliest: datetime = EARLIEST,
) -> pa.Array:
    """UTC instants. `settle` is given a date such as 01/02/2024 and returns its order.

    `repeat` picks the earliest or latest meaning of a local time in the hour that the clocks repeat.
    """

    def plausible(times: pa.Array) -> pa.Array:
        since, until = _bounds(earliest, times.type)
        within = pc.and_(pc.greater_equal(times, since), pc.less(times, until))
        return pc.if_else(within, times, None) if within.false_count else times

    def from_local(naive: pa.Array) -> pa.Array:
        return pc.assume_timezone(plausible(naive), timezone, ambiguous=repeat, nonexistent="latest").cast(INSTANT)

    if pa.types.is_timestamp(column.type) and column.type.tz:
        if not ignore_zones:
            return plausible(column.cast(INSTANT, safe=False))
        column = pc.local_timestamp(column)
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return from_local(column.cast(NAIVE, safe=False))
    if pa.types.is_string(column.type):
        with suppress(pa.ArrowInvalid):
            return from_local(column.cast(NAIVE))
        with suppress(pa.ArrowInvalid):
            if not ignore_zones:
                return plausible(column.cast(INSTANT))
    value = np.array([0.0])
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        value = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    # Below a billion, or starting with a 2, digits are more likely to spell a date: 20230713103000.
    if (value > 1e9).all() and (value / 10 ** np.floor(np.log10(value)) < 2).all():
        micros, offset = _from_number(value, day_zero)
    else:
        micros, offset = _from_text(column, timezone, order, settle, day_zero)
    offset[:] = np.nan if ignore_zones else offset
    local = from_local(_stamps(np.where(np.isnan(offset), micros, np.nan), NAIVE))
    return pc.coalesce(local, plausible(_stamps(micros - offset * SECOND, INSTANT)))


def next_day(instants: pa.Array, timezone: str) -> pa.Array:
    """The same time on the clock, a day later."""
    local = pc.add(pc.local_timestamp(instants.cast(pa.timestamp("us", timezone))), pa.scalar(timedelta(days=1)))
    return pc.assume_timezone(local, timezone, ambiguous="earliest", nonexistent="latest").cast(INSTANT)
