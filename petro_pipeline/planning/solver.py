"""The best set of actions, by HiGHS, and how far from the optimum it may be."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp, minimize_scalar

from petro_pipeline.geo.distance import on_a_plane
from petro_pipeline.planning.greedy import Choosing
from petro_pipeline.planning.objectives import Objective
from petro_pipeline.planning.rules import Limits, Rules
from petro_pipeline.runtime.errors import PetroError

ALL_OF = 200
"""So many actions are all weighed together. Of more, a shortlist is."""
LARGEST_POOL = 3000
WIDER = 1.5
BEST_ALONE = 20
SPARE_IN_A_DISTRICT = 2
MOST_NODES = 200
"""The solver's limit is on its work and not its time, so that the answer is the same on any machine."""
INFEASIBLE = 2
UNLIMITED = Limits(np.inf, np.inf, 0)


class Conflict(PetroError):
    pass


class Solution(NamedTuple):
    chosen: np.ndarray
    value: float
    weighed: int
    """The actions in the shortlist."""
    shortlist_ceiling: float
    """What no plan from the shortlist exceeds."""


def _in_districts(rules: Rules, objective: Objective, count: int) -> list[np.ndarray]:
    """Ways to put so many in each district: the cheapest, and the best of each design."""
    cheapest = Choosing(rules, objective, UNLIMITED)
    cheapest.scores -= rules.cost * 1e3 * np.abs(objective.alone).max() / max(rules.cost.max(), 1e-9)
    designs = pd.factorize(rules.actions["design"])[0]
    ways = [cheapest, *(Choosing(rules, objective, UNLIMITED).only(designs == each) for each in np.unique(designs))]
    return [way.in_each_district(count) for way in ways]


def _simple_plans(rules: Rules, objective: Objective, limits: Limits) -> tuple[list[np.ndarray], np.ndarray]:
    """Those that keep the rules, and the shortlist: every design at their places, and at some more."""
    weights: list[Any] = [1, rules.cost] if limits.budget < np.inf else [1]
    starts, more = [np.array([], int)], [np.argsort(-objective.alone, kind="stable")[:BEST_ALONE]]
    if least := limits.min_per_district:
        starts = [each for each in _in_districts(rules, objective, least) if rules.allow(each, limits)]
        more += _in_districts(rules, objective, least + SPARE_IN_A_DISTRICT)
    plans = [Choosing(rules, objective, limits, each).while_it_pays(first) for each in weights for first in starts]
    more += [Choosing(rules, objective, limits.times(WIDER), each).while_it_pays() for each in weights]
    listed = np.isin(rules.place, rules.place[np.concatenate([*plans, *more])])
    useful = (objective.alone > 0) | ((rules.district >= 0) & bool(least))
    return plans, np.flatnonzero(useful if useful.sum() <= ALL_OF else useful & listed)


def _highs(gains: np.ndarray, constraints: Iterable[LinearConstraint], choices: int) -> Any:
    widened = [
        LinearConstraint(
            sparse.hstack(
                [sparse.csr_array(each.A), sparse.csr_array((each.A.shape[0], len(gains) - each.A.shape[1]))]
            ),
            each.lb,
            each.ub,
        )
        for each in constraints
    ]
    options = {"mip_rel_gap": 1e-6 if choices <= ALL_OF else 2e-3, "node_limit": MOST_NODES}
    integrality = np.arange(len(gains)) < choices
    return milp(-gains, constraints=widened, integrality=integrality, bounds=Bounds(0, 1), options=options)


def _conflict(rules: Rules, pool: np.ndarray, limits: Limits) -> Conflict:
    """Names the fewest rules that clash, by leaving each out in turn."""
    places = pd.Series(rules.place).groupby(rules.district).nunique().reindex(range(len(rules.districts)), fill_value=0)
    if len(short := rules.districts[places < limits.min_per_district]):
        return Conflict(
            f"[portfolio] min_per_district = {limits.min_per_district} cannot hold: {', '.join(short[:10])}"
            f"{f' and {len(short) - 10} more' * (len(short) > 10)} ha{'ve' if len(short) > 1 else 's'} too few places "
            "that may be built on. A place needs evidence, and to lie outside the [exclusions]. Lower it, add "
            "candidates there, or leave those districts out with where under [districts]."
        )
    needed = rules.constraints(pool, limits)
    for name in list(needed)[-2:0:-1]:
        others = [each for key, each in needed.items() if key != name]
        if _highs(np.zeros(len(pool)), others, len(pool)).status == INFEASIBLE:
            del needed[name]
    *names, fairness = list(needed)[1:]
    return Conflict(f"No plan was found that meets {fairness} together with {' and '.join(names)}. Relax one of them.")


def solve(rules: Rules, objective: Objective, limits: Limits, known: Iterable[np.ndarray] = ()) -> Solution:
    """It is never worse than a plan made one action at a time, or than one of the `known` that keeps the rules."""
    plans, pool = _simple_plans(rules, objective, limits)
    plans, most = [*plans, *(each for each in known if rules.allow(each, limits))], np.inf if len(pool) else 0.0
    if len(pool) and (len(pool) <= LARGEST_POOL or not plans):
        model, scale = objective.linear(pool), max(np.abs(objective.alone[pool]).max(), 1e-9)
        constraints = [*rules.constraints(pool, limits).values(), LinearConstraint(model.rows, ub=model.most)]
        if (result := _highs(model.gains / scale, constraints, len(pool))).x is not None:
            found, most = pool[result.x[: len(pool)] > 0.5], -result.mip_dual_bound * scale
            plans += [found] * rules.allow(found, limits)
    if not plans:
        raise _conflict(rules, pool, limits)
    best = max(plans, key=lambda plan: (round(objective.value(plan), 6), -rules.cost[plan].sum(), -len(plan)))
    return Solution(best, value := objective.value(best), len(pool), max(most, value))


def ceiling(rules: Rules, objective: Objective, limits: Limits, solution: Solution) -> float:
    """What no plan at all exceeds. Beyond the shortlist it lets sites take nothing from each other, so it is loose."""
    useful = np.flatnonzero(objective.alone > 0)
    if solution.weighed <= ALL_OF and len(useful) <= ALL_OF and not limits.min_per_district:
        return solution.shortlist_ceiling
    # A square whose corners are closer than the spacing holds one new station at most.
    flat = on_a_plane(rules.actions.iloc[useful], rules.at.mean(axis=0))
    tiles = pd.DataFrame(np.floor(flat / max(0.7 * rules.spacing_m, 1e-3))).assign(
        own=np.where(rules.is_build[useful] & (rules.spacing_m > 0), -1, rules.place[useful])
    )
    tile = tiles.groupby([0, 1, "own"]).ngroup().to_numpy()
    gains, cost = objective.alone[useful], rules.cost[useful]

    def at_price(price: float) -> float:
        """Any price on money gives a bound."""
        np.maximum.at(best := np.zeros(len(useful)), tile, gains - price * cost)
        return np.sort(best)[::-1][: int(min(limits.sites, len(best)))].sum() + (price and price * limits.budget)

    found = [
        at_price(0),
        objective.ceiling(limits),
        solution.shortlist_ceiling if solution.weighed == len(rules.cost) else np.inf,
    ]
    if limits.budget < np.inf and (cost > 0).any():
        highest = (gains[cost > 0] / cost[cost > 0]).max()
        found.append(minimize_scalar(at_price, bounds=(0, highest), options={"xatol": highest / 1e4}).fun)
    return max(min(found), solution.value)
