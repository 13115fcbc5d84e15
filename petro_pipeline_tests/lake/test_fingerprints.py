"""Each case edits a copy of the package, and asks which assets would be built or checked again."""

import shutil
import sys

import pytest

from petro_pipeline import assets
from petro_pipeline.lake import fingerprints
from petro_pipeline.orchestration.recipes import RECIPES, Recipe

PACKAGE = fingerprints.PACKAGE
assert assets.ASSETS


def versions():
    for cached in (fingerprints.fingerprint, fingerprints._package, fingerprints._definitions):
        cached.cache_clear()
    return {name: (Recipe.fingerprint.func(recipe), Recipe.rules.func(recipe)) for name, recipe in RECIPES.items()}


@pytest.fixture
def edited(tmp_path, monkeypatch):
    copy = shutil.copytree(PACKAGE, tmp_path / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    before = versions()

    def edit(file, *changes):
        text = (copy / file).read_text()
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new, 1)
        (copy / file).write_text(text)
        monkeypatch.setattr(fingerprints, "PACKAGE", copy)
        after = versions()
        return [{name for name in after if after[name][part] != before[name][part]} for part in (0, 1)]

    yield edit
    monkeypatch.undo()
    versions()


@pytest.mark.parametrize(
    ("file", "old", "new", "affected"),
    [
        ("features/traffic.sql", "soc <= 20", "soc <= 25", {"cell_days"}),
        ("models/architectures/dpcnn.py", "\nclass ", "\nX = 1\nclass ", {"model_dpcnn"}),
        (
            "models/architectures/text_rnn.py",
            "\nclass ",
            "\nX = 1\nclass ",
            {"model_text_rnn", "model_text_rnn_attention"},
        ),
        ("planning/sensitivity.py", "0.25", "0.3", {"sensitivity"}),
        ("assets/siting.py", "region.area.join", "region.area.merge", {"cell_surroundings", "site_scores"}),
        ("report/templates/map.js", "(", "( ", {"report"}),
        ("report/templates/page.css", "{", "{ ", {"report", "study_report"}),
        ("runtime/errors.py", "import difflib", "import difflib  # a comment", set()),
        ("geo/grid.py", '"""A grid of', '# A comment.\n"""The grid of', set()),
        ("features/traffic.sql", "-- One shard", "-- A shard", set()),
    ],
)
def test_a_change_of_code_reaches_just_the_assets_that_run_it(edited, file, old, new, affected):
    assert edited(file, old, new) == [affected, set()]


@pytest.mark.parametrize(
    ("file", "line", "before"),
    [
        ("assets/siting.py", "from petro_pipeline.siting.calibration import calibrate\n", "    return calibrate("),
        ("geo/distance.py", "from scipy.spatial import KDTree\n", "    distances, index = "),
    ],
)
def test_it_does_not_matter_where_an_import_stands(edited, file, line, before):
    assert edited(file, line, "", before, f"    {line}{before}") == [set(), set()]


def test_an_edit_of_the_checks_has_every_table_checked_again_and_none_built(edited):
    assert edited("lake/checks.py", "1e-9", "1e-12") == [set(), set(RECIPES)]


def test_what_reads_text_workbooks_and_times_is_part_of_a_source_and_not_of_a_model():
    reading = {"chardet", "python-calamine", "python-dateutil", "tzdata"}
    assert reading <= RECIPES["sessions"].fingerprint.libraries.keys()
    assert not reading & RECIPES["model_trees"].fingerprint.libraries.keys()


def test_no_library_is_forgotten():
    without_effect = {"filelock", "huggingface_hub", "pydantic", "safetensors"}
    imported = {
        name.partition(".")[0]
        for file, (_, names) in fingerprints._package().items()
        for name in names
        if not name.endswith(fingerprints.DATA_SUFFIXES)
        and file.split(".")[1:2] not in (["cli"], ["assets"], ["definitions"])
    }
    others = imported - {*sys.stdlib_module_names, *fingerprints.LIBRARIES, "petro_pipeline", "tomlkit"}
    assert others == without_effect
