"""How a table is declared. One declaration types its Parquet, its checks and the data dictionary."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

TYPES = {
    "text": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "instant": pa.timestamp("us", "UTC"),
    "wkb": pa.binary(),
}
CHECKS = {
    "keys": "The key is never empty and never repeats",
    "types": "Every column has its declared type, and required ones are never empty",
    "ranges": "Numbers are finite and within bounds, and coded values are known",
}
SPAN = "days in a row"
"""The stored column that says for how many days a row holds, from its own. No layer can have this name."""


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    meaning: str
    low: float | None = None
    high: float | None = None
    values: tuple[str, ...] = ()
    required: bool = True

    @property
    def optional(self) -> "Column":
        return replace(self, required=False)


QUARTER = Column("quarter", "text", "The quarter of the run, such as 2023-Q3")


@dataclass(frozen=True)
class Table:
    name: str
    row: str
    """What one row is."""
    key: tuple[str, ...]
    own_columns: tuple[Column, ...]
    extra: str = ""
    """What the further columns are, for a table whose study decides them. They are numbers or text."""
    extra_names: str = ""
    """A pattern that their names match."""
    personal: bool = False
    """A row can tell of one driver or vehicle, so none is ever shown outside the lake."""
    in_spans: bool = False
    """A run of equal days is stored as one row, with a SPAN. Its key ends in `day`."""

    @property
    def columns(self) -> tuple[Column, ...]:
        return (QUARTER, *self.own_columns)

    def schema(self, present: Iterable[pa.Field] = ()) -> pa.Schema:
        """As it is stored."""
        fields = {column.name: TYPES[column.type] for column in self.columns}
        fields |= {SPAN: pa.int64()} if self.in_spans else {}
        if self.extra:
            for field in present:
                if field.name not in fields and re.search(self.extra_names, field.name):
                    fields[field.name] = pa.string() if field.type in (pa.string(), pa.large_string()) else pa.float64()
        return pa.schema(fields)


def table(name: str, row: str, key: str, *columns: Column, **facts: Any) -> Table:
    return Table(name, row, tuple(key.split()), columns, **facts)


def text(name: str, meaning: str, *values: str) -> Column:
    return Column(name, "text", meaning, values=values)


def number(name: str, meaning: str, low: float | None = None, high: float | None = None) -> Column:
    return Column(name, "number", meaning, low, high)


def amount(name: str, meaning: str) -> Column:
    """A quantity that cannot be negative and may be unknown."""
    return Column(name, "number", meaning, low=0, required=False)


def integer(name: str, meaning: str, low: float | None = 0) -> Column:
    return Column(name, "integer", meaning, low)


def with_interval(column: Column) -> tuple[Column, ...]:
    return (
        column,
        replace(column, name=f"{column.name}_low", meaning="Lower end of its 95% interval"),
        replace(column, name=f"{column.name}_high", meaning="Upper end of its 95% interval"),
    )


STATION_ID = text("station_id", "The station's id, as in the user's files")
CANDIDATE_ID = text("candidate_id", "The candidate's id")
CANDIDATE_IF_LISTED = text("candidate_id", "The candidate, where the study has a list").optional
CELL_ID = text("cell_id", "The cell: its size in metres, row and column")
DAY = Column("day", "date", "The local day")
LON = number("lon", "Longitude, WGS-84", -180, 180)
LAT = number("lat", "Latitude, WGS-84", -90, 90)
CLASS = integer("class", "The class; 1 is the busiest", 1)
