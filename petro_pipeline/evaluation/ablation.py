"""PETRoberta with less to go on: fewer features, or fewer of its parts."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from petro_pipeline.evaluation.cross_validation import cross_validate
from petro_pipeline.evaluation.metrics import model_scores
from petro_pipeline.models.contract import Setup
from petro_pipeline.prompts.station import station_facts
from petro_pipeline.runtime.workers import Workers

VARIANTS = {
    "numbers_only": {"inputs": "numbers"},
    "text_only": {"inputs": "text"},
    "no_quartile_words": {"quartile_words": False},
    "concat": {"fusion": "concat"},
    "conditional": {"fusion": "conditional"},
}


def subsets(features: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Every non-empty subset; past four features, each alone, each left out, and all of them."""
    count = len(features)
    sizes = range(1, count + 1) if count <= 4 else (1, count - 1, count)
    return [subset for size in sizes for subset in combinations(features, size)]


def _scores_beside(
    label: str,
    setups: dict[str, Setup],
    reference: str,
    own: pd.DataFrame,
    records: pd.DataFrame,
    checkpoints: Path,
    workers: Workers,
) -> pd.DataFrame:
    """`own` are the predictions already made by the reference's setup, which is not trained again."""
    new = {name: setup for name, setup in setups.items() if setup != setups[reference]}
    predictions = [own.assign(model=name) for name in setups if name not in new]
    predictions += [cross_validate(label, new, records, checkpoints, workers).predictions] if new else []
    return model_scores(pd.concat(predictions), reference, setups[reference].seed)


def ablate(setup: Setup, own: pd.DataFrame, records: pd.DataFrame, checkpoints: Path, workers: Workers) -> pd.DataFrame:
    setups = {"+".join(subset): replace(setup, features=subset) for subset in subsets(setup.features)}
    scores = _scores_beside("ablation", setups, "+".join(setup.features), own, records, checkpoints, workers)
    return scores.rename(columns={"model": "features"})


def vary(
    setup: Setup, own: pd.DataFrame, records: pd.DataFrame, stations: pd.DataFrame, checkpoints: Path, workers: Workers
) -> pd.DataFrame:
    """The variants, those that also read the station, and controls that can do nothing but recognise it."""
    setups = {"petroberta": setup}
    setups |= {
        name: replace(setup, settings=setup.settings.model_copy(update=change)) for name, change in VARIANTS.items()
    }
    facts = station_facts(records[["station_id"]].merge(stations, how="left")).set_axis(records.index)
    if (reading := setup.with_station(facts)) != setup:
        setups |= {"with_station": reading, "with_station_trees": replace(reading, name="trees", settings=None)}
    setups["random_number"] = control = replace(setup, features=("random_number",))
    setups["random_number_trees"] = replace(control, name="trees", settings=None)
    station = pd.factorize(records["station_id"], sort=True)[0]
    records = records.join(facts).assign(
        random_number=np.random.default_rng(setup.seed).permutation(station.max() + 1)[station] + 1.0
    )
    scores = _scores_beside("variants", setups, "petroberta", own, records, checkpoints, workers)
    return scores.rename(columns={"model": "variant"})
