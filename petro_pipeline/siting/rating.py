"""Rates cells and candidates, for the typical station and for each design."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from petro_pipeline.geo.polygons import is_inside
from petro_pipeline.siting.designs import HARDWARE, OWN, TRADE
from petro_pipeline.siting.estimator import EVERY_STATION, Estimator
from petro_pipeline.siting.explanation import resemblance
from petro_pipeline.siting.ramp import YEAR, at_age
from petro_pipeline.siting.surroundings import Region, base_days

MOST_EXPLAINED = 20_000
"""Of the cells, the best so many get reasons. Every candidate does."""
NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Rater:
    region: Region
    estimator: Estimator
    ramp: pd.DataFrame
    sites: bool
    """Whether the places are at exact positions, or are whole cells."""

    def _estimate(self, places: pd.DataFrame, days: pd.DataFrame) -> pd.DataFrame:
        found = self.estimator.estimate(places, days, sites=self.sites)
        young = at_age(found, self.ramp, np.full((1, YEAR), 1 / YEAR))
        return found.join(young.rename(columns=lambda name: name.replace("demand", "first_year")))

    def _can_be_rated(self, places: pd.DataFrame, days: pd.DataFrame) -> pd.Series:
        """Not where there is no base feature, if the estimate has hardly met a station without one."""
        features, records = days.columns.drop(["place", "cell_id", "day"]), self.estimator.records
        met = records[features].notna().any(axis=1).groupby(records["station_id"]).any().mean() <= NEARLY_ALL
        has_one = places.index.isin(days.dropna(subset=features, how="all")["place"])
        return places["cell_id"].isin(self.estimator.sites.query("publish")["cell_id"]) | has_one | met

    def rate(self, places: pd.DataFrame, exclusions: pd.DataFrame) -> pd.DataFrame:
        """`places` have their surroundings. One that cannot be rated is still listed."""
        days, result = base_days(self.region, places, sites=self.sites), places.assign(evidence="no_data")
        if len(known := places[self._can_be_rated(places, days)]):
            found = self._estimate(known, days).sort_values(["demand", "score"], ascending=False, kind="stable")
            found = found.join(resemblance(self.estimator.parts(EVERY_STATION), known))
            best = found if self.sites else found.sort_values("unlike", kind="stable")[:MOST_EXPLAINED]
            found = found.assign(
                rank=range(1, len(found) + 1),
                reasons=self.estimator.explain(known, best),
                evidence=np.where(found["unlike"] | found["never_built"], "unlike", "ok"),
            )
            result = places.drop(columns=HARDWARE, errors="ignore").join(found).fillna({"evidence": "no_data"})
        # A cell is excluded when its centre is, as that is the point which a portfolio would propose.
        return result.assign(excluded=is_inside(places, exclusions))

    def rate_designs(self, places: pd.DataFrame, rated: pd.DataFrame, designs: pd.DataFrame) -> pd.DataFrame:
        """`rated` is what `rate` gave for the same places. One that gives its own ports is that one design."""
        own = places.reindex(columns=["ports"])["ports"].notna()
        results = [rated[own].join(places[TRADE]).assign(design=OWN, rank=np.nan)] if own.any() else []
        places, rated = (
            places[~own],
            rated.loc[
                ~own, rated.columns.intersection(["candidate_id", "cell_id", "lon", "lat", "evidence", "excluded"])
            ],
        )
        days, known = base_days(self.region, places, sites=self.sites), places[rated["evidence"] != "no_data"]
        if self.sites and len(known):
            # What a candidate says of its own hardware has no bearing on another design there.
            unlike = resemblance(self.estimator.parts(EVERY_STATION), known)["unlike"]
            rated = rated.assign(evidence=unlike.map({True: "unlike", False: "ok"})).fillna({"evidence": "no_data"})
        for design in designs.reindex(columns=["design", *HARDWARE, *TRADE]).to_dict("records"):
            # A candidate's own operator or price holds where the design names none.
            told = known.assign(
                **{name: value for name, value in design.items() if pd.notna(value) or name not in TRADE}
            )
            result = rated.assign(design=design["design"])
            if len(known):
                found = self._estimate(told, days).join(told.reindex(columns=TRADE))
                result = result.join(found.assign(rank=found["demand"].rank(method="first", ascending=False)))
                result.loc[found.index[found["never_built"]], "evidence"] = "unlike"
            results.append(result)
        scores = pd.concat(results, ignore_index=True)
        return scores.assign(site=scores["candidate_id" if self.sites else "cell_id"])
