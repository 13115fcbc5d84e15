"""Stops two different studies with one name from writing over each other."""

import os
from pathlib import Path
from typing import Any

from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import Version
from petro_pipeline.runtime import disk, progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study import files
from petro_pipeline.study.source_settings import listed
from petro_pipeline.study.study_file import DEMAND_SOURCES, Study

SAME_STATION_DEGREES = 0.5


def describe(study: Study, store: Store) -> dict[str, Any]:
    named = [paths for section in ("stations", *DEMAND_SOURCES) for paths in files.paths_of(study, section)]
    patterns = [pattern for paths in named for pattern in listed(paths)]
    city = study.simulation and study.simulation.model_dump(exclude={"quarters"})
    return {
        "name": study.name,
        "timezone": study.timezone,
        "simulated": study.simulated,
        "file": str(study.file or ""),
        "file_from_lake": os.path.relpath(study.file, store.folder) if study.file else "",
        "data": disk.digest([city, [os.path.normpath(study.folder / pattern) for pattern in patterns]])[:16],
    }


def is_known(study: Study, store: Store) -> bool:
    """Whether the lake was last run from this very study file."""
    known, ours = store.manifest["study"], describe(study, store)
    return bool(known) and any(known[key] == ours[key] for key in ("file", "file_from_lake"))


def _share_a_station(earlier: Version, now: Version) -> bool:
    both = earlier.frame().merge(now.frame(), on="station_id")
    apart = (both["lon_x"] - both["lon_y"]).abs() + (both["lat_x"] - both["lat_y"]).abs()
    return bool((apart < SAME_STATION_DEGREES).any())


def refuse_another_study(study: Study, store: Store, sources: dict[str, Version]) -> None:
    """`sources` are this run's tables of stations and their use."""
    known, ours, stored = store.manifest["study"], describe(study, store), store.currents().values()
    earlier = [version for version in stored if version.table == "stations"]
    if not known or not earlier or "stations" not in sources:
        return
    elsewhere = not is_known(study, store)
    still_there = not known["file"] or Path(known["file"]).exists()
    seen = {(version.table, version.recipe["files"]) for version in stored}
    same_data = known["data"] == ours["data"] or all((name, v.recipe["files"]) in seen for name, v in sources.items())
    same_network = any(version.content == sources["stations"].content for version in earlier)
    if (elsewhere and still_there and not same_data) or not (
        same_network or _share_a_station(earlier[-1], sources["stations"])
    ):
        raise PetroError(
            f"{store.folder} holds another study named '{study.name}', from {known['file'] or 'the simulated city'}, "
            "with other data. Give this one another name, or another lake. If it is the same study, "
            "run `petro run` once with --adopt."
        )
    if elsewhere and still_there:
        progress.say(
            f"'{study.name}' was last run from {known['file'] or 'the defaults'}, on the same data. "
            "This file's results become the current ones, and the earlier versions are kept."
        )
