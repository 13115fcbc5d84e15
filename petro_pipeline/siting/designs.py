"""What is built: a station's design, which stations are alike in it, and which designs are on offer."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from petro_pipeline.sources.reading.hardware import FAST_KW, with_dc_ports
from petro_pipeline.study.settings import Design
from petro_pipeline.study.source_settings import ATTRIBUTE

HARDWARE = ["ports", "dc_ports", "power_kw"]
TRADE = ["operator", "price"]
POWER_BANDS = {"under 10 kW": 0, "10 to 19 kW": 10, "20 to 42 kW": 20, "43 to 99 kW": FAST_KW, "100 kW or more": 100}
PORT_BANDS = {"1 port": 1, "2 ports": 2, "3 to 4 ports": 3, "5 to 9 ports": 5, "10 ports or more": 10}
ALIKE = 1.6
"""A design has been built if some station's ports, fast ports and power are each within this factor of its own."""
MOST_OFFERED = 3
OWN = "its own"


def word_columns(places: pd.DataFrame) -> list[str]:
    """What a site says of itself."""
    return ["name", *(name for name in places if name.startswith(ATTRIBUTE))]


def _logs(hardware: pd.DataFrame) -> np.ndarray:
    return np.log(hardware[HARDWARE].to_numpy(float) + [0, 1, 0])


def completed(places: pd.DataFrame, stations: pd.DataFrame) -> pd.DataFrame:
    """Each place's hardware. What it does not give is that of the middling station among those most like it.

    So a value's being unknown is never evidence. What no station gives stays unknown.
    """
    given = with_dc_ports(places.reindex(columns=HARDWARE).astype(float))
    known = [name for name in HARDWARE if stations[name].notna().any()]
    built = stations.dropna(subset=known)[HARDWARE].astype(float)
    built = built if len(built) else stations[HARDWARE].astype(float).fillna(stations[HARDWARE].median())
    logs, kind = np.nan_to_num(_logs(built)), given.groupby(HARDWARE, dropna=False, sort=False).ngroup().to_numpy()
    distinct = given.drop_duplicates().to_numpy(copy=True)
    for n in np.flatnonzero(np.isnan(distinct).any(axis=1)):
        apart = np.nansum(np.abs(logs - np.log(distinct[n] + [0, 1, 0])), axis=1)
        nearest = np.flatnonzero(apart <= apart.min() + 1e-9)
        middling = nearest[np.abs(logs[nearest] - np.median(logs[nearest], axis=0)).sum(axis=1).argmin()]
        ports, fast, power = np.where(np.isnan(distinct[n]), built.iloc[middling], distinct[n])
        distinct[n] = ports, ports if np.isnan(distinct[n, 1]) and distinct[n, 2] >= FAST_KW else fast, power
    found = pd.DataFrame(distinct[kind], places.index, HARDWARE)
    return found.assign(dc_ports=found["dc_ports"].clip(upper=found["ports"]))


def is_fast(hardware: pd.DataFrame) -> pd.Series:
    return (hardware["dc_ports"] > 0) | (hardware["dc_ports"].isna() & (hardware["power_kw"] >= FAST_KW))


def band(values: pd.Series, bands: dict[str, int]) -> pd.Series:
    return pd.cut(values.astype(float), [*bands.values(), np.inf], right=False, labels=list(bands))


def like_groups(stations: pd.DataFrame) -> pd.Series:
    """A name that stations of like hardware share: fast or slow, a band of power, and ports within about a fifth."""
    ports = np.round(2 ** (np.round(2 * np.log2(stations["ports"].astype(float))) / 2))
    words = [
        is_fast(stations).map({True: "fast", False: "slow"}).where(stations[HARDWARE[1:]].notna().any(axis=1)),
        band(stations["power_kw"], POWER_BANDS),
        ports.map("about {:.0f} ports".format, na_action="ignore"),
    ]
    parts = zip(*(each.astype("str").fillna("") for each in words), strict=True)
    return pd.Series([", ".join(filter(None, each)) or "unknown" for each in parts], stations.index)


def never_built(hardware: pd.DataFrame, stations: pd.DataFrame) -> np.ndarray:
    """`hardware` is completed."""
    built = completed(stations, stations)
    known = built.notna().any().to_numpy()
    ours, theirs = (
        np.column_stack([_logs(each)[:, known], is_fast(each) * known[1:].any()]) for each in (hardware, built)
    )
    distinct, kind = np.unique(ours, axis=0, return_inverse=True)
    return (KDTree(np.unique(theirs, axis=0)).query(distinct, p=np.inf)[0] > np.log(ALIKE))[kind]


def in_words(hardware: pd.Series) -> str:
    ports, fast, power = hardware[HARDWARE].astype(float)
    said = [f"{ports:g} port{'s' * int(ports != 1)}"] if ports > 0 else []
    said += ["all fast" if fast == ports > 1 else "fast" if fast == ports else f"{fast:g} fast"] if fast > 0 else []
    return ", ".join(said + ([f"{power:g} kW"] if power > 0 else [])) or "typical"


def on_offer(designs: list[Design], stations: pd.DataFrame) -> pd.DataFrame:
    """The study's designs; or else the network's commonest, each from another group of like stations."""
    if designs:
        return pd.DataFrame([each.model_dump() for each in designs]).rename(columns={"name": "design"})
    most_known = stations[HARDWARE].count(axis=1).max()
    built = stations.loc[stations[HARDWARE].count(axis=1) == most_known, HARDWARE]
    built = built.assign(like=like_groups(built)).value_counts(dropna=False).sort_index()
    common = built.sort_values(ascending=False, kind="stable").reset_index().drop_duplicates("like")[:MOST_OFFERED]
    return common[HARDWARE].assign(design=common.apply(in_words, axis=1))
