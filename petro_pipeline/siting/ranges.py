"""The 80% range and the mean of an estimate, from the errors at hidden stations of its kind."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.interpolate import RegularGridInterpolator
from sklearn.linear_model import GammaRegressor, PoissonRegressor

from petro_pipeline.siting.designs import PORT_BANDS, POWER_BANDS, band, is_fast
from petro_pipeline.siting.scale import DemandScale
from petro_pipeline.siting.storage import Array

COVERAGE = 0.8
ENDS = (1 - COVERAGE) / 2, (1 + COVERAGE) / 2
PRIOR_STATIONS = 15
"""The pull towards one width for all."""
SCORES, SPREADS = np.linspace(-5, 5, 201), np.geomspace(0.01, 5, 40)


def _traits(hardware: pd.DataFrame, scores: np.ndarray, new_operator: np.ndarray) -> np.ndarray:
    scores, ports = scores.clip(-2.5, 2.5), np.log(hardware["ports"].astype(float)).fillna(0).clip(upper=3)
    bands = (
        pd.get_dummies(band(hardware[name], ends)) for name, ends in (("power_kw", POWER_BANDS), ("ports", PORT_BANDS))
    )
    return np.column_stack([scores, np.abs(scores), *bands, is_fast(hardware), ports, new_operator])


def _spread(traits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.exp(traits.astype(float) @ weights[1:] + weights[0]).clip(SPREADS[0], SPREADS[-1])


def _mean(means: np.ndarray, scores: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return RegularGridInterpolator((SCORES, SPREADS), means)((scores.clip(SCORES[0], SCORES[-1]), spread))


@dataclass(frozen=True)
class Ranges:
    """Errors differ in size with the hardware, the estimate's level and whether the operator is known, not in shape."""

    scale: DemandScale
    weights: Array
    """Of the spread's logarithm: a constant, and one for each trait."""
    ends: tuple[float, float]
    """The range's, in spreads."""
    means: Array
    """[SCORES, SPREADS]."""
    tested: Array
    """The lowest and the highest score of a hidden station."""
    corrections: Array
    """The logarithm, at those scores, of what would have made the hidden stations' means add up."""

    @classmethod
    def fit(
        cls,
        hardware: pd.DataFrame,
        scores: np.ndarray,
        new_operator: np.ndarray,
        errors: np.ndarray,
        scale: DemandScale,
    ) -> Ranges:
        traits, prior = _traits(hardware, scores, new_operator), PRIOR_STATIONS / len(errors)
        sizes = GammaRegressor(alpha=prior).fit(traits, np.abs(errors) + 0.02)
        spread = _spread(traits, weights := np.append(sizes.intercept_, sizes.coef_))
        low, high = np.quantile(errors / spread, ENDS, method="weibull")
        shape = np.quantile(errors / spread, (np.arange(200) + 0.5) / 200)
        outcomes = scale.demand(SCORES[:, None, None] + SPREADS[:, None] * shape)
        means = np.minimum(outcomes, np.maximum(scale.ceiling, scale.demand(SCORES))[:, None, None]).mean(axis=2)
        said, levels = _mean(means, scores, spread), scores.clip(SCORES[0], SCORES[-1])
        ratio = np.minimum(scale.demand(scores + errors), scale.ceiling) / said
        correction, tested = (
            PoissonRegressor(alpha=prior).fit(levels[:, None], ratio, said),
            np.quantile(levels, [0, 1]),
        )
        return cls(
            scale, weights, (min(low, 0), max(high, 0)), means, tested, np.log(correction.predict(tested[:, None]))
        )

    def __call__(self, hardware: pd.DataFrame, scores: np.ndarray, new_operator: np.ndarray) -> pd.DataFrame:
        spread = _spread(_traits(hardware, scores, new_operator), self.weights)
        found = {
            "demand": self.scale.demand(scores),
            "demand_low": self.scale.demand(scores + spread * self.ends[0]),
            "demand_high": self.scale.demand(scores + spread * self.ends[1]),
            "demand_mean": _mean(self.means, scores, spread) * np.exp(np.interp(scores, self.tested, self.corrections)),
        }
        return pd.DataFrame(found, hardware.index)
