"""The study file's sections that name the user's files and say how to read them."""

import re
from datetime import date
from typing import ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from petro_pipeline.errors import suggestion
from petro_pipeline.settings import Section

Paths = str | list[str]
MEASURES = ("energy_kwh", "charging_hours", "charging_fee", "service_fee")
# A layer may not take the name of a key, or of anything that is known only after building.
RESERVED = {
    *MEASURES,
    *("sessions", "peak_load_kw", "avg_charging_min", "avg_wait_min", "avg_distance_km", "demand"),
    *("quarter", "day", "cell_id", "station_id", "place_id", "class", "lon", "lat", "geometry", "ports"),
    *("power_kw", "compared", "shuffled", "new_sites", "random_number", "file", "line", "malformed"),
    *("version", "filename", "outcome"),
}


class Files(Section):
    path: Paths
    """A file, a glob or a list of them, relative to the study file. `{quarter}` stands for 2023-Q3."""
    encoding: str | None = None
    """The text encoding, where it is none of UTF-8, UTF-16, GBK and Windows-1252 or is misjudged."""
    sheet: str | None = None
    """The sheet of a workbook, or the layer of a GeoPackage."""
    crs: str | int | None = None
    """An EPSG code, "GCJ-02" or "BD-09". By default the file's own, else WGS-84."""

    @field_validator("encoding")
    @classmethod
    def _encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f"'{name}' is not a text encoding") from None
        return name


class Source(Files):
    # Our column names, each with its kind of value.
    required: ClassVar[dict[str, str]] = {}
    optional: ClassVar[dict[str, str]] = {}

    columns: dict[str, str | list[str]] = {}
    """Our name = theirs. A list joins columns: a date and a time, or the parts of an id."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """Settles dates such as 01/02/2024."""
    decimal: Literal[".", ","] | None = None
    """Settles numbers such as 1,234."""
    timezone: str | None = None
    """The zone of this source's times, where it is not the study's: "UTC", say."""

    @model_validator(mode="after")
    def _known_columns(self) -> Self:
        known = self.required | self.optional
        for name, theirs in self.columns.items():
            if name not in known:
                raise ValueError(f"'{name}' in columns is not one of our names. {suggestion(name, known)}")
            if not theirs:
                raise ValueError(f"'{name}' in columns is given no column")
        return self


class EnergySource(Source):
    energy_unit: Literal["kWh", "Wh"] | None = None
    """By default what the column's name says, else kWh."""


POSITION = {"lon": "number", "lat": "number"}


class Stations(Source):
    required = {"station_id": "text", **POSITION}
    optional = {"name": "text", "ports": "number", "power_kw": "power", "opened": "time", "publish": "text"}


class Sessions(EnergySource):
    required = {"station_id": "text", "start": "time"}
    optional = {
        "end": "time",
        "duration": "duration",
        "energy_kwh": "energy",
        "session_id": "text",
        "port_id": "text",
        "vehicle_id": "vehicle",
        "charging_fee": "number",
        "service_fee": "number",
        "wait_min": "number",
        "distance_km": "number",
        "credit_reference_id": "text",
    }

    duration_unit: Literal["seconds", "minutes", "hours"] | None = None
    """For durations that are plain numbers, unless the column's name says it."""


class Meters(EnergySource):
    required = {"station_id": "text", "time": "time"}
    optional = {**dict.fromkeys(MEASURES, "number"), "energy_kwh": "energy", "port_id": "text"}

    path: Paths = []
    """Long form: a row for each station and time."""
    energy_kwh: Paths = []
    """Wide form: time in the first column, then the energy of each station in that interval."""
    charging_hours: Paths = []
    """Wide form: connected hours."""
    charging_fee: Paths = []
    """Wide form: the price of a kWh."""
    service_fee: Paths = []
    """Wide form: the service price of a kWh."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if bool(self.path) == bool(self.energy_kwh or self.charging_hours):
            raise ValueError("give either path (long form), or energy_kwh or charging_hours (wide form)")
        return self


class Totals(EnergySource):
    required = {"station_id": "text"}
    optional = {"energy_kwh": "energy", "charging_hours": "number", "sessions": "number"}

    first_day: date
    """The first day that the totals cover."""
    last_day: date
    """The last, which also dates the records."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.last_day < self.first_day:
            raise ValueError(f"last_day {self.last_day} is before first_day {self.first_day}")
        return self


class Traces(Source):
    required = {"time": "time", **POSITION}
    optional = {"vehicle_id": "vehicle", "soc": "soc"}

    soc_unit: Literal["percent", "fraction"] | None = None
    """By default a fraction where no value in the file is above 1."""


class Pois(Source):
    required = POSITION
    optional = {"category": "text", "name": "text"}


class Candidates(Source):
    required = {"candidate_id": "text", **POSITION}
    optional = {"name": "text", "ports": "number", "power_kw": "power", "cost": "number"}


class Layer(Source):
    required = POSITION

    features: dict[str, str] = Field(min_length=1)
    """Feature name = column, or a list of columns. They must be known before a station is built."""
    polygons: Literal["share", "mean"] = "share"
    """A cell takes its share by area of a polygon's count, or the area-weighted mean of a rate."""
    prompts: bool = True
    """False keeps the layer for the demand estimate alone, out of the prompts and the model comparison."""

    @field_validator("features", mode="before")
    @classmethod
    def _named(cls, features: object) -> object:
        if isinstance(features, list):
            return {re.sub(r"\W+", "_", str(column).strip().lower()): column for column in features}
        return features

    @field_validator("features")
    @classmethod
    def _usable(cls, features: dict[str, str]) -> dict[str, str]:
        for name in features:
            if not re.fullmatch(r"\w+", name) or name.lower() in RESERVED:
                raise ValueError(
                    f"'{name}' cannot name a feature: use letters, digits and underscores, and not the "
                    "name of a key or of something that is known only after building"
                )
        return features


class Grid(Section):
    cell_m: int = Field(default=500, ge=1, le=20_000)
    """The side of a cell in metres."""
    boundary: Paths | None = None
    """Polygons of the area to rate. Five or more also serve as districts."""
    crs: str | int | None = None
    """The boundary's coordinate system, where the file does not give it."""
    margin_m: float = Field(default=2000, ge=0, le=50_000)
    """Without a boundary, how far the area reaches beyond the stations and candidates."""
