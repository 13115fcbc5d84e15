"""How a site's demand may turn out, and how much of it the ports must then turn away."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.siting.ramp import Z

ESTIMATES = ["demand", "demand_low", "demand_high", "demand_mean"]
LEAST_SHARE = 0.02
FURTHEST = 3
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(11)
LOADS = np.concatenate([[0], np.geomspace(0.05, 1, 60), np.geomspace(1.02, 20, 60), [1e12]])


def most_a_day(actions: pd.DataFrame) -> np.ndarray:
    return np.nan_to_num(actions["capacity"].to_numpy(float), nan=np.inf, posinf=np.inf)


def levels(actions: pd.DataFrame, errors: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """[outcomes, actions]: established demand, spread as its 80% range is and averaging its `demand_mean`.

    The stations that the estimate learned from sold no more than their ports could, so neither does an outcome.
    """
    median, low, high = (actions[name].to_numpy() + 1e-9 for name in ESTIMATES[:3])
    spread = np.where(errors < 0, -np.log(np.maximum(low / median, LEAST_SHARE)), np.log(high / median)) / Z
    drawn, most = np.exp(errors.clip(-FURTHEST, FURTHEST) * spread), most_a_day(actions)
    mean, unsettled = np.minimum(actions["demand_mean"].to_numpy(), most), np.arange(len(actions))
    while len(unsettled):
        scale = mean[unsettled] / np.average(some := drawn[:, unsettled], 0, weights)
        drawn[:, unsettled] = np.minimum(some := some * scale, most[unsettled])
        unsettled = unsettled[np.average(some - drawn[:, unsettled], 0, weights) > 1e-3 * mean[unsettled]]
    return drawn


def _market_spreads(assumed: Assumed) -> np.ndarray:
    """The standard deviation, in each year, of the logarithm of what all sites' demand is multiplied by."""
    years = np.arange(1, int(assumed.years) + 1)
    return np.hypot(assumed.market_swing * np.sqrt(years), assumed.first_year_error * (years == 1))


def _sold_at(spread: float) -> np.ndarray:
    """The mean share of capacity that is sold at each of LOADS, when a lognormal of mean 1 multiplies the load."""
    if not spread:
        return np.minimum(LOADS, 1)
    reach = np.log(np.maximum(LOADS, 1e-300)) / spread
    return LOADS * ndtr(-reach - spread / 2) + ndtr(reach - spread / 2)


def turned_away(actions: pd.DataFrame, assumed: Assumed, path: np.ndarray) -> np.ndarray:
    """[actions, years]: the share of mean demand, within capacity, that is lost as ports fill in better outcomes."""
    found, most, weights = np.zeros((len(actions), len(path))), most_a_day(actions), WEIGHTS / WEIGHTS.sum()
    rows = np.flatnonzero(np.isfinite(most) & (most > 0) & (actions["demand_mean"] > 0))
    loads = levels(actions[[*ESTIMATES, "capacity"]].iloc[rows], NODES[:, None], weights) / most[rows]
    for year, (times, spread) in enumerate(zip(path, _market_spreads(assumed), strict=True)):
        sold = weights @ np.interp(loads * times, LOADS, _sold_at(spread))
        found[rows, year] = 1 - sold / np.clip(weights @ loads * times, 1e-300, 1)
    return found.clip(0).round(6)
