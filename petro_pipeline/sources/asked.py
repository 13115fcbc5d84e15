"""Places that are asked about outside a run. They are read as candidates are, and need no id."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from petro_pipeline.lake.side_files import LEDGER
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.sources.candidates import read_candidates
from petro_pipeline.sources.formats.names import plain, synonyms
from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.sheets import sheets_of
from petro_pipeline.study.source_settings import ATTRIBUTE, NAMED_DESIGN, POSITION, Candidates, File, listed
from petro_pipeline.study.study_file import Study

CALLED = {name: synonyms(name) for name in ("name", "lon", "lat")} | {
    "candidate_id": [*synonyms("candidate_id"), "id", "siteid", "site", "stationid"]
}
UNIT_IN_BRACKETS = r"\s*[(\[].*"


class Asked(Candidates):
    required = POSITION
    optional = {"candidate_id": "text", **Candidates.optional}


def _usual_columns(header: Iterable[str]) -> dict[str, str]:
    """With no study file to name them, a place's id, name and position are found by what people call them."""
    bare = {plain(re.sub(UNIT_IN_BRACKETS, "", column)): column for column in header}
    return {name: bare[each] for name, called in CALLED.items() for each in called[::-1] if each in bare}


def _require_position(columns: Collection[str], header: Iterable[str]) -> None:
    if lacking := [name for name in POSITION if name not in columns]:
        found = ", ".join(filter(None, header)) or "none"
        raise PetroError(f"The places need a column {' and a column '.join(lacking)}. Their columns are: {found}.")


def _settings(study: Study, path: Path) -> dict[str, Any]:
    """The study's for its candidates, as far as this file has their columns; and else the usual names for ours."""
    own = study.candidates or Candidates(path=[])
    wanted = [*(part for theirs in own.columns.values() for part in listed(theirs)), *synonyms("lon"), *synonyms("lat")]
    sheets = sheets_of(File(path=[]), path, path.name, wanted)
    header = {plain(column): column for sheet in sheets for column in sheet.header}

    def has(names: Iterable[str]) -> bool:
        return all(plain(name) in header for name in names)

    joins = own.joins if all(has(join.on) for join in own.joins) else []
    theirs = {name: each for name, each in own.columns.items() if joins or has(listed(each))}
    _require_position(columns := _usual_columns(header.values()) | theirs, header.values())
    placed_alike = bool(joins) or all(has(listed(own.columns.get(name, name))) for name in POSITION)
    return {
        "columns": columns,
        "joins": joins,
        "where": own.where if has(own.where) else {},
        **own.model_dump(
            include={"crs", "position_order", "decimal"} if placed_alike else set(), exclude_defaults=True
        ),
        **own.model_dump(include={"power_unit"} if has(listed(own.columns.get("power_kw", "power_kw"))) else set()),
    }


def _read(study: Study, source: Asked, attributes: Iterable[str]) -> tuple[pd.DataFrame, list[str]]:
    """With what there is to say of its rows."""
    with TemporaryDirectory(prefix="petro-rate-") as folder:
        asking = study.model_copy(update={"candidates": source})
        intake = Intake(asking, None, Path(folder), Path(folder), Workers(), problems=[])
        places = read_candidates(intake, attributes)
        others = pd.read_parquet(Path(folder, LEDGER)).query("outcome in ('duplicate', 'filtered')")
    if intake.problems:
        raise PetroError(intake.problems[0])
    said = [
        f"{note.message} {note.quoted}".rstrip()
        for note in intake.notes
        if note.level == "warning" or note.topic == "encoding" and " as utf-8" not in note.message
    ]
    return places, said + [
        f"Rows that are {row.outcome}, and have no answer of their own: {row.rows:,}." for row in others.itertuples()
    ]


def places_in_file(study: Study, path: Path, attributes: Iterable[str]) -> pd.DataFrame:
    if not path.is_file():
        raise PetroError(f"There is no file {path}.")
    if (own := study.candidates) and any(
        path.resolve() == (study.folder / each).resolve() for each in listed(own.path)
    ):
        settings = own.model_dump(exclude_defaults=True)
    else:
        settings, attributes = _settings(study, path), [*attributes, NAMED_DESIGN]
    places, said = _read(study, source := Asked.model_validate(settings | {"path": str(path.absolute())}), attributes)
    for line in [f"Positions are read as {source.crs}, as the study's candidates are."] * bool(source.crs) + said:
        progress.say(line)
    return places


def places_in_frame(study: Study, frame: pd.DataFrame, attributes: Iterable[str]) -> pd.DataFrame:
    """A row for each of its rows, in their order. Positions are in WGS-84."""
    given = frame.rename(columns=lambda name: str(name).removeprefix(ATTRIBUTE)).infer_objects()
    for name in given.columns[given.columns.duplicated()]:
        raise PetroError(f"The places have several columns named '{name}'. Keep one.")
    _require_position(usual := _usual_columns(given.columns), given.columns)
    # The rows go by their numbers, as their own ids may repeat.
    ids = given.pop(usual.pop("candidate_id")).astype("str").to_numpy() if "candidate_id" in usual else None
    given = given.astype(dict.fromkeys(given.select_dtypes(exclude=["number", "bool"]), "str"))
    with TemporaryDirectory(prefix="petro-rate-") as folder:
        given.to_parquet(path := Path(folder, "places.parquet"), index=False)
        places, said = _read(study, Asked(path=str(path), columns={**usual}), [*attributes, NAMED_DESIGN])
    if len(places) < len(frame):
        first = min({*range(len(frame))} - {*places["candidate_id"].astype(int) - 1})
        found = ", ".join(f"{name} {given[usual[name]].iloc[first]}" for name in POSITION)
        raise PetroError(
            f"Row {frame.index[first]} has no usable position: {found}. Expected degrees on the globe, and not 0, 0."
        )
    for line in said:
        progress.say(line.replace(f"{path.name}, line", "row"))
    return places if ids is None else places.assign(candidate_id=ids)
