import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from petro_pipeline.evaluation import metrics
from petro_pipeline.evaluation.ablation import subsets
from petro_pipeline.evaluation.records import sampled, with_folds
from petro_pipeline.models.contract import load_model
from petro_pipeline.models.encoder.files import find_encoder
from petro_pipeline.models.registry import MODELS
from petro_pipeline.study.settings import Evaluation


def records(stations=40, days=50):
    station = np.arange(stations).repeat(days)
    return pd.DataFrame({"station_id": station, "cell_id": station // 2, "class": station % 4 + 1})


def test_folds_keep_cells_whole_and_sample_every_station():
    rows = with_folds(sampled(records().assign(poi_count=1), settings := Evaluation(records=400), 0), settings, 0)
    assert (rows.groupby("cell_id")["new_sites"].nunique() == 1).all() and rows["new_sites"].nunique() == 5
    assert (rows.groupby("station_id")["compared"].sum() == 10).all()
    assert (pd.crosstab(rows["shuffled"], rows["class"]) == 20).all(axis=None)


def test_scores_are_scikit_learns_averaged_over_the_folds():
    rows = records().assign(model="trees", protocol="shuffled", fold=lambda rows: rows.index % 3 + 1)
    rows["predicted"] = np.where(np.random.default_rng(0).random(len(rows)) < 0.6, rows["class"].clip(upper=3), 1)
    expected = [
        (
            reference.accuracy_score(fold["class"], fold["predicted"]),
            *reference.precision_recall_fscore_support(
                fold["class"], fold["predicted"], average="macro", zero_division=0
            )[:3],
        )
        for _, fold in rows.groupby("fold")
    ]
    assert metrics.fold_scores(rows)[list(metrics.METRICS)].to_numpy() == pytest.approx(np.array(expected))
    assert metrics.model_scores(rows, "trees", 0)[list(metrics.METRICS)].iloc[0].tolist() == pytest.approx(
        np.mean(expected, axis=0)
    )
    assert metrics.class_scores(rows)["recall"].tolist() == pytest.approx(
        reference.recall_score(rows["class"], rows["predicted"], average=None)
    )


def test_intervals_count_cells_not_days_and_differences_are_paired():
    rows = records(200).assign(protocol="new_sites", fold=1)
    rows["predicted"] = np.where(rows["cell_id"] % 2, rows["class"], rows["class"] % 4 + 1)
    scores = metrics.model_scores(pd.concat([rows.assign(model="trees"), rows.assign(model="twin")]), "trees", 0).iloc[
        1
    ]
    # Half of 100 cells are right: 1.96 * sqrt(0.25 / 100) either side.
    assert (scores["accuracy_low"], scores["accuracy_high"]) == pytest.approx((0.402, 0.598), abs=0.015)
    assert scores["difference_low"] == scores["difference_high"] == 0


@pytest.mark.parametrize(("features", "count"), [(1, 1), (3, 7), (4, 15), (6, 13)])
def test_the_ablations_subsets(features, count):
    assert len(set(subsets(tuple("abcdef"[:features])))) == count


def test_every_model_meets_the_same_records_and_folds(city):
    different = (
        "SELECT count(*), min(n), max(folds) FROM (SELECT count(*) AS n, count(DISTINCT fold) AS folds FROM "
        "predictions GROUP BY protocol, station_id, day)"
    )
    assert city.sql(different) == [(2 * 300, len(MODELS), 1)]
    assert city.sql("SELECT count(*) FROM ablation") == [(14,)]
    assert {name for (name,) in city.sql("SELECT variant FROM variants")} >= {
        "numbers_only",
        "text_only",
        "no_quartile_words",
        "concat",
        "conditional",
        "random_number",
    }


def test_stored_fold_models_give_the_stored_predictions(city, tmp_path):
    encoder = find_encoder(city.study.encoder, city.folder, city.store.embeddings)
    rows, predictions = city.table("records").query("compared and new_sites == 2"), city.table("predictions")
    for model, weights in city.sql("SELECT model, weights FROM fold_models WHERE protocol = 'new_sites' AND fold = 2"):
        stored = predictions[
            (predictions["model"] == model) & (predictions["protocol"] == "new_sites") & (predictions["fold"] == 2)
        ]
        assert (
            load_model(city.store.folder / weights, encoder).predict_proba(rows).argmax(axis=1) + 1
            == stored["predicted"]
        ).all()


@pytest.mark.slow
def test_training_runs_from_a_records_file_without_dagster_or_duckdb(city, tmp_path):
    code = (
        "import sys; sys.modules.update(dagster=None, duckdb=None); from petro_pipeline.evaluation.standalone "
        "import main; main()"
    )
    arguments = [
        city.store.current("records", "2023-Q3").path,
        tmp_path,
        "--study",
        city.file,
        "--models",
        "petroberta",
    ]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True)
    alone = pd.read_parquet(tmp_path / "model_scores.parquet")["accuracy"].tolist()
    assert alone == pytest.approx(city.table("model_scores").query("model == 'petroberta'")["accuracy"].tolist())
