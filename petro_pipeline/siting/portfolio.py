"""The set of sites that adds most demand to the network.

Two stations d metres apart overlap by exp(-d / reach_m). The overlap s of a site with all others
makes diversion * s / (1 + s) of its demand custom that they would have had anyway.
"""

from datetime import date

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from petro_pipeline.errors import PetroError
from petro_pipeline.geo.area import open_by
from petro_pipeline.geo.distance import in_space
from petro_pipeline.settings import Portfolio

DEFAULT_SITES = 10
POOL = 150
SLIGHT_OVERLAP = 0.03
MOST_NODES = 300
"""The solver's limit is on its work and not its time, so that the answer is the same on any machine."""


def _net_of_existing(sites: pd.DataFrame, stations: pd.DataFrame, settings: Portfolio) -> np.ndarray:
    pairs = KDTree(in_space(sites)).sparse_distance_matrix(
        KDTree(in_space(stations)), 6 * settings.reach_m, output_type="ndarray"
    )
    overlap = np.bincount(pairs["i"], np.exp(-pairs["v"] / settings.reach_m), len(sites))
    return sites["demand"].to_numpy() * (1 - settings.diversion * overlap / (1 + overlap))


def _pool(sites: pd.DataFrame, settings: Portfolio, wanted: int) -> pd.DataFrame:
    """The best sites, and the best that keep their distance, so that the pool cannot be one crowded hill."""
    merits = [sites["net"], sites["net"] / sites["cost"]] if settings.budget else [sites["net"]]
    size, at, kept = max(POOL, 2 * wanted), in_space(sites), set()
    for merit in merits:
        order = np.argsort(-merit.to_numpy(), kind="stable")
        free = np.ones(len(sites), bool)
        kept |= set(order[:size])
        for _ in range(min(size, 4 * wanted)):
            if free.any():
                kept.add(best := order[free[order].argmax()])
                free &= np.linalg.norm(at - at[best], axis=1) > max(settings.min_spacing_m, settings.reach_m)
    return sites.iloc[sorted(kept)]


def _solve(
    pool: pd.DataFrame, loss: np.ndarray, too_close: np.ndarray, settings: Portfolio, wanted: int
) -> np.ndarray:
    """A 0-1 choice for each site, and for each overlapping pair a variable that is 1 when both are chosen."""
    count = len(pool)
    shared, apart = np.argwhere(np.triu((loss > 0) & ~too_close, 1)), np.argwhere(np.triu(too_close, 1))
    pairs = np.vstack([shared, apart])
    both = sparse.coo_array(
        (np.ones(2 * len(pairs)), (np.arange(len(pairs)).repeat(2), pairs.ravel())), (len(pairs), count)
    )
    constraints = [LinearConstraint(np.append(np.ones(count), np.zeros(len(shared))), ub=wanted)]
    if len(pairs):
        constraints.append(
            LinearConstraint(sparse.hstack([both, -sparse.eye_array(len(pairs), len(shared))]), ub=1)
        )
    if settings.budget:
        constraints.append(
            LinearConstraint(np.append(pool["cost"] / settings.budget, np.zeros(len(shared))), ub=1)
        )
    gain = np.append(pool["net"], -loss[shared[:, 0], shared[:, 1]]) / max(pool["net"].max(), 1e-9)
    result = milp(
        -gain,
        constraints=constraints,
        integrality=np.arange(len(gain)) < count,
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 0.005, "node_limit": MOST_NODES},
    )
    return np.flatnonzero(result.x[:count] > 0.5)


def choose(rated: pd.DataFrame, stations: pd.DataFrame, settings: Portfolio) -> pd.DataFrame | None:
    """`rated` are scored cells or candidates. Those without evidence, or in an exclusion zone, are never chosen."""
    sites = rated[(rated["evidence"] == "ok") & ~rated["excluded"]]
    sites = sites.assign(cost=sites.get("cost", np.nan)).fillna({"cost": settings.site_cost or np.nan})
    if settings.budget:
        if missing := int(sites["cost"].isna().sum()):
            raise PetroError(
                f"[portfolio] has a budget, but {missing:,} sites have no cost. Set [portfolio] site_cost."
            )
        sites = sites[sites["cost"] <= settings.budget]
    if sites.empty:
        return None
    wanted = settings.sites or (
        min(500, int(settings.budget // sites["cost"].min())) if settings.budget else DEFAULT_SITES
    )
    pool = _pool(sites.assign(net=_net_of_existing(sites, stations, settings)), settings, wanted)
    metres, net = cdist(in_space(pool), in_space(pool)), pool["net"].to_numpy()
    overlap = np.exp(-metres / settings.reach_m)
    loss = settings.diversion * overlap / (1 + overlap) * np.add.outer(net, net) * (overlap > SLIGHT_OVERLAP)

    # In the order of building: each time, the site that adds most to those before it.
    waiting, adds, rows = (
        list(_solve(pool, loss, metres < settings.min_spacing_m, settings, wanted)),
        net.copy(),
        [],
    )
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
    day: date,
    site_scores: pd.DataFrame,
    candidate_scores: pd.DataFrame,
    candidates: pd.DataFrame,
    stations: pd.DataFrame,
) -> pd.DataFrame | None:
    """From the user's candidates if there are any, or else from all cells. With no skill there is no plan."""
    if skill == "none":
        return None
    rated = candidate_scores.merge(candidates[["candidate_id", "cost"]]) if len(candidates) else site_scores
    return choose(rated, open_by(stations, day), settings)
