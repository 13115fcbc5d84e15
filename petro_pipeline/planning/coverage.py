"""Who is within reach of a public station, before a plan and after it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from petro_pipeline.geo.distance import in_space, nearest, pairs_within
from petro_pipeline.planning.residents import named_district

GAPS = 10


def _distances(residents: pd.DataFrame, stations: pd.DataFrame) -> np.ndarray:
    return nearest(residents, stations)[0] if len(stations) else np.full(len(residents), np.inf)


@dataclass(frozen=True)
class Unreached:
    """The people who have no station within reach."""

    residents: pd.DataFrame
    within_m: float

    @classmethod
    def of(cls, residents: pd.DataFrame, stations: pd.DataFrame, within_m: float) -> Unreached:
        return cls(residents[_distances(residents, stations) > within_m], within_m)

    @cached_property
    def at(self) -> np.ndarray:
        return in_space(self.residents)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.at)

    @cached_property
    def people(self) -> np.ndarray:
        return self.residents["people"].to_numpy()

    def near(self, point: np.ndarray) -> np.ndarray:
        return np.array(self.tree.query_ball_point(point, self.within_m), int)

    def around(self, points: np.ndarray) -> np.ndarray:
        """How many each point would reach."""
        found = np.zeros(len(points))
        for pairs in pairs_within(points, self.tree, self.within_m):
            found += np.bincount(pairs["i"], self.people[pairs["j"]], len(points))
        return found

    def take(self, point: np.ndarray, left: np.ndarray, others: KDTree) -> np.ndarray:
        """Strike out of `left` those whom a point reaches. Returns how many of them each of `others` would have."""
        groups, lost = self.near(point), np.zeros(others.n)
        groups = groups[left[groups] > 0]
        for pairs in pairs_within(self.at[groups], others, self.within_m):
            lost += np.bincount(pairs["j"], left[groups[pairs["i"]]], others.n)
        left[groups] = 0
        return lost

    def in_turn(self, points: np.ndarray) -> np.ndarray:
        """How many each reaches whom none before it did."""
        left, found = self.people.copy(), []
        for groups in map(self.near, points):
            found.append(left[groups].sum())
            left[groups] = 0
        return np.array(found)


def with_plan(public: pd.DataFrame, plan: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([public[["lon", "lat"]], plan[["lon", "lat"]]])


def by_district(
    residents: pd.DataFrame, public: pd.DataFrame, plan: pd.DataFrame, districts: pd.DataFrame, within_m: float
) -> pd.DataFrame:
    people = residents["people"]
    counts = {
        "population": people,
        "within_reach": people * (_distances(residents, public) <= within_m),
        "within_reach_after": people * (_distances(residents, with_plan(public, plan)) <= within_m),
    }
    table = pd.DataFrame(counts).groupby(residents["district"]).sum().round(3)
    for name, stations in {"stations": public, "new_stations": plan[plan["action"] == "build"]}.items():
        table[name] = named_district(stations, districts).value_counts().reindex(table.index, fill_value=0)
    return table[table["population"] > 0].reset_index()


def largest_gaps(residents: pd.DataFrame, stations: pd.DataFrame, within_m: float) -> pd.DataFrame | None:
    """The largest groups that one more station each could reach. Nobody is in two."""
    unreached, rows = Unreached.of(residents, stations, within_m), list[pd.Series]()
    sizes, left = unreached.around(unreached.at), unreached.people.copy()
    while len(rows) < GAPS and sizes.max(initial=0) >= 1:
        rows.append(unreached.residents.iloc[best := sizes.argmax()].copy())
        rows[-1]["people"] = sizes[best]
        sizes -= unreached.take(unreached.at[best], left, unreached.tree)
    if not rows:
        return None
    gaps = pd.DataFrame(rows).assign(order=range(1, len(rows) + 1))
    return gaps.assign(nearest_m=_distances(gaps, stations)).replace(np.inf, np.nan)
