"""What a plan maximizes. Each objective values a set of actions, follows a choice one by one, and is a linear model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from petro_pipeline.geo.distance import pairs_within
from petro_pipeline.planning import money
from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.planning.coverage import Unreached
from petro_pipeline.planning.overlap import SLIGHT, also_shared, between, shared_in_a_plan
from petro_pipeline.planning.rules import Limits, Rules, membership

Taking = Callable[[int], tuple[np.ndarray, np.ndarray]]
"""Given the next action that is chosen: some others, and by how much less each would now add."""


class Linear(NamedTuple):
    """Over a pool's choices, then further variables from 0 to 1: maximize `gains`, with `rows` at most `most`."""

    gains: np.ndarray
    rows: sparse.sparray
    most: np.ndarray


class Objective(Protocol):
    @property
    def alone(self) -> np.ndarray:
        """What each action adds if it is the only one. It never adds more beside others."""

    def value(self, chosen: np.ndarray) -> float: ...

    def is_idle(self, action: int, others: np.ndarray) -> bool:
        """Whether it adds nothing at all to them."""

    def taking(self) -> Taking: ...

    def linear(self, pool: np.ndarray) -> Linear: ...

    def ceiling(self, limits: Limits) -> float:
        """What no plan exceeds, for reasons of this objective's own."""


@dataclass(frozen=True)
class Earnings:
    """Demand added to the network, or NPV: each action's `worth` if all its custom were new, less its `fixed` costs."""

    rules: Rules
    assumed: Assumed
    worth: np.ndarray
    fixed: np.ndarray

    @classmethod
    def of(cls, rules: Rules, assumed: Assumed, *, npv: bool) -> Earnings:
        all_new = rules.actions.assign(shared=0.0)
        if not npv:
            return cls(rules, assumed, money.added_daily(all_new, assumed), np.zeros(len(all_new)))
        fixed = money.fixed_costs(all_new, assumed)
        return cls(rules, assumed, all_new["npv_if_all_new"].to_numpy() + fixed, fixed)

    @cached_property
    def alone(self) -> np.ndarray:
        return self.worth * money.new_share(self.rules.actions, self.assumed.diversion) - self.fixed

    @cached_property
    def _at_stake(self) -> np.ndarray:
        return self.assumed.diversion * self.worth.clip(0)

    @cached_property
    def _crowding(self) -> np.ndarray:
        return self.rules.actions["crowding"].to_numpy()

    @property
    def _furthest_m(self) -> float:
        return -self.assumed.reach_m * np.log(SLIGHT)

    def value(self, chosen: np.ndarray) -> float:
        actions = self.rules.actions.iloc[chosen]
        more = shared_in_a_plan(actions, self.assumed.reach_m) - actions["shared"].to_numpy()
        return float(self.alone[chosen].sum() - self.assumed.diversion * self.worth[chosen] @ more)

    def is_idle(self, action: int, others: np.ndarray) -> bool:
        return self.alone[action] <= 0

    def taking(self) -> Taking:
        crowding, rules = self._crowding.copy(), self.rules

        def take(action: int) -> tuple[np.ndarray, np.ndarray]:
            near = np.array(rules.tree.query_ball_point(rules.at[action], self._furthest_m), int)
            more = between(cdist(rules.at[[action]], rules.at[near])[0], self.assumed.reach_m)
            theirs, ours = (self._at_stake[each] * also_shared(crowding[each], more) for each in (near, action))
            crowding[near] += more
            return near, theirs + ours

        return take

    def linear(self, pool: np.ndarray) -> Linear:
        """A spot keeps v = stake / (1 + s + t). That is v (1 + s) + the sum of overlap × z, where z is v if built."""
        spot = self.rules.actions.iloc[pool].groupby(["action", "site"], sort=False).ngroup().to_numpy()
        first, count = pool[np.unique(spot, return_index=True)[1]], len(pool)
        at, room, spots = self.rules.at[first], 1 + self._crowding[first], len(first)
        kept = self._at_stake[pool] / room[spot]
        most = np.maximum(pd.Series(kept).groupby(spot).max().to_numpy(), 1e-9)
        pairs = KDTree(at).query_pairs(self._furthest_m, output_type="ndarray")
        ours, theirs = np.vstack([pairs, pairs[:, ::-1]]).T
        metres, built = np.linalg.norm(at[ours] - at[theirs], axis=1), self.rules.is_build[first]
        both = (metres >= self.rules.too_close_m) | ~(built[ours] & built[theirs])
        ours, theirs, near = ours[both], theirs[both], between(metres[both], self.assumed.reach_m)
        there, whose = (
            membership(spot, np.arange(count), (spots, count)),
            membership(ours, np.arange(len(ours)), (spots, len(ours))),
        )
        rows = sparse.block_array(
            [
                [-there * (kept / most[spot]), sparse.eye_array(spots), whose * (near / room[ours])],
                [there[theirs], whose.T, -sparse.eye_array(len(ours))],
            ]
        )
        gains = np.concatenate([self.alone[pool] - kept, most, np.zeros(len(ours))])
        return Linear(gains, rows, np.repeat([0, 1], [spots, len(ours)]))

    def ceiling(self, limits: Limits) -> float:
        return np.inf


@dataclass(frozen=True)
class People:
    """Those who are newly within reach."""

    rules: Rules
    unreached: Unreached

    @cached_property
    def alone(self) -> np.ndarray:
        return self.unreached.around(self.rules.at)

    def value(self, chosen: np.ndarray) -> float:
        return float(self.unreached.in_turn(self.rules.at[chosen]).sum())

    def is_idle(self, action: int, others: np.ndarray) -> bool:
        metres = cdist(self.unreached.at[self.unreached.near(self.rules.at[action])], self.rules.at[others])
        return bool((metres <= self.unreached.within_m).any(axis=1).all())

    def taking(self) -> Taking:
        left = self.unreached.people.copy()

        def take(action: int) -> tuple[np.ndarray, np.ndarray]:
            lost = self.unreached.take(self.rules.at[action], left, self.rules.tree)
            return (near := np.flatnonzero(lost)), lost[near]

        return take

    def linear(self, pool: np.ndarray) -> Linear:
        """People whom the same actions reach are one variable, which is 1 only if one of those is chosen."""
        pairs = np.concatenate([*pairs_within(self.rules.at[pool], self.unreached.tree, self.unreached.within_m)])
        reached_by = membership(pairs["j"], pairs["i"], (len(self.unreached.people), len(pool)))
        marks = reached_by @ np.random.default_rng(0).uniform(1, 2, len(pool))
        _, first, group = np.unique(marks, return_index=True, return_inverse=True)
        gains = np.append(np.zeros(len(pool)), np.bincount(group, self.unreached.people, len(first)))
        return Linear(gains, sparse.hstack([-reached_by[first], sparse.eye_array(len(first))]), np.zeros(len(first)))

    def ceiling(self, limits: Limits) -> float:
        """Nobody is reached for less than the lowest cost a head of any site near them."""
        useful, people = np.flatnonzero(self.alone > 0), self.unreached.people
        spent, allowed = (
            (self.rules.cost, limits.budget) if limits.budget < np.inf else (np.ones(len(self.alone)), limits.sites)
        )
        a_head, price = spent[useful] / self.alone[useful], np.full(len(people), np.inf)
        for pairs in pairs_within(self.rules.at[useful], self.unreached.tree, self.unreached.within_m):
            np.minimum.at(price, pairs["j"], a_head[pairs["i"]])
        order = np.argsort(price)[: np.isfinite(price).sum()]
        return float(
            np.interp(allowed, np.r_[0, np.cumsum(price[order] * people[order])], np.r_[0, people[order].cumsum()])
        )
