"""The paper's study: an asset for each model, the tables that gather them, and the ablation."""

from functools import partial
from typing import Any

import dagster as dg
import pandas as pd

from petro_pipeline.evaluation import metrics
from petro_pipeline.evaluation.ablation import ablate, vary
from petro_pipeline.evaluation.cross_validation import FOLDS, cross_validate, setup_of
from petro_pipeline.evaluation.records import join_records, sampled, with_folds
from petro_pipeline.features.base_features import base_features
from petro_pipeline.lake.tables.models import predictions_table
from petro_pipeline.lake.version import Version, data_files
from petro_pipeline.lake.writing import Rows
from petro_pipeline.models.registry import MODELS, PLANNERS_MODELS, Entry
from petro_pipeline.orchestration.checks import declared
from petro_pipeline.orchestration.reuse import Work, unless_stored
from petro_pipeline.orchestration.session import EARLY, PLANNING, RESEARCH

EVERY_MODEL = tuple(f"model_{name}" for name in MODELS)
PETROBERTA: dict[str, Any] = {"encoder": True, "modules": (MODELS["petroberta"].module,)}
of_the_paper = partial(unless_stored, needs_all=True)


@dg.asset(**declared("station_records", EARLY))
@unless_stored("evaluation.records", "seed", inputs=("stations", "station_days", "station_labels", "cell_days"))
def station_records(work: Work, **inputs: Version) -> Rows:
    """Each station-day's class with its cell's features, known or not. The ratings learn from these."""
    tables = data_files(inputs)
    joined = join_records(tables, base_features(tables["cell_days"], work.scratch), work.scratch)
    return sampled(joined, work.study.evaluation, work.study.seed)


@dg.asset(**declared("records", EARLY))
@unless_stored("evaluation", "seed")
def records(work: Work, station_records: Version) -> Rows:
    """What the paper's models are trained and tested on: the records that have a regional feature, with their folds."""
    return with_folds(station_records.frame(), work.study.evaluation, work.study.seed)


def _model_asset(name: str, entry: Entry) -> dg.AssetsDefinition:
    table = predictions_table(f"model_{name}", f"protocol and record, as {name} classes it")
    settings = ("seed", entry.section) if entry.section else ("seed",)
    purpose = f"How the model {name} classes records that it was not trained on, in every fold of both protocols."

    @dg.asset(
        **declared(table, PLANNING if name in PLANNERS_MODELS else RESEARCH, waits=name in PLANNERS_MODELS),
        description=purpose,
    )
    @of_the_paper(*settings, table=table, encoder=entry.needs_encoder, modules=(entry.module,))
    def model(work: Work, records: Version) -> Rows:
        setups = {name: setup_of(name, work.study, records.frame(), work.encoder)}
        result = cross_validate(name, setups, records.frame(), work.checkpoints, work.workers, work.folder)
        result.folds.to_parquet(work.folder / FOLDS)
        return result.predictions

    return model


MODEL_ASSETS = [_model_asset(name, entry) for name, entry in MODELS.items()]


@dg.asset(**declared("fold_models", RESEARCH))
@of_the_paper(inputs=EVERY_MODEL)
def fold_models(work: Work, **models: Version) -> Rows:
    """Where each fold's fitted model is stored, and how its training went."""
    folds = [(version, version.frame(FOLDS)) for version in models.values()]
    return pd.concat(rows.assign(weights=f"{version.place}/" + rows["weights"]) for version, rows in folds)


@dg.asset(**declared("predictions", RESEARCH))
@of_the_paper(inputs=EVERY_MODEL)
def predictions(work: Work, **models: Version) -> Rows:
    """Every model's held-out predictions together, from which the scores are taken."""
    return pd.concat(version.frame() for version in models.values())


@dg.asset(**declared("model_scores", RESEARCH), deps=["fold_models"])
@of_the_paper("seed")
def model_scores(work: Work, predictions: Version) -> Rows:
    """How well each model foresees a station's class. Believe new_sites: shuffled folds flatter."""
    return metrics.model_scores(predictions.frame(), "trees", work.study.seed)


@dg.asset(**declared("fold_scores", RESEARCH))
@of_the_paper()
def fold_scores(work: Work, predictions: Version) -> Rows:
    """The same scores fold by fold, to show how much they vary."""
    return metrics.fold_scores(predictions.frame())


@dg.asset(**declared("class_scores", RESEARCH))
@of_the_paper()
def class_scores(work: Work, predictions: Version) -> Rows:
    """Which classes each model finds, and which it misses."""
    return metrics.class_scores(predictions.frame())


@dg.asset(**declared("ablation", RESEARCH))
@of_the_paper("petroberta", "seed", **PETROBERTA)
def ablation(work: Work, records: Version, model_petroberta: Version) -> Rows:
    """What each feature is worth to PETRoberta."""
    setup = setup_of("petroberta", work.study, records.frame(), work.encoder)
    return ablate(setup, model_petroberta.frame(), records.frame(), work.checkpoints, work.workers)


@dg.asset(**declared("variants", RESEARCH))
@of_the_paper("petroberta", "seed", encoder=True, modules=(MODELS["petroberta"].module, MODELS["trees"].module))
def variants(work: Work, records: Version, stations: Version, model_petroberta: Version) -> Rows:
    """What each part of PETRoberta is worth, what reading the station adds, and controls that should show no skill."""
    setup = setup_of("petroberta", work.study, records.frame(), work.encoder)
    return vary(setup, model_petroberta.frame(), records.frame(), stations.frame(), work.checkpoints, work.workers)
