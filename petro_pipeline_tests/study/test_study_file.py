import pytest

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import load_study, parse_study

BASE = {"name": "x", "timezone": "UTC"}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sesions": {"path": "a"}}, "unknown key 'sesions'. Did you mean 'sessions'"),
        ({"grid": {"cel_m": 5}}, r"unknown key 'cel_m' in \[grid\]. Did you mean 'cell_m'"),
        ({"stations": {"pth": "a"}}, "Did you mean 'path'"),
        ({"layers": [{"path": "a", "feature": ["b"]}]}, "Did you mean 'features'"),
        ({"stations": {"path": "a", "columns": {"lonn": "x"}}}, "Did you mean 'lon'"),
        ({"timezone": "Europe/Berln"}, "Did you mean 'Europe/Berlin'"),
        ({"name": "../up"}, "name"),
        ({"labels": {"k": 1}}, r"\[labels\] k"),
        ({"layers": [{"path": "a", "features": ["energy_kwh"]}]}, "known only after building"),
        ({"pois": {"path": "a"}, "layers": [{"path": "b", "features": ["poi_count"]}]}, "two sources"),
        ({"totals": {"path": "a", "first_day": "2023-02-01", "last_day": "2023-01-01"}}, "before first_day"),
    ],
)
def test_a_mistake_is_named(values, message):
    with pytest.raises(PetroError, match=message):
        parse_study(BASE | values)


def test_the_paper_preset_has_the_papers_settings():
    study = parse_study(BASE | {"preset": "paper"})
    for model in (study.petroberta, study.roberta):
        assert (model.train_layers, model.batch_size, model.epochs, model.patience) == (12, 32, 300, 20)
        assert model.learning_rate == model.encoder_learning_rate == 1e-5
    assert (study.petroberta.text, study.petroberta.fusion) == ("whole", "concat")
    assert (study.baselines.width, study.baselines.learning_rate, study.baselines.batch_size) == (
        1,
        1e-3,
        128,
    )
    assert (study.labels.transform, study.evaluation.records) == ("standardize", 0)


def test_a_key_overrides_its_preset_and_leaves_the_rest():
    model = parse_study(BASE | {"preset": "paper", "petroberta": {"epochs": 2}}).petroberta
    assert (model.epochs, model.train_layers) == (2, 12)


def test_a_study_saved_on_windows_loads(project):
    project.write("study.toml", '\ufeffname = "x"\r\ntimezone = "UTC"\r\n')
    assert load_study(project.file).name == "x"


def test_quarters_cross_years():
    assert str(Quarter.parse("2023-q4").shifted(1)) == "2024-Q1"
    assert [len(Quarter(2024, n).days()) for n in (1, 2, 3, 4)] == [91, 91, 92, 92]
