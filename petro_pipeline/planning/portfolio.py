"""The set of sites that adds most demand to the network.

Two stations d metres apart overlap by exp(-d / reach_m). The overlap s of a site with all others
makes diversion * s / (1 + s) of its demand custom that they would have had anyway.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from petro_pipeline.geo.distance import in_space
from petro_pipeline.planning.costs import chooses_designs, require_costs
from petro_pipeline.study.settings import Design, Portfolio

DEFAULT_SITES = 10
POOL = 40
SLIGHT_OVERLAP = 0.05
MOST_NODES = 300
"""The solver's limit is on its work and not its time, so that the answer is the same on any machine."""


def _net_of_existing(sites: pd.DataFrame, stations: pd.DataFrame, settings: Portfolio) -> np.ndarray:
    pairs = KDTree(in_space(sites)).sparse_distance_matrix(
        KDTree(in_space(stations)), 6 * settings.reach_m, output_type="ndarray"
    )
    overlap = np.bincount(pairs["i"], np.exp(-pairs["v"] / settings.reach_m), len(sites))
    return sites["demand"].to_numpy() * (1 - settings.diversion * overlap / (1 + overlap))


def _pair_loss(metres: np.ndarray, both_demands: np.ndarray, settings: Portfolio) -> np.ndarray:
    overlap = np.exp(-metres / settings.reach_m)
    return settings.diversion * overlap / (1 + overlap) * both_demands * (overlap > SLIGHT_OVERLAP)


def _one_by_one(sites: pd.DataFrame, settings: Portfolio, count: int, budget: float | None) -> list[int]:
    """Each time, the site that adds most to those before it; for its cost, where there is a budget."""
    at, net, chosen = in_space(sites), sites["net"].to_numpy(), list[int]()
    cost = sites["cost"].to_numpy() if settings.budget else np.ones(len(sites))
    adds, free = net.copy(), np.ones(len(sites), bool)
    while len(chosen) < count and (free := free & (adds > 0) & (cost <= (budget or np.inf) - cost[chosen].sum())).any():
        chosen.append(best := int(np.where(free, adds / np.maximum(cost, 1e-9), -np.inf).argmax()))
        metres = np.linalg.norm(at - at[best], axis=1)
        adds -= _pair_loss(metres, net + net[best], settings)
        free &= metres >= settings.min_spacing_m
        free[best] = False
    return chosen


def _solve(pool: pd.DataFrame, loss: np.ndarray, too_close: np.ndarray, settings: Portfolio, wanted: int) -> list[int]:
    """A 0-1 choice for each site, and for each overlapping pair a variable that is 1 when both are chosen."""
    count = len(pool)
    shared, apart = np.argwhere(np.triu((loss > 0) & ~too_close, 1)), np.argwhere(np.triu(too_close, 1))
    pairs = np.vstack([shared, apart])
    both = sparse.coo_array(
        (np.ones(2 * len(pairs)), (np.arange(len(pairs)).repeat(2), pairs.ravel())), (len(pairs), count)
    )
    constraints = [LinearConstraint(np.append(np.ones(count), np.zeros(len(shared))), ub=wanted)]
    if len(pairs):
        constraints.append(LinearConstraint(sparse.hstack([both, -sparse.eye_array(len(pairs), len(shared))]), ub=1))
    if settings.budget:
        constraints.append(LinearConstraint(np.append(pool["cost"] / settings.budget, np.zeros(len(shared))), ub=1))
    gain = np.append(pool["net"], -loss[shared[:, 0], shared[:, 1]]) / max(pool["net"].max(), 1e-9)
    result = milp(
        -gain,
        constraints=constraints,
        integrality=np.arange(len(gain)) < count,
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 0.005, "node_limit": MOST_NODES},
    )
    return np.flatnonzero(result.x[:count] > 0.5).tolist() if result.x is not None else []


def choose(rated: pd.DataFrame, stations: pd.DataFrame, settings: Portfolio) -> pd.DataFrame | None:
    """`rated` are scored cells or candidates. Those without evidence, or in an exclusion zone, are never chosen."""
    require_costs(settings, [], rated if "cost" in rated else None)
    sites = rated[(rated["evidence"] == "ok") & ~rated["excluded"]]
    sites = sites.assign(cost=sites.get("cost", np.nan)).fillna({"cost": settings.site_cost or np.nan})
    if settings.budget:
        sites = sites[sites["cost"] <= settings.budget]
    if sites.empty:
        return None
    wanted = settings.sites or (
        int((sites["cost"].nsmallest(500).cumsum() <= settings.budget).sum()) if settings.budget else DEFAULT_SITES
    )
    sites = sites.assign(net=_net_of_existing(sites, stations, settings)).reset_index(drop=True)

    # The solver chooses among the best sites and twice as many well-spread ones as are wanted. If it
    # stops at its limit with less than the one-by-one choice, that choice stands.
    simple = _one_by_one(sites, settings, wanted, settings.budget)
    members = sorted(
        {*simple, *_one_by_one(sites, settings, 2 * len(simple), None), *sites["net"].nlargest(POOL).index}
    )
    pool = sites.iloc[members]
    metres, net = cdist(in_space(pool), in_space(pool)), pool["net"].to_numpy()
    loss = _pair_loss(metres, np.add.outer(net, net), settings)
    np.fill_diagonal(loss, 0)
    choices = (
        _solve(pool, loss, metres < settings.min_spacing_m, settings, wanted),
        [members.index(n) for n in simple],
    )
    waiting = max(choices, key=lambda chosen: net[chosen].sum() - loss[np.ix_(chosen, chosen)].sum() / 2)

    # In the order of building: each time, the site that adds most to those before it.
    adds, rows = net.copy(), list[dict[Any, Any]]()
    while waiting:
        waiting.remove(best := max(waiting, key=lambda n: adds[n]))
        rows.append(pool.iloc[best].to_dict() | {"order": len(rows) + 1, "demand_added": adds[best]})
        adds -= loss[best]
    if not rows:
        return None
    chosen = pd.DataFrame(rows)
    yearly = 365 * (settings.margin or np.nan) * chosen["demand_added"]
    return chosen.assign(payback_years=chosen["cost"] / yearly.where(yearly > 0))


def plan(
    skill: str,
    settings: Portfolio,
    designs: list[Design],
    site_scores: pd.DataFrame,
    design_scores: pd.DataFrame,
    candidate_scores: pd.DataFrame,
    candidates: pd.DataFrame,
    open_stations: pd.DataFrame,
) -> pd.DataFrame | None:
    """From the user's candidates if there are any, or else from all cells. With no skill there is no plan."""
    if skill == "none":
        return None
    if chooses_designs(settings, designs):
        # Each place offers the design that sells most for its cost there.
        offers = design_scores.fillna({"cost": settings.site_cost or np.nan})
        offers = offers[(offers["evidence"] == "ok") & (offers["cost"] <= settings.budget)]
        best = offers.loc[(offers["demand"] / offers["cost"].clip(lower=1e-9)).groupby(offers["site"]).idxmax()]
        return choose(best, open_stations, settings) if len(best) else None
    rated = candidate_scores.merge(candidates[["candidate_id", "cost"]]) if len(candidates) else site_scores
    return choose(rated, open_stations, settings)
