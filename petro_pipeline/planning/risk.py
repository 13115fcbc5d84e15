"""Ranges of money, from many scenarios in which sites go wrong together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import cdist

from petro_pipeline.geo.distance import in_space
from petro_pipeline.lake.frames import in_blocks
from petro_pipeline.planning import money
from petro_pipeline.planning.assumptions import TOGETHER_M, Assumed
from petro_pipeline.planning.spread import levels
from petro_pipeline.siting.ranges import ENDS

SCENARIOS = 4000
AT_ONCE = 25
"""So few that their scenarios stay in the processor's cache."""
EXPANSIONS_TOGETHER = 0.5
"""Half of an expansion's doubt is about expansions in general."""


def _correlation(actions: pd.DataFrame, assumed: Assumed) -> np.ndarray:
    at, grown = in_space(actions), (actions["action"] == "expand").to_numpy()
    near = assumed.nearby_correlation * np.exp(-cdist(at, at) / TOGETHER_M)
    built = assumed.common_correlation + (1 - assumed.common_correlation) * near
    found = built * np.outer(~grown, ~grown) + EXPANSIONS_TOGETHER * np.outer(grown, grown)
    np.fill_diagonal(found, 1)
    return found


@dataclass(frozen=True)
class Scenarios:
    assumed: Assumed
    seed: int
    count: int = SCENARIOS

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])

    @cached_property
    def paths(self) -> np.ndarray:
        """[scenarios, 1, years]. The market wanders, and the first year is unsure; neither moves the mean."""
        assumed, random = self.assumed, self._random(0)
        moves = np.cumsum(random.normal(0, assumed.market_swing, (self.count, int(assumed.years))), axis=1)
        moves[:, 0] += random.normal(0, assumed.first_year_error, self.count)
        return (money.growth_path(assumed) * np.exp(moves) / np.exp(moves).mean(axis=0))[:, None]

    @cached_property
    def diversions(self) -> np.ndarray:
        """[scenarios, 1]."""
        mean, variance = self.assumed.diversion, self.assumed.diversion_error**2
        if not variance or mean in (0, 1):
            return np.full((self.count, 1), mean)
        size = max(mean * (1 - mean) / variance - 1, 2)
        return stats.beta.rvs(mean * size, (1 - mean) * size, size=(self.count, 1), random_state=self._random(1))

    def errors(self, actions: pd.DataFrame) -> np.ndarray:
        """[scenarios, actions], each standard normal."""
        drawn = self._random(2).normal(size=(self.count, len(actions)))
        return drawn @ np.linalg.cholesky(_correlation(actions, self.assumed)).T

    def outcomes(self, actions: pd.DataFrame, errors: np.ndarray, luck: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Cash by year, and the daily demand added once established, before the market has moved."""
        drawn = levels(actions, errors)[..., None]
        share = (luck < actions["chance_of_use"].to_numpy()) * money.new_share(actions, self.diversions)
        cash = money.cash_of(actions, money.added_yearly(actions, drawn * self.paths, share))
        return cash, money.added_yearly(actions, drawn, share)[..., 0] / money.DAYS

    def _ranges(self, cash: np.ndarray, added: np.ndarray) -> dict[str, np.ndarray]:
        npv = cash @ money.discounts(self.assumed)
        found = {"chance_of_loss": np.where(np.isnan(npv[0]), np.nan, np.mean(npv < 0, axis=0))}
        for name, values in {"npv": npv, "payback": money.payback(cash), "demand_added": added}.items():
            found[f"{name}_low"], found[f"{name}_high"] = np.quantile(values, ENDS, axis=0, method="nearest")
        return {name: money.finite(values) for name, values in found.items()}

    def each(self, actions: pd.DataFrame) -> pd.DataFrame:
        """Each action's ranges. All meet the same luck, so that two differ only as their figures do."""
        evenly = (np.arange(self.count)[:, None] + 0.5) / self.count
        errors, luck = stats.norm.ppf(evenly), self._random(3).permutation(evenly)
        figures = actions.select_dtypes("number").astype(float).copy()
        found = [self._ranges(*self.outcomes(rows, errors, luck)) for rows in in_blocks(figures, AT_ONCE)]
        return pd.DataFrame({name: np.concatenate([each[name] for each in found]) for name in found[0]}, actions.index)

    def together(self, actions: pd.DataFrame) -> dict[str, float]:
        """The ranges of their sum."""
        errors, luck = self.errors(actions), self._random(3).random((self.count, len(actions)))
        cash, added = np.zeros((self.count, 1, int(self.assumed.years) + 1)), np.zeros((self.count, 1))
        for block in (slice(n, n + AT_ONCE) for n in range(0, len(actions), AT_ONCE)):
            more_cash, more_added = self.outcomes(actions.iloc[block], errors[:, block], luck[:, block])
            cash, added = cash + more_cash.sum(axis=1, keepdims=True), added + more_added.sum(axis=1, keepdims=True)
        return {name: values.item() for name, values in self._ranges(cash, added).items()}

    def level_ends(self, actions: pd.DataFrame) -> np.ndarray:
        """What the sites' own errors alone multiply their total demand by, at the ends of its 80% range."""
        totals = levels(actions, self.errors(actions)) @ money.new_share(actions, self.assumed.diversion)
        return np.quantile(totals / max(totals.mean(), 1e-9), ENDS)
