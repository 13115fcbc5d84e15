"""Works out what a file and its columns are, from their names and their values."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from petro_pipeline.sources.formats import names
from petro_pipeline.sources.values import times
from petro_pipeline.study.drafting.samples import MOST, Sample
from petro_pipeline.study.files import suffix_of
from petro_pipeline.study.source_settings import listed
from petro_pipeline.study.study_file import SECTIONS

Columns = dict[str, str | list[str]]
KEYS = {"stations": "station_id", "candidates": "candidate_id", "traces": "vehicle_id"}
DATES = ("date", "day", "datum", "dato", "日期")
AFDC_PORTS = ("evlevel1evsenum", "evlevel2evsenum", "evdcfastcount")
WIDE_MEASURES = {
    "service_fee": r"(?<![a-z])s_?price|service|服务",
    "charging_fee": r"price|tariff|fee|电价|电费",
    "energy_kwh": r"volume|energy|watt|(?<![a-z])k?wh(?![a-z])|电量",
    "charging_hours": r"duration|hours|时长",
}
BOOKKEEPING = (
    r"\b(\w?id|objectid|index|unnamed|code|key|no|nr|number|zip|plz|insee|year|version|flag|type|class|label|shape)\b"
    r"|post.?code|latitude|longitude|quality|accuracy|precision|confidence|status"
)
HARDWARE = r"evse|\bports?\b|charger|connector|\bplugs?\b|dc fast"
MEASURED_USE = r"occup|utili[sz]|session|process|duration|energy|k ?wh|volume|revenue|uptime|avg power|charg\w* hours"
SHARING_A_SPOT = 0.2
NOT_ALL_CHARGERS = r"planned|removed|closed|retired|decommission|construction|inactive|geplant"


@dataclass(eq=False)
class Recognised(Sample):
    station_column: str | None = None

    def _called(self, wanted: Iterable[str]) -> list[str]:
        usable = {re.sub("(utc|local)$", "", names.plain(c)): c for c in self.rows if self.rows[c].notna().any()}
        return [usable[name] for name in wanted if name in usable]

    def _hinted(self, ours: str) -> list[str]:
        return [c for c in self.rows if re.search(names.HINTS.get(ours, "$^."), names.words(c)) and len(self.values(c))]

    def _date_for(self, ours: str) -> str | None:
        dated = (*self._called(names.synonyms(ours)), *self._hinted(ours), *self._called(DATES))
        return next((column for column in dated if self.kind(column) == "date"), None)

    def _fits(self, ours: str, kind: str, column: str) -> bool:
        found = self.kind(column)
        if kind == "time":
            return self.holds_times(column) or (found == "clock" and self._date_for(ours) is not None)
        if kind == "degrees":
            return self.holds_degrees(column, ours)
        if kind in ("duration", "hours"):
            return found in ("number", "clock") or bool(self.values(column).str.match(r"\d|PT").mean() > MOST)
        if kind in ("text", "label", "vehicle", "yes_no", "period", "month"):
            return kind in ("period", "month") or found != "moment"
        return found == "number"

    def _find(self, ours: str, kind: str) -> str | None:
        """A synonym, or else the one column that is hinted at. "?" where several are."""
        if called := [c for c in self._called(names.synonyms(ours)) if self._fits(ours, kind, c)]:
            clocks = [c for c in (*called, *self._hinted(ours)) if kind == "time" and self.kind(c) == "clock"]
            return clocks[0] if clocks and self.kind(called[0]) == "date" else called[0]
        hinted = [column for column in self._hinted(ours) if self._fits(ours, kind, column)]
        hinted = [column for column in hinted if kind == "time" and self.kind(column) == "clock"] or hinted
        return hinted[0] if len(hinted) == 1 else "?" if hinted else None

    def _whole_time(self, ours: str, column: str) -> str | list[str]:
        """A time of day is joined to its date, and a time to its zone."""
        if self.kind(column) == "clock":
            return [str(self._date_for(ours)), column]
        hours = [
            c for c in self._called(["hour", "hourending", "stunde", "heure"]) if self.kind(c) in ("number", "clock")
        ]
        if ours == "time" and hours and self.kind(column) == "date":
            return [column, hours[0]]
        marked = self.values(column).str.contains(r"(?:Z|:\d\d[+-]\d[\d:]*)$").any()
        return [column, *zones] if (zones := self._called([f"{ours}timezone"])) and not marked else column

    def _start_and_end(self) -> Columns:
        """Whatever they are called, two columns of moments of which one is the later."""
        moments = [column for column in self.rows if self.kind(column) == "moment"]
        if len(moments) != 2:
            return {}
        one, other = (
            times.as_instants(pa.array(self.rows[c], pa.string()), "UTC", None, lambda example: "dmy").to_pandas()
            for c in moments
        )
        ordered = moments if (one < other).mean() > MOST else moments[::-1] if (other < one).mean() > MOST else []
        return dict(zip(("start", "end"), ordered, strict=False))

    def _key(self, section: str, found: Columns) -> str | None:
        """Of the columns that could be a place's id, the first whose values each stand in one spot."""
        key = KEYS[section]
        named = [*self._called(names.synonyms(key)), *self._hinted(key)]
        ids = [column for column in named if not re.search("name|nom|名称", column.lower())]
        options = [*ids, *self._called(["id", "编号"]), *named]
        spot = [column for name in ("lon", "lat") if (column := found.get(name)) in list(self.rows)]
        if section == "traces" or not spot:
            return next(iter(options), None)
        spots = self.rows[spot].fillna("").map(lambda text: text[:6]).agg(" ".join, axis=1)
        return next((c for c in options if (spots.groupby(self.rows[c]).nunique() == 1).mean() > MOST), None)

    def columns(self, section: str) -> Columns:
        source, found = SECTIONS[section], Columns()
        for ours, kind in (source.required | source.optional).items():
            if column := self._find(ours, kind):
                found[ours] = self._whole_time(ours, column) if kind == "time" and column != "?" else column
        pairs = [column for column in self.rows if self.kind(column) == "pair"] if "lon" in source.required else []
        if len(pairs) == 1 and not {"lon", "lat"} <= {*found}:
            found |= dict.fromkeys(("lon", "lat"), pairs[0])
        if section == "stations" and (counts := self._called(AFDC_PORTS)):
            found.setdefault("ports", counts)
        if section == "sessions" and "start" not in found and "end" not in found:
            found |= self._start_and_end()
        if section == "totals" and self.station_column:
            found["station_id"] = self.station_column
        if section in KEYS:
            found.pop(KEYS[section], None)
            if key := (self.station_column if section == "stations" else None) or self._key(section, found):
                found = {KEYS[section]: key} | found
        if "end" in found and (found["end"] == "?" or self.rows[listed(found["end"])[0]].notna().all()):
            found.pop("duration", None)
        # An outlet's number tells ports apart only together with its charge point.
        for point in self._called(["cpid", "chargepointid", "chargerid", "充电桩编号", "桩编号"])[:1]:
            outlets = self._called(
                ["portid", "portnumber", "connectorid", "connector", "port", "充电枪编号", "枪编号", "枪号"]
            )
            if "port_id" in found and outlets and found.get("station_id") != point:
                found["port_id"] = [point, outlets[0]]
        return found

    @cached_property
    def is_wide(self) -> bool:
        if self.rows.shape[1] < 3 or self.rows.empty:
            return False
        first, *rest = self.rows.columns
        numbered = all(self.kind(column) in ("number", "empty") for column in rest[:20])
        named = self._called(name for ours in ("lon", "station_id") for name in names.synonyms(ours))
        return self.kind(first) in ("date", "moment") and numbered and not named

    @cached_property
    def role(self) -> str | None:
        """The section that the file most likely belongs in."""
        if suffix_of(self.path) == ".pbf":
            return "pois"
        if self.is_wide:
            return "wide"
        placed = {"lon", "lat"} <= {*self.columns("pois")}
        sessions, meters, totals = (self.columns(section) for section in ("sessions", "meters", "totals"))
        has_station = "station_id" in totals
        measured = bool({"energy_kwh", "charging_hours"} & {*totals})
        equipped = bool({"ports", "power_kw"} & {*self.columns("stations")})
        named_so = self.named("station|charg|site|lade|borne|irve|站") and not self.has_polygons
        roles = {
            "sessions": "start" in sessions
            and bool({"end", "duration"} & {*sessions})
            and not (placed and equipped and not measured),
            "polls": {"station_id", "time", "ports_in_use"} <= {*self.columns("polls")},
            "meters": has_station and "time" in meters and measured,
            "supply": (placed or self.has_polygons) and "spare_kw" in self.columns("supply"),
            "candidates": placed and (self.named("candidate|proposed|候选") or bool(self._called(["candidateid"]))),
            "pois": placed and self.named(r"(^|[^a-z])pois?([^a-z]|$)|兴趣点"),
            "exclusions": self.has_polygons and self.named("exclu|no.?go|禁建"),
            "stations": placed and (has_station or equipped or named_so),
            "polygons": self.has_polygons,
            "traces": placed and "time" in self.columns("traces"),
            "totals": measured
            and (has_station or (not placed and any("id" in names.words(c).split() for c in self.rows))),
        }
        fallback = ("pois" if "category" in self.columns("pois") else "layers") if placed else None
        return next((role for role, fits in roles.items() if fits), fallback)

    @property
    def wide_measure(self) -> str | None:
        return next((measure for measure, pattern in WIDE_MEASURES.items() if self.named(pattern)), None)

    def match_ids(self, used: "Recognised") -> None:
        """Take as the stations' id the column that best matches the ids in a file of their use."""
        column = used.columns("totals").get("station_id")
        ids = set(used.sheet.header if used.is_wide else used.values(str(column)) if column in list(used.rows) else ())
        matches = {name: len(ids & set(self.values(name))) for name in self.rows}
        own = str(self.columns("stations").get("station_id"))
        if matches and matches[best := max(matches, key=matches.__getitem__)] > 2 * matches.get(own, 0):
            self.station_column = best

    @property
    def district_column(self) -> str | None:
        return next((c for c in self._called(names.synonyms("district")) if self.values(c).nunique() > 1), None)

    @property
    def has_periods(self) -> bool:
        """Whether a file of totals says what time each row covers."""
        return "month" in (found := self.columns("totals")) or {"first_day", "last_day"} <= {*found}

    def lists_chargers(self, columns: Columns) -> bool:
        """Whether many different ids stand at one spot, with nothing to say how many ports each has."""
        key, lon, lat = (str(columns.get(name)) for name in ("station_id", "lon", "lat"))
        if {"ports", "charger_id"} & {*columns} or not {key, lon, lat} <= {*self.rows}:
            return False
        spots = self.rows.dropna(subset=[lon]).drop_duplicates(key)
        return bool(spots.duplicated([lon, lat], keep=False).mean() > SHARING_A_SPOT)

    def points_only(self) -> dict[str, str]:
        """A `where` that leaves out the few polygons in a file of points, such as the city's outline."""
        polygon = self.is_polygon[: len(self.rows)]
        if len(polygon) < len(self.rows) or self.has_polygons or not polygon.any():
            return {}
        for column, values in self.rows.items():
            if values[~polygon].nunique(dropna=False) == 1 and not values[polygon].isin(values[~polygon]).any():
                return {str(column): value for value in values[~polygon].dropna()[:1]}
        return {}

    def possible_features(self) -> list[str]:
        """Numbers that could describe a place: no ids, notes on data quality, hardware or measured use."""
        known = {part for theirs in self.columns("stations").values() for part in listed(theirs)}
        offered = []
        for column in (c for c in self.rows if c and c not in known and self.kind(c) == "number"):
            values = self.numeric(column).dropna()
            counts_rows = len(values) > 5 and (values.diff().dropna() == 1).all()
            padded = self.values(column).str.match(r"0\d").any()
            if not (
                re.search(f"{BOOKKEEPING}|{HARDWARE}|{MEASURED_USE}", names.words(column)) or counts_rows or padded
            ):
                offered.append(column)
        return offered

    def mixed_columns(self) -> list[str]:
        """Columns of a list of stations which show that not every row is a working charger."""
        found = []
        for column in (c for c in self.rows if not self.sheet.standard and 1 < self.values(c).nunique() <= 12):
            words, values = names.words(column), self.values(column).str.lower()
            planned = "status" in words and (values.str.contains(NOT_ALL_CHARGERS).any() or "code" in words)
            if planned or re.search("fuel|kraftstoff|carburant", words):
                found.append(column)
        return found
