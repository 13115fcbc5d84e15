import pytest

from petro_pipeline.models.training import fitting
from petro_pipeline.models.training.fitting import Fit, run_fits
from petro_pipeline.runtime.workers import Workers
from petro_pipeline_tests.models.conftest import separable

ROWS, TEST = separable(100, 0), separable(9, 1)


def test_early_stopping_holds_out_whole_cells(setup_of):
    train, stop = Fit("a", setup_of("mlp"), ROWS, TEST, by_cell=True).split()
    assert stop["cell_id"].nunique() == 3 and set(stop["cell_id"]).isdisjoint(train["cell_id"])


@pytest.mark.parametrize("name", ["petroberta", "roberta", "fasttext", "logistic"])
def test_test_rows_leave_no_mark_on_a_model(setup_of, tmp_path, name):
    wild = TEST.assign(poi_count=TEST["poi_count"] * 1e4, **{"class": 1})
    fits = [Fit(str(n), setup_of(name, epochs=2), ROWS, test, True, keep=True) for n, test in enumerate([TEST, wild])]
    first, second = (fitted.model for fitted in run_fits("", fits, tmp_path, Workers()))
    for file in ("weights.safetensors", "card.json"):
        assert (first / file).read_bytes() == (second / file).read_bytes()


def test_only_unfinished_or_damaged_fits_are_run_again(setup_of, tmp_path, monkeypatch):
    fits = [Fit(name, setup_of("logistic"), ROWS, TEST, False) for name in "abc"]
    run_fits("", fits[:2], tmp_path, Workers())
    (tmp_path / "b" / fitting.PROBABILITIES).write_bytes(b"damaged")
    ran, real = [], fitting._run
    monkeypatch.setattr(fitting, "_run", lambda fit, folder: (ran.append(fit.name), real(fit, folder)))
    assert len(run_fits("", fits, tmp_path, Workers())) == 3 and sorted(ran) == ["b", "c"]
