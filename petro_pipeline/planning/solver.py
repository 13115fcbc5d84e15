"""The best set of actions, by HiGHS, and how far from the optimum it may be."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import LinearConstraint

from petro_pipeline.planning.greedy import Choosing
from petro_pipeline.planning.highs import Answer, maximize
from petro_pipeline.planning.objectives import Objective
from petro_pipeline.planning.rules import Limits, Rules
from petro_pipeline.runtime.errors import PetroError

ALL_OF = 200
"""So many actions are all weighed together. Of more, a shortlist is."""
LARGEST_POOL, LARGEST_MODEL = 3000, 15_000
FOR_A_CEILING = 150, 800
WIDER = 1.5
BEST_ALONE = 20
SPARE_IN_A_DISTRICT = 2
OF_A_KIND = 50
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
    complete: bool
    """Whether the shortlist had every action that could be of use."""


def _in_districts(rules: Rules, objective: Objective, count: int) -> list[np.ndarray]:
    """Ways to put so many in each district: the cheapest, and the best of each design."""
    cheapest = Choosing(rules, objective, UNLIMITED)
    cheapest.scores -= rules.cost * 1e3 * np.abs(objective.alone).max() / max(rules.cost.max(), 1e-9)
    designs = pd.factorize(rules.actions["design"])[0]
    ways = [cheapest, *(Choosing(rules, objective, UNLIMITED).only(designs == each) for each in np.unique(designs))]
    return [way.in_each_district(count) for way in ways]


def _any_fair_plan(rules: Rules, limits: Limits) -> np.ndarray:
    """From a spread of each design on each substation in each district; or else names the fewest rules that clash."""
    least, counted = limits.min_per_district, np.flatnonzero(rules.district >= 0)
    places = pd.Series(rules.place).groupby(rules.district).nunique().reindex(range(len(rules.districts)), fill_value=0)
    if len(short := rules.districts[places < least]):
        raise Conflict(
            f"[portfolio] min_per_district = {least} cannot hold: {', '.join(short[:10])}"
            f"{f' and {len(short) - 10} more' * (len(short) > 10)} ha{'ve' if len(short) > 1 else 's'} too few places "
            "that may be built on. A place needs evidence, and to lie outside the [exclusions]. Lower it, add "
            "candidates there, or leave those districts out with where under [districts]."
        )
    kinds = rules.actions[["district", "design", "cost"]].assign(
        supply=np.arange(1, len(rules.spare) + 1) @ rules.draws
    )
    kinds = kinds.iloc[counted].sample(frac=1, random_state=0).sort_values("cost", kind="stable")
    pool = np.sort(kinds.groupby(["district", "design", "supply"]).head(OF_A_KIND * least).index)
    needed = rules.constraints(pool, limits)
    if (chosen := maximize(np.zeros(len(pool)), needed.values(), len(pool), 0).chosen) is not None:
        return pool[chosen]
    for name in list(needed)[-2:0:-1]:
        others = [each for key, each in needed.items() if key != name]
        if maximize(np.zeros(len(pool)), others, len(pool), 0).ceiling == -np.inf:
            del needed[name]
    *names, fairness = list(needed)[1:]
    raise Conflict(f"No plan was found that meets {fairness} together with {' and '.join(names)}. Relax one of them.")


def _simple_plans(rules: Rules, objective: Objective, limits: Limits) -> tuple[list[np.ndarray], np.ndarray]:
    """Those that keep the rules, and a mask of the shortlist: every design at their places, and at some more."""
    weights: list[Any] = [1, rules.cost] if limits.budget < np.inf else [1]
    starts, more = [np.array([], int)], [np.argsort(-objective.alone, kind="stable")[:BEST_ALONE]]
    if least := limits.min_per_district:
        starts = [each for each in _in_districts(rules, objective, least) if rules.allow(each, limits)]
        starts = starts or [_any_fair_plan(rules, limits)]
        more += _in_districts(rules, objective, least + SPARE_IN_A_DISTRICT)
    plans = [Choosing(rules, objective, limits, each).while_it_pays(first) for each in weights for first in starts]
    more += [Choosing(rules, objective, limits.times(WIDER), each).while_it_pays() for each in weights]
    return plans, np.isin(rules.place, rules.place[np.concatenate([*plans, *more])])


def _without_idle(plan: np.ndarray, rules: Rules, objective: Objective, limits: Limits) -> np.ndarray:
    """Less any action that the result can do without, the dearest first."""
    for action in plan[np.argsort(-rules.cost[plan], kind="stable")]:
        rest = plan[plan != action]
        if objective.is_idle(action, rest) and rules.allow(rest, limits):
            plan = rest
    return plan


def _weigh(
    rules: Rules,
    objective: Objective,
    limits: Limits,
    pool: np.ndarray,
    charges: np.ndarray | float = 0,
    **options: Any,
) -> Answer:
    """The pool's best choice, with `charges` taken off each action's worth. There is none if the model is too large."""
    if len(pool) > LARGEST_POOL or len((model := objective.linear(pool)).gains) > LARGEST_MODEL:
        return Answer(None, np.inf)
    gains, scale = model.gains.copy(), max(np.abs(objective.alone[pool]).max(), 1e-9)
    gains[: len(pool)] -= charges
    constraints = [*rules.constraints(pool, limits).values(), LinearConstraint(model.rows, ub=model.most)]
    answer = maximize(gains / scale, constraints, len(pool), 1e-6 if len(pool) <= ALL_OF else 2e-3, **options)
    return answer._replace(ceiling=answer.ceiling * scale)


def solve(rules: Rules, objective: Objective, limits: Limits, known: Iterable[np.ndarray] = ()) -> Solution:
    """It is never worse than a plan made one action at a time, or than one of the `known` that keeps the rules."""
    plans, listed = _simple_plans(rules, objective, limits)
    best, most = max([*plans, *(each for each in known if rules.allow(each, limits))], key=objective.value), np.inf
    listed[best] = True
    useful = (objective.alone > 0) | ((rules.district >= 0) & bool(limits.min_per_district))
    pool = np.flatnonzero(useful if useful.sum() <= ALL_OF else useful & listed)
    if len(pool):
        answer = _weigh(rules, objective, limits, pool, start=np.isin(pool, best))
        if answer.chosen is not None and rules.allow(found := pool[answer.chosen], limits):
            best, most = max([best, found], key=objective.value), answer.ceiling
    value = objective.value(best := _without_idle(best, rules, objective, limits))
    return Solution(best, value, len(pool), max(most, value), len(pool) == useful.sum())


def _ceiling_under(
    rules: Rules, objective: Objective, limits: Limits, uses: np.ndarray, most: float, count: int
) -> float:
    """The actions that give most for what they use of one limit are weighed together.

    Whatever they leave of the limit earns at the next one's rate, which no other action can beat.
    """
    rates = np.where(objective.alone > 0, objective.alone / np.maximum(uses, 1e-9), 0)
    order = np.argsort(-rates, kind="stable")
    pool, rate = np.sort(order[:count]), rates[order[count:]].max(initial=0)
    answer = _weigh(rules, objective, replace(limits, min_per_district=0), pool, rate * uses[pool], work=0)
    apart = np.interp(most, np.r_[0, uses[order].cumsum()], np.r_[0, objective.alone[order].clip(0).cumsum()])
    return min(answer.ceiling + rate * most, float(apart))


def ceiling(rules: Rules, objective: Objective, limits: Limits, solution: Solution) -> float:
    """What no plan at all exceeds. Where there is a shortlist it is loose, and pays no heed to districts."""
    if solution.complete and solution.shortlist_ceiling < np.inf:
        return solution.shortlist_ceiling
    count, found = int(np.clip(4 * len(solution.chosen), *FOR_A_CEILING)), [objective.ceiling(limits)]
    for uses, most in ((rules.cost, limits.budget), (np.ones(len(rules.cost)), limits.sites)):
        found += [_ceiling_under(rules, objective, limits, uses, most, count)] if most < np.inf else []
    return max(min(found), solution.value)
