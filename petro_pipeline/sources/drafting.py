"""Drafts a study file from a folder of exports. What cannot be settled is a marked question, never a guess."""

import glob
import json
import os
import re
import textwrap
from collections import defaultdict
from pathlib import Path

from petro_pipeline.errors import PetroError
from petro_pipeline.sources import conventions, names
from petro_pipeline.sources.formats import SUFFIXES, suffix_of
from petro_pipeline.sources.recognition import SECTIONS, Sample, samples_of

MARK = "# QUESTION: "
CHINA = (73, 135, 18, 54)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


def _comment(text: str) -> list[str]:
    return textwrap.wrap(
        re.sub(r"[\x00-\x1f\x7f]", " ", text),
        110,
        initial_indent="# ",
        subsequent_indent="#   ",
        break_on_hyphens=False,
    )


def _ask(key: str, question: str, value: object = "?") -> str:
    return f"{key} = {_toml(value)}  {MARK}{question}"


class Draft:
    def __init__(self, base: Path) -> None:
        self.base, self.lines, self.used = base, list[str](), set[Path]()

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.base)).as_posix()

    def paths(self, samples: list[Sample]) -> str:
        """A glob where one matches just these files, so that next quarter's are found too."""
        self.used |= {each.path for each in samples}
        relative = sorted({self._relative(each.path) for each in samples})
        start = re.sub(r"\d[^/]*$", "", os.path.commonprefix(relative))
        pattern = f"{glob.escape(start)}*{samples[0].path.suffix}"
        if len(relative) > 1 and sorted(glob.glob(pattern, root_dir=self.base)) == relative:
            return _toml(pattern)
        return _toml(relative if len(relative) > 1 else relative[0])

    def _ask_about_positions(self, first: Sample, columns: dict[str, str | list[str]]) -> None:
        if not {"lon", "lat"} <= {*columns} or first.sheet.crs or first.sheet.ocpi:
            return
        lon, lat = (first.numeric(str(columns[name])).median() for name in ("lon", "lat"))
        if min(abs(lon), abs(lat)) > 360:
            self.lines.append(_ask("crs", 'The coordinates are not degrees. Which EPSG code, such as "EPSG:25832"?'))
        elif CHINA[0] < lon < CHINA[1] and CHINA[2] < lat < CHINA[3]:
            question = 'In or near China: "WGS-84" (GPS, OpenStreetMap), "GCJ-02" (Amap, Tencent) or "BD-09" (Baidu)?'
            self.lines.append(_ask("crs", question))

    def _ask_about_values(self, samples: list[Sample], columns: dict[str, str | list[str]]) -> None:
        first = samples[0]
        when = columns.get("start") or columns.get("time") or columns.get("opened")
        day = when[0] if isinstance(when, list) else when or ""
        dated = [each for each in samples if when is not None and day in each.rows]
        if any(each.has_ambiguous_dates(day) for each in dated):
            try:
                orders = {conventions.order_in(each.sheet, [[each.sheet.header.index(day)]], "") for each in dated}
            except PetroError:
                orders = set()
            if len(orders - {None}) != 1:
                self.lines.append(_ask("date_order", 'Day and month cannot be told apart. "dmy" or "mdy"?'))
        duration = str(columns.get("duration", ""))
        if (
            duration
            and first.numeric(duration).notna().any()
            and not names.unit_in(duration, "seconds", "minutes", "hours")
        ):
            self.lines.append(_ask("duration_unit", 'Are the durations in "seconds", "minutes" or "hours"?'))
        energy = str(columns.get("energy_kwh", ""))
        if "start" in columns and energy and "wh" not in names.plain(energy) and first.numeric(energy).median() > 200:
            self.lines.append(_ask("energy_unit", 'The energies are large for kWh. "Wh" or "kWh"?'))

    def section(self, section: str, samples: list[Sample], *, without: tuple[str, ...] = ()) -> None:
        first = samples[0]
        columns = {ours: theirs for ours, theirs in first.columns(section).items() if ours not in without}
        mapped = {part for theirs in columns.values() for part in ([theirs] if isinstance(theirs, str) else theirs)}
        alike = [each for each in samples if {*map(names.plain, mapped)} <= {*map(names.plain, each.sheet.header)}]
        self.lines += ["", f"[{section}]", f"path = {self.paths(alike)}"]
        if first.rows.empty:
            return
        mapping = {ours: theirs for ours, theirs in columns.items() if ours != theirs}
        if missing := [ours for ours in SECTIONS[section].required if ours not in columns]:
            question = f"Which column is {' and which '.join(missing)}?"
            self.lines.append(_ask("columns", question, dict.fromkeys(missing, "?") | mapping))
        elif mapping:
            self.lines.append(f"columns = {_toml(mapping)}")
        self._ask_about_positions(first, columns)
        self._ask_about_values(alike, columns)
        if section == "traces" and "vehicle_id" not in columns:
            self.lines += _comment("There is no vehicle column, so each file is taken to be one vehicle.")
        if section == "totals":
            self.lines.append(_ask("first_day", "The first day that the totals cover, such as 2023-04-01?"))
            self.lines.append(_ask("last_day", "And the last?"))
        if unread := [column for column in first.rows if column and column not in mapped]:
            self.lines += _comment(f"Not read: {', '.join(unread[:30])}{' and more' * (len(unread) > 30)}.")

    def wide_meters(self, samples: list[Sample]) -> None:
        self.lines += ["", "[meters]"]
        by_measure = defaultdict(list)
        for each in samples:
            by_measure[each.wide_measure].append(each)
        self.lines += [f"{measure} = {self.paths(found)}" for measure, found in by_measure.items() if measure]
        if unknown := by_measure.get(None):
            self.lines += _comment(
                f"These have a column for each station, of an unknown measure: {self.paths(unknown)}"
            )
            if "energy_kwh" not in by_measure:
                self.lines.append(_ask("energy_kwh", "Which file holds the kWh?"))
        self._ask_about_values(samples, {"time": samples[0].rows.columns[0]})

    def layer(self, source: Sample) -> None:
        self.lines += ["", "[[layers]]", f"path = {self.paths([source])}"]
        columns = {ours: theirs for ours, theirs in source.columns("pois").items() if ours in ("lon", "lat")}
        if mapping := {ours: theirs for ours, theirs in columns.items() if ours != theirs}:
            self.lines.append(f"columns = {_toml(mapping)}")
        self._ask_about_positions(source, columns)
        self.lines.append(
            _ask(
                "features",
                "Which columns are known before a station is built? Never choose measured use.",
                ["?"],
            )
        )
        self.lines += _comment(f"Its numbers: {', '.join(source.number_columns())}.")


def _station_files(found: dict[str | None, list[Sample]]) -> list[Sample]:
    """A list of sites is preferred to a list of their chargers, and either to a sessions export."""
    listed = sorted(
        found["stations"],
        key=lambda each: (not each.named("site|station|location|站"), each.named("charger|evse|port|桩")),
    )
    return listed or [each for each in found["sessions"] if "lon" in each.columns("stations")]


def _fill(draft: Draft, found: dict[str | None, list[Sample]]) -> None:
    stations = _station_files(found)
    outlines = [each for each in found["polygons"] if each.named("bound|district|border|area|city|边界|区")] or found[
        "polygons"
    ][:1] * (len(found["polygons"]) == 1)
    outlines = [each for each in outlines if not each.named("pop|census|人口")]
    draft.lines += ["", "[grid]", "cell_m = 500"]
    if outlines:
        draft.lines += _comment("The area to rate. Delete the next line if these polygons are something else.")
        draft.lines.append(f"boundary = {draft.paths(outlines[:1])}")
    if stations:
        for used in [*found["sessions"], *found["wide"], *found["meters"], *found["totals"]][:1]:
            stations[0].match_ids(used)
        same_kind = [
            each
            for each in stations
            if {*map(names.plain, each.sheet.header)} == {*map(names.plain, stations[0].sheet.header)}
        ]
        draft.section("stations", same_kind, without=("power_kw",) if stations[0].role == "sessions" else ())
    else:
        draft.lines += [
            "",
            *_comment("No file gives the stations' positions. `petro check` works without them, and a run needs:"),
        ]
        draft.lines += ["# [stations]", '# path = "stations.csv"']
    if found["sessions"]:
        draft.section("sessions", found["sessions"])
    if found["wide"]:
        draft.wide_meters(found["wide"])
    elif found["meters"]:
        draft.section("meters", found["meters"])
    totals = found["totals"] or [
        each for each in stations[:1] if {"energy_kwh", "charging_hours"} & {*each.columns("totals")}
    ]
    if totals and not (found["sessions"] or found["wide"] or found["meters"]):
        draft.section("totals", totals[:1])
    for section in ("traces", "pois", "candidates"):
        if found[section]:
            draft.section(section, found[section])
    if found["exclusions"]:
        draft.lines += ["", "[exclusions]", f"path = {draft.paths(found['exclusions'])}"]
    layers = [*found["layers"], *(each for each in found["polygons"] if each not in outlines[:1])]
    if not (layers or found["traces"] or found["pois"]):
        layers = [each for each in stations[:1] if each.role == "stations"]
    for each in layers:
        if each.number_columns():
            draft.layer(each)


def write_draft(folder: Path, target: Path) -> list[tuple[int, str]]:
    """Returns the questions, each with its line."""
    if not folder.is_dir():
        raise PetroError(f"{folder} is not a folder.")
    if target.exists():
        raise PetroError(f"{target} exists, and is not written over. Name another with --out.")
    lakes = [path.parent for path in folder.rglob("lake.json")]
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file() and not any(map(path.is_relative_to, lakes))]
    paths = [path for path in paths if not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)]
    found: dict[str | None, list[Sample]] = defaultdict(list)
    notes = {path: "not a format that is read" for path in paths if suffix_of(path) in (".xls", ".ods", ".kml", ".gpx")}
    for path in (path for path in paths if suffix_of(path) in SUFFIXES):
        try:
            notes[path] = "not recognised"
            for each in samples_of(path):
                found[each.role].append(each)
                if each.role:
                    notes[path] = f"it looks like {each.role}, but another file was preferred"
        except PetroError as error:
            notes[path] = str(error).rstrip(".")
    if not any(samples for role, samples in found.items() if role):
        raise PetroError(f"No file in {folder} looks like stations, sessions, meters, traces or POIs.")

    draft = Draft(target.absolute().parent)
    name = re.sub(r"\W+", "-", folder.resolve().name.lower()).strip("-")[:60].strip("-") or "study"
    draft.lines += _comment(
        "Drafted by `petro init`. Paths are relative to this file, and `columns` maps our names to yours."
    )
    draft.lines += [
        f"name = {_toml(name)}",
        _ask("timezone", 'The local time zone, such as "Europe/Berlin" or "Asia/Shanghai"?'),
    ]
    _fill(draft, found)
    if unused := [path for path in sorted(notes) if path not in draft.used]:
        draft.lines += ["", "# Files that are not used:"]
        draft.lines += [line for path in unused for line in _comment(f"{path.relative_to(folder)}: {notes[path]}.")]
    with target.open("x", encoding="utf-8") as file:
        file.write("\n".join(draft.lines) + "\n")
    return [(number, line.rpartition(MARK)[2]) for number, line in enumerate(draft.lines, 1) if MARK in line]
