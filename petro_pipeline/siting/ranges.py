"""The 80% range and the mean of an estimate, from the errors at hidden stations of its kind."""

import numpy as np
import pandas as pd
from scipy.interpolate import RegularGridInterpolator
from sklearn.linear_model import GammaRegressor

from petro_pipeline.siting.designs import POWER_BANDS, band, is_fast
from petro_pipeline.siting.scale import DemandScale

COVERAGE = 0.8
PRIOR_STATIONS = 15
"""The pull towards one width for all."""
SCORES, SPREADS = np.linspace(-5, 5, 201), np.geomspace(0.01, 5, 40)


def _traits(hardware: pd.DataFrame, scores: np.ndarray, new_operator: np.ndarray) -> np.ndarray:
    scores, ports = scores.clip(-2.5, 2.5), np.log(hardware["ports"].astype(float)).fillna(0).clip(upper=3)
    bands = pd.get_dummies(band(hardware["power_kw"], POWER_BANDS))
    return np.column_stack([scores, np.abs(scores), bands, is_fast(hardware), ports, ports == 0, new_operator])


class Ranges:
    """Errors differ in size with the hardware, the estimate's level and whether the operator is known, not in shape."""

    def __init__(
        self, hardware: pd.DataFrame, scores: np.ndarray, new_operator: np.ndarray, errors: np.ndarray
    ) -> None:
        traits = _traits(hardware, scores, new_operator)
        self.spread = GammaRegressor(alpha=PRIOR_STATIONS / len(errors)).fit(traits, np.abs(errors) + 0.02)
        shape = errors / self.spread.predict(traits)
        low, high = np.quantile(shape, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], method="weibull")
        self.ends, self.shape = (min(low, 0), max(high, 0)), np.quantile(shape, (np.arange(200) + 0.5) / 200)

    def __call__(
        self, hardware: pd.DataFrame, scores: np.ndarray, new_operator: np.ndarray, scale: DemandScale
    ) -> pd.DataFrame:
        spread = self.spread.predict(_traits(hardware, scores, new_operator)).clip(SPREADS[0], SPREADS[-1])
        outcomes = scale.demand(SCORES[:, None, None] + SPREADS[:, None] * self.shape)
        ceilings = np.maximum(scale.ceiling, scale.demand(SCORES))[:, None, None]
        means = RegularGridInterpolator((SCORES, SPREADS), np.minimum(outcomes, ceilings).mean(axis=2))
        found = {
            "demand": scale.demand(scores),
            "demand_low": scale.demand(scores + spread * self.ends[0]),
            "demand_high": scale.demand(scores + spread * self.ends[1]),
            "demand_mean": means((scores.clip(SCORES[0], SCORES[-1]), spread)),
        }
        return pd.DataFrame(found, hardware.index)
