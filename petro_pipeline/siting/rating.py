"""Rates cells and candidates, for the typical station and for each design."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from petro_pipeline.geo.place_names import place_names
from petro_pipeline.geo.polygons import is_inside
from petro_pipeline.lake.frames import is_among
from petro_pipeline.lake.version import Version
from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.siting.designs import HARDWARE, OWN, TRADE, Told, by_name, with_design
from petro_pipeline.siting.estimator import Estimator
from petro_pipeline.siting.map_models import wide_columns
from petro_pipeline.siting.ramp import YEAR, at_age
from petro_pipeline.siting.region import REGION, Region
from petro_pipeline.siting.resemblance import is_unlike, most_similar
from petro_pipeline.siting.surroundings import base_days

LEARNED = ("ramp", *REGION, "station_sites", "station_records", "demand_model", "holdout", "rating_model")
"""The tables of the stored fit."""
MOST_EXPLAINED = 20_000
"""Of the cells, the best so many get reasons. Every candidate does."""
NEARLY_ALL = 0.8
OF_THE_SITE = ("cell_id", "lon", "lat", "evidence", "excluded")


@dataclass(frozen=True)
class Rater:
    region: Region
    estimator: Estimator
    ramp: pd.DataFrame
    sites: bool
    """Whether the places are at exact positions, or are whole cells."""

    @classmethod
    def read(cls, tables: dict[str, Version], encoder: EncoderFiles | None, workers: Workers, *, sites: bool) -> Rater:
        stations, records, ramp = (tables[name].frame() for name in ("station_sites", "station_records", "ramp"))
        folders = tables["demand_model"].folder, tables["holdout"].folder, tables["rating_model"].folder
        return cls(Region.read(tables), Estimator(stations, records, *folders, encoder, workers), ramp, sites)

    def _with_first_year(self, found: pd.DataFrame) -> pd.DataFrame:
        young = at_age(found, self.ramp, np.full((1, YEAR), 1 / YEAR))
        return found.join(young.rename(columns=lambda name: name.replace("demand", "first_year")))

    def _can_be_rated(self, places: pd.DataFrame, days: pd.DataFrame) -> pd.Series:
        """Not where there is no base feature, if the estimate has hardly met a station without one."""
        features, records = days.columns.drop(["place", "cell_id"]), self.estimator.records
        met = records[features].notna().any(axis=1).groupby(records["station_id"]).any().mean() <= NEARLY_ALL
        has_one = places.index.isin(days.dropna(subset=features, how="all")["place"])
        return is_among(places["cell_id"], self.estimator.sites.query("publish")["cell_id"]) | has_one | met

    def rate(self, places: pd.DataFrame, exclusions: pd.DataFrame, named: pd.DataFrame) -> pd.DataFrame:
        """`places` have their surroundings. One that cannot be rated is still listed."""
        days, result = base_days(self.region, places, sites=self.sites), places.assign(evidence="no_data")
        if len(known := places[self._can_be_rated(places, days)]):
            found = self._with_first_year(self.estimator.estimate(known, days, sites=self.sites))
            found = found.sort_values(["demand", "score"], ascending=False, kind="stable")
            unlike = is_unlike(parts := self.estimator.parts(), known, self.estimator.workers)[found.index]
            best = found.index if self.sites else unlike.sort_values(kind="stable").index[:MOST_EXPLAINED]
            found = found.join(most_similar(parts, known, self.estimator.workers)).assign(
                rank=range(1, len(found) + 1),
                reasons=self.estimator.explain(known.loc[best], found["demand"], sites=self.sites),
                evidence=np.where(unlike | found["never_built"], "unlike", "ok"),
            )
            result = (
                places.drop(columns=[*HARDWARE, *wide_columns(places)], errors="ignore")
                .join(found)
                .fillna({"evidence": "no_data"})
            )
        # A cell is excluded when its centre is, as that is the point which a portfolio would propose.
        return result.assign(excluded=is_inside(places, exclusions), place_name=place_names(places, named))

    def rate_designs(self, places: pd.DataFrame, rated: pd.DataFrame, designs: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """A design at a time, in the order of their names. One that gives its own ports is that one design.

        `rated` is what `rate` gave for the same places. Of cells, only the columns in OF_THE_SITE are needed.
        """
        own = places.reindex(columns=["ports"])["ports"].notna()
        rated = rated.assign(site=rated["candidate_id" if self.sites else "cell_id"])
        theirs = {OWN: rated[own].join(places[TRADE]).assign(design=OWN, rank=np.nan)} if own.any() else {}
        places, rated = (
            places[~own],
            rated.loc[~own, rated.columns.intersection(["site", "candidate_id", *OF_THE_SITE])],
        )
        days, known = base_days(self.region, places, sites=self.sites), places[rated["evidence"] != "no_data"]
        if self.sites and len(known):
            # What a candidate says of its own hardware has no bearing on another design there.
            unlike = is_unlike(self.estimator.parts(), known, self.estimator.workers)
            rated = rated.assign(evidence=unlike.map({True: "unlike", False: "ok"})).fillna({"evidence": "no_data"})
        offered = by_name(designs.reindex(columns=["design", *HARDWARE, *TRADE]).sort_values("design"))
        estimates = self.estimator.estimate_designs(known, days, [*offered.values()], sites=self.sites)
        for name in sorted({*offered, *theirs}):
            results = [theirs[name]] if name in theirs else []
            if name in offered:
                result = rated.assign(design=name)
                results.append(self._as_design(result, next(estimates), known, offered[name]) if len(known) else result)
            yield pd.concat(results)

    def _as_design(self, rated: pd.DataFrame, found: pd.DataFrame, places: pd.DataFrame, design: Told) -> pd.DataFrame:
        found = self._with_first_year(found).join(with_design(places, design).reindex(columns=TRADE))
        result = rated.join(found.assign(rank=found["demand"].rank(method="first", ascending=False)))
        result.loc[found.index[found["never_built"]], "evidence"] = "unlike"
        return result

    def grounds(self, places: pd.DataFrame, demand: pd.Series) -> pd.DataFrame:
        """The reasons and the most similar stations, for places that have their design and its estimate."""
        reasons = self.estimator.explain(places, demand, sites=self.sites)
        return most_similar(self.estimator.parts(), places, self.estimator.workers).assign(reasons=reasons)
