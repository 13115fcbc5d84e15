"""Business cases: of each action alone, and of a plan's actions together."""

from functools import partial

import pandas as pd

from petro_pipeline.lake.frames import in_blocks
from petro_pipeline.planning import money
from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.planning.overlap import shared_in_a_plan
from petro_pipeline.planning.risk import Scenarios
from petro_pipeline.runtime.workers import Workers

MOST_DETAILED = 2000
"""Of the cells, so many of each design's best get an IRR and ranges. Every candidate and expansion does."""
SCENARIOS_ALONE, ACTIONS_AT_ONCE = 1000, 500
MEANS_AT_ONCE = 10_000


def _means(actions: pd.DataFrame, assumed: Assumed) -> pd.DataFrame:
    all_new, discounts = money.expected_demand(actions.assign(shared=0.0), assumed), money.discounts(assumed)
    cash = money.cash_of(actions, all_new * money.new_share(actions, assumed.diversion)[:, None])
    return actions[[]].assign(
        demand_added=money.added_daily(actions, assumed),
        npv=cash @ discounts,
        npv_if_all_new=money.cash_of(actions, all_new) @ discounts,
        payback_years=money.finite(money.payback(cash)),
        break_even=money.break_even(actions, assumed),
    )


def expected(actions: pd.DataFrame, assumed: Assumed) -> pd.DataFrame:
    return actions.assign(**_means(actions, assumed))


def _details(actions: pd.DataFrame, scenarios: Scenarios) -> pd.DataFrame:
    cash = money.expected_cash(actions, scenarios.assumed)
    return scenarios.each(actions).assign(irr=money.irr(cash))


def business_cases(actions: pd.DataFrame, assumed: Assumed, seed: int, workers: Workers) -> pd.DataFrame:
    blocks = [partial(_means, rows) for rows in in_blocks(actions, MEANS_AT_ONCE) or [actions]]
    cases = actions.assign(**pd.concat(workers.map("expected returns", blocks, assumed)))
    rated, worth = cases["demand_mean"].notna(), cases["npv"].fillna(cases["demand_added"])
    turn = worth.where((cases["evidence"] == "ok") & ~cases["excluded"]).groupby(cases["design"]).rank("first", False)
    detailed = cases[rated & (cases[["candidate_id", "station_id"]].notna().any(axis=1) | (turn <= MOST_DETAILED))]
    scenarios = Scenarios(assumed, seed, SCENARIOS_ALONE)
    pieces = [partial(_details, rows, scenarios) for rows in in_blocks(detailed, ACTIONS_AT_ONCE)]
    return cases.join(pd.concat(workers.map("business cases", pieces))) if pieces else cases


def in_a_plan(cases: pd.DataFrame, assumed: Assumed) -> pd.DataFrame:
    """Once they share their custom with each other too."""
    return expected(cases.assign(shared=shared_in_a_plan(cases, assumed.reach_m)), assumed)


def with_details(plan: pd.DataFrame, assumed: Assumed, seed: int) -> pd.DataFrame:
    return plan.assign(**_details(plan, Scenarios(assumed, seed)))


def totals(plan: pd.DataFrame, assumed: Assumed, seed: int) -> dict[str, float]:
    """A sum is unknown if any of its parts is."""
    sums = plan[["cost", "demand_added", "npv", "people_reached"]].astype(float).sum(skipna=False).to_dict()
    cash = money.expected_cash(plan, assumed).sum(axis=0, keepdims=True)
    return (
        sums
        | Scenarios(assumed, seed).together(plan)
        | {
            "demand_sold": money.added_daily(plan.assign(shared=0.0), assumed).sum(),
            "builds": int((plan["action"] == "build").sum()),
            "expansions": int((plan["action"] == "expand").sum()),
            "irr": money.irr(cash).item(),
            "payback_years": money.finite(money.payback(cash)).item(),
        }
    )
