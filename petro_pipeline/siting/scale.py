"""The scale on which demand is modelled: normal scores of its rank, after allowing for a station's size.

On this scale an incredible station is merely the highest, and cannot lift its neighbourhood.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from sklearn.linear_model import Ridge

SIZES = ["ports", "power_kw"]
KNOTS = 13


@dataclass(frozen=True)
class DemandScale:
    typical: np.ndarray
    """The logarithms of the median ports and power."""
    elasticity: np.ndarray
    log_demands: np.ndarray
    scores: np.ndarray

    @classmethod
    def fit(cls, stations: pd.DataFrame, surroundings: np.ndarray) -> "DemandScale":
        """Big stations are built in good places, so size is credited only with what the place does not explain."""
        sizes = np.log(stations[SIZES].astype(float))
        typical = np.array([sizes[name].dropna().median() if sizes[name].notna().any() else 0 for name in SIZES])
        excess, demand = np.nan_to_num(sizes.to_numpy() - typical), stations["demand"].to_numpy()
        logs = np.log(demand + 0.01 * np.median(demand) + 1e-9)
        logs = logs.clip(*np.quantile(logs, [0.01, 0.99]))
        design = np.column_stack([excess, surroundings / np.sqrt(surroundings.shape[1])])
        elasticity = Ridge(1.0).fit(design, logs).coef_[: len(SIZES)].clip(0, 1)
        levelled = demand / np.exp(excess @ elasticity)
        # A few knots give a smooth scale, where one for each station would give steps.
        knots = np.linspace(-1, 1, KNOTS) * ndtri(1 - 0.5 / len(levelled))
        demands, level = np.unique(np.quantile(levelled, ndtr(knots), method="hazen"), return_inverse=True)
        return cls(typical, elasticity, np.log1p(demands), np.bincount(level, knots) / np.bincount(level))

    def size_factor(self, places: pd.DataFrame) -> np.ndarray:
        """1 for a place of the typical or of unknown size."""
        sizes = np.log(places.reindex(columns=SIZES).to_numpy(float))
        return np.exp(np.nan_to_num(sizes - self.typical) @ self.elasticity)

    def score(self, stations: pd.DataFrame) -> np.ndarray:
        return np.interp(np.log1p(stations["demand"] / self.size_factor(stations)), self.log_demands, self.scores)

    def demand(self, scores: np.ndarray, places: pd.DataFrame) -> np.ndarray:
        """Capped at the outer fence of the logarithms, so that no range reaches up to an incredible station."""
        lower, upper = np.interp(ndtri([0.25, 0.75]), self.scores, self.log_demands)
        capped = np.minimum(self.log_demands, upper + 3 * max(upper - lower, 0.3))
        return np.expm1(np.interp(scores, self.scores, capped)) * self.size_factor(places)
