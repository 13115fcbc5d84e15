"""What every model promises."""

import numpy as np
import pandas as pd
import pytest

from petro_pipeline.models.contract import load_model, save_model
from petro_pipeline.models.registry import MODELS
from petro_pipeline.models.training import hardware
from petro_pipeline_tests.models.conftest import FEATURES, separable

TUNED = {"encoder_learning_rate": 3e-3}
CASES = {
    **{name: (name, {}) for name in MODELS},
    "roberta, tuned": ("roberta", {"train_layers": 12, **TUNED}),
    "petroberta, whole": ("petroberta", {"text": "whole", "frozen_dims": 0}),
    "petroberta, conditional": ("petroberta", {"fusion": "conditional"}),
    "petroberta, text": ("petroberta", {"inputs": "text"}),
    "petroberta, numbers": ("petroberta", {"inputs": "numbers"}),
    "petroberta, top layer": ("petroberta", {"train_layers": 1, **TUNED}),
    "petroberta, whole and tuned": (
        "petroberta",
        {"text": "whole", "train_layers": 12, "fusion": "conditional", **TUNED},
    ),
}
TRAIN, STOP, TEST = separable(180, 0), separable(30, 1), separable(45, 2)


def fit(setup, train=TRAIN, stop=STOP, epochs=None):
    model = setup.build()
    model.fit(train, stop, epochs)
    return model


@pytest.fixture(scope="module", params=CASES)
def model(request, setup_of):
    name, changes = CASES[request.param]
    return fit(setup_of(name, batch_size=16, epochs=8, **changes))


def tolerance(model):
    """A fine-tuned encoder computes in bfloat16 where it can, which keeps under three digits."""
    return 0.02 if model.setup.fine_tunes and hardware.has_bf16() else 1e-5


def test_it_learns_a_separable_task(model):
    accuracy = np.mean(model.predict_proba(TEST.drop(columns="class")).argmax(axis=1) + 1 == TEST["class"])
    assert accuracy == pytest.approx(1 / 3) if model.setup.name == "majority" else accuracy >= 0.9


def test_the_same_seed_gives_the_same_result_and_a_refit_starts_afresh(model):
    refitted = fit(model.setup, TEST, STOP, 1)
    refitted.fit(TRAIN, STOP, 1)
    assert (refitted.predict_proba(TEST) == fit(model.setup, epochs=1).predict_proba(TEST)).all()


def test_a_reloaded_model_predicts_the_same(model, encoder, tmp_path):
    save_model(model, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"card.json", "weights.safetensors"}
    assert (load_model(tmp_path, encoder).predict_proba(TEST) == model.predict_proba(TEST)).all()


def test_a_prediction_does_not_depend_on_its_neighbours(model):
    rows = TEST.iloc[:7]
    together = model.predict_proba(rows)
    alone = np.vstack([model.predict_proba(rows.iloc[[n]]) for n in range(len(rows))])
    padded = model.predict_proba(
        pd.concat([rows.iloc[::-1], rows.iloc[:1].assign(**dict.fromkeys(FEATURES, 123456789.0))])
    )
    assert alone == pytest.approx(together, abs=tolerance(model))
    assert padded[-2::-1] == pytest.approx(together, abs=tolerance(model))


def test_unseen_and_missing_numbers_work(model):
    rows = TEST.iloc[:4].assign(traffic_volume=[0, -7.25, 1e9, np.nan])
    probabilities = model.predict_proba(rows)
    assert probabilities.shape == (4, 3) and probabilities.sum(axis=1) == pytest.approx(1)


def test_a_class_may_be_absent_from_training_and_a_last_batch_hold_one_row(model):
    train, stop = TRAIN[TRAIN["class"] != 2].drop_duplicates(FEATURES).iloc[:33], STOP[STOP["class"] != 2]
    probabilities = fit(model.setup, train, stop).predict_proba(TEST)
    assert probabilities.shape == (len(TEST), 3) and probabilities[:, 1].mean() < 1 / 3
