"""`make lint` holds the layering; this holds what is loaded when."""

import subprocess
import sys

import pytest

from petro_pipeline.models.registry import MODELS


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("cli", ["dagster", "pandas", "torch"]),
        ("orchestration.staleness", ["dagster", "sklearn", "torch"]),
        ("orchestration.shortcut", ["dagster", "sklearn", "torch"]),
        ("report.plan_sentences", ["dagster", "sklearn", "scipy"]),
        ("api", ["dagster", "sklearn", "torch"]),
        ("definitions", ["torch", "transformers", "distributed"]),
        ("evaluation.standalone", ["dagster", "duckdb"]),
    ],
)
def test_an_entry_point_leaves_heavy_libraries_alone(module, absent):
    code = f"import sys, petro_pipeline.{module}; print([name for name in {absent} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_every_model_loads_with_only_the_libraries_that_the_manual_names_for_training():
    others = [
        "dagster",
        "duckdb",
        "shapely",
        "pyproj",
        "pyogrio",
        "osmium",
        "matplotlib",
        "chardet",
        "tomlkit",
        "highspy",
        "pyxirr",
        "openpyxl",
    ]
    modules = ", ".join(["petro_pipeline.evaluation.standalone", *(entry.module for entry in MODELS.values())])
    code = f"import sys; sys.modules.update(dict.fromkeys({others})); import {modules}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
