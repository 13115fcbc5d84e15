"""Writes a cell's features as a prompt: a clause for each, then one question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from petro_pipeline.prompts.station import STATION, station_clause

QUARTILE_WORDS = ("low", "medium", "high", "highest")
QUESTION = "Which class would a station built here fall in?"
NAMES = {"poi_count": "POI count", "low_battery_vehicles": "Low battery count"}


def feature_name(feature: str) -> str:
    return NAMES.get(feature, feature.replace("_", " ").capitalize())


def _shown(value: float) -> str:
    """Whole numbers in full, and others to three significant digits."""
    if value.is_integer() or abs(value) >= 100:
        return str(round(value))
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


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
        cuts = {}
        for feature in features:
            values, position = np.unique(rows[feature].dropna().to_numpy(float), return_inverse=True)
            known = np.array([float(_shown(value)) for value in values.tolist()])[position]
            quartiles = np.quantile(known, [0.25, 0.5, 0.75]) if len(known) else np.zeros(3)
            cuts[feature] = quartiles.tolist()
        return cls(cuts, words, texts)

    def clause(self, feature: str, value: float) -> str:
        if feature.startswith(STATION):
            return station_clause(feature, "unknown" if np.isnan(value) else _shown(value))
        if np.isnan(value):
            return f"{feature_name(feature)} is unknown."
        # The word follows the value as it is written, so values that read the same get the same word.
        shown = _shown(value)
        word = QUARTILE_WORDS[sum(float(shown) > cut for cut in self.cuts[feature])]
        return f"{feature_name(feature)} is {shown}" + (f" ({word})." if self.words else ".")

    def clauses(self, rows: pd.DataFrame) -> np.ndarray:
        """[rows, features] of text."""
        columns = []
        for feature in self.cuts:
            values, position = np.unique(rows[feature].to_numpy(float), return_inverse=True)
            columns.append(np.array([self.clause(feature, value) for value in values.tolist()], object)[position])
        for name in self.texts:
            position, distinct = pd.factorize(rows[name].astype("str").fillna("unknown"))
            columns.append(np.array([station_clause(name, text) for text in distinct], object)[position])
        return np.column_stack(columns)

    def prompts(self, rows: pd.DataFrame) -> np.ndarray:
        return np.array([" ".join([*clauses, QUESTION]) for clauses in self.clauses(rows).tolist()], object)
