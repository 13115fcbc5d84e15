"""What a plan must keep to: one action at a place, spacing, the grid's spare power, and the board's limits."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import LinearConstraint
from scipy.spatial import KDTree

from petro_pipeline.geo.distance import in_space, nearest
from petro_pipeline.geo.polygons import inside
from petro_pipeline.planning.capacity import rated_kw
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.settings import Portfolio

DEFAULT_SITES = 10
MOST_ACTIONS = 3000
"""Every two of a plan's actions are held against each other, which takes the square of this in memory."""


@dataclass(frozen=True)
class Limits:
    budget: float
    sites: float
    """Both may be infinite."""
    min_per_district: int

    @classmethod
    def of(cls, settings: Portfolio) -> Limits:
        sites = settings.sites or (np.inf if settings.budget else DEFAULT_SITES)
        return cls(settings.budget or np.inf, sites, settings.min_per_district)

    def times(self, factor: float) -> Limits:
        return replace(self, budget=self.budget * factor, sites=np.ceil(self.sites * factor))


def membership(groups: np.ndarray, members: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(groups)), (groups, members)), shape)


def _drawing_on(actions: pd.DataFrame, supply: pd.DataFrame, within_m: float | None) -> sparse.csr_array:
    """[substations, actions]: every polygon that holds a site, and its nearest point."""
    code, names = pd.factorize(supply["substation"])
    is_point = supply["geometry"].isna().to_numpy()
    zone, held = inside(actions, supply[~is_point])
    pairs = [np.array([code[~is_point][zone], held])]
    if is_point.any():
        metres, point = nearest(actions, supply[is_point])
        pairs.append(np.array([code[is_point][point], np.arange(len(actions))])[:, metres <= (within_m or np.inf)])
    substations, sites = np.hstack(pairs)
    return membership(substations, sites, (len(names), len(actions))).sign()


@dataclass(frozen=True)
class Rules:
    actions: pd.DataFrame
    """With their `district`."""
    districts: pd.Index
    spacing_m: float
    supply: pd.DataFrame
    supply_within_m: float | None

    @cached_property
    def at(self) -> np.ndarray:
        return in_space(self.actions)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.at, balanced_tree=False)

    @cached_property
    def cost(self) -> np.ndarray:
        return self.actions["cost"].fillna(0).to_numpy()

    @cached_property
    def is_build(self) -> np.ndarray:
        return (self.actions["action"] == "build").to_numpy()

    @cached_property
    def place(self) -> np.ndarray:
        """Among candidates, each candidate and station is a place. Otherwise each cell is."""
        keys = ["action", "site"] if self.actions["candidate_id"].notna().any() else ["cell_id"]
        return self.actions.groupby(keys, sort=False).ngroup().to_numpy()

    @cached_property
    def _at_places(self) -> sparse.csr_array:
        return membership(self.place, np.arange(len(self.place)), (self.place.max() + 1, len(self.place)))

    @cached_property
    def district(self) -> np.ndarray:
        """The one in which it counts as a new station, or -1."""
        return np.where(self.is_build, self.districts.get_indexer(self.actions["district"]), -1)

    @cached_property
    def spare(self) -> pd.Series:
        return self.supply.groupby("substation", sort=False)["spare_kw"].first()

    @cached_property
    def draws(self) -> sparse.csc_array:
        """[substations, actions], in kW."""
        kw = rated_kw(self.actions).to_numpy()
        if len(self.supply) and np.isnan(kw).any():
            raise PetroError(
                "[supply] needs each site's ports and power. Give them in [[designs]], or in the stations."
            )
        return sparse.csc_array(_drawing_on(self.actions, self.supply, self.supply_within_m) * np.nan_to_num(kw))

    @property
    def too_close_m(self) -> float:
        """Two new stations may be exactly the spacing apart."""
        return self.spacing_m - 1e-6

    def too_close(self, action: int) -> np.ndarray:
        """The actions that this one rules out."""
        near = np.array(self.tree.query_ball_point(self.at[action], self.too_close_m), int)
        near = near[self.is_build[near] & self.is_build[action] & (self.spacing_m > 0)]
        at_places = self._at_places
        return np.union1d(near, at_places.indices[slice(*at_places.indptr[self.place[action] :][:2])])

    def constraints(self, pool: np.ndarray, limits: Limits) -> dict[str, LinearConstraint]:
        """On a 0-1 choice of each action in the pool, under the words in which a message names them."""
        count, every = len(pool), np.arange(len(pool))
        place, places = pd.factorize(self.place[pool])
        found = {"one action at a place": LinearConstraint(membership(place, every, (len(places), count)), ub=1)}
        if limits.budget < np.inf:
            found[f"budget = {limits.budget:.12g}"] = LinearConstraint(self.cost[pool], ub=limits.budget)
        if limits.sites < np.inf:
            found[f"sites = {limits.sites:.0f}"] = LinearConstraint(np.ones(count), ub=limits.sites)
        if self.spacing_m and len(built := every[self.is_build[pool]]):
            _, first, spot = np.unique(place[built], return_index=True, return_inverse=True)
            pairs = KDTree(self.at[pool[built[first]]]).query_pairs(self.too_close_m, output_type="ndarray")
            there = membership(spot, built, (len(first), count))
            found[f"min_spacing_m = {self.spacing_m:g}"] = LinearConstraint(
                there[pairs[:, 0]] + there[pairs[:, 1]], ub=1
            )
        if len(self.supply):
            found["the spare power in [supply]"] = LinearConstraint(self.draws[:, pool], ub=self.spare.to_numpy())
        if limits.min_per_district:
            counted = every[self.district[pool] >= 0]
            members = membership(self.district[pool[counted]], counted, (len(self.districts), count))
            name = f"min_per_district = {limits.min_per_district} in {len(self.districts)} districts"
            found[name] = LinearConstraint(members, lb=limits.min_per_district)
        return found

    def allow(self, chosen: np.ndarray, limits: Limits) -> bool:
        if not len(chosen):
            return not limits.min_per_district
        slack = (each.residual(np.ones(len(chosen))) for each in self.constraints(chosen, limits).values())
        return all(np.min(side, initial=0) > -1e-6 for sides in slack for side in sides)
