"""Which station an id means. An id is unique only within its operator, so one that clashes is written operator/id."""

from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from petro_pipeline.geo.distance import SAME_SITE_M, metres
from petro_pipeline.lake.side_files import CHARGERS
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats.names import as_seen, plain


def _operators(rows: pd.DataFrame) -> pd.Series:
    """Whatever their case and punctuation, as DE*AAA is also written DE-AAA and DEAAA."""
    written = rows["operator"].astype("str")
    return written.map({each: plain(each) for each in written.dropna().unique()}).astype("str")


def _folded(ids: pd.Series) -> pd.Series:
    """Without letter case, Unicode form, or the .0 that an id gains by passing through a column of decimals."""
    folded = ids.map({each: as_seen(each).casefold() for each in ids.dropna().unique()}).astype("str")
    return folded.str.replace(r"^(\d+)\.0$", r"\1", regex=True)


def qualified(rows: pd.DataFrame) -> pd.Series:
    """The ids, with the operator before those that several operators use.

    Outside a standard that says so, a second operator at the same site has only taken the station over.
    """
    ids, operators = rows["station_id"].astype("str"), _operators(rows)
    folded, scoped = _folded(ids).fillna(""), rows["scoped"].eq(True)
    if scoped.any():
        # A standard's ids are the same whatever their case.
        ids = ids.where(~scoped, ids.groupby(folded).transform("first"))
    apart = scoped.copy()
    if "lon" in rows:
        first = rows.groupby(folded)[["lon", "lat"]].transform("first")
        apart |= metres(rows, first) > SAME_SITE_M
    clashes = (operators.groupby(folded).transform("nunique") > 1) & apart.groupby(folded).transform("any")
    if not clashes.any():
        return ids
    spelling = rows["operator"].astype("str").groupby(operators).transform("min")
    return (spelling + "/" + ids).where(clashes & operators.notna(), ids)


def _matched(written: pd.Series, known: pd.Series) -> pd.Series:
    """Letter case and Unicode form matter only where they tell two stations apart."""
    meant = written.where(written.isin(known))
    for fold in (lambda ids: ids.str.casefold(), _folded):
        folded = pd.Series(known.to_numpy(), fold(known))
        meant = meant.fillna(fold(written).map(folded[~folded.index.duplicated(keep=False)]).astype("str"))
    return meant


def listed_ids(stations: Path) -> pd.DataFrame:
    """What use is keyed by: the stations, or else the chargers that were merged into them, each with its `site`."""
    chargers = stations.with_name(CHARGERS)
    with pq.ParquetFile(chargers if chargers.exists() else stations) as file:
        rows = file.read().to_pandas(date_as_object=False)
    return rows if "site" in rows else rows.assign(site=None)


def stations_meant(section: str, rows: pd.DataFrame, stations: pd.DataFrame | None) -> pd.Series:
    """For rows of station_id, operator and scoped, the listed station or NaN.

    With no list of stations, as when only checking, every id is taken to be a station.
    """
    if stations is None:
        return qualified(rows)
    written, known, theirs = rows["station_id"].astype("str"), stations["station_id"].astype("str"), _operators(rows)
    owners, alone = pd.Series(_operators(stations).to_numpy(), known), _matched(written, known)
    # A standard's operator is the one that issued the id. Elsewhere it may be whoever billed the driver.
    owner = alone.map(owners).astype("str")
    comparable = rows["scoped"].eq(True) & (theirs.isin(owners.dropna()) | owner.isin(theirs.dropna()))
    foreign = comparable & owner.notna() & theirs.notna() & (owner != theirs)

    shared = {
        (owners[id_], as_seen(id_[len(operator) + 1 :]).casefold()): id_
        for id_, operator in stations[["station_id", "operator"]].dropna().itertuples(index=False)
        if id_.casefold().startswith(f"{operator}/".casefold())
    }
    folded = _folded(written)
    meant = pd.Series(map(shared.get, zip(theirs, folded, strict=True)), rows.index, "str")
    meant = meant.fillna(alone.mask(foreign))
    for id_ in written[meant.isna() & theirs.isna() & folded.isin([id_ for _, id_ in shared])][:1]:
        raise PetroError(
            f"Several operators in [stations] have a station '{id_}', and [{section}] does not say whose it means. "
            'Name its column of operators with columns = { operator = "..." }.'
        )
    return meant
