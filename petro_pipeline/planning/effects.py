"""What openings took from their neighbours, and what added ports brought, from each station's monthly demand.

Every station is held against its own other months, and against its operator's other stations in the same month.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import median_abs_deviation

from petro_pipeline.features.demand import demand_column
from petro_pipeline.geo.distance import in_space
from petro_pipeline.planning.overlap import REACHES, overlap, shared
from petro_pipeline.siting.ramp import YEAR, aged

ASSUMED = {"diversion": (0.9, 0.2), "expansion": (np.log2(1.2), 0.2)}
"""Each with its standard deviation. Twice the ports give a fifth more demand."""
UNMODELLED = 0.15
"""What a measurement may be out by however many stations it has, as the rule that it fits is only a rough one."""
CREDIBLE_VALUES = 0.05, 0.95
NEARBY_M = 1000
LEAST_DAYS = 7
FEWEST_PEERS = 10
"""An operator with fewer stations is held against the other small ones."""
FEWEST_CHANGES = 5
TOUCHED = 0.02
MOST_LOST = 0.7
CREDIBLE = 0.7
"""A month's logarithm may stray this far from what is usual, however steady the other stations are."""


def monthly(quarters: Sequence[tuple[pd.DataFrame, pd.DataFrame]]) -> pd.DataFrame:
    """From each quarter's station_days and open_stations, oldest first, in the last one's measure of demand."""
    column, months, ports = demand_column(quarters[-1][0]), [], pd.Series(dtype=float)
    for station_days, stations in quarters:
        days = aged(station_days, stations).dropna(subset=column)
        days = days.assign(month=pd.to_datetime(days["day"]).dt.to_period("M"), sold=days[column] * days["days"])
        sums = days.groupby(["station_id", "month"]).agg({"sold": "sum", "days": "sum", "months_open": "min"})
        facts, earlier = stations.set_index("station_id")[["lon", "lat", "operator", "since", "power_kw"]], ports
        # Ports are known at each quarter's end, so a change is taken to come halfway through it.
        ports = np.log(stations.set_index("station_id")["ports"])
        facts["log_ports"] = (ports + earlier.reindex(ports.index).fillna(ports)) / 2
        months.append(sums[sums["days"] >= LEAST_DAYS].reset_index().join(facts, on="station_id", how="inner"))
    rows = pd.concat(months, ignore_index=True)
    return rows.assign(demand=rows["sold"] / rows["days"])


def _exposure(stations: pd.DataFrame, sold: pd.DataFrame, reach_m: float) -> tuple[np.ndarray, np.ndarray]:
    """[ways, stations, months]: the share that is lost if all shared custom moves; and whether an opening is near.

    `sold` is by the openings. It is spread in two ways, as a loss that reaches further than is thought would be missed.
    """
    metres, sales = cdist(in_space(stations.loc[sold.index]), in_space(stations)), sold.to_numpy()
    demand = stations["demand"].to_numpy()[:, None]
    metres[(sold.index.to_numpy()[:, None] == stations.index.to_numpy()) | (demand.T == 0)] = np.inf
    ways = [overlap(metres, reach) * (metres <= REACHES * reach) for reach in (reach_m, 2 * reach_m)]
    moved = sales * shared(ways[0].sum(axis=1)[:, None], ways[0] @ demand, sales)
    lost = np.array([near.T @ (moved / np.maximum(near @ demand, 1e-9)) for near in ways])
    return lost.clip(max=MOST_LOST), 1.0 * ((metres.T <= NEARBY_M) @ (sales > 0))[None]


def _within(values: pd.DataFrame, peers: pd.Series) -> pd.DataFrame:
    """Less each station's own mean and its peers' mean in that month."""
    for _ in range(20):
        values = values - values.groupby(peers).transform("mean")
        values = values.sub(values.mean(axis=1), axis=0)
    return values


def _slope(outcome: pd.DataFrame, causes: np.ndarray, peers: pd.Series) -> tuple[float, float, int]:
    """The sum of the causes' slopes, its standard error, and the stations at which the first cause changed.

    The error comes from how all stations' months move together, so it holds where few have changed.
    """
    given = [pd.DataFrame(cause, outcome.index, outcome.columns).where(outcome.notna()) for cause in causes]
    changed = int((given[0].max(axis=1) - given[0].min(axis=1) > TOUCHED).sum())
    x, y = np.array([_within(cause, peers).fillna(0) for cause in given]), outcome.fillna(0).to_numpy()
    if changed < FEWEST_CHANGES or np.sum(x[0] ** 2) < 1e-9:
        return np.nan, np.nan, changed
    each = np.tensordot(np.linalg.pinv(np.einsum("asm,bsm->ab", x, x)), x, 1)
    left, seen = y - np.tensordot(np.einsum("asm,sm->a", each, y), x, 1), 1.0 * outcome.notna().to_numpy()
    together, weights = left.T @ left / np.maximum(seen.T @ seen - 2, 1), each.sum(axis=0)
    return np.sum(weights * y), np.sqrt(max(np.sum(weights @ together * weights), 1e-9)), changed


def _measured(months: pd.DataFrame, reach_m: float) -> dict[str, tuple[float, float, int]]:
    def by_month(name: str) -> pd.DataFrame:
        return months.pivot_table(name, "station_id", "month", dropna=False)

    demand, groups = by_month("demand"), months.groupby("station_id")
    stations = groups[["lon", "lat", "operator"]].last().assign(demand=demand.mean(axis=1))
    is_new = pd.to_datetime(groups["since"].min()) > months["month"].min().start_time
    # A young station's own growth would hide what it lost, and a month without use is a fault and not a loss.
    is_old = ~is_new & (groups["months_open"].min() == YEAR) & ((demand > 0).sum(axis=1) > 1)
    # Nor is another kind of charger, or one that is taken away, a matter of more ports.
    shrank = (groups["log_ports"].diff() < 0).groupby(months["station_id"]).any()
    is_old &= ~shrank & (groups["power_kw"].nunique() <= 1)
    if len(old := stations[is_old]) < FEWEST_PEERS:
        return {}
    peers = old["operator"].where(old.groupby("operator")["lon"].transform("size") >= FEWEST_PEERS).fillna("")
    outcome = _within(np.log(demand[is_old].where(demand > 0)), peers)
    limit = max(3 * median_abs_deviation(outcome, axis=None, scale="normal", nan_policy="omit"), CREDIBLE)
    outcome = _within(outcome.clip(-limit, limit), peers)
    market = demand[is_old].div(old["demand"], axis=0).mean()
    sold = (demand[is_new] / market.where(market > 0)).ffill(axis=1, limit_area="inside").fillna(0)
    lost, nearby = (each[:, is_old] for each in _exposure(stations, sold, reach_m))
    ports = by_month("log_ports").reindex_like(outcome).ffill(axis=1).bfill(axis=1).fillna(0).to_numpy()
    # The logarithm does not fall in proportion to what is lost, so a first answer sets the curve for a second.
    first = np.clip(np.nan_to_num(_slope(outcome, -lost, peers)[0]), 0.05, 1)
    causes = {"diversion": np.log1p(-first * lost) / first, "expansion": ports[None], "nearby_loss": -nearby}
    return {name: _slope(outcome, cause, peers) for name, cause in causes.items()}


def measure_effects(months: pd.DataFrame, reach_m: float) -> pd.DataFrame:
    """Each assumption, moved as far as the evidence warrants. A handful of stations is no evidence."""
    found, rows = _measured(months, reach_m) if len(months) else {}, []
    for effect in (*ASSUMED, "nearby_loss"):
        seen, error, stations = found.get(effect, (np.nan, np.nan, 0))
        row = {"effect": effect, "measured": seen, "measured_error": error, "stations": stations}
        if effect in ASSUMED:
            assumed, doubt = ASSUMED[effect]
            weight = np.nan_to_num(doubt**2 / (doubt**2 + error**2 + UNMODELLED**2))
            value = np.clip(assumed + weight * np.nan_to_num(seen - assumed), *CREDIBLE_VALUES)
            row |= {"assumed": assumed, "weight": weight, "value": value, "error": doubt * np.sqrt(1 - weight)}
        rows.append(row)
    return pd.DataFrame(rows)
