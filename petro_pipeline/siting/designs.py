"""What is built: a station's design, which stations are alike in it, and which designs are on offer."""

from collections.abc import Mapping
from typing import Any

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
FEWEST_ALIKE = 3
OTHER_SPEED = 100
"""Further than any two stations of one speed are apart."""
OWN, TYPICAL = "its own", "typical"
Told = Mapping[Any, Any]
"""What a design says of its hardware and its trade."""
Offered = dict[str, dict[Any, Any]]


def word_columns(places: pd.DataFrame) -> list[str]:
    """What a site says of itself."""
    return ["name", *(name for name in places if name.startswith(ATTRIBUTE))]


def _logs(hardware: pd.DataFrame) -> np.ndarray:
    return np.log(hardware[HARDWARE].to_numpy(float) + [0, 1, 0])


def _known(stations: pd.DataFrame) -> np.ndarray:
    """Which of HARDWARE the network gives. Without ports, having no fast one only repeats the power."""
    ports, fast, power = stations[HARDWARE].notna().any()
    return np.array([ports, fast and (ports or (stations["dc_ports"] > 0).any()), power])


def _examples(stations: pd.DataFrame) -> pd.DataFrame:
    """The stations' hardware, where it is whole and would give no private station away."""
    hardware = stations[HARDWARE].astype(float) * np.where(known := _known(stations), 1, np.nan)
    whole = hardware.notna().sum(axis=1) == known.sum()
    shared = hardware.groupby(HARDWARE, dropna=False)["ports"].transform("size") >= FEWEST_ALIKE
    usable = whole & (shared | stations.get("publish", True))
    return hardware[usable] if usable.any() else hardware.median().to_frame().T


def _filled(given: np.ndarray, examples: np.ndarray, logs: np.ndarray, fast: np.ndarray) -> np.ndarray:
    ports, dc_ports, power = given
    apart = np.nansum(np.abs(logs - np.log(given + [0, 1, 0])), axis=1)
    if not np.isnan(given[1:]).all():
        apart += OTHER_SPEED * (fast != (power >= FAST_KW if np.isnan(dc_ports) else dc_ports > 0))
    nearest = np.flatnonzero(apart <= apart.min() + 1e-9)
    middling = examples[nearest[np.abs(logs[nearest] - np.median(logs[nearest], axis=0)).sum(axis=1).argmin()]]
    if np.isnan(ports):
        ports = dc_ports if dc_ports > middling[0] else middling[0]
    if np.isnan(dc_ports):
        all_fast = power >= FAST_KW or middling[1] == middling[0]
        dc_ports = ports if all_fast and ports > 0 else middling[1]
    return np.array([ports, dc_ports, middling[2] if np.isnan(power) else power])


def _kinds(hardware: pd.DataFrame) -> np.ndarray:
    """Each row's position among the distinct ones."""
    return hardware.groupby(HARDWARE, dropna=False, sort=False).ngroup().to_numpy()


def completed(places: pd.DataFrame, stations: pd.DataFrame) -> pd.DataFrame:
    """Each place's hardware. What it does not give is that of the middling station among those most like it.

    So a value's being unknown is never evidence. What no station gives stays unknown.
    """
    given, built = with_dc_ports(places.reindex(columns=HARDWARE).astype(float)), _examples(stations)
    examples = built.to_numpy(), np.nan_to_num(_logs(built)), is_fast(built).to_numpy()
    distinct = given.drop_duplicates().to_numpy(copy=True)
    for n in np.flatnonzero(np.isnan(distinct).any(axis=1)):
        distinct[n] = _filled(distinct[n], *examples)
    found = pd.DataFrame(distinct[_kinds(given)], places.index, HARDWARE)
    return found.assign(dc_ports=found["dc_ports"].mask(found["dc_ports"] > found["ports"], found["ports"]))


def is_fast(hardware: pd.DataFrame) -> pd.Series:
    return (hardware["dc_ports"] > 0) | (hardware["dc_ports"].isna() & (hardware["power_kw"] >= FAST_KW))


def speed(hardware: pd.DataFrame) -> pd.Series:
    return is_fast(hardware).map({True: "fast", False: "slow"}).where(hardware[HARDWARE[1:]].notna().any(axis=1))


def band(values: pd.Series, bands: dict[str, int]) -> pd.Series:
    return pd.cut(values.astype(float), [*bands.values(), np.inf], right=False, labels=list(bands))


def like_groups(stations: pd.DataFrame) -> pd.Series:
    """A name that stations of like hardware share: fast or slow, a band of power, and ports within about a fifth."""
    ports = np.round(2 ** (np.round(2 * np.log2(stations["ports"].astype(float))) / 2))
    words = [
        speed(stations),
        band(stations["power_kw"], POWER_BANDS),
        ports.map("about {:.0f} ports".format, na_action="ignore"),
    ]
    parts = zip(*(each.astype("str").fillna("") for each in words), strict=True)
    return pd.Series([", ".join(filter(None, each)) or "unknown" for each in parts], stations.index)


def never_built(hardware: pd.DataFrame, stations: pd.DataFrame) -> np.ndarray:
    """`hardware` is completed."""
    built, known = completed(stations, stations), _known(stations)
    ours, theirs = (
        np.column_stack([_logs(each)[:, known], is_fast(each) * known[1:].any()])
        for each in (hardware[HARDWARE].drop_duplicates(), built.drop_duplicates())
    )
    return (KDTree(theirs).query(ours, p=np.inf)[0] > np.log(ALIKE))[_kinds(hardware)]


def in_words(hardware: pd.Series) -> str:
    ports, fast, power = hardware[HARDWARE].astype(float)
    said = [f"{ports:g} port{'s' * int(ports != 1)}"] if ports > 0 else []
    said += ["all fast" if fast == ports > 1 else "fast" if fast == ports else f"{fast:g} fast"] if fast > 0 else []
    return ", ".join(said + ([f"{power:g} kW"] if power > 0 else [])) or TYPICAL


def each_in_words(hardware: pd.DataFrame) -> pd.Series:
    kinds = hardware.groupby(HARDWARE, dropna=False)
    return kinds.ngroup().map(dict(enumerate(in_words(rows.iloc[0]) for _, rows in kinds))).astype("str")


def with_design(places: pd.DataFrame, design: Told) -> pd.DataFrame:
    """A place's own operator or price holds where the design names none."""
    hardware = {name: np.nan if design[name] is None else design[name] for name in HARDWARE if name in design}
    return places.assign(**hardware, **{name: design[name] for name in TRADE if pd.notna(design.get(name))})


def on_offer(designs: list[Design], stations: pd.DataFrame) -> pd.DataFrame:
    """The study's designs; or else the network's commonest, each from another group of like stations."""
    if designs:
        return pd.DataFrame(
            [{"design": each.name} | {key: getattr(each, key) for key in (*HARDWARE, *TRADE)} for each in designs]
        )
    built = _examples(stations)
    built = built.assign(like=like_groups(built)).value_counts(dropna=False).sort_index()
    common = built.sort_values(ascending=False, kind="stable").reset_index().drop_duplicates("like")[:MOST_OFFERED]
    return common[HARDWARE].assign(design=common.apply(in_words, axis=1))


def by_name(offered: pd.DataFrame) -> Offered:
    return {each["design"]: each for each in offered.to_dict("records")}
