"""Finds the files that a section of the study names."""

import glob
import os
import re
from contextlib import suppress
from functools import cache
from operator import attrgetter
from pathlib import Path
from urllib.parse import unquote

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.source_settings import MEASURES, Join, Paths, listed
from petro_pipeline.study.study_file import DEMAND_SOURCES, Study

DELIMITED = (".csv", ".tsv", ".txt", ".tab")
JSON_LINES = (".jsonl", ".ndjson")
VECTOR = (".geojson", ".gpkg", ".shp")
SUFFIXES = (*DELIMITED, *JSON_LINES, *VECTOR, ".zip", ".json", ".xlsx", ".parquet", ".pbf")
SHAPEFILE_PARTS = (".dbf", ".prj", ".shx", ".cpg")
NO_DATA = (".", "~$", "_SUCCESS", "_temporary", "_delta_log", "__MACOSX")
"""How the names of hidden files, a spreadsheet program's locks and a data set's bookkeeping begin."""
ACROSS_QUARTERS = ("stations", *DEMAND_SOURCES)
"""Their files of every quarter bear on each: by making a station private, by a late credit, or by showing use."""


class NoFiles(PetroError):
    pass


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def inside(folder: Path) -> list[Path]:
    """A folder's files, at any depth."""
    found, depth = sorted(filter(Path.is_file, folder.rglob("*")), key=attrgetter("parts")), len(folder.parts)
    return [path for path in found if not any(part.startswith(NO_DATA) for part in path.parts[depth:])]


def _matches(folder: Path, pattern: str) -> list[Path]:
    pattern = os.path.expanduser(pattern)
    if (folder / pattern).is_file():
        return [folder / pattern]
    names = [pattern] if (folder / pattern).is_dir() else glob.glob(pattern, root_dir=folder, recursive=True)
    found = []
    for path in (folder / name for name in names):
        if path.is_dir() and suffix_of(Path(pattern)) in ("", ".parquet") and not pattern.endswith("*"):
            found += [part for part in inside(path) if suffix_of(part) in SUFFIXES]
        elif path.is_dir() and suffix_of(path) == ".parquet":
            found += [part for part in inside(path) if suffix_of(part) == ".parquet"]
        elif path.is_file() and not path.name.startswith(NO_DATA):
            found.append(path)
    return found


def find(study: Study, section: str, paths: Paths, quarter: Quarter | None) -> list[Path]:
    """Files in name order. With no quarter, `{quarter}` matches every one."""
    found, real = dict[Path, Path](), cache(Path.resolve)
    for pattern in listed(paths):
        wanted = pattern.replace("{quarter}", str(quarter or "[0-9][0-9][0-9][0-9]-Q[1-4]"))
        matches = _matches(study.folder, wanted)
        if not matches:
            raise NoFiles(
                f"[{section}] names {wanted}, but no such file is in {study.folder}. "
                "Paths are relative to the study file."
            )
        found |= {path.resolve() if path.is_symlink() else real(path.parent) / path.name: path for path in matches}
    return sorted(found.values(), key=attrgetter("parts"))


def to_read(study: Study, section: str, paths: Paths, quarter: Quarter | None) -> list[Path]:
    """The quarter's own files, which must be there, and those of other quarters that bear on it."""
    own = find(study, section, paths, quarter)
    # Totals that the study dates are of one period, whatever the other files hold.
    across = quarter and section in ACROSS_QUARTERS and not getattr(getattr(study, section), "first_day", None)
    return sorted({*own, *find(study, section, paths, None)}) if across else own


def to_join(study: Study, section: str, join: Join, quarter: Quarter | None) -> list[Path]:
    """In the order in which they are listed."""
    found = (path for pattern in listed(join.path) for path in find(study, f"{section}.joins", pattern, quarter))
    return list(dict.fromkeys(found))


def companions(path: Path) -> list[Path]:
    """The other files that hold part of this one's data."""
    if path.suffix.lower() == ".gpkg":
        log = path.with_name(f"{path.name}-wal")
        return [log] if log.exists() and log.stat().st_size else []
    ends = SHAPEFILE_PARTS if path.suffix.lower() == ".shp" else ()
    return [part for end in ends for part in (path.with_suffix(end), path.with_suffix(end.upper())) if part.exists()]


def partitions_of(path: Path) -> dict[str, str | None]:
    """The columns that a partitioned data set keeps in its folders' names, as in vehicle_id=7/part-0.parquet."""
    found: dict[str, str | None] = {}
    for folder in path.parents:
        name, mark, value = folder.name.partition("=")
        if not (mark and re.fullmatch(r"[\w%]+", name)):
            break
        found[unquote(name)] = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
    return found


def paths_of(study: Study, section: str) -> list[Paths]:
    if section == "boundary":
        return [study.grid.boundary] if study.grid.boundary else []
    if section == "layers":
        return [layer.path for layer in study.layers if layer.path]
    source = getattr(study, section)
    keys = ("path", *MEASURES) if section == "meters" else ("path",)
    return [paths for key in keys if (paths := getattr(source, key, None))]


def is_by_quarter(study: Study, section: str) -> bool:
    return "{quarter}" in str(paths_of(study, section))


def quarter_in(path: Path) -> Quarter | None:
    return next(map(Quarter.parse, re.findall(r"\d{4}-Q[1-4]", str(path))[-1:]), None)


def files_of(study: Study, section: str, quarter: Quarter | None) -> list[Path]:
    """Every file whose content decides what is read for this section."""
    named = "grid" if section == "boundary" else section
    files = [path for paths in paths_of(study, section) for path in to_read(study, named, paths, quarter)]
    for source in filter(None, listed(getattr(study, named))):
        files += [path for join in getattr(source, "joins", ()) for path in to_join(study, named, join, quarter)]
    if section == "stations":
        # They give the stations their ports.
        files += files_of(study, "polls", quarter)
    return files + [part for path in files for part in companions(path)]


def sizes_of(study: Study, *sections: str) -> list[int]:
    """In bytes, for all quarters. Files that cannot be found are left for their reader to report."""
    with suppress(PetroError, OSError):
        return [path.stat().st_size for section in sections for path in files_of(study, section, None)]
    return []


def labels(files: list[Path]) -> list[str]:
    """Each file's name, with as much of its folder as tells it from the others."""
    whole = [os.path.abspath(path) for path in files]
    common = os.path.commonpath([os.path.dirname(path) for path in whole])
    return [path.removeprefix(common).lstrip("/") for path in whole]
