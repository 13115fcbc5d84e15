"""All that could be done, at what cost and for what custom: a design at a place, or more ports at a busy station."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from petro_pipeline.geo.polygons import is_inside
from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.planning.capacity import capacity, rated_kw
from petro_pipeline.planning.costs import plans_designs
from petro_pipeline.planning.overlap import around, shared, spots_of
from petro_pipeline.planning.spread import ESTIMATES
from petro_pipeline.siting.designs import ALIKE, HARDWARE, OWN, TYPICAL, is_fast
from petro_pipeline.siting.ramp import Z
from petro_pipeline.siting.scale import ceiling_of
from petro_pipeline.sources.reading.hardware import with_dc_ports
from petro_pipeline.study.settings import Design
from petro_pipeline.study.source_settings import FURTHER_COSTS

PLACE = ["site", "candidate_id", "cell_id", "lon", "lat", "evidence", "excluded"]
FIGURES = [*HARDWARE, "price", "cost", "expansion_cost", "running_cost"]


def _table_of(designs: list[Design]) -> pd.DataFrame:
    rows = pd.DataFrame([each.model_dump() for each in designs], [each.name for each in designs], FIGURES)
    return with_dc_ports(rows.astype(float))


def _like_designs(sites: pd.DataFrame, designs: pd.DataFrame) -> pd.Series:
    """A running cost for sites that are none of the designs: so much a port as for those of their speed, or for all."""
    a_port = designs["running_cost"] / designs["ports"]
    return sites["ports"] * is_fast(sites).map(a_port.groupby(is_fast(designs)).mean()).fillna(a_port.mean())


def builds(
    designs: list[Design], design_scores: Path, typical_scores: Path, candidates: pd.DataFrame, assumed: Assumed
) -> Iterator[pd.DataFrame]:
    """A design at a time, as a country has millions of actions. `typical_scores` are the candidates', or the cells'."""
    if plans_designs(designs):
        for name in sorted(pq.read_table(design_scores, columns=["design"])["design"].unique().to_pylist()):
            yield costed(pd.read_parquet(design_scores, filters=[("design", "=", name)]), designs, candidates, assumed)
        return
    rows = pd.read_parquet(typical_scores)
    site = rows["candidate_id" if len(candidates) else "cell_id"]
    own = site.map(candidates.set_index("candidate_id")["ports"]).notna()
    yield costed(rows.assign(site=site, design=np.where(own, OWN, TYPICAL)), designs, candidates, assumed)


def costed(rows: pd.DataFrame, designs: list[Design], candidates: pd.DataFrame, assumed: Assumed) -> pd.DataFrame:
    """`rows` are rated, and have a `site` and a `design`. A design's own figures come before a candidate's."""
    quotes, offered = candidates.set_index("candidate_id"), _table_of(designs)
    rows = rows[rows["evidence"] != "no_data"].reindex(columns=["design", "station_id", *PLACE, *HARDWARE, *ESTIMATES])
    theirs = quotes[["price", "cost", *FURTHER_COSTS]].reindex(rows["site"]).set_axis(rows.index)
    ours = offered[["price", "cost", "running_cost"]].reindex(rows["design"]).set_axis(rows.index)
    rows = rows.join(ours.combine_first(theirs))
    if np.isnan(assumed.running_cost):
        undesigned = rows[~rows["design"].isin(offered.index)]
        rows = rows.fillna({"running_cost": _like_designs(undesigned, offered)})
    return rows.assign(action="build")


def expansions(
    designs: list[Design], network: pd.DataFrame, exclusions: pd.DataFrame, assumed: Assumed
) -> pd.DataFrame:
    """More ports of like power at each public station that is busy. Their demand is what the station gains."""
    busy = network[(network["advice"] == "expand") & network["publish"]]
    offered = _table_of(designs).dropna(subset="expansion_cost").rename_axis("design").reset_index()
    rows = offered.merge(busy, "cross", suffixes=("", "_now"))
    now = rows[[f"{name}_now" for name in HARDWARE]].set_axis(HARDWARE, axis=1)
    unlike = (is_fast(rows) != is_fast(now)) | (np.abs(np.log(rows["power_kw"] / now["power_kw"])) > np.log(ALIKE))
    # A fast station's sales are those of its fast ports.
    ports = now["dc_ports"].where(now["dc_ports"] > 0, now["ports"])
    more = 1 + rows["dc_ports"].where(rows["dc_ports"] > 0, rows["ports"]) / ports
    sold = rows["actual"].clip(upper=ceiling_of(network["actual"][network["actual"] > 0].to_numpy()))
    # One station strays from the general effect by as much again as that is in doubt.
    doubt = Z * np.sqrt(2) * assumed.expansion_error
    gains = {
        name: sold * (more ** np.clip(assumed.expansion + step, 0, 1) - 1)
        for name, step in zip(ESTIMATES, (0, -doubt, doubt, 0), strict=True)
    }
    rows = rows.assign(**gains, site=rows["station_id"], cost=rows["expansion_cost"], evidence="ok", action="expand")
    rows = rows.assign(excluded=is_inside(rows, exclusions))[~unlike]
    names = ["action", "design", "station_id", *PLACE, *FIGURES, *FURTHER_COSTS, *ESTIMATES]
    return rows.reindex(columns=list(dict.fromkeys(names)))


def _priced(actions: pd.DataFrame, assumed: Assumed) -> pd.DataFrame:
    """With what a unit of demand brings in and costs. A margin is an income that is already net."""
    kwh = assumed.load_factor * rated_kw(actions) / actions["ports"] if assumed.in_hours else 1
    usual = pd.Series(np.where(is_fast(actions), assumed.fast_price, assumed.slow_price), actions.index)
    price = actions["price"].fillna(usual) * kwh
    known = price.notna() & (not np.isnan(assumed.energy_cost))
    unit_price = price.where(known, assumed.margin)
    return actions.assign(
        unit_price=unit_price,
        unit_cost=np.where(known, assumed.energy_cost * kwh, np.where(unit_price.isna(), np.nan, 0)),
        cost=actions["cost"].fillna(assumed.site_cost) + actions["extra_cost"].fillna(0),
    ).fillna({"running_cost": np.nan_to_num(assumed.running_cost), "rent": 0})


def with_terms(actions: pd.DataFrame, network: pd.DataFrame, assumed: Assumed) -> pd.DataFrame:
    """Each one's prices and capacity, its chance of use, and the custom that it shares with public stations in use.

    An overlap with a private station would tell where that is.
    """
    stations, grown = network[network["publish"] & (network["actual"] != 0)], (actions["action"] == "expand").to_numpy()
    sold = stations["actual"].fillna(network["actual"].mean())
    spot, spots = spots_of(actions)
    near = around(spots, stations.assign(demand=sold), assumed.reach_m)
    own = actions["station_id"].map(sold.set_axis(stations["station_id"])).fillna(0).to_numpy(float)
    crowding, custom = (near[0][spot] - grown).clip(0), (near[1][spot] - own).clip(0)
    return _priced(actions, assumed).assign(
        capacity=capacity(actions, hours=assumed.in_hours),
        chance_of_use=np.where(grown, 1, 1 - np.where(is_fast(actions), assumed.fast_unused, assumed.slow_unused)),
        crowding=crowding,
        shared=shared(crowding, custom, actions["demand_mean"].to_numpy()),
    )
