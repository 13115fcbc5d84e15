"""The paper's study: an asset for each model, the tables that gather them, and the ablation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from petro_pipeline.assets.step import Stage, Task
from petro_pipeline.lake.tables.models import predictions_table
from petro_pipeline.lake.version import Version
from petro_pipeline.models.registry import MODELS, PLANNERS_MODELS

if TYPE_CHECKING:
    from petro_pipeline.lake.writing import Rows
    from petro_pipeline.models.contract import Setup

STEPS = Stage("models")
EVERY_MODEL = tuple(f"model_{name}" for name in MODELS)
PETROBERTA: dict[str, Any] = {"encoder": True, "modules": (MODELS["petroberta"].module,)}


def setup_of(name: str, task: Task, records: Version) -> Setup:
    from petro_pipeline.evaluation.cross_validation import features_of
    from petro_pipeline.models.contract import Setup

    rows = records.frame()
    return Setup.of(name, task.study, features_of(rows), int(rows["class"].max()), task.encoder)


@STEPS.step("evaluation", "seed", gathers=("stations", "station_days", "station_labels", "cell_days"), early=True)
def records(task: Task, **inputs: Version) -> Rows:
    from petro_pipeline.evaluation.records import join_records, with_folds
    from petro_pipeline.features.base_features import base_features

    tables = {name: version.path for name, version in inputs.items()}
    joined = join_records(tables, base_features(tables["cell_days"], task.scratch), task.scratch)
    return with_folds(joined, task.study.evaluation, task.study.seed)


def _add_model(name: str) -> None:
    def model(task: Task, records: Version) -> Rows:
        from petro_pipeline.evaluation.cross_validation import FOLDS, cross_validate

        setups = {name: setup_of(name, task, records)}
        result = cross_validate(name, setups, records.frame(), task.checkpoints, task.workers, task.folder)
        result.folds.to_parquet(task.folder / FOLDS)
        return result.predictions

    entry, table = (
        MODELS[name],
        predictions_table(f"model_{name}", f"protocol and record, as {name} classes it"),
    )
    settings = ("seed", entry.section) if entry.section else ("seed",)
    options: dict[str, Any] = {
        "encoder": entry.needs_encoder,
        "modules": (entry.module,),
        "late": name not in PLANNERS_MODELS,
    }
    STEPS.step(*settings, table=table, **options)(model)


for _name in MODELS:
    _add_model(_name)


@STEPS.step(gathers=EVERY_MODEL, late=True)
def fold_models(task: Task, **models: Version) -> Rows:
    import pandas as pd

    from petro_pipeline.evaluation.cross_validation import FOLDS

    folds = [(version, version.frame(FOLDS)) for version in models.values()]
    return pd.concat(rows.assign(weights=f"{version.place}/" + rows["weights"]) for version, rows in folds)


@STEPS.step(gathers=EVERY_MODEL, late=True)
def predictions(task: Task, **models: Version) -> Rows:
    import pandas as pd

    return pd.concat(version.frame() for version in models.values())


@STEPS.step("seed", late=True, after=("fold_models",))
def model_scores(task: Task, predictions: Version) -> Rows:
    from petro_pipeline.evaluation.metrics import model_scores

    return model_scores(predictions.frame(), "trees", task.study.seed)


@STEPS.step(late=True)
def fold_scores(task: Task, predictions: Version) -> Rows:
    from petro_pipeline.evaluation.metrics import fold_scores

    return fold_scores(predictions.frame())


@STEPS.step(late=True)
def class_scores(task: Task, predictions: Version) -> Rows:
    from petro_pipeline.evaluation.metrics import class_scores

    return class_scores(predictions.frame())


@STEPS.step("petroberta", "seed", late=True, **PETROBERTA)
def ablation(task: Task, records: Version, model_petroberta: Version) -> Rows:
    from petro_pipeline.evaluation.ablation import ablate

    setup = setup_of("petroberta", task, records)
    return ablate(setup, model_petroberta.frame(), records.frame(), task.checkpoints, task.workers)


@STEPS.step(
    "petroberta",
    "seed",
    late=True,
    encoder=True,
    modules=(MODELS["petroberta"].module, MODELS["trees"].module),
)
def variants(task: Task, records: Version, model_petroberta: Version) -> Rows:
    from petro_pipeline.evaluation.ablation import vary

    setup = setup_of("petroberta", task, records)
    return vary(setup, model_petroberta.frame(), records.frame(), task.checkpoints, task.workers)
