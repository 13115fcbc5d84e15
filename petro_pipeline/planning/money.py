"""Cash flows, and what a board reads from them. Arrays end in [actions, years]; any axis before is a scenario."""

import numpy as np
import pandas as pd
import pyxirr

from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.planning.spread import most_a_day, turned_away

DAYS = 365


def discounts(assumed: Assumed) -> np.ndarray:
    """What 1 at the end of each year, from year 0, is worth now."""
    return np.asarray(pyxirr.pv(assumed.discount_rate, np.arange(int(assumed.years) + 1), 0, -1))


def growth_path(assumed: Assumed) -> np.ndarray:
    """What an established station's demand of today is multiplied by, in each year from the first."""
    years = np.arange(int(assumed.years))
    return (1 + assumed.growth) ** years * np.where(years == 0, assumed.first_year_share, 1)


def _column(actions: pd.DataFrame, name: str) -> np.ndarray:
    return actions[name].to_numpy(float)[:, None]


def _within_capacity(actions: pd.DataFrame, daily: np.ndarray) -> np.ndarray:
    return np.minimum(daily, most_a_day(actions)[:, None])


def new_share(actions: pd.DataFrame, diversion: float | np.ndarray) -> np.ndarray:
    """The part of each one's custom that is new to the network."""
    return 1 - diversion * actions["shared"].to_numpy(float)


def added_daily(actions: pd.DataFrame, assumed: Assumed) -> np.ndarray:
    """To the network, once established and before any growth."""
    own = _within_capacity(actions, _column(actions, "demand_mean"))[:, 0]
    return own * actions["chance_of_use"].to_numpy() * new_share(actions, assumed.diversion)


def added_yearly(actions: pd.DataFrame, daily: np.ndarray, share: np.ndarray) -> np.ndarray:
    """`daily` is what each would be asked for in each year, and `share` how much of its sales count."""
    return _within_capacity(actions, daily) * (DAYS * share[..., None])


def expected_demand(actions: pd.DataFrame, assumed: Assumed) -> np.ndarray:
    share, path = actions["chance_of_use"].to_numpy() * new_share(actions, assumed.diversion), growth_path(assumed)
    today = _within_capacity(actions, _column(actions, "demand_mean"))
    return added_yearly(actions, today * path, share) * (1 - turned_away(actions, assumed, path))


def _with_year_0(first: np.ndarray | float, later: np.ndarray) -> np.ndarray:
    return np.concatenate([np.broadcast_to(first, (*later.shape[:-1], 1)), later], axis=-1)


def cash_of(actions: pd.DataFrame, demand: np.ndarray) -> np.ndarray:
    """From year 0."""
    yearly = demand * (_column(actions, "unit_price") - _column(actions, "unit_cost"))
    yearly -= _column(actions, "running_cost") + _column(actions, "rent")
    return _with_year_0(-_column(actions, "cost"), yearly)


def expected_cash(actions: pd.DataFrame, assumed: Assumed) -> np.ndarray:
    return cash_of(actions, expected_demand(actions, assumed))


def npv_of(actions: pd.DataFrame, assumed: Assumed) -> np.ndarray:
    return expected_cash(actions, assumed) @ discounts(assumed)


def fixed_costs(actions: pd.DataFrame, assumed: Assumed) -> np.ndarray:
    """The present value of what is paid whatever is sold."""
    return -cash_of(actions, np.zeros((len(actions), int(assumed.years)))) @ discounts(assumed)


def irr(cash: np.ndarray) -> np.ndarray:
    """NaN where no rate makes them worth nothing."""
    return np.array([pyxirr.irr(row, silent=True) if np.isfinite(row).all() else None for row in cash], float)


def payback(cash: np.ndarray) -> np.ndarray:
    """Years until the running total stays above zero, without interest. Past the last year, its cash is repeated."""
    total, last = cash.cumsum(axis=-1), cash.shape[-1] - 1
    year = last - (total[..., ::-1] < 0).argmax(axis=-1, keepdims=True)
    owed, coming = -np.take_along_axis(total, year, -1), np.take_along_axis(cash, np.minimum(year + 1, last), -1)
    years = year + np.divide(owed, coming, out=np.full(owed.shape, np.inf), where=coming > 0)
    years[owed <= 0] = 0
    return np.where(np.isnan(total[..., -1]), np.nan, years[..., 0])


def finite(values: np.ndarray) -> np.ndarray:
    """As tables hold them: a payback that never comes is unknown."""
    return np.where(np.isinf(values), np.nan, values)


def break_even(actions: pd.DataFrame, assumed: Assumed) -> np.ndarray:
    """The established station's own daily demand at which the NPV is 0. NaN where its ports could not sell enough."""
    earned = DAYS * (actions["unit_price"] - actions["unit_cost"]) * new_share(actions, assumed.diversion)
    needed = fixed_costs(actions, assumed) / earned.where(earned > 0).to_numpy()
    # The busiest years fill the ports first, and the others must then make up the rest.
    order, full = np.argsort(-growth_path(assumed)), actions["capacity"].to_numpy(float)
    weights, path = discounts(assumed)[1:][order], growth_path(assumed)[order]
    found = needed / (weights @ path)
    for filled in range(1, len(path)):
        found = np.fmax(found, (needed - full * weights[:filled].sum()) / (weights[filled:] @ path[filled:]))
    return np.where((needed > full * weights.sum()) | (found > full), np.nan, found)


def cash_flows(actions: pd.DataFrame, assumed: Assumed) -> pd.DataFrame:
    cash = cash_of(actions, demand := expected_demand(actions, assumed))
    revenue = _with_year_0(0.0, demand * _column(actions, "unit_price"))
    columns = {"demand": _with_year_0(0.0, demand), "revenue": revenue, "costs": revenue - cash, "cash": cash}
    columns["turned_away"] = _with_year_0(0.0, turned_away(actions, assumed, growth_path(assumed)))
    rows = pd.MultiIndex.from_product([actions["order"], range(revenue.shape[1])], names=["order", "year"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, rows).reset_index()
