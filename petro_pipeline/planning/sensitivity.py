"""What a plan's result hangs on: each figure moved in turn, with the plan and all else as they are."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from petro_pipeline.planning import money
from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.planning.risk import Scenarios
from petro_pipeline.siting.ramp import Z

Change = Callable[[float], tuple[pd.DataFrame, Assumed]]


def _factors(plan: pd.DataFrame, assumed: Assumed, seed: int) -> Iterator[tuple[str, str, np.ndarray, Change]]:
    """Each with how its ends are written, the ends, and the plan and assumptions at an end."""

    def scaled(*columns: str) -> Change:
        return lambda by: (plan.assign(**{name: plan[name] * by for name in columns}), assumed)

    def setting(name: str) -> Change:
        return lambda value: (plan, replace(assumed, **{name: value}))

    both, times, share = np.array([-1, 1]), "{:.2f} times", "{:.0%}"
    # A market that wanders by so much each year ends up as far off as one whose growth is wrong by this.
    drift = max(Z * assumed.market_swing / np.sqrt(assumed.years), 0.02)
    diversion = assumed.diversion + both * max(Z * assumed.diversion_error, 0.1)
    first_year = assumed.first_year_share * np.exp(both * Z * assumed.first_year_error)
    yield "The demand at these sites", times, Scenarios(assumed, seed).level_ends(plan), scaled("demand_mean")
    yield "Yearly growth", share, (assumed.growth + both * drift).clip(-0.99), setting("growth")
    yield "How much shared custom merely moves", share, diversion.clip(0, 1), setting("diversion")
    yield "The first year's share", share, first_year.clip(0, 1), setting("first_year_share")
    if plan["npv"].notna().all():
        yield "The price or margin", times, 1 + 0.1 * both, scaled("unit_price")
        yield "The cost of energy", times, 1 + 0.25 * both, scaled("unit_cost")
        yield "The cost to build", times, 1 + 0.25 * both, scaled("cost")
        yield "Running costs and rent", times, 1 + 0.25 * both, scaled("running_cost", "rent")
        yield "The discount rate", share, (assumed.discount_rate + 0.02 * both).clip(0), setting("discount_rate")
        if assumed.in_hours and plan["unit_cost"].any():
            yield "The energy in an hour of use", times, 1 + 0.5 * both, scaled("unit_price", "unit_cost")


def sensitivities(plan: pd.DataFrame, assumed: Assumed, seed: int) -> pd.DataFrame:
    """Of the NPV, or without money of the demand added over all the years. The widest swing comes first."""
    measure, rows = "npv" if plan["npv"].notna().all() else "demand", []
    result = money.npv_of if measure == "npv" else money.expected_demand
    for factor, written, ends, change in _factors(plan, assumed, seed):
        (low, high), (at_low, at_high) = map(written.format, ends), (result(*change(end)).sum() for end in ends)
        rows.append({"factor": factor, "low": low, "high": high, "at_low": at_low, "at_high": at_high})
    table = pd.DataFrame(rows).assign(measure=measure, swing=lambda each: (each["at_high"] - each["at_low"]).abs())
    table = table[table["swing"] > 0].sort_values("swing", ascending=False, kind="stable")
    return table.assign(order=range(1, len(table) + 1))
