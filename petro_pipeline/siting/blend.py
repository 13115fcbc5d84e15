"""Weights for the parts, and the 80% range, both learned from estimates at hidden stations."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

COVERAGE = 0.8
PRIOR_STATIONS = 8
"""The pull towards equal weights, which keeps a small city's weights from following its noise."""


@dataclass(frozen=True)
class Blend:
    weights: np.ndarray

    @classmethod
    def fit(cls, parts: np.ndarray, scores: np.ndarray) -> "Blend":
        """`parts` is [stations, parts], each estimated without that station's cell."""
        count, pull = parts.shape[1], np.sqrt(PRIOR_STATIONS)
        design, target = (
            np.vstack([parts, pull * np.eye(count)]),
            np.append(scores, np.full(count, pull / count)),
        )
        weights = nnls(design, target)[0]
        # With no skill anywhere the weights vanish; the faintest equal blend still gives an order to test.
        return cls(weights + 0.01 / count)

    def __call__(self, parts: np.ndarray) -> np.ndarray:
        return parts @ self.weights


def error_range(errors: np.ndarray) -> tuple[float, float]:
    """What to add to an estimate so that a new station falls between the two 80% of the time."""
    low, high = np.quantile(errors, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], method="weibull")
    return min(float(low), 0), max(float(high), 0)
