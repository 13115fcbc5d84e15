"""Every fold of both protocols, for any number of setups, on the same records."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from petro_pipeline.models.contract import Setup
from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.models.training.fitting import Fit, run_fits
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.study.study_file import Study

PROTOCOLS = ("shuffled", "new_sites")
NOT_FEATURES = ["quarter", "station_id", "cell_id", "day", "lon", "lat", "class", "compared", *PROTOCOLS]
FOLDS = "folds.parquet"


def features_of(records: pd.DataFrame) -> list[str]:
    return [name for name in records.columns if name not in NOT_FEATURES]


def setup_of(name: str, study: Study, records: pd.DataFrame, encoder: EncoderFiles | None) -> Setup:
    return Setup.of(name, study, features_of(records), int(records["class"].max()), encoder)


@dataclass(frozen=True)
class Validation:
    predictions: pd.DataFrame
    folds: pd.DataFrame


def cross_validate(
    label: str,
    setups: Mapping[str, Setup],
    records: pd.DataFrame,
    checkpoints: Path,
    workers: Workers,
    weights: Path | None = None,
) -> Validation:
    """Each setup's name goes in the `model` column. With `weights`, each fold's model is put in that folder."""
    records, fits, keys = records[records["compared"]], [], []
    for number, (name, setup) in enumerate(setups.items()):
        for protocol in PROTOCOLS:
            for fold, test in records.groupby(records[protocol].astype(int)):
                rows = records.drop(test.index)
                fits.append(
                    Fit(
                        f"{number}-{protocol}-{fold}",
                        setup,
                        rows,
                        test,
                        protocol == "new_sites",
                        bool(weights),
                    )
                )
                keys.append({"model": name, "protocol": protocol, "fold": fold})
    predictions, folds = [], []
    for key, fit, fitted in zip(keys, fits, run_fits(label, fits, checkpoints, workers), strict=True):
        tested = fit.test[["station_id", "cell_id", "day", "class"]]
        predictions.append(tested.assign(**key, predicted=fitted.probabilities.argmax(axis=1) + 1))
        folds.append({**key, **fitted.facts, "weights": f"{key['protocol']}-{key['fold']}"})
        if weights:
            shutil.copytree(fitted.model, weights / folds[-1]["weights"])
    return Validation(pd.concat(predictions, ignore_index=True), pd.DataFrame(folds))
