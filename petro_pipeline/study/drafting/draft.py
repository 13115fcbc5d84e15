"""The text of a drafted study file. What cannot be settled is a marked question, never a guess."""

import glob
import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import tomlkit

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats import names
from petro_pipeline.sources.reading.columns import looks_like_data
from petro_pipeline.sources.values import conventions, positions
from petro_pipeline.study import files
from petro_pipeline.study.drafting.joining import Link
from petro_pipeline.study.drafting.recognition import Columns, Recognised
from petro_pipeline.study.source_settings import listed
from petro_pipeline.study.study_file import SECTIONS

MARK = "# QUESTION: "
CHINA = (73, 135, 18, 54)
MOST_COLUMNS = 40


def _toml(value: object) -> str:
    """On one line, so that a question can stand beside it."""
    if isinstance(value, dict):
        (table := tomlkit.inline_table()).update(value)
        return table.as_string()
    return tomlkit.item(value).as_string()


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", " ", text)


class Draft:
    def __init__(self, base: Path) -> None:
        self.base, self.lines, self.used = base, list[str](), set[Path]()
        self.questions: list[tuple[int, str]] = []
        """Each with its line."""

    def heading(self, name: str) -> None:
        self.lines += ["", f"[{name}]"]

    def key(self, name: str, value: object) -> None:
        self.lines.append(f"{name} = {_toml(value)}")

    def ask(self, name: str, question: str, value: object = "?") -> None:
        self.lines.append(f"{name} = {_toml(value)}  {MARK}{_one_line(question)}")
        self.questions.append((len(self.lines), question))

    def comment(self, text: str, indent: str = "") -> None:
        indents = {"initial_indent": f"# {indent}", "subsequent_indent": f"#   {indent}"}
        self.lines += textwrap.wrap(_one_line(text), 110, break_on_hyphens=False, **indents)  # type: ignore[arg-type]

    def show(self, sample: Recognised) -> None:
        """Each column with its first values."""
        columns = [column for column in sample.rows if column]
        if looks_like_data(columns):
            self.comment("Its first row looks like data, not a header.", "  ")
            return
        for column in columns[:MOST_COLUMNS]:
            self.comment(f"{column}: {'(not shown)' if sample.role == 'traces' else sample.first_values(column)}", "  ")
        if len(columns) > MOST_COLUMNS:
            self.comment(f"and {len(columns) - MOST_COLUMNS:,} more columns", "  ")

    def paths(self, samples: list[Recognised]) -> str | list[str]:
        """A glob or a folder where one holds just these files, so that next quarter's are found too."""
        self.used |= {each.path for each in samples}
        relative = sorted({Path(os.path.relpath(each.path, self.base)).as_posix() for each in samples})
        if len(relative) == 1:
            return relative[0]
        start = re.sub(r"\d[^/]*$", "", os.path.commonprefix(relative))
        pattern, folder = f"{glob.escape(start)}*{samples[0].path.suffix}", os.path.commonpath(relative)
        if sorted(glob.glob(pattern, root_dir=self.base)) == relative:
            return pattern
        return folder if folder and len(files.inside(self.base / folder)) == len(relative) else relative

    def encoding(self, samples: list[Recognised]) -> None:
        """Plain ASCII says nothing of what the next export will be in, and neither do files that differ."""
        texts = {
            each.sheet.encoding: "".join([*each.sheet.header, *each.rows.fillna("").to_numpy().ravel()])
            for each in samples
            if each.sheet.encoding
        }
        if len(texts) == 1 and not all(text.isascii() and name == "utf-8" for name, text in texts.items()):
            self.key("encoding", *texts)

    def joins(self, section: str, links: Sequence[Link]) -> None:
        """They come last in a section, as the keys after their headings are theirs."""
        for link in links:
            self.heading(f"[{section}.joins]")
            # Where a key repeats the first file's row is taken, so their order matters.
            paths = [self.paths([each]) for each in link.files]
            self.key("path", paths if len(paths) > 1 else paths[0])
            if len(paths) == 1 and link.files[0].siblings:
                self.key("sheet", link.files[0].sheet.name)
            self.encoding(link.files)
            self.key("on", {link.ours: link.theirs})

    def _ask_about_positions(self, first: Recognised, columns: Columns) -> None:
        if not all(columns.get(name) in list(first.rows) for name in ("lon", "lat")):
            return
        if first.sheet.crs or first.sheet.standard:
            return
        if (column := str(columns["lon"])) == columns["lat"]:
            try:
                positions.split_pairs(pa.array(first.values(column), pa.string()), column, None, "")
            except PetroError:
                self.ask("position_order", f'Is {first.values(column).iloc[0]} "lon,lat" or "lat,lon"?')
            return
        lon, lat = (first.numeric(str(columns[name])).median() for name in ("lon", "lat"))
        if min(abs(lon), abs(lat)) > 360:
            self.ask("crs", 'The coordinates are not degrees. Which EPSG code, such as "EPSG:25832"?')
        elif CHINA[0] < lon < CHINA[1] and CHINA[2] < lat < CHINA[3]:
            question = 'In or near China: "WGS-84" (GPS, OpenStreetMap), "GCJ-02" (Amap, Tencent) or "BD-09" (Baidu)?'
            self.ask("crs", question)

    def _ask_about_values(self, samples: list[Recognised], columns: Columns) -> None:
        first = samples[0]
        day = next((listed(columns[name])[0] for name in ("start", "time", "opened") if name in columns), None)
        dated = [each for each in samples if day in each.rows]
        if day is not None and any(each.has_ambiguous_dates(day) for each in dated):
            orders = set()
            with suppress(PetroError):
                orders = {conventions.order_in(each.sheet, [[each.sheet.header.index(day)]], "") for each in dated}
            if len(orders - {None}) != 1 or re.match(r"\d\d\W\d\d?\W\d\d?\b", dated[0].values(day).iloc[0]):
                self.ask("date_order", f'Is {dated[0].values(day).iloc[0]} in the order "dmy", "mdy" or "ymd"?')
        duration, energy = (str(columns.get(name, "?")) for name in ("duration", "energy_kwh"))
        plain_numbers = duration != "?" and first.kind(duration) == "number"
        if plain_numbers and not names.unit_in(duration, "seconds", "minutes", "hours"):
            self.ask("duration_unit", 'Are the durations in "seconds", "minutes" or "hours"?')
        unitless = "start" in columns and energy != "?" and "wh" not in names.plain(energy)
        if unitless and first.numeric(energy).median() > 200:
            self.ask("energy_unit", 'The energies are large for kWh. "Wh" or "kWh"?')

    def _ask_about_stations(self, first: Recognised, columns: Columns) -> None:
        points = first.points_only()
        if mixed := first.mixed_columns():
            found = "; ".join(f"{column} has {', '.join(first.values(column).unique())}" for column in mixed)
            self.ask("where", f"Which rows are working chargers? {found}.", points | dict.fromkeys(mixed, "?"))
        elif points:
            self.key("where", points)
        if first.role != "sessions" and first.lists_chargers(columns):
            self.ask("merge_m", "Many rows share a spot, as chargers do. Within how many metres are they one station?")

    def section(self, section: str, samples: list[Recognised], *, without: tuple[str, ...] = ()) -> None:
        first = samples[0]
        columns = {ours: theirs for ours, theirs in first.columns(section).items() if ours not in without}
        mapped = {part for theirs in columns.values() for part in listed(theirs)} - {"?"}
        alike = [each for each in samples if {*map(names.plain, mapped)} <= {*map(names.plain, each.sheet.header)}]
        self.heading(section)
        self.key("path", self.paths(alike))
        self.encoding(alike)
        if first.rows.empty:
            return
        mapping = dict.fromkeys(SECTIONS[section].required, "?") | columns
        mapping = {ours: theirs for ours, theirs in mapping.items() if ours != theirs}
        if missing := [ours for ours, theirs in mapping.items() if theirs == "?"]:
            self.ask("columns", f"Which column is {' and which '.join(missing)}?", mapping)
            self.show(first)
        elif mapping:
            self.key("columns", mapping)
        if section == "stations":
            self._ask_about_stations(first, columns)
        self._ask_about_positions(first, columns)
        self._ask_about_values(alike, columns)
        if section == "traces" and "vehicle_id" not in columns:
            self.comment("There is no vehicle column, so each file is taken to be one vehicle.")
        if section == "totals" and not first.has_periods:
            self.ask("first_day", "The first day that the totals cover, such as 2023-04-01?")
            self.ask("last_day", "And the last?")
        unread = [column for column in first.rows if column and column not in mapped]
        if unread and not missing and first.sheet.standard != "OCPI":
            self.comment(f"Not read: {', '.join(unread[:30])}{' and more' * (len(unread) > 30)}.")

    def unknown_use(self) -> None:
        self.heading("sessions")
        self.ask("path", "Which file has the charging sessions? For readings or sums, write [meters] or [totals].")
        self.ask(
            "columns",
            "Which of its columns are these?",
            dict.fromkeys(("station_id", "start", "end", "energy_kwh"), "?"),
        )

    def wide_meters(self, samples: list[Recognised]) -> None:
        self.heading("meters")
        by_measure = defaultdict(list)
        for each in samples:
            by_measure[each.wide_measure].append(each)
        for measure in filter(None, by_measure):
            self.key(measure, self.paths(by_measure[measure]))
        if unknown := by_measure.get(None):
            self.comment(f"These have a column for each station, of an unknown measure: {_toml(self.paths(unknown))}")
            if "energy_kwh" not in by_measure:
                self.ask("energy_kwh", "Which file holds the kWh?")
        self.encoding(samples)
        self._ask_about_values(samples, {"time": samples[0].rows.columns[0]})

    def layer(self, source: Recognised, links: Sequence[Link]) -> None:
        self.heading("[layers]")
        self.key("path", self.paths([source]))
        if source.siblings:
            self.key("sheet", source.sheet.name)
        self.encoding([source])
        columns = {ours: theirs for ours, theirs in source.columns("pois").items() if ours in ("lon", "lat")}
        if "?" in columns.values():
            self.ask("columns", "Which columns give the position?", columns)
        elif mapping := {ours: theirs for ours, theirs in columns.items() if ours != theirs}:
            self.key("columns", mapping)
        self._ask_about_positions(source, columns)
        self.ask("features", "Which columns are known before a station is built? Never choose measured use.", ["?"])
        self.comment(f"Its numbers: {', '.join(source.possible_features())}.")
        if source.has_polygons:
            self.ask("polygons", 'Are they counts, of which a cell takes its "share", or rates, which take a "mean"?')
        elif source.role != "stations":
            self.ask("points", 'Are they counts, of which a cell takes the "sum", or rates, which take a "mean"?')
        self.joins("layers", links)

    def districts(self, source: Recognised, links: Sequence[Link]) -> None:
        self.heading("districts")
        self.key("path", self.paths([source]))
        if source.siblings:
            self.key("sheet", source.sheet.name)
        self.key("columns", {"name": source.district_column})
        self.joins("districts", links)
