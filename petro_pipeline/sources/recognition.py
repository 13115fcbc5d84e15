"""Works out what a file is from its name, its header and its first rows."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa

from petro_pipeline import source_settings
from petro_pipeline.sources import names, numbers, times
from petro_pipeline.sources.formats import naming, open_sheets, suffix_of
from petro_pipeline.sources.formats.sheet import Sheet

SAMPLE_ROWS = 5000
SECTIONS: dict[str, type[source_settings.Source]] = {
    name: getattr(source_settings, name.title())
    for name in ("stations", "sessions", "meters", "totals", "traces", "pois", "candidates")
}
EVERY_NAME = [synonym for ours in names.SYNONYMS for synonym in names.synonyms(ours)]
DATE_COLUMNS = {
    "start": ("startdate", "开始日期", "date", "日期"),
    "end": ("enddate", "结束日期", "date", "日期"),
    "time": ("date", "day", "日期"),
}
WIDE_MEASURES = {
    "service_fee": r"(?<![a-z])s_?price|service|服务",
    "charging_fee": r"price|tariff|fee|电价|电费",
    "energy_kwh": r"volume|energy|watt|(?<![a-z])k?wh(?![a-z])|电量",
    "charging_hours": r"duration|hours|时长",
}


def _is_date(text: str) -> bool:
    return bool(re.match(r"\d+\s*[-/.年]\s*\w+\s*[-/.月]\s*\d+", text))


@dataclass(eq=False)
class Sample:
    path: Path
    sheet: Sheet
    rows: pd.DataFrame = field(init=False)
    station_column: str | None = None

    def __post_init__(self) -> None:
        header = self.sheet.header
        take = [n for n, name in enumerate(header) if name != "geometry" and header.index(name) == n]
        first = next(iter(self.sheet.read(take)), None)
        columns = zip(take, first.columns, strict=True) if first else ()
        flat = {
            header[n]: column[:SAMPLE_ROWS]
            for n, column in columns
            if not pa.types.is_nested(column.type) and column.type != pa.binary()
        }
        self.rows = pd.DataFrame({name: numbers.as_text(column).to_pandas() for name, column in flat.items()})

    def named(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.path.name.lower()))

    def values(self, column: str) -> pd.Series:
        return self.rows[column].dropna()

    def numeric(self, column: str) -> pd.Series:
        parsed = numbers.as_numbers(pa.array(self.values(column), pa.string()), lambda example: example[-4])
        return parsed.to_pandas()

    def _find(self, wanted: list[str] | tuple[str, ...]) -> str | None:
        usable = {
            re.sub("(utc|local)$", "", names.plain(column)): column
            for column in self.rows
            if self.rows[column].notna().any()
        }
        return next((usable[name] for name in wanted if name in usable), None)

    def _time(self, ours: str, column: str) -> str | list[str]:
        """A time of day is joined to its date, and a time to its zone."""
        day = self._find(DATE_COLUMNS[ours])
        if day and day != column and not _is_date(self.values(column).iloc[0]):
            return [day, column]
        zone = self._find([f"{ours}timezone"])
        return [column, zone] if zone else column

    def columns(self, section: str) -> dict[str, str | list[str]]:
        source, found = SECTIONS[section], {}
        for ours in source.required | source.optional:
            if column := self._find(names.synonyms(ours)):
                found[ours] = self._time(ours, column) if ours in DATE_COLUMNS else column
        key = {"stations": "station_id", "candidates": "candidate_id", "traces": "vehicle_id"}.get(section)
        if key and key not in found and (column := self._find(["id", "编号"])):
            found[key] = column
        if self.station_column:
            found["station_id"] = self.station_column
        if "end" in found:
            found.pop("duration", None)
        # An outlet's number tells ports apart only together with its charge point.
        point = self._find(["cpid", "chargepointid", "充电桩编号", "桩编号"])
        if point and found.get("port_id", point) != point and found.get("station_id") != point:
            found["port_id"] = [point, str(found["port_id"])]
        return found

    @cached_property
    def has_polygons(self) -> bool:
        if "geometry" not in self.sheet.header or self.sheet.delimiter:
            return False
        import shapely

        shapes = next(iter(self.sheet.read([self.sheet.header.index("geometry")]))).columns[0]
        return shapes.type == pa.binary() and bool(
            (shapely.get_dimensions(shapely.from_wkb(shapes.to_pylist())) == 2).all()
        )

    @cached_property
    def is_wide(self) -> bool:
        if self.rows.shape[1] < 3 or self.rows.empty or {"lon", "station_id"} & {*self.columns("stations")}:
            return False
        first, *rest = self.rows.columns
        dated = len(self.values(first)) and self.values(first).map(_is_date).mean() > 0.9
        return bool(dated) and all(
            self.numeric(column).notna().mean() > 0.9 or self.values(column).empty for column in rest[:20]
        )

    @cached_property
    def role(self) -> str | None:
        """The section that the file most likely belongs in."""
        if suffix_of(self.path) == ".pbf":
            return "pois"
        if self.is_wide:
            return "wide"
        placed = {"lon", "lat"} <= {*self.columns("pois")}
        sessions, meters, totals = (self.columns(section) for section in ("sessions", "meters", "totals"))
        timed = "time" in self.columns("traces")
        has_station = "station_id" in totals
        measured = bool({"energy_kwh", "charging_hours"} & {*totals})
        roles = {
            "sessions": "start" in sessions and bool({"end", "duration"} & {*sessions}),
            "meters": has_station and "time" in meters and measured,
            "candidates": placed and (self.named("candidate|proposed|候选") or self._find(["candidateid"]) is not None),
            "pois": placed and self.named(r"(^|[^a-z])pois?([^a-z]|$)|兴趣点"),
            "exclusions": self.has_polygons and self.named("exclu|no.?go|禁建"),
            "stations": placed and (has_station or (self.named("station|charg|site|站") and not self.has_polygons)),
            "polygons": self.has_polygons,
            "traces": placed and timed,
            "totals": has_station and measured,
        }
        fallback = ("pois" if "category" in self.columns("pois") else "layers") if placed else None
        return next((role for role, fits in roles.items() if fits), fallback)

    @property
    def wide_measure(self) -> str | None:
        return next((measure for measure, pattern in WIDE_MEASURES.items() if self.named(pattern)), None)

    def match_ids(self, used: "Sample") -> None:
        """Take as the stations' id the column that best matches the ids in a file of their use."""
        column = used.columns("totals").get("station_id")
        ids = set(used.sheet.header if used.is_wide else used.values(str(column)) if column else ())
        matches = {name: len(ids & set(self.values(name))) for name in self.rows}
        own = str(self.columns("stations").get("station_id"))
        if matches and matches[best := max(matches, key=matches.__getitem__)] > 2 * matches.get(own, 0):
            self.station_column = best

    def number_columns(self) -> list[str]:
        known = {str(column) for column in self.columns("stations").values()}
        return [c for c in self.rows if c and c not in known and len(self.values(c)) and self.numeric(c).notna().all()]

    def has_ambiguous_dates(self, column: str) -> bool:
        days = self.values(column).str.split(r"[ T]", n=1, regex=True).str[0].unique()
        return any(
            "." not in day and "" not in (found := times.readings(day)) and len({*found.values()} - {None}) > 1
            for day in days
        )


def samples_of(path: Path) -> list[Sample]:
    """One for each sheet or layer."""
    with naming(path.name):
        if suffix_of(path) == ".pbf":
            return [Sample(path, Sheet([], lambda take: iter(())))]
        sheets = open_sheets(path, None, EVERY_NAME)
        if not any(names.plain(name) in EVERY_NAME for sheet in sheets for name in sheet.header[1:]):
            sheets = open_sheets(path)
        return [Sample(path, sheet) for sheet in sheets if any(sheet.header)]
