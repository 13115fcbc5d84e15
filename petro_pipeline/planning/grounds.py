"""Why each chosen action should do as it is said to, and which stations to hold it against."""

from dataclasses import replace

import pandas as pd

from petro_pipeline.siting.designs import by_name, on_offer, with_design
from petro_pipeline.siting.rating import Rater
from petro_pipeline.siting.resemblance import most_similar
from petro_pipeline.siting.surroundings import surroundings
from petro_pipeline.study.settings import Design


def _of_builds(builds: pd.DataFrame, rater: Rater, candidates: pd.DataFrame, designs: list[Design]) -> pd.DataFrame:
    told = candidates.set_index("candidate_id").reindex(builds["candidate_id"]).set_axis(builds.index)
    places = builds[["cell_id", "lon", "lat"]].join(told.drop(columns=["cell_id", "lon", "lat"]))
    rater = replace(rater, sites=not candidates.empty)
    places = places.join(surroundings(rater.region, places, sites=rater.sites))
    offered = by_name(on_offer(designs, rater.estimator.sites))
    designed = (
        with_design(rows, offered[name]) if name in offered else rows for name, rows in places.groupby(builds["design"])
    )
    return rater.grounds(pd.concat(designed), builds["demand"])


def _of_expansions(grown: pd.DataFrame, rater: Rater, network: pd.DataFrame) -> pd.DataFrame:
    stations = grown[["station_id"]].merge(network, how="left").set_axis(grown.index)
    stations = stations.join(surroundings(rater.region, stations, sites=True))
    return most_similar(rater.estimator.parts(), stations, rater.estimator.workers).assign(reasons=stations["why"])


def grounds(
    plan: pd.DataFrame, rater: Rater, candidates: pd.DataFrame, network: pd.DataFrame, designs: list[Design]
) -> pd.DataFrame:
    """An action that has no estimate has none."""
    builds, grown = (plan[(plan["action"] == action) & plan["demand"].notna()] for action in ("build", "expand"))
    found = [_of_builds(builds, rater, candidates, designs)] if len(builds) else []
    found += [_of_expansions(grown, rater, network)] if len(grown) else []
    return plan[["order"]].join(pd.concat(found)) if found else plan[["order"]]
