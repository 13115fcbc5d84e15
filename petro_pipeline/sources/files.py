"""Finds the files that a section of the study names."""

import glob
import os
from pathlib import Path

from petro_pipeline.errors import PetroError
from petro_pipeline.quarters import Quarter
from petro_pipeline.source_settings import MEASURES, Paths
from petro_pipeline.study import Study

SHAPEFILE_PARTS = (".dbf", ".prj", ".shx", ".cpg")


class NoFiles(PetroError):
    pass


def _matches(folder: Path, pattern: str) -> list[Path]:
    pattern = os.path.expanduser(pattern)
    if (folder / pattern).is_file():
        return [folder / pattern]
    found = (folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True))
    # A name that starts with ~$ is a spreadsheet program's lock on an open workbook.
    return [path for path in found if path.is_file() and not path.name.startswith("~$")]


def find(study: Study, section: str, paths: Paths, quarter: Quarter | None) -> list[Path]:
    """Files in name order. With no quarter, `{quarter}` matches every one."""
    found: dict[Path, Path] = {}
    for pattern in [paths] if isinstance(paths, str) else paths:
        wanted = pattern.replace("{quarter}", str(quarter or "[0-9][0-9][0-9][0-9]-Q[1-4]"))
        matches = _matches(study.folder, wanted)
        if not matches:
            raise NoFiles(
                f"[{section}] names {wanted}, but no such file is in {study.folder}. "
                "Paths are relative to the study file."
            )
        found |= {path.resolve(): path for path in matches}
    return sorted(found.values())


def adjoining(study: Study, paths: Paths, quarter: Quarter | None) -> list[Path]:
    """The files of the quarters either side, which may hold sessions that cross into this one."""
    patterns = [p for p in ([paths] if isinstance(paths, str) else paths) if quarter and "{quarter}" in p]
    sides = [quarter.shifted(-1), quarter.shifted(1)] if quarter else []
    names = [pattern.replace("{quarter}", str(side)) for pattern in patterns for side in sides]
    return sorted({path for name in names for path in _matches(study.folder, name)})


def paths_of(study: Study, section: str) -> list[Paths]:
    if section == "boundary":
        return [study.grid.boundary] if study.grid.boundary else []
    if section == "layers":
        return [layer.path for layer in study.layers]
    source = getattr(study, section)
    keys = ("path", *MEASURES) if section == "meters" else ("path",)
    return [paths for key in keys if (paths := getattr(source, key, None))]


def files_of(study: Study, section: str, quarter: Quarter | None) -> list[Path]:
    """Every file whose content decides what is read for this section."""
    files = []
    for paths in paths_of(study, section):
        files += find(study, "grid" if section == "boundary" else section, paths, quarter)
        files += adjoining(study, paths, quarter) if section == "sessions" else []
    shapefiles = [path for path in files if path.suffix.lower() == ".shp"]
    return files + [part for shp in shapefiles for end in SHAPEFILE_PARTS if (part := shp.with_suffix(end)).exists()]


def labels(files: list[Path]) -> list[str]:
    """Each file's name, with as much of its folder as tells it from the others."""
    whole = [os.path.abspath(path) for path in files]
    common = os.path.commonpath([os.path.dirname(path) for path in whole])
    return [Path(path).relative_to(common).as_posix() for path in whole]
