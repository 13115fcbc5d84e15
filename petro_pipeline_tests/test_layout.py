"""`make lint` holds the layering; this holds what is loaded when."""

import subprocess
import sys
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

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


def with_their_needs(*names):
    found, waiting = set(), [*names]
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in found:
            found.add(name)
            needs = map(Requirement, metadata.requires(name) or ())
            waiting += [each.name for each in needs if not each.marker or each.marker.evaluate({"extra": ""})]
    return found


def test_every_model_loads_with_only_the_libraries_that_the_manual_names_for_training():
    named = with_their_needs("torch", "transformers", "pandas", "pyarrow", "scikit-learn", "pydantic")
    unnamed = with_their_needs("petro-pipeline") - named - {"petro-pipeline"}
    owners = metadata.packages_distributions()
    others = [module for module in owners if {*map(canonicalize_name, owners[module])} <= unnamed]
    assert {"dagster", "duckdb", "shapely"} <= {*others}
    modules = ", ".join(["petro_pipeline.evaluation.standalone", *(entry.module for entry in MODELS.values())])
    code = f"import sys; sys.modules.update(dict.fromkeys({others})); import {modules}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
