"""Drafts a study file from a folder of exports: which file goes in which section."""

import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats import names
from petro_pipeline.study import files
from petro_pipeline.study.drafting.draft import Draft
from petro_pipeline.study.drafting.joining import Link, is_id, join_what_helps
from petro_pipeline.study.drafting.recognition import Recognised
from petro_pipeline.study.settings import Limits
from petro_pipeline.study.source_settings import DESIGN

Found = dict[str | None, list[Recognised]]
NOT_READ = (".xls", ".xlsb", ".xlsm", ".ods", ".kml", ".gpx", ".xml")
MOST_SHOWN = 20


def _boundary(draft: Draft, found: Found) -> list[Recognised]:
    polygons = [each for each in found["polygons"] if not each.named("pop|census|人口")]
    outlines = [each for each in polygons if each.named("bound|district|border|area|city|outline|边界|区")]
    among_stations = [each for each in found["stations"] if each.points_only()]
    draft.heading("grid")
    draft.key("cell_m", 500)
    for outline in (chosen := (outlines or polygons * (len(found["polygons"]) == 1) or among_stations)[:1]):
        draft.comment("The area to rate. Delete the next line if these polygons are something else.")
        draft.key("boundary", draft.paths([outline]))
        if outline.siblings:
            draft.key("sheet", outline.sheet.name)
    return [each for each in chosen if each.has_polygons]


def _facts(sample: Recognised) -> set[str]:
    return {*sample.columns("stations")} & {"lon", "name", *DESIGN, "opened", "closed"}


def _listed(found: Found) -> list[Recognised]:
    """A list of sites is preferred to a list of their chargers, and either to a sessions export."""
    stations = sorted(
        found["stations"],
        key=lambda each: (not each.named("site|station|location|站"), each.named("charger|evse|port|桩")),
    ) or [each for each in found["sessions"] if "lon" in each.columns("stations")]
    if not stations:
        return []
    for used in [*found["sessions"], *found["wide"], *found["meters"], *found["polls"], *found["totals"]][:1]:
        stations[0].match_ids(used)
    header = {*map(names.plain, stations[0].sheet.header)}
    any_header = stations[0].sheet.standard == "OCPI"
    return [each for each in stations if {*map(names.plain, each.sheet.header)} == header or any_header]


def _with_joins(found: Found) -> tuple[list[Recognised], list[Link]]:
    """Without a list that has positions, a dated report or another list will do if some file can place its rows."""
    if listed := _listed(found):
        return join_what_helps(listed, found[None], _facts) if listed[0].role == "stations" else (listed, [])
    reports = [each for each in found["totals"] if "month" in each.columns("totals")]
    lists = [[each] for each in found[None] if "station_id" in each.columns("stations")]
    for base in filter(None, [reports, *lists, found["totals"][:1]]):
        others = [each for each in (*found["layers"], *found["pois"], *found[None]) if each not in base]
        joined, links = join_what_helps(base, others, _facts)
        if "lon" in _facts(joined[0]):
            ids = [link.ours for link in links if is_id(link.ours) and "lon" not in _facts(link.files[0])]
            for each in (*base, *joined) if ids and "station_id" not in base[0].columns("totals") else ():
                each.station_column = ids[0]
            return joined, links
    return [], []


def _stations(draft: Draft, found: Found) -> list[Recognised]:
    stations, links = _with_joins(found)
    if not stations:
        draft.lines.append("")
        draft.comment("No file gives the stations' positions. `petro check` works without them, and a run needs:")
        draft.lines += ["# [stations]", '# path = "stations.csv"']
        return []
    draft.section("stations", stations, without=("power_kw", "price") if stations[0].role == "sessions" else ())
    draft.joins("stations", links)
    if any("lon" in _facts(link.files[0]) for link in links):
        lon = stations[0].columns("stations")["lon"]
        lost = pd.concat(each.rows.dropna(how="all").reindex(columns=[lon]) for each in stations)[lon].isna().mean()
        if lost > Limits().max_fault_share:
            draft.heading("limits")
            said = f"About {lost:.0%} of the stations' rows find no position."
            draft.ask("max_fault_share", f"{said} Up to what share, such as 0.15, may be set aside?")
    return stations[:1]


def _use(draft: Draft, found: Found, stations: list[Recognised]) -> None:
    if found["sessions"]:
        draft.section("sessions", found["sessions"])
    if found["wide"]:
        draft.wide_meters(found["wide"])
    elif found["meters"]:
        draft.section("meters", found["meters"])
    if found["sessions"] or found["wide"] or found["meters"]:
        return
    if totals := found["totals"] or [s for s in stations if {"energy_kwh", "charging_hours"} & {*s.columns("totals")}]:
        dated = [each for each in found["totals"] or found["stations"] if each.has_periods]
        draft.section("totals", dated or totals[:1])
    elif found["polls"]:
        draft.section("polls", found["polls"])
    elif found[None] or not any(found.values()):
        draft.unknown_use()


def _surroundings(draft: Draft, found: Found, stations: list[Recognised], boundary: list[Recognised]) -> None:
    for section in ("traces", "pois", "candidates", "supply"):
        if unused := [each for each in found[section] if each.siblings or each.path not in draft.used]:
            draft.section(section, unused)
    if found["exclusions"]:
        draft.heading("exclusions")
        draft.key("path", draft.paths(found["exclusions"]))
        if found["exclusions"][0].siblings:
            draft.key("sheet", [each.sheet.name for each in found["exclusions"]])
    tables, layers = [each for each in found[None] if each.path not in draft.used], []
    for each in (*found["layers"], *found["polygons"]):
        (joined,), links = join_what_helps([each], tables, lambda sample: {*sample.possible_features()})
        if joined.possible_features() and (links or each not in boundary):
            layers.append((joined, links))
    if not (layers or found["traces"] or found["pois"]):
        layers = [(each, []) for each in stations if each in found["stations"] and each.possible_features()]
    for layer in layers:
        draft.layer(*layer)
    for each in (*boundary, *found["polygons"]):
        (joined,), links = join_what_helps([each], tables, lambda sample: {*filter(None, [sample.district_column])})
        if joined.district_column:
            draft.districts(joined, links)
            break


def _recognise(folder: Path) -> tuple[Found, dict[Path, str]]:
    """The sheets by their role, and for each file what to say if it is not used."""
    lakes = [path.parent for path in folder.rglob("lake.json")]
    found: Found = defaultdict(list)
    notes = {}
    for path in (path for path in files.inside(folder) if not any(map(path.is_relative_to, lakes))):
        if files.suffix_of(path) in NOT_READ:
            notes[path] = "not a format that is read"
        elif files.suffix_of(path) in files.SUFFIXES:
            try:
                notes[path] = "not recognised"
                for each in Recognised.of(path):
                    found[each.role].append(each)
                    if each.role == "layers" and not each.possible_features():
                        notes[path] = "it has positions, but no number that could describe a place"
                    elif each.role:
                        notes[path] = f"it looks like {each.role}, but another file was preferred"
            except PetroError as error:
                notes[path] = str(error).rstrip(".")
    return found, notes


def write_draft(folder: Path, target: Path) -> list[tuple[int, str]]:
    """Returns the questions, each with its line."""
    if not folder.is_dir():
        raise PetroError(f"{folder} is not a folder.")
    if target.exists():
        raise PetroError(f"{target} exists, and is not written over. Name another with --out.")
    (found, notes), draft = _recognise(folder), Draft(target.absolute().parent)
    draft.comment("Drafted by `petro init`. Paths are relative to this file, and `columns` maps our names to yours.")
    draft.key("name", re.sub(r"\W+", "-", folder.resolve().name.lower()).strip("-")[:60].strip("-") or "study")
    draft.ask("timezone", 'The local time zone, such as "Europe/Berlin" or "Asia/Shanghai"?')
    boundary = _boundary(draft, found)
    stations = _stations(draft, found)
    _use(draft, found, stations)
    _surroundings(draft, found, stations, boundary)
    if unused := [path for path in sorted(notes) if path not in draft.used]:
        draft.lines += ["", "# Files that are not used:"]
    for path in unused:
        draft.comment(f"{path.relative_to(folder)}: {notes[path]}.")
        for sample in (each for each in found[None][:MOST_SHOWN] if each.path == path):
            draft.show(sample)
    with target.open("x", encoding="utf-8") as file:
        file.write("\n".join(draft.lines) + "\n")
    return draft.questions
