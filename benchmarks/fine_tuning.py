"""Real fine-tuning beside the frozen encoder, on the same new-site folds of Hamburg."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from benchmarks.common import SHARED, print_table, query, run
from petro_pipeline.evaluation.cross_validation import features_of
from petro_pipeline.evaluation.metrics import model_scores
from petro_pipeline.models.contract import Setup
from petro_pipeline.models.encoder.files import find_encoder
from petro_pipeline.models.training.fitting import Fit, run_fits
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.study.study_file import parse_study

# The paper's 300 epochs are out of reach, so the head gets a larger step than its 1e-5 and identical rows are merged.
TUNED = {
    "text": "whole",
    "batch_size": 32,
    "learning_rate": 1e-3,
    "encoder_learning_rate": 2e-5,
    "epochs": 8,
    "patience": 2,
}
RECIPES = {
    "frozen (full preset)": {},
    "top 2 layers": {**TUNED, "train_layers": 2},
    "all 12 layers": {**TUNED, "train_layers": 12},
}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        run(SHARED / "studies/hamburg.toml", folder, "--until", "records")
        records = query(folder / "hamburg", "FROM records ORDER BY station_id, day")
        demand = query(
            folder / "hamburg",
            "SELECT station_id, avg(charging_hours) AS hours FROM station_days WHERE NOT partial GROUP BY 1",
        ).set_index("station_id")["hours"]
        predictions, facts = [], []
        for recipe, changes in RECIPES.items():
            study = parse_study({"name": "x", "timezone": "UTC", "preset": "full", "petroberta": changes})
            setup = Setup.of(
                "petroberta",
                study,
                features_of(records),
                4,
                find_encoder(study.encoder, folder, folder / "embeddings"),
            )
            fits = [
                Fit(str(fold), setup, records.drop(test.index), test, True)
                for fold, test in records.groupby("new_sites")
            ]
            started = time.perf_counter()
            fitted = run_fits(recipe, fits, folder / recipe, Workers())
            tested, shares = (
                pd.concat(fit.test for fit in fits),
                np.vstack([each.probabilities for each in fitted]),
            )
            expected = pd.Series(shares @ np.arange(4)).groupby(tested["station_id"].to_numpy()).mean()
            predictions.append(
                tested.assign(
                    model=recipe,
                    protocol="new_sites",
                    fold=tested["new_sites"],
                    predicted=shares.argmax(axis=1) + 1,
                )
            )
            facts.append(
                {
                    "model": recipe,
                    "rank correlation": spearmanr(-expected, demand[expected.index]).statistic,
                    "mean epochs": np.mean([each.facts["epochs"] for each in fitted]),
                    "seconds": time.perf_counter() - started,
                }
            )
    scores = model_scores(pd.concat(predictions), next(iter(RECIPES)), 0)
    columns = [
        "model",
        "accuracy",
        "accuracy_low",
        "accuracy_high",
        "difference",
        "difference_low",
        "difference_high",
    ]
    print_table(pd.DataFrame(facts).merge(scores[columns]))


if __name__ == "__main__":
    main()
