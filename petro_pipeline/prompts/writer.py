"""Writes a cell's features as a prompt: a clause for each, then one question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from petro_pipeline.lake.frames import to_figures
from petro_pipeline.prompts.station import STATION, station_clause

QUARTILE_WORDS = ("low", "medium", "high", "highest")
QUESTION = "Which class would a station built here fall in?"
NAMES = {"poi_count": "POI count", "low_battery_vehicles": "Low battery count"}


def _in_words(feature: str) -> str:
    return NAMES.get(feature, feature.replace("_", " ").capitalize())


def as_shown(values: ArrayLike) -> np.ndarray:
    """To three significant figures, and from 100 to the whole number."""
    return to_figures(values, 3, fewest_decimals=0)


def quartiles(values: ArrayLike, counts: np.ndarray | None = None) -> list[float]:
    """Of the values as they are shown, each taken so many times."""
    known = ~np.isnan(shown := as_shown(values))
    if not known.any():
        return [0.0] * 3
    distinct, position = np.unique(shown[known], return_inverse=True)
    ends = np.bincount(position, None if counts is None else counts[known]).cumsum()
    rank, part = np.divmod((ends[-1] - 1) * np.array([0.25, 0.5, 0.75]), 1)
    below, above = (distinct[ends.searchsorted(each, "right")] for each in (rank, np.ceil(rank + part)))
    return (below + part * (above - below)).tolist()


@dataclass(frozen=True)
class PromptWriter:
    cuts: Mapping[str, Sequence[float]]
    """Each feature's three quartiles, in the prompt's order."""
    words: bool = True
    texts: Sequence[str] = ()
    """Columns of the station's own words, whose clauses come last."""

    @classmethod
    def fit(
        cls, rows: pd.DataFrame, features: Sequence[str], texts: Sequence[str] = (), *, words: bool = True
    ) -> "PromptWriter":
        return cls({feature: quartiles(rows[feature].to_numpy(float)) for feature in features}, words, texts)

    def _clause(self, feature: str, value: float) -> str:
        """The word follows the value as it is shown, so values that read the same get the same word."""
        shown = "unknown" if np.isnan(value) else np.format_float_positional(value, trim="-")
        if feature.startswith(STATION):
            return station_clause(feature, shown)
        word = QUARTILE_WORDS[sum(value > cut for cut in self.cuts[feature])]
        return f"{_in_words(feature)} is {shown}" + (f" ({word})." if self.words and shown != "unknown" else ".")

    def clauses(self, rows: pd.DataFrame) -> np.ndarray:
        """[rows, features] of text."""
        columns = []
        for feature in self.cuts:
            values, position = np.unique(as_shown(rows[feature].to_numpy(float)), return_inverse=True)
            columns.append(np.array([self._clause(feature, value) for value in values.tolist()], object)[position])
        for name in self.texts:
            position, distinct = pd.factorize(rows[name].astype("str").fillna("unknown"))
            columns.append(np.array([station_clause(name, text) for text in distinct], object)[position])
        return np.column_stack(columns)

    def prompts(self, rows: pd.DataFrame) -> np.ndarray:
        return np.array([" ".join([*clauses, QUESTION]) for clauses in self.clauses(rows).tolist()], object)
