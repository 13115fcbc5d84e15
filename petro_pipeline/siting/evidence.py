"""Places with only some of their facts known, which is how each kind of evidence is weighed."""

import numpy as np
import pandas as pd

from petro_pipeline.siting.designs import HARDWARE, TRADE, like_groups, word_columns

ERRORS = ("ports", "hardware", "operator", "all")
"""The levels of knowledge that have a range of their own."""
LEVELS = (*ERRORS, "established", "place", "like", "like_with_words")


def knowing(stations: pd.DataFrame, level: str) -> pd.DataFrame:
    """The `like` levels give each station its group's usual hardware, so that only their sites tell them apart."""
    words = word_columns(stations)
    unknown = {
        "all": [],
        "established": [],
        "operator": words,
        "hardware": [*words, *TRADE],
        "ports": [*words, *TRADE, *HARDWARE[1:]],
        "place": [*words, *TRADE, *HARDWARE],
        "like": [*words, *TRADE],
        "like_with_words": TRADE,
    }[level]
    known = stations.assign(**{name: stations[name].mask(np.ones(len(stations), bool)) for name in unknown})
    if level.startswith("like"):
        known[HARDWARE] = stations[HARDWARE].groupby(like_groups(stations)).transform("median")
    return known if level in (*ERRORS, "place") else known.assign(youth=0.0)


def level_of(places: pd.DataFrame, stations: pd.DataFrame) -> np.ndarray:
    """How much a place gives of what most stations give. With no hardware at all, it is the typical station."""

    def lacks(names: list[str]) -> pd.Series:
        return (
            places.reindex(columns=[name for name in names if stations[name].notna().mean() > 0.5]).isna().any(axis=1)
        )

    in_part = lacks(["ports", "power_kw"]) & places.reindex(columns=HARDWARE).notna().any(axis=1)
    return np.select([in_part, lacks(["operator"]), lacks(word_columns(stations))], ERRORS[:3], "all")
