"""Trains models from a Parquet file of records, on a machine that has neither Dagster nor DuckDB.

python -m petro_pipeline.evaluation.standalone RECORDS OUT --preset paper
"""

import argparse
import sys
from pathlib import Path

import pandas as pd

from petro_pipeline.evaluation.cross_validation import cross_validate, setup_of
from petro_pipeline.evaluation.metrics import model_scores
from petro_pipeline.models.encoder.files import find_encoder
from petro_pipeline.models.registry import MODELS
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.study.settings import PRESETS
from petro_pipeline.study.study_file import Study, load_study, parse_study


def train_from_records(path: Path, out: Path, study: Study, names: list[str]) -> pd.DataFrame:
    records = pd.read_parquet(path)
    needed = any(MODELS[name].needs_encoder for name in names)
    encoder = find_encoder(study.encoder, study.folder, out / "embeddings") if needed else None
    predictions, folds = [], []
    for name in names:
        setup = setup_of(name, study, records, encoder)
        work = disk.digest([disk.file_digest(path), name, setup.seed, setup.settings, encoder and encoder.revision])
        disk.remove(weights := out / "weights" / name)
        result = cross_validate(name, {name: setup}, records, out / "checkpoints" / work[:16], Workers(), weights)
        predictions.append(result.predictions)
        folds.append(result.folds)
    scores = model_scores(pd.concat(predictions), "trees" if "trees" in names else names[0], study.seed)
    for name, table in {
        "predictions": pd.concat(predictions),
        "fold_models": pd.concat(folds),
        "model_scores": scores,
    }.items():
        table.to_parquet(out / f"{name}.parquet", index=False)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path, help="a quarter of the lake's records table")
    parser.add_argument("out", type=Path, help="a folder for the weights and the scores")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    settings = parser.add_mutually_exclusive_group()
    settings.add_argument("--preset", choices=PRESETS, default="quick")
    settings.add_argument("--study", type=Path, help="a study file to take the settings from")
    given = parser.parse_args()
    try:
        plain = {"name": "records", "timezone": "UTC", "preset": given.preset}
        study = load_study(given.study) if given.study else parse_study(plain)
        scores = train_from_records(given.records, given.out, study, given.models)
    except (PetroError, FileNotFoundError) as error:
        sys.exit(f"Error: {error}")
    print(scores.pivot(index="model", columns="protocol", values="accuracy").round(3).to_string())


if __name__ == "__main__":
    main()
