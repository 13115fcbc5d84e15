"""Any place's estimate and business case, from what a run has stored."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from petro_pipeline.geo.distance import nearest
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.tables import TABLES
from petro_pipeline.lake.tables.planning import RETURNS
from petro_pipeline.lake.version import Version, slot
from petro_pipeline.models.encoder.used import encoder_used
from petro_pipeline.planning.actions import TYPICAL, costed, with_terms
from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.planning.cases import business_cases
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.siting.designs import OWN, on_offer, with_design, word_columns
from petro_pipeline.siting.rating import LEARNED, Rater
from petro_pipeline.siting.surroundings import surroundings
from petro_pipeline.study.settings import Design

FIRST = ["candidate_id", "name", "place_name", "lon", "lat", "design", "ports", "dc_ports", "power_kw", "evidence"]
MONEY = ["cost", "running_cost", *(column.name for column in RETURNS), "break_even", "npv_if_all_new"]
OUTSIDE = "outside"
AS_GIVEN = {"design": TYPICAL}
"""Whatever a place does not say of its station is the typical one's."""


def _made_from(store: Store, version: Version, names: tuple[str, ...]) -> dict[str, Version]:
    """These belong together, even where a later run has replaced some of them and stopped."""
    used, quarter = version.record["input_versions"], version.quarter
    tables = {name: store.read(store.folder_of(name, quarter, used[slot(name, quarter)])) for name in names}
    for each in tables.values():
        each.verify()
    return tables


def _designed(places: pd.DataFrame, own: pd.Series, design: dict[Any, Any]) -> pd.DataFrame:
    """A place that gives its `own` ports keeps them, as in a run."""
    others = places[~own] if design == AS_GIVEN else with_design(places[~own], design)
    return pd.concat([places[own].assign(design=OWN), others.assign(design=design["design"])]).sort_index()


@dataclass(frozen=True)
class Terms:
    """What a business case needs beside the estimate."""

    assumed: Assumed
    network: pd.DataFrame
    seed: int


@dataclass(frozen=True)
class Appraiser:
    rater: Rater
    exclusions: pd.DataFrame
    named: pd.DataFrame
    verdict: pd.Series
    quarter: str
    designs: list[Design]
    terms: Terms | None
    """None where the run stopped before its business cases."""

    @classmethod
    def read(cls, store: Store, ratings: Version, designs: list[Design]) -> "Appraiser":
        """`designs` are the study file's, which count only if none are stored with business cases."""
        tables = _made_from(store, ratings, (*LEARNED, "exclusions", "named_places"))
        encoder = encoder_used(ratings.recipe["encoder"], tables["rating_model"].folder)
        rater, terms = Rater.read(tables, encoder, Workers(), sites=True), None
        cases = store.current("business_cases", ratings.quarter)
        if cases and cases.recipe["inputs"][ratings.slot] == ratings.content:
            tables |= _made_from(store, cases, ("assumptions", "network"))
            settings, assumed = cases.recipe["settings"], Assumed.read(tables["assumptions"].frame())
            designs = [Design(**each) for each in settings["designs"]]
            terms = Terms(assumed, tables["network"].frame(), settings["seed"])
        if not (verdict := store.current("verdict", ratings.quarter)):
            raise PetroError(
                f"{ratings.quarter} has lost its verdict, without which nothing is rated. Use `petro run`."
            )
        verdict.verify()
        exclusions, named = tables["exclusions"].frame(), tables["named_places"].frame()
        return cls(rater, exclusions, named, verdict.frame().iloc[0], ratings.quarter, designs, terms)

    @property
    def attributes(self) -> list[str]:
        return word_columns(self.rater.estimator.sites)[1:]

    @property
    def offered(self) -> dict[str, dict[Any, Any]]:
        return {each["design"]: each for each in on_offer(self.designs, self.rater.estimator.sites).to_dict("records")}

    def design_named(self, name: str) -> dict[Any, Any]:
        for known, design in ({TYPICAL: AS_GIVEN} | self.offered).items():
            if known.casefold() == name.strip().casefold():
                return design
        raise PetroError(f"The study has no design '{name}'. It has: {'; '.join(self.offered)}.")

    def _say_where(self, outside: pd.DataFrame, asked: int) -> None:
        area, first = self.rater.region.area, outside[:1]
        (metres,), _ = nearest(first, area)
        swapped = self.rater.region.covers(self.rater.region.grid.cell_ids(first["lat"], first["lon"].clip(-90, 90)))[0]
        which = f"{len(outside):,} of the {asked:,} places lie outside the study's area, and are not rated. The first"
        progress.say(
            f"{which if asked > 1 else 'The place'}, at longitude {first['lon'].item():g} and latitude "
            f"{first['lat'].item():g}, is {metres / 1000:,.1f} km from the nearest cell that the study covers. "
            + (
                "Its longitude and latitude seem to be swapped."
                if swapped
                else "List it under [candidates] and run again to have it rated, if your data reaches there."
            )
        )

    def _cases(self, scores: pd.DataFrame, places: pd.DataFrame, terms: Terms) -> pd.DataFrame:
        # The ids that were given may repeat.
        rows, quotes = scores.assign(site=scores.index), places.assign(candidate_id=places.index)
        actions = with_terms(
            costed(rows, self.designs, quotes, terms.assumed).assign(station_id=None), terms.network, terms.assumed
        )
        return business_cases(actions, terms.assumed, terms.seed, Workers()).reindex(columns=MONEY)

    def _scores(self, places: pd.DataFrame) -> pd.DataFrame:
        scores = self.rater.rate(places, self.exclusions, self.named)
        if self.terms and self.verdict["skill"] != "none" and (scores["evidence"] != "no_data").any():
            return scores.drop(columns=MONEY, errors="ignore").join(self._cases(scores, places, self.terms))
        return scores

    def rate(self, places: pd.DataFrame, designs: list[dict[Any, Any]]) -> pd.DataFrame:
        """Every place with the first design, and so on. `places` are as candidates, and `rank` is within a design."""
        region, own = self.rater.region, places["ports"].notna()
        if not (inside := region.covers(places["cell_id"])).all():
            self._say_where(places[~inside], len(places))
        if own.any() and designs != [AS_GIVEN]:
            progress.say(f"Places that give their own ports, and are rated with those: {own.sum():,}.")
        if inside.any():
            places = places.join(surroundings(region, places[inside], sites=True))
        asked = pd.concat((_designed(places, own, each) for each in designs), ignore_index=True)
        inside = np.tile(inside, len(designs))
        rated = [asked[~inside].assign(evidence=OUTSIDE), *([self._scores(asked[inside])] if inside.any() else [])]
        stored, result = (
            [column.name for column in TABLES["candidate_scores"].own_columns],
            pd.concat(rated).sort_index(),
        )
        result = result.reindex(
            columns=list(dict.fromkeys([*FIRST, *stored, *result.filter(regex="^p_class_"), *MONEY]))
        )
        rank = result["rank"].groupby(np.repeat(range(len(designs)), len(places))).rank()
        return result.assign(rank=rank, quarter=self.quarter, unit=self.verdict["unit"], verdict=self.verdict["skill"])
