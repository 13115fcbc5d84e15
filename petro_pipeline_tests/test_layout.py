"""`make lint` holds the layering; this holds what is loaded when."""

import subprocess
import sys

import pytest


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
