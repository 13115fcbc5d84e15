"""Where an EV charging station will do well, and how far to trust that."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from petro_pipeline.api import open_study

__all__ = ["open_study"]

# Users' data is private. These are read when the libraries are imported, so they are set first.
os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Threads that spin while they wait take the core from the one that they wait for, whenever other work is running.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def __getattr__(name: str) -> Any:
    """It brings in pandas and DuckDB, which `petro --help` must not wait for."""
    if name != "open_study":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from petro_pipeline.api import open_study

    return open_study
