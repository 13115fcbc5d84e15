"""The scale on which demand is modelled: normal scores of its rank.

On this scale an incredible station is merely the highest, and cannot lift its neighbourhood.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from petro_pipeline.siting.storage import Array

KNOTS = 17
INCREDIBLE = 0.99
"""Wherever demand is added up it is capped at this quantile, so that one station does not decide the sum."""


@dataclass(frozen=True)
class DemandScale:
    log_demands: Array
    scores: Array
    ceiling: float

    @classmethod
    def fit(cls, demand: np.ndarray) -> DemandScale:
        # A few knots give a smooth scale, where one for each station would give steps.
        knots = np.linspace(-1, 1, KNOTS) * ndtri(1 - 0.5 / len(demand))
        demands, level = np.unique(np.quantile(demand, ndtr(knots), method="hazen"), return_inverse=True)
        return cls(np.log1p(demands), np.bincount(level, knots) / np.bincount(level), ceiling_of(demand))

    def score(self, demand: np.ndarray) -> np.ndarray:
        return np.interp(np.log1p(demand), self.log_demands, self.scores)

    def demand(self, scores: np.ndarray) -> np.ndarray:
        """Capped at the outer fence of the logarithms, so that no range reaches up to an incredible station."""
        lower, upper = np.interp(ndtri([0.25, 0.75]), self.scores, self.log_demands)
        capped = np.minimum(self.log_demands, upper + 3 * max(upper - lower, 0.75))
        return np.expm1(np.interp(scores, self.scores, capped))


def ceiling_of(demand: np.ndarray) -> float:
    return float(np.quantile(demand, INCREDIBLE, method="lower"))
