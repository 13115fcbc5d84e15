"""The plan: which actions to take, in order; and what other budgets and rules would give."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from petro_pipeline.geo.polygons import district_of
from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.planning.capacity import rated_kw
from petro_pipeline.planning.cases import in_a_plan, totals
from petro_pipeline.planning.costs import NO_INCOME
from petro_pipeline.planning.coverage import Unreached
from petro_pipeline.planning.greedy import NOTHING, Choosing
from petro_pipeline.planning.objectives import Earnings, Objective, People
from petro_pipeline.planning.overlap import spots_of
from petro_pipeline.planning.rules import MOST_ACTIONS, Limits, Rules
from petro_pipeline.planning.solver import UNLIMITED, Conflict, ceiling, solve
from petro_pipeline.runtime.errors import Lacking, PetroError
from petro_pipeline.study.settings import Portfolio

KEY = ["action", "design", "site"]
SMALLER, LARGER = (0.25, 0.5, 0.75), (1.5, 2)
NOTHING_PAYS = {
    "demand": "No site would add any demand, so there is no plan.",
    "npv": "No site is expected to earn its cost, so the plan is to build nothing.",
    "coverage": "No site would bring anyone within reach, so there is no plan.",
}


def eligible(cases: pd.DataFrame, objective: str) -> pd.DataFrame:
    """Reaching people does not rest on the estimate, so it needs no evidence for one, and no dearer design."""
    cases = cases[~cases["excluded"]]
    if objective == "coverage":
        cases = cases[cases["action"] == "build"].assign(kw=rated_kw(cases).fillna(0))
        cases = cases.sort_values(["cost", "kw"], kind="stable")
        thriftier = cases["kw"] < cases["kw"].groupby(cases["site"]).cummin().groupby(cases["site"]).shift(
            fill_value=np.inf
        )
        return cases[thriftier].sort_index()
    if len(cases) and cases["demand_mean"].isna().all():
        raise Lacking(
            "The verdict is none, so there is no plan for demand or money. "
            'One with objective = "coverage" does not rest on the estimate.'
        )
    cases = cases[cases["evidence"] == "ok"]
    if objective == "npv" and len(unknown := cases[cases["npv"].isna()]):
        raise PetroError(
            f'[portfolio] has objective = "npv", but {len(unknown):,} of the {len(cases):,} possible actions have no '
            f"income, such as '{unknown['design'].iloc[0]}' at {unknown['site'].iloc[0]}. {NO_INCOME} "
            "Where the study measures hours, a price needs the ports and their power too."
        )
    return cases


@dataclass(frozen=True)
class Planner:
    cases: pd.DataFrame
    """Those that are `eligible`."""
    settings: Portfolio
    assumed: Assumed
    districts: pd.DataFrame
    supply: pd.DataFrame
    supply_within_m: float | None
    unreached: Unreached | None

    @cached_property
    def rules(self) -> Rules:
        actions = self.cases.reset_index(drop=True)
        if actions.empty:
            raise Lacking("No site qualifies for a plan: each lacks evidence, or lies in an exclusion zone.")
        spot, spots = spots_of(actions)
        actions = actions.assign(district=district_of(spots, self.districts).array.take(spot))
        names = pd.Index(self.districts["district"])
        return Rules(actions, names, self.settings.min_spacing_m, self.supply, self.supply_within_m)

    @cached_property
    def objective(self) -> Objective:
        if self.settings.objective == "coverage" and self.unreached:
            return People(self.rules, self.unreached)
        return Earnings.of(self.rules, self.assumed, npv=self.settings.objective == "npv")

    def _in_order(self, chosen: np.ndarray) -> pd.DataFrame:
        """Each time, the action that adds most to those before it; for its cost, where there is a budget."""
        rules, allowed = self.rules, np.isin(np.arange(len(self.rules.cost)), chosen)
        order = Choosing(rules, self.objective, UNLIMITED, rules.cost if self.settings.budget else 1)
        chosen = order.only(allowed).all_in_turn()
        draws = rules.draws[:, chosen].toarray().T
        return in_a_plan(rules.actions.iloc[chosen].reset_index(drop=True), self.assumed).assign(
            order=range(1, len(chosen) + 1),
            people_reached=self.unreached.in_turn(rules.at[chosen]) if self.unreached else np.nan,
            substation=[", ".join(rules.spare.index[each > 0]) or None for each in draws],
        )

    def _limited_by(self, chosen: np.ndarray, limits: Limits) -> str:
        """Why no more is done."""
        if len(chosen) >= limits.sites:
            return "sites"
        after = Choosing(self.rules, self.objective, limits)
        for action in chosen:
            after.take(action)
        if not (worthwhile := after.scores > NOTHING).any():
            return "worth"
        return "supply" if len(self.supply) and (self.rules.cost[worthwhile] <= after.money).any() else "budget"

    def _why_nothing(self, limits: Limits) -> str:
        limit = self._limited_by(np.array([], int), limits)
        if limit == "budget":
            cheapest = self.rules.cost[self.objective.alone > NOTHING].min()
            return f"The budget of {limits.budget:,.0f} is below the cheapest action worth taking, at {cheapest:,.0f}."
        if limit == "supply":
            return "[supply] has too little spare power for any action that is worth taking and can be paid for."
        return NOTHING_PAYS[self.settings.objective]

    def plan(self) -> tuple[pd.DataFrame, dict[str, Any]]:
        """With what is known of how good it is."""
        solution = solve(self.rules, self.objective, limits := Limits.of(self.settings))
        if len(solution.chosen) >= MOST_ACTIONS:
            raise PetroError(
                f"[portfolio] budget buys {MOST_ACTIONS:,} sites, which is more than a plan holds. Lower it."
            )
        if not len(solution.chosen):
            raise Lacking(self._why_nothing(limits))
        most, size = ceiling(self.rules, self.objective, limits, solution), max(abs(solution.value), 1e-9)
        return self._in_order(solution.chosen), {
            "objective": self.settings.objective,
            "limited_by": self._limited_by(solution.chosen, limits),
            "options": len(self.rules.cost),
            "shortlisted": solution.weighed,
            "shortlist_gap": (min(most, solution.shortlist_ceiling) - solution.value) / size,
            "gap": (most - solution.value) / size,
        }

    def _trials(self, limits: Limits) -> Iterator[tuple[str, Limits]]:
        yield from (("smaller", each) for each in dict.fromkeys(map(limits.times, SMALLER)) if each != limits)
        yield "the plan", limits
        yield from (("larger", each) for each in dict.fromkeys(map(limits.times, LARGER)))
        if limits.min_per_district:
            yield "without the fairness rule", replace(limits, min_per_district=0)
        elif len(self.districts) > 1:
            yield "with a fairness rule", replace(limits, min_per_district=1)

    def alternatives(self, plan: pd.DataFrame, seed: int) -> pd.DataFrame:
        ours = self.rules.actions[KEY].reset_index().merge(plan[KEY])["index"].to_numpy()
        known, rows = [ours], list[dict[str, Any]]()
        for kind, limits in self._trials(Limits.of(self.settings)):
            rows.append({"order": len(rows) + 1, "kind": kind, **vars(limits)})
            try:
                known.append(ours if kind == "the plan" else solve(self.rules, self.objective, limits, known).chosen)
            except Conflict as error:
                rows[-1]["why_not"] = str(error)
                continue
            if len(known[-1]):
                rows[-1] |= totals(plan if kind == "the plan" else self._in_order(known[-1]), self.assumed, seed)
            else:
                rows[-1]["why_not"] = self._why_nothing(limits)
        return pd.DataFrame(rows).replace(np.inf, np.nan)
