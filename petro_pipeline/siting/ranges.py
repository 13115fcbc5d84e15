"""The 80% range and the mean of an estimate, from the errors at hidden stations of its kind."""

import numpy as np
import pandas as pd
from scipy.interpolate import RegularGridInterpolator
from sklearn.linear_model import GammaRegressor, PoissonRegressor

from petro_pipeline.siting.designs import PORT_BANDS, POWER_BANDS, band, is_fast
from petro_pipeline.siting.scale import DemandScale

COVERAGE = 0.8
PRIOR_STATIONS = 15
"""The pull towards one width for all."""
SCORES, SPREADS = np.linspace(-5, 5, 201), np.geomspace(0.01, 5, 40)


def _traits(hardware: pd.DataFrame, scores: np.ndarray, new_operator: np.ndarray) -> np.ndarray:
    scores, ports = scores.clip(-2.5, 2.5), np.log(hardware["ports"].astype(float)).fillna(0).clip(upper=3)
    bands = (
        pd.get_dummies(band(hardware[name], ends)) for name, ends in (("power_kw", POWER_BANDS), ("ports", PORT_BANDS))
    )
    return np.column_stack([scores, np.abs(scores), *bands, is_fast(hardware), ports, new_operator])


class Ranges:
    """Errors differ in size with the hardware, the estimate's level and whether the operator is known, not in shape."""

    def __init__(
        self, hardware: pd.DataFrame, scores: np.ndarray, new_operator: np.ndarray, errors: np.ndarray
    ) -> None:
        traits = _traits(hardware, scores, new_operator)
        self.spread = GammaRegressor(alpha=PRIOR_STATIONS / len(errors)).fit(traits, np.abs(errors) + 0.02)
        self.hidden = scores, self._spread(traits), scores + errors
        shape = errors / self.hidden[1]
        low, high = np.quantile(shape, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], method="weibull")
        self.ends, self.shape = (min(low, 0), max(high, 0)), np.quantile(shape, (np.arange(200) + 0.5) / 200)

    def _spread(self, traits: np.ndarray) -> np.ndarray:
        return self.spread.predict(traits).clip(SPREADS[0], SPREADS[-1])

    def _means(self, scores: np.ndarray, spread: np.ndarray, scale: DemandScale) -> np.ndarray:
        """Corrected so that they would have added up at the hidden stations, among high estimates and low ones."""
        outcomes = scale.demand(SCORES[:, None, None] + SPREADS[:, None] * self.shape)
        ceilings = np.maximum(scale.ceiling, scale.demand(SCORES))[:, None, None]
        mean = RegularGridInterpolator((SCORES, SPREADS), np.minimum(outcomes, ceilings).mean(axis=2))
        hidden, their_spread, real = self.hidden
        hidden, scores = (each.clip(SCORES[0], SCORES[-1]) for each in (hidden, scores))
        said = mean((hidden, their_spread))
        ratio = np.minimum(scale.demand(real), scale.ceiling) / said
        fit = PoissonRegressor(alpha=PRIOR_STATIONS / len(said)).fit(hidden[:, None], ratio, said)
        return mean((scores, spread)) * fit.predict(scores[:, None].clip(hidden.min(), hidden.max()))

    def __call__(
        self, hardware: pd.DataFrame, scores: np.ndarray, new_operator: np.ndarray, scale: DemandScale
    ) -> pd.DataFrame:
        spread = self._spread(_traits(hardware, scores, new_operator))
        found = {
            "demand": scale.demand(scores),
            "demand_low": scale.demand(scores + spread * self.ends[0]),
            "demand_high": scale.demand(scores + spread * self.ends[1]),
            "demand_mean": self._means(scores, spread, scale),
        }
        return pd.DataFrame(found, hardware.index)
