"""The scale on which demand is modelled: normal scores of its rank, after allowing for a station's size.

On this scale an incredible station is merely the highest, and cannot lift its neighbourhood.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.linear_model import Ridge

SIZES = ["ports", "power_kw"]


@dataclass(frozen=True)
class DemandScale:
    typical: np.ndarray
    """The logarithms of the median ports and power."""
    elasticity: np.ndarray
    demands: np.ndarray
    scores: np.ndarray

    @classmethod
    def fit(cls, stations: pd.DataFrame, surroundings: np.ndarray) -> "DemandScale":
        """Big stations are built in good places, so size is credited only with what the place does not explain."""
        sizes = np.log(stations[SIZES].astype(float))
        typical = sizes.median().fillna(0).to_numpy()
        excess, demand = np.nan_to_num(sizes.to_numpy() - typical), stations["demand"].to_numpy()
        logs = np.log(demand + 0.05 * np.median(demand) + 1e-9)
        logs = logs.clip(*np.quantile(logs, [0.02, 0.98]))
        design = np.column_stack([excess, surroundings / np.sqrt(surroundings.shape[1])])
        elasticity = Ridge(1.0).fit(design, logs).coef_[: len(SIZES)].clip(0, 1)
        levelled = demand / np.exp(excess @ elasticity)
        scores = ndtri((rankdata(levelled) - 0.5) / len(levelled))
        demands, first = np.unique(levelled, return_index=True)
        return cls(typical, elasticity, demands, scores[first])

    def size_factor(self, places: pd.DataFrame) -> np.ndarray:
        """1 for a place of the typical or of unknown size."""
        sizes = np.log(places.reindex(columns=SIZES).to_numpy(float))
        return np.exp(np.nan_to_num(sizes - self.typical) @ self.elasticity)

    def score(self, stations: pd.DataFrame) -> np.ndarray:
        return np.interp(stations["demand"] / self.size_factor(stations), self.demands, self.scores)

    def demand(self, scores: np.ndarray, places: pd.DataFrame) -> np.ndarray:
        """Capped at the outer fence of the logarithms, so that no range reaches up to an incredible station."""
        lower, upper = np.quantile(np.log1p(self.demands), [0.25, 0.75])
        fence = np.expm1(upper + 3 * max(upper - lower, 0.3))
        return np.interp(scores, self.scores, np.minimum(self.demands, fence)) * self.size_factor(places)
