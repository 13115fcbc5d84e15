"""Why a site has its estimate: the facts that set it apart from the usual station's, each with what it changes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from petro_pipeline.siting.designs import HARDWARE, completed, each_in_words, in_words
from petro_pipeline.siting.map_models import MapParts
from petro_pipeline.siting.region import TRAFFIC
from petro_pipeline.siting.surroundings import KINDS
from petro_pipeline.siting.terms import View
from petro_pipeline.study.source_settings import ATTRIBUTE

MOST_GROUPS = 8
REASONS = 3
UNUSUAL = 0.25
"""In standard deviations among the stations. A fact that is nearer their average explains nothing to a reader."""
SLIGHT = 0.02
"""A change of demand by less than this share is not worth a mention."""
OF_THE_AREA = r"\d m$|by area$"
NOTHING = "nothing sets it apart from the usual station"
Fact = tuple[np.ndarray, np.ndarray]
"""For each place, an effect on its score and the words for it."""


def _plain(name: str) -> str:
    return name.removeprefix(ATTRIBUTE).replace("_", " ").replace(";", ",")


def _low_and_high(column: str) -> tuple[str, str]:
    group, _, detail = column.partition(":")
    if detail == "nearest":
        return "a charger in another cell is close", "the nearest charger in another cell is far"
    if detail in ("layer", ""):
        return f"{_plain(group)}: lower than usual", f"{_plain(group)}: higher than usual"
    if group == "other chargers":
        return "fewer chargers within 3 km than usual", "more chargers within 3 km than usual"
    if group not in (*KINDS, *TRAFFIC.values()) and not group.endswith(("roads", "of interest")):
        group = f"'{group}' places"
    fewer = "fewer" if group.endswith(("s", "of interest")) else "less"
    return f"{fewer} {_plain(group)} nearby than usual", f"more {_plain(group)} nearby than usual"


def _either(is_high: np.ndarray, low: str, high: str) -> np.ndarray:
    return np.array([low, high], object)[is_high.astype(int)]


@dataclass(frozen=True)
class Facts:
    parts: MapParts
    weights: np.ndarray
    """Of the nearby stations, the trees and the process."""
    places: pd.DataFrame

    @cached_property
    def view(self) -> View:
        return self.parts.view(self.places)

    @cached_property
    def by_trees(self) -> np.ndarray:
        return self.parts.by_trees(self.view)

    @cached_property
    def of_the_place(self) -> dict[str, np.ndarray]:
        return self.parts.learned.process.of_the_place(self.view)

    def of_the_surroundings(self) -> Iterator[Fact]:
        view, learned, columns = self.view, self.parts.learned, pd.Series(self.parts.columns)
        group, by_process = columns.str.partition(":")[0], learned.process.of_numbers(view)
        importance = pd.Series(learned.forest.importance[: len(group)]).groupby(group).sum()
        for name in importance.nlargest(MOST_GROUPS).index:
            level, effect = view.numbers[:, group == name].mean(axis=1), np.zeros(len(view.at))
            if (unusual := np.abs(level) > UNUSUAL).any():
                usual = view.rows(unusual).without((group == name).to_numpy())
                effect[unusual] = self.weights[1:] @ [
                    self.by_trees[unusual] - self.parts.by_trees(usual),
                    by_process[unusual] - learned.process.of_numbers(usual),
                ]
            yield effect, _either(level > 0, *_low_and_high(columns[group == name].iloc[0]))

    def of_the_area(self) -> Iterator[Fact]:
        """Only where the models agree with what a reader would see at the nearest stations."""
        view, nearby = self.view, self.view.nearby[:, 1]
        by_trees = self.by_trees - self.parts.by_trees(replace(view, nearby=np.zeros_like(view.nearby)))
        by_process = self.parts.learned.process.effects(view, self.of_the_place).filter(regex=OF_THE_AREA).sum(axis=1)
        effect = self.weights @ [nearby, by_trees, by_process]
        words = (f"stations in the area do {how} for their design" for how in ("poorly", "well"))
        yield effect * (effect * nearby > 0), _either(nearby > 0, *words)

    def _hardware(self) -> np.ndarray:
        stations = self.parts.stations
        typical = in_words(completed(pd.DataFrame(index=[0]), stations).iloc[0])
        return (each_in_words(completed(self.places, stations)) + f" in place of the typical {typical}").to_numpy(
            object
        )

    def of_the_station(self) -> Iterator[Fact]:
        facts = [HARDWARE, ["price"], *([name] for name in self.parts.texts)]
        facts = [names for names in facts if self.places.reindex(columns=names).notna().any(axis=None)]
        estimates = self.parts.predict(self.view, self.of_the_place) if facts else None
        for names in facts:
            untold = self.parts.view(self.places.drop(columns=names, errors="ignore"), self.view)
            effect = (estimates - self.parts.predict(untold, self.of_the_place)) @ self.weights
            if names == HARDWARE:
                yield effect, self._hardware()
            elif names == ["price"]:
                yield (
                    effect,
                    _either(self.view.price[:, 0] > 0, "a lower price than usual", "a higher price than usual"),
                )
            else:
                like = "such a name" if names == ["name"] else f"its {_plain(names[0])}"
                yield effect, _either(effect > 0, f"stations with {like} do poorly", f"stations with {like} do well")


def reasons(parts: MapParts, weights: np.ndarray, places: pd.DataFrame, demand: np.ndarray) -> np.ndarray:
    """A fact's share is how much more or less `demand` is than it would be with that fact at the stations' average."""
    facts = Facts(parts, weights[1:], places)
    effects, phrases = map(
        np.column_stack, zip(*facts.of_the_surroundings(), *facts.of_the_area(), *facts.of_the_station(), strict=True)
    )
    scores = parts.scale.score(demand)[:, None]
    ratios = (parts.scale.demand(scores) + 1e-9) / (parts.scale.demand(scores - effects) + 1e-9)
    strongest = np.argsort(-np.abs(np.log(ratios)), axis=1, kind="stable")[:, :REASONS]
    words, changes = (np.take_along_axis(each, strongest, axis=1).tolist() for each in (phrases, ratios - 1))
    said = [
        "; ".join(f"{text} ({change:+.0%})" for text, change in zip(*own, strict=True) if abs(change) >= SLIGHT)
        or NOTHING
        for own in zip(words, changes, strict=True)
    ]
    return np.array(said, object) + np.where(parts.is_new_operator(places), "; its operator is new to the network", "")
