"""Which station an id means. An id is unique only within its operator, so one that clashes is written operator/id."""

import numpy as np
import pandas as pd

from petro_pipeline.errors import PetroError
from petro_pipeline.geo.distance import in_space

SAME_SPOT_M = 50


def _operators(rows: pd.DataFrame) -> pd.Series:
    return rows["operator"].astype("str").str.casefold()


def qualified(rows: pd.DataFrame) -> pd.Series:
    """The ids, with the operator before those that several operators use.

    Outside a standard that says so, a second operator at the same spot has only taken the station over.
    """
    ids, operators = rows["station_id"].astype("str"), _operators(rows)
    folded = ids.str.casefold()
    apart = rows["scoped"].fillna(False).astype(bool)
    if "lon" in rows:
        first = rows.groupby(folded)[["lon", "lat"]].transform("first")
        apart |= np.linalg.norm(in_space(rows) - in_space(first), axis=1) > SAME_SPOT_M
    clashes = (operators.groupby(folded).transform("nunique") > 1) & apart.groupby(folded).transform("any").eq(True)
    spelling = rows["operator"].astype("str").groupby(operators).transform("min")
    return (spelling + "/" + ids).where(clashes & operators.notna(), ids) if clashes.any() else ids


def _matched(written: pd.Series, known: pd.Series) -> pd.Series:
    """Letter case matters only where it tells two stations apart."""
    folded = pd.Series(known.to_numpy(), known.str.casefold())
    folded = folded[~folded.index.duplicated(keep=False)]
    return written.where(written.isin(known), written.str.casefold().map(folded)).astype("str")


def stations_meant(section: str, rows: pd.DataFrame, stations: pd.DataFrame | None) -> pd.Series:
    """For rows of station_id, operator and scoped, the listed station or NaN.

    With no list of stations, as when only checking, every id is taken to be a station.
    """
    if stations is None:
        return qualified(rows)
    written, known, theirs = rows["station_id"].astype("str"), stations["station_id"].astype("str"), _operators(rows)
    owners = pd.Series(_operators(stations).to_numpy(), known)
    plain = _matched(written, known)
    # A standard's operator is the one that issued the id. Elsewhere it may be whoever billed the driver.
    owner = plain.map(owners).astype("str")
    comparable = rows["scoped"].eq(True) & (theirs.isin(owners.dropna()) | owner.isin(theirs.dropna()))
    foreign = comparable & owner.notna() & theirs.notna() & (owner != theirs)
    meant = _matched(theirs + "/" + written, known).fillna(plain.mask(foreign))

    prefixes = owners.dropna() + "/"
    shared = {
        id_.casefold().removeprefix(prefix) for id_, prefix in prefixes.items() if id_.casefold().startswith(prefix)
    }
    for id_ in written[meant.isna() & theirs.isna() & written.str.casefold().isin(shared)][:1]:
        raise PetroError(
            f"Several operators in [stations] have a station '{id_}', and [{section}] does not say whose it means. "
            'Name its column of operators with columns = { operator = "..." }.'
        )
    return meant
