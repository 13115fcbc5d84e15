"""The study file's sections that name the user's files and say how to read them."""

import re
from datetime import date
from typing import ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from petro_pipeline.runtime.errors import suggestion
from petro_pipeline.study.settings import Section

Paths = str | list[str]
Wanted = str | bool | int | float
MEASURES = ("energy_kwh", "charging_hours", "charging_fee", "service_fee")
MEASURED = (*MEASURES, "sessions", "peak_load_kw", "avg_charging_min", "avg_wait_min", "avg_distance_km", "demand")
# A layer may not take the name of a key, or of anything that is known only after building.
RESERVED = {
    *MEASURED,
    *("quarter", "day", "cell_id", "station_id", "place_id", "class", "lon", "lat", "geometry", "ports"),
    *("power_kw", "compared", "shuffled", "new_sites", "random_number", "file", "line", "malformed"),
    *("version", "filename", "outcome"),
}


NAMES_OF_USE = r"sessions|utili[sz]ation|revenue|uptime|(energy|drawn|sold|delivered|total|attribute)_k?wh"
SINGLE_COLUMN_KINDS = ("degrees", "power", "soc", "yes_no")
"""Kinds of value that can be neither joined nor added up."""


def listed[T](given: T | list[T]) -> list[T]:
    """A key that takes one value or several, as a list."""
    return given if isinstance(given, list) else [given]


def feature_name(column: str) -> str:
    return re.sub(r"\W+", "_", str(column).strip().lower())


class File(Section):
    path: Paths
    """A file, a glob or a list of them, relative to the study file. `{quarter}` stands for 2023-Q3."""
    encoding: str | None = None
    """The text encoding, such as "cp1250". By default it is judged from the file, and `petro check` shows it."""
    sheet: str | list[str] | None = None
    """The sheets of a workbook, the layers of a GeoPackage or the lists of a JSON document to read."""

    @field_validator("encoding")
    @classmethod
    def _encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f"'{name}' is not a text encoding") from None
        return name


class Join(File):
    on: dict[str, str] = Field(min_length=1)
    """The source's column = the joined file's. Letter case and spaces in their values do not matter."""


class Files(File):
    crs: str | int | None = None
    """An EPSG code, "GCJ-02" or "BD-09". By default the file's own, else WGS-84."""
    joins: list[Join] = []
    """Files whose columns become the source's."""
    where: dict[str, Wanted | list[Wanted]] = {}
    """Their column = the value, or values, of the rows to read. Other rows are `filtered` in the ledger."""


class Source(Files):
    # Our column names, each with its kind of value.
    required: ClassVar[dict[str, str]] = {}
    optional: ClassVar[dict[str, str]] = {}
    from_ocpi: ClassVar[dict[str, str]] = {}
    """Columns that only OCPI objects have."""

    columns: dict[str, str | list[str]] = {}
    """Our name = theirs. A list joins a date and a time or the parts of an id, and adds up amounts."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """Settles dates such as 01/02/2024."""
    decimal: Literal[".", ","] | None = None
    """Settles numbers such as 1,234."""
    timezone: str | None = None
    """The zone of this source's unmarked times, where it is not the study's: "UTC", say."""
    ignore_zones: bool = False
    """True where times are local whatever they are marked."""
    position_order: Literal["lon,lat", "lat,lon"] | None = None
    """Settles positions such as "52.5, 13.4", where lon and lat name one column."""

    @property
    def further(self) -> dict[str, str]:
        """The columns that the study names for itself: our name = theirs."""
        return {}

    @model_validator(mode="after")
    def _known_columns(self) -> Self:
        known = self.required | self.optional
        for name, theirs in self.columns.items():
            if name not in known:
                raise ValueError(f"'{name}' in columns is not one of our names. {suggestion(name, known)}")
            if not theirs:
                raise ValueError(f"'{name}' in columns is given no column")
            if len(listed(theirs)) > 1 and known[name] in SINGLE_COLUMN_KINDS:
                raise ValueError(f"'{name}' in columns takes one column, and is given {len(theirs)}")
        return self


class EnergySource(Source):
    energy_unit: Literal["kWh", "Wh", "MWh"] | None = None
    """By default what the column's name says, else kWh."""


POSITION = {"lon": "degrees", "lat": "degrees"}
DESIGN = {"ports": "number", "dc_ports": "number", "power_kw": "power", "operator": "label", "price": "number"}
ATTRIBUTE = "attribute_"
NAMED_DESIGN = f"{ATTRIBUTE}design"
"""How the column `design` of a place that is asked about is read."""
FURTHER_COSTS = ("extra_cost", "running_cost", "rent")
"""A candidate's. Where one is not given it is not counted."""


class Places(Source):
    power_unit: Literal["kW", "W"] | None = None
    """By default what the column's name says, else kW."""
    attributes: list[str] = []
    """Further columns for the demand estimate: numbers, categories or words. All must be known before building."""

    @property
    def further(self) -> dict[str, str]:
        return {ATTRIBUTE + feature_name(column).strip("_"): column for column in self.attributes}

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if len(self.further) < len(self.attributes):
            raise ValueError("two of the attributes have the same name")
        for name, column in self.further.items():
            if name.removeprefix(ATTRIBUTE) in (*MEASURED, "status") or re.search(NAMES_OF_USE, name):
                raise ValueError(f"'{column}' cannot be an attribute, as it is known only after building")
        return self


class Stations(Places):
    required = {"station_id": "text", **POSITION}
    optional = {
        "name": "text",
        **DESIGN,
        "opened": "period",
        "closed": "period",
        "month": "month",
        "publish": "yes_no",
        "charger_id": "label",
        "updated": "time",
    }
    from_ocpi = {"in_service": "yes_no"}

    merge_m: float | None = Field(default=None, ge=0, le=500)
    """Rows are chargers, and those within this distance are one station. Their use is keyed by charger."""


class Sessions(EnergySource):
    required = {"station_id": "text", "start": "time"}
    optional = {
        "end": "time",
        "duration": "duration",
        "energy_kwh": "energy",
        "session_id": "label",
        "port_id": "label",
        "operator": "label",
        "vehicle_id": "vehicle",
        "charging_fee": "number",
        "service_fee": "number",
        "wait_min": "minutes",
        "distance_km": "distance",
        "credit_reference_id": "label",
    }
    from_ocpi = {"reservation": "yes_no", "updated": "time"}

    duration_unit: Literal["seconds", "minutes", "hours"] | None = None
    """For durations that are plain numbers, unless the column's name says it."""


class Meters(EnergySource):
    required = {"station_id": "text", "time": "time"}
    optional = {
        "energy_kwh": "energy",
        "charging_hours": "hours",
        "charging_fee": "number",
        "service_fee": "number",
        "port_id": "label",
        "operator": "label",
    }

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
    readings: Literal["interval", "register"] | None = None
    """Energy in each interval, or a running total. By default the first, and readings that only rise stop a run."""
    marks: Literal["start", "end"] | None = None
    """Which end of its interval a reading's time is. By default the start, unless the file shows otherwise."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if bool(self.path) == bool(self.energy_kwh or self.charging_hours):
            raise ValueError("give either path (long form), or energy_kwh or charging_hours (wide form)")
        if (self.where or self.joins) and not self.path:
            raise ValueError("where and joins work on rows, so they need the long form")
        return self


class Totals(EnergySource):
    required = {"station_id": "text"}
    optional = {
        "energy_kwh": "energy",
        "charging_hours": "hours",
        "sessions": "number",
        "uptime": "soc",
        "month": "month",
        "first_day": "period",
        "last_day": "period",
        "charger_id": "label",
        "operator": "label",
    }

    first_day: date | None = None
    """The first day that the totals cover, where no column gives their period."""
    last_day: date | None = None
    """The last."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if (self.first_day is None) != (self.last_day is None):
            raise ValueError("give both first_day and last_day, or neither")
        if self.first_day and {"month", "first_day", "last_day"} & self.columns.keys():
            raise ValueError("the period is given both as a column and as first_day and last_day. Remove one")
        if self.first_day and self.last_day and self.last_day < self.first_day:
            raise ValueError(f"last_day {self.last_day} is before first_day {self.first_day}")
        return self


class Polls(Source):
    required = {"station_id": "text", "time": "time", "ports_in_use": "number"}
    optional = {"ports": "number", "port_id": "label", "operator": "label"}


class Traces(Source):
    required = {"time": "time", **POSITION}
    optional = {"vehicle_id": "vehicle", "soc": "soc"}

    soc_unit: Literal["percent", "fraction"] | None = None
    """By default a fraction where no value in the file is above 1."""


class Pois(Source):
    required = POSITION
    optional = {"category": "text", "name": "text"}


class Candidates(Places):
    required = {"candidate_id": "text", **POSITION}
    optional = {"name": "text", **DESIGN, "cost": "number", **dict.fromkeys(FURTHER_COSTS, "number")}


class Districts(Source):
    required = {"name": "text", **POSITION}


class Supply(Source):
    required = {"spare_kw": "power", **POSITION}
    optional = {"name": "text"}

    power_unit: Literal["kW", "MW"] | None = None
    """By default what the column's name says, else kW."""
    within_m: float | None = Field(default=None, gt=0)
    """A site draws on the nearest point, if it is this near. By default, however far it is."""


class Layer(Source):
    required = POSITION

    features: dict[str, str] = Field(min_length=1)
    """Feature name = column, or a list of columns that name their features. All must be known before building."""
    points: Literal["mean", "sum"] = "mean"
    """A cell takes the mean of its points' values, or their sum where they are counts."""
    polygons: Literal["share", "mean"] = "share"
    """A cell takes its share by area of a polygon's count, or the area-weighted mean of a rate."""
    no_data: list[float] | None = None
    """The values that stand for no data; `[]` if every value is real. By default, codes such as -9999."""
    prompts: bool = True
    """False keeps the layer for the demand estimate alone, out of the prompts and the model comparison."""

    @property
    def further(self) -> dict[str, str]:
        return self.features

    @field_validator("features", mode="before")
    @classmethod
    def _named(cls, features: object) -> object:
        if isinstance(features, list):
            return {feature_name(column): column for column in features}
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


def prompt_features(layers: list[Layer]) -> list[str]:
    return [name for layer in layers if layer.prompts for name in layer.features]


class Grid(Section):
    cell_m: int = Field(default=500, ge=1, le=20_000)
    """The side of a cell in metres."""
    boundary: Paths | None = None
    """Polygons of the area to rate; other shapes in the file are ignored."""
    sheet: str | list[str] | None = None
    """The boundary's layer, where its file has several with polygons."""
    crs: str | int | None = None
    """The boundary's coordinate system, where the file does not give it."""
    margin_m: float = Field(default=2000, ge=0, le=50_000)
    """Without a boundary, how far the area reaches beyond the stations and candidates."""
