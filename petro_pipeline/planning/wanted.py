"""Which station is meant at a place that is asked about: a design, some hardware, or what the place itself gives."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.siting.designs import HARDWARE, OWN, TYPICAL, Offered, with_design
from petro_pipeline.study.settings import Design
from petro_pipeline.study.source_settings import NAMED_DESIGN

AS_LISTED, AS_ASKED = "as listed", "as asked"


def _typed(name: Any) -> str:
    return unicodedata.normalize("NFKC", str(name)).strip(" .").casefold()


def _named(name: Any, offered: Offered) -> dict[Any, Any] | None:
    """None leaves a place as it is."""
    known = dict.fromkeys((TYPICAL, OWN, AS_LISTED, AS_ASKED)) | {_typed(each): offered[each] for each in offered}
    if (plain := _typed(name)) not in known:
        raise PetroError(f"The study has no design '{name}'. It has: {'; '.join(offered)}.")
    return known[plain]


def _hardware(given: dict[str, Any]) -> dict[str, Any]:
    try:
        Design.model_validate({"name": "the station", "ports": given.get("dc_ports") or 1} | given)
    except ValidationError as error:
        problem = error.errors()[0]
        said = ": ".join([*map(str, problem["loc"]), problem["msg"].removeprefix("Value error, ")])
        raise PetroError(f"{said}.") from None
    # A place's fast ports may have followed from its own power.
    return {"design": AS_ASKED, **({"dc_ports": None} if "power_kw" in given else {}), **given}


def _designed(places: pd.DataFrame, design: dict[Any, Any] | None) -> pd.DataFrame:
    """A place that gives other ports keeps them, as in a run."""
    listed = np.select([places["ports"].notna(), places[HARDWARE].notna().any(axis=1)], [OWN, AS_LISTED], TYPICAL)
    places = places.assign(design=pd.Series(listed, places.index, dtype="str"))
    if not design:
        return places
    if (own := places["ports"].notna() & (places["ports"] != design.get("ports", places["ports"]))).any():
        progress.say(f"Places that give their own ports, and are rated with those: {own.sum():,}.")
    return pd.concat([places[own], with_design(places[~own], design).assign(design=design["design"])]).sort_index()


def as_wanted(places: pd.DataFrame, offered: Offered, names: Iterable[Any], **hardware: Any) -> list[pd.DataFrame]:
    """The places once for each of `names`. With neither those nor `hardware`, each may name its own design."""
    designs = [_named(name, offered) for name in names]
    if given := {key: value for key, value in hardware.items() if value is not None}:
        if designs:
            raise PetroError("Give either a design, or ports and power, and not both.")
        designs = [_hardware(given)]
    if designs or NAMED_DESIGN not in places or places.empty:
        return [_designed(places, design) for design in designs or [None]]
    groups = places.groupby(places[NAMED_DESIGN].fillna(TYPICAL))
    return [pd.concat(_designed(rows, _named(name, offered)) for name, rows in groups).sort_index()]
