"""Any place's estimate and business case, from what a run has stored."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from petro_pipeline.geo.distance import nearest
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.tables import TABLES
from petro_pipeline.lake.tables.planning import RETURNS
from petro_pipeline.lake.version import Version, slot
from petro_pipeline.models.encoder.used import encoder_used
from petro_pipeline.planning.actions import costed, with_terms
from petro_pipeline.planning.assumptions import Assumed
from petro_pipeline.planning.cases import business_cases
from petro_pipeline.planning.wanted import as_wanted
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.siting.designs import Offered, by_name, on_offer, word_columns
from petro_pipeline.siting.rating import LEARNED, Rater
from petro_pipeline.siting.surroundings import surroundings
from petro_pipeline.study.settings import Design

FIRST = ["candidate_id", "name", "place_name", "lon", "lat", "design", "ports", "dc_ports", "power_kw", "evidence"]
MONEY = ["cost", "running_cost", *(column.name for column in RETURNS), "break_even", "npv_if_all_new"]
OUTSIDE = "outside"


def _made_from(store: Store, version: Version, names: tuple[str, ...]) -> dict[str, Version]:
    """These belong together, even where a later run has replaced some of them and stopped."""
    used, quarter = version.record["input_versions"], version.quarter
    tables = {name: store.read(store.folder_of(name, quarter, used[slot(name, quarter)])) for name in names}
    for each in tables.values():
        each.verify()
    return tables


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
    def read(cls, store: Store, ratings: Version, designs: list[Design]) -> Appraiser:
        """`designs` are the study file's, which count only if none are stored with business cases."""
        tables = _made_from(store, ratings, (*LEARNED, "exclusions", "named_places"))
        encoder = encoder_used(ratings.recipe["encoder"], tables["rating_model"].folder)
        rater, terms = Rater.read(tables, encoder, Workers(), sites=True), None
        cases = store.current("business_cases", ratings.quarter)
        if cases and ratings.is_as_taken(cases.recipe["inputs"][ratings.slot]):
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

    @cached_property
    def offered(self) -> Offered:
        return by_name(on_offer(self.designs, self.rater.estimator.sites))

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
        actions = with_terms(costed(rows, self.designs, quotes, terms.assumed), terms.network, terms.assumed)
        return business_cases(actions, terms.assumed, terms.seed, Workers()).reindex(columns=MONEY)

    def _scores(self, places: pd.DataFrame) -> pd.DataFrame:
        scores = self.rater.rate(places, self.exclusions, self.named)
        if self.terms and self.verdict["skill"] != "none" and (scores["evidence"] != "no_data").any():
            return scores.drop(columns=MONEY, errors="ignore").join(self._cases(scores, places, self.terms))
        return scores

    def _say_what_is_unknown(self, asked: pd.DataFrame) -> None:
        stations = self.rater.estimator.sites
        if unknown := [name for name in ("ports", "power_kw") if asked[name].count() and not stations[name].count()]:
            progress.say(f"The study's stations give no {' or '.join(unknown)}, so that has no effect on the estimate.")

    def _with_neighbours(self, rated: pd.DataFrame) -> pd.DataFrame:
        public = self.rater.region.stations.query("publish").set_index("station_id")
        names = {f"similar_{n}_name": rated[f"similar_{n}"].map(public["name"].to_dict()) for n in (1, 2, 3)}
        held = rated["cell_id"].map(public["cell_id"].value_counts()).fillna(0).astype(int)
        return rated.assign(**names, stations_in_cell=held)

    def rate(self, places: pd.DataFrame, names: Iterable[Any], **hardware: Any) -> pd.DataFrame:
        """Every place with the first design named, and so on. `places` are as candidates; `rank` is within a design."""
        region, copies = self.rater.region, as_wanted(places, self.offered, names, **hardware)
        asked, inside = pd.concat(copies), region.covers(places["cell_id"])
        self._say_what_is_unknown(asked)
        if not inside.all():
            self._say_where(places[~inside], len(places))
        if inside.any():
            around = surroundings(region, places[inside], sites=True)
            asked = pd.concat(each.join(around) for each in copies)
        asked, inside = asked.reset_index(drop=True), np.tile(inside, len(copies))
        rated = [asked[~inside].assign(evidence=OUTSIDE), *([self._scores(asked[inside])] if inside.any() else [])]
        result = pd.concat(rated).sort_index()
        columns = [
            *FIRST,
            *(each.name for each in TABLES["candidate_scores"].own_columns),
            *result.filter(like="p_class_"),
        ]
        result = self._with_neighbours(result.reindex(columns=[*dict.fromkeys(columns), *MONEY]))
        rank = result["rank"].groupby(np.repeat(range(len(copies)), len(places))).rank()
        return result.assign(rank=rank, quarter=self.quarter, unit=self.verdict["unit"], verdict=self.verdict["skill"])
