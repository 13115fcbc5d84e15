import ast
import subprocess
import sys

import pytest

from petro_pipeline_tests.support import ROOT

PACKAGE = ROOT / "petro_pipeline"
STAGES = [
    "lake",
    "geo",
    "sources",
    "simulation",
    "features",
    "labels",
    "prompts",
    "models",
    "evaluation",
    "siting",
    "report",
]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def importers_of(prefix):
    return {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        if any(name.startswith(prefix) for name in imports_of(path))
    }


@pytest.mark.parametrize("stage", [*STAGES, "assets"])
def test_no_stage_imports_a_later_one(stage):
    earlier = STAGES[: STAGES.index(stage)] if stage in STAGES else STAGES
    assert not importers_of(f"petro_pipeline.{stage}.") & set(earlier)


def test_dagster_stays_at_the_top():
    assert importers_of("dagster") == {"assets", "definitions.py"}


def test_the_product_never_reads_the_simulated_truth():
    assert not importers_of("petro_pipeline.simulation.truth")


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("cli", ["dagster", "pandas", "torch"]),
        ("definitions", ["torch", "transformers", "sklearn", "distributed"]),
        ("evaluation.standalone", ["dagster", "duckdb"]),
    ],
)
def test_an_entry_point_leaves_heavy_libraries_alone(module, absent):
    code = f"import sys, petro_pipeline.{module}; print([name for name in {absent} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
