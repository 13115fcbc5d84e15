"""The whole estimating procedure, tried on stations whose cells no step of it has seen.

For each hidden fold, the blend's weights come from hiding each of the other folds in turn as well.
Hiding folds a and b serves both of them, so five folds take 15 sets of models and not 25.
"""

import shutil
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from petro_pipeline.labels.classes import fit_classes
from petro_pipeline.lake.frames import is_among
from petro_pipeline.models.contract import Setup
from petro_pipeline.models.training.fitting import Fit, run_fits
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.siting import storage
from petro_pipeline.siting.blend import blend_weights
from petro_pipeline.siting.designs import completed
from petro_pipeline.siting.evidence import LEVELS, knowing
from petro_pipeline.siting.map_models import PARTS, Learned, MapParts
from petro_pipeline.siting.ranges import Ranges
from petro_pipeline.siting.scale import DemandScale
from petro_pipeline.siting.schemes import SCHEMES
from petro_pipeline.siting.station_reader import class_worth, facts_of, prepared, rounded
from petro_pipeline.study.settings import Labels

WORTH = "worth.json"
"""Beside a fold's PETRoberta: the score that each of its classes stands for."""
BLENDS = "blends.json"
FOLD, PARTS_FILE = "fold-{}", "fold-{}.safetensors"
RATED, LEVEL = "rated:", "level:"
"""Names that no layer can have."""


@dataclass(frozen=True)
class Evidence:
    sites: pd.DataFrame
    records: pd.DataFrame
    """Those that are compared."""
    station_records: pd.DataFrame
    """The station features of the same records, row for row."""

    @classmethod
    def of(cls, sites: pd.DataFrame, records: pd.DataFrame, station_days: pd.DataFrame) -> Evidence:
        records = records[records["compared"]].reset_index(drop=True)
        return cls(sites, records, records[["station_id", "day"]].merge(station_days, how="left"))


def _relabelled(evidence: Evidence, seen: pd.Series, labels: Labels, setup: Setup) -> pd.DataFrame:
    """The seen stations' records, in classes found without the hidden ones."""
    rows = is_among(evidence.records["station_id"], seen)
    measured = evidence.station_records[rows].reset_index(drop=True)
    try:
        classes = fit_classes(measured, labels, setup.classes, setup.seed).assign(measured)
    except PetroError:
        # Too few different records are left to make the classes, so there is nothing to learn.
        classes = np.ones(len(measured), int)
    return evidence.records[rows].assign(**{"class": classes})


@dataclass(frozen=True)
class Hiding:
    """What was estimated for some hidden stations."""

    parts: dict[str, pd.DataFrame]
    """[stations, PARTS] at each level of knowledge."""
    facts: pd.DataFrame
    """Their completed hardware, `new_operator`, and `real`: their demand on the scale."""
    scale: DemandScale


def _without(
    evidence: Evidence, setup: Setup, labels: Labels, folder: Path, *, scheme: str, hiding: tuple[int, ...]
) -> tuple[Hiding, Fit]:
    """The map's parts as fitted without these folds, and the PETRoberta that is to be."""
    sites, is_hidden = evidence.sites, evidence.sites[SCHEMES[scheme]].isin(hiding)
    seen, hidden, levels = sites[~is_hidden], sites[is_hidden], LEVELS if len(hiding) == 1 else ("all",)
    known = pd.concat([knowing(sites, each)[is_hidden].assign(**{LEVEL: each}) for each in levels], ignore_index=True)
    parts, keep = MapParts(seen).fit(setup.seed), scheme == "cells" and len(hiding) == 1
    if keep:
        storage.save(Learned, parts.learned, folder / PARTS_FILE.format(*hiding))
    estimates = dict(zip(levels, np.split(parts.predict(parts.view(known)), len(levels)), strict=True))
    real = parts.scale.score(hidden["demand"].to_numpy())
    found = Hiding(
        {level: pd.DataFrame(values, hidden.index, PARTS[1:]) for level, values in estimates.items()},
        completed(hidden, seen).assign(new_operator=parts.is_new_operator(hidden), real=real),
        parts.scale,
    )
    reader, rows = prepared(setup, _relabelled(evidence, seen["station_id"], labels, setup), seen)
    test = rounded(evidence.records, setup.features).merge(facts_of(known, seen).join(known[["station_id", LEVEL]]))
    return found, Fit("-".join(map(str, [scheme, *hiding])), reader, rows, test, True, keep)


def _hide(
    evidence: Evidence, scheme: str, setup: Setup, labels: Labels, folder: Path, checkpoints: Path, workers: Workers
) -> dict[tuple[int, ...], Hiding]:
    """Each fold, and each pair of them."""
    sites, folds = evidence.sites, sorted(set(evidence.sites[SCHEMES[scheme]]))
    hidings = [*combinations(folds, 1), *combinations(folds, 2)]
    pieces = [partial(_without, scheme=scheme, hiding=hiding) for hiding in hidings]
    made = workers.map(f"hiding {scheme}: map models", pieces, evidence, setup, labels, folder)
    found, fits = (dict(zip(hidings, each, strict=True)) for each in zip(*made, strict=True))
    classed = run_fits(f"hiding {scheme}: PETRoberta", list(fits.values()), checkpoints, workers)
    for (hiding, fit), fitted in zip(fits.items(), classed, strict=True):
        scores = pd.Series(found[hiding].scale.score(sites["demand"].to_numpy()), sites["station_id"])
        worth = class_worth(fit.rows, scores, setup.classes)
        rated = fit.test.assign(**{RATED: fitted.probabilities @ worth}).groupby([LEVEL, "station_id"])[RATED].mean()
        for level, parts in found[hiding].parts.items():
            parts.insert(0, PARTS[0], sites["station_id"][parts.index].map(rated[level]))
        if fit.keep:
            shutil.copytree(fitted.model, folder / FOLD.format(*hiding))
            disk.write_json(folder / FOLD.format(*hiding) / WORTH, worth.tolist())
    return found


def _judged(hidden: pd.DataFrame, outer: Hiding, inner: pd.DataFrame, weights: np.ndarray) -> pd.DataFrame:
    """`inner` are the estimates and facts of the other folds' stations, made without this fold too."""
    scores, facts, scale = (
        {level: parts.to_numpy() @ weights for level, parts in outer.parts.items()},
        outer.facts,
        outer.scale,
    )
    known = inner[list(PARTS)].to_numpy() @ weights
    ranges = Ranges.fit(inner, known, inner["new_operator"].to_numpy(), inner["real"].to_numpy() - known, scale)
    result = hidden[["station_id", "cell_id", "like"]].assign(
        actual=hidden["demand"],
        score=scores["all"],
        error=facts["real"] - scores["all"],
        size_factor=(1e-9 + scale.demand(scores["hardware"])) / (1e-9 + scale.demand(scores["place"])),
        established=scale.demand(scores["established"]),
        new_operator=facts["new_operator"],
        **{f"score_{level}": values for level, values in scores.items() if level not in ("all", "established")},
    )
    for part in PARTS:
        others = [name for name in PARTS if name != part]
        result[f"part_{part}"] = outer.parts["all"][part]
        result[f"without_{part}"] = outer.parts["all"][others] @ blend_weights(inner[others], inner["real"])
    return result.join(ranges(facts, scores["all"], facts["new_operator"].to_numpy()))


def _estimate_scheme(
    sites: pd.DataFrame, scheme: str, hidings: dict[tuple[int, ...], Hiding], folder: Path
) -> pd.DataFrame:
    fold, results, blends = sites[SCHEMES[scheme]], [], {}
    estimates = {hiding: each.parts["all"].join(each.facts) for hiding, each in hidings.items()}
    for own in sorted(set(fold)):
        pairs = (rows for hiding, rows in estimates.items() if len(hiding) == 2 and own in hiding)
        inner = pd.concat(rows[fold[rows.index] != own] for rows in pairs)
        weights = blends[FOLD.format(own)] = blend_weights(inner[list(PARTS)], inner["real"])
        results.append(_judged(sites[fold == own], hidings[own,], inner, weights).assign(scheme=scheme, fold=own))
    if scheme == "cells":
        once = pd.concat(rows for hiding, rows in estimates.items() if len(hiding) == 1)
        blends["all"] = blend_weights(once[list(PARTS)], once["real"])
        disk.write_json(folder / BLENDS, {name: weights.tolist() for name, weights in blends.items()})
    return pd.concat(results)


def hold_out(
    evidence: Evidence, setup: Setup, labels: Labels, folder: Path, checkpoints: Path, workers: Workers
) -> pd.DataFrame:
    """Also leaves in `folder` each fold's PETRoberta and other parts, and the blends' weights."""
    return pd.concat(
        _estimate_scheme(
            evidence.sites, scheme, _hide(evidence, scheme, setup, labels, folder, checkpoints, workers), folder
        )
        for scheme in SCHEMES
    )
