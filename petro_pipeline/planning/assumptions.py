"""Every figure that a business case takes as given, with where it comes from."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import ndtri

from petro_pipeline.geo.distance import in_space
from petro_pipeline.siting.designs import is_fast
from petro_pipeline.siting.ramp import Z
from petro_pipeline.siting.schemes import hidden_by_cell
from petro_pipeline.study.settings import Finance, Portfolio

TOGETHER_M = 2000
ASSUMED_CORRELATION = 0.3
UNBUILT = 0.05
"""Places where nobody has built may all differ from those where somebody has, however many of those there are."""
PRIOR_STATIONS = 100
Sourced = dict[str, tuple[float | None, str]]


def _means(meaning: str) -> Any:
    return field(default=np.nan, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Assumed:
    """NaN where the study has no such figure, or no use for it."""

    years: float = _means("Years of income. The cost falls in year 0, and nothing is left at the end")
    discount_rate: float = _means("Discount rate, from the end of each year")
    growth: float = _means("Growth of demand, from the second year")
    energy_cost: float = _means("Paid for a kWh")
    margin: float = _means("Earned on each unit of demand, where no price and energy cost say")
    slow_price: float = _means("Price of a kWh at a slow site that has none, and no margin: your stations' median")
    fast_price: float = _means("The same at a fast site")
    site_cost: float = _means("Cost of a site that has none of its own")
    running_cost: float = _means("Yearly cost of a site whose design gives none")
    load_factor: float = _means(
        "Your data counts hours. A port in use is taken to deliver this share of its rated power"
    )
    first_year_share: float = _means("A new station's first year, as a share of an established one's")
    first_year_error: float = _means("The standard deviation of that share's logarithm")
    slow_unused: float = _means("The chance that a new slow station never sees use")
    fast_unused: float = _means("The same for a fast one")
    reach_m: float = _means("Metres over which the custom that two stations share falls to 37%")
    diversion: float = _means("The part of shared custom that is merely moved, and earns nothing new")
    diversion_error: float = _means("Its standard deviation")
    expansion: float = _means(
        "A station's demand grows as its ports to this power: 0.26 is a fifth more for twice the ports"
    )
    expansion_error: float = _means("Its standard deviation")
    market_swing: float = _means("How far the whole market strays from its growth in a year, as a standard deviation")
    nearby_correlation: float = _means("How far the errors of two sites side by side agree. It falls to 37% at 2 km")
    common_correlation: float = _means(
        "How far all sites' errors agree, wherever they are. It is higher with few stations"
    )

    @classmethod
    def read(cls, table: pd.DataFrame) -> Assumed:
        return cls(**dict(zip(table["name"], table["value"], strict=True)))

    @property
    def in_hours(self) -> bool:
        return not np.isnan(self.load_factor)


def _nearby_correlation(hidden: pd.DataFrame) -> tuple[float, str]:
    """From stations that were hidden together, as new sites are. Any others have taught each other's estimates."""
    errors, fold = ndtri((hidden["error"].rank().to_numpy() - 0.5) / len(hidden)), hidden["fold"].to_numpy()
    pairs = KDTree(at := in_space(hidden)).query_pairs(2 * TOGETHER_M, output_type="ndarray")
    first, second = pairs[fold[pairs[:, 0]] == fold[pairs[:, 1]]].T
    near = np.exp(-np.linalg.norm(at[first] - at[second], axis=1) / TOGETHER_M)
    seen, count = near @ (errors[first] * errors[second]) / max(near @ near, 1e-9), min(near @ near, len(hidden))
    value = (count * seen + PRIOR_STATIONS * ASSUMED_CORRELATION) / (count + PRIOR_STATIONS)
    return float(np.clip(value, 0, 0.9)), _source(count / (count + PRIOR_STATIONS))


def _source(weight: float) -> str:
    """By how much of a figure is evidence."""
    return "assumed" if weight < 0.05 else "measured" if weight > 0.9 else "partly measured"


def _of_the_network(network: pd.DataFrame, finance: Finance, margin: float | None) -> Sourced:
    found: Sourced = {}
    known, public = network.dropna(subset="actual"), network[network["publish"]]
    for speed, fast in (("slow", False), ("fast", True)):
        unused, overall = known["actual"][is_fast(known) == fast] == 0, (known["actual"] == 0).mean()
        found[f"{speed}_unused"] = (
            (unused.sum() + PRIOR_STATIONS * overall) / (len(unused) + PRIOR_STATIONS),
            "measured",
        )
        if finance.unused_share is not None:
            found[f"{speed}_unused"] = finance.unused_share, "the study"
        if finance.energy_cost is not None and not margin:
            found[f"{speed}_price"] = public["price"][is_fast(public) == fast].dropna().median(), "measured"
    return found


def assume(
    finance: Finance,
    portfolio: Portfolio,
    *,
    hours: bool,
    network: pd.DataFrame,
    effects: pd.DataFrame,
    ramp: pd.DataFrame,
    holdout: pd.DataFrame,
) -> pd.DataFrame:
    found: Sourced = {}
    for section, names in ((finance, Finance.model_fields), (portfolio, ("margin", "site_cost", "reach_m"))):
        for name in names:
            value, default = getattr(section, name), type(section).model_fields[name].default
            found[name] = value, "the default" if value == default else "the study"
    found |= {} if hours else {"load_factor": (None, "")}
    for effect in effects.dropna(subset="value").itertuples():
        source = _source(effect.weight)
        found |= {effect.effect: (effect.value, source), f"{effect.effect}_error": (effect.error, source)}
    if portfolio.diversion is not None:
        found |= {"diversion": (portfolio.diversion, "the study"), "diversion_error": (0, "the study")}
    hidden = hidden_by_cell(holdout).merge(network[["station_id", "lon", "lat"]])
    source = _source(ramp["measured"].mean())
    found |= _of_the_network(network, finance, portfolio.margin) | {
        "first_year_share": (ramp["share"].mean(), source),
        "first_year_error": (np.log(ramp["share"].mean() / ramp["share_low"].mean()) / Z, source),
        "nearby_correlation": _nearby_correlation(hidden),
        "common_correlation": (UNBUILT + (1 - UNBUILT) / (1 + len(hidden) / 10), "assumed"),
    }
    rows = [(each.name, *found[each.name], each.metadata["meaning"]) for each in fields(Assumed) if each.name in found]
    table = pd.DataFrame(rows, columns=["name", "value", "source", "meaning"]).dropna(subset="value")
    return table.assign(order=range(1, len(table) + 1))
