"""Roughly what a run costs, from the sizes of its early tables. The rates were measured on two cores."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow.parquet as pq

from petro_pipeline.evaluation.cross_validation import NOT_FEATURES
from petro_pipeline.evaluation.duration import training_seconds
from petro_pipeline.lake.version import Version
from petro_pipeline.runtime.progress import reading_seconds
from petro_pipeline.siting.designs import MOST_OFFERED
from petro_pipeline.study.study_file import Study

STARTING, ANY_STEP = 4, 0.2
FIXED = {
    "named_places": 2,
    "rating_model": 8,
    "holdout": 8,
    "model_petroberta": 4,
    "site_scores": 3,
    "portfolio": 2,
    "alternatives": 6,
    "report": 3,
    "study_report": 5,
}
FOR_A_MILLION: dict[str, dict[str, float]] = {
    "cells": {
        "cells": 2,
        "cell_days": 2,
        "rated_days": 2,
        "cell_surroundings": 18,
        "site_scores": 35,
        "report": 33,
        "residents": 4,
    },
    "actions": {"design_scores": 18, "business_cases": 6, "portfolio": 3, "alternatives": 8},
    "stations": {"holdout": 5000, "demand_model": 400, "verdict": 250, "model_trees": 350, "model_petroberta": 400},
    "station_days": {"cluster_diagnostics": 4, "station_clusters": 2, "station_records": 2, "records": 5},
    "sessions": {"station_days": 2},
    "meters": {"station_days": 1},
    "traces": {"visits": 0.2, "cell_days": 0.2},
    "cells by stations": {"site_scores": 0.004},
}
"""The seconds that a million of each add to a step."""
MEMORY_GB, MEMORY_GB_A_MILLION_CELLS, DISK_GB_A_MILLION_CELLS = 1.8, 2.2, 3.5


@dataclass(frozen=True)
class Cost:
    study: Study
    tables: Mapping[str, Version]
    """Those of the quarter that have been made."""
    file_sizes: Mapping[str, list[int]] = field(default_factory=dict)
    """By source."""

    @cached_property
    def _sizes(self) -> dict[str, int]:
        rows = {name: version.rows for name, version in self.tables.items()}
        cells = rows.get("cells", 0)
        actions = (rows.get("candidates") or cells) * (len(self.study.designs) or MOST_OFFERED)
        return rows | {"actions": actions, "cells by stations": cells * rows.get("stations", 0)}

    @cached_property
    def _features(self) -> int:
        # A damaged table is the run's to find.
        with suppress(OSError, ValueError):
            return len({*pq.read_schema(self.tables["station_records"].path).names} - {*NOT_FEATURES})
        return 1

    def _training(self, step: str) -> float:
        if not (records := self.tables.get("station_records")):
            return 0
        # Each station has at least one record among those that are compared.
        compared = min(records.rows, max(self.study.evaluation.records or records.rows, self._sizes.get("stations", 0)))
        return training_seconds(self.study, step, compared, self._features)

    def seconds(self, steps: Iterable[str]) -> float:
        return sum(
            ANY_STEP
            + FIXED.get(step, 0)
            + sum(rates.get(step, 0) * self._sizes.get(size, 0) / 1e6 for size, rates in FOR_A_MILLION.items())
            + self._training(step)
            + reading_seconds(self.file_sizes.get(step, ()))
            for step in steps
        )

    @property
    def memory_gb(self) -> float:
        return MEMORY_GB + MEMORY_GB_A_MILLION_CELLS * self._sizes.get("cells", 0) / 1e6

    @property
    def disk_gb(self) -> float:
        """With the tables that have been made."""
        made = sum(version.path.stat().st_size for version in self.tables.values())
        return 0.2 + made / 1e9 + DISK_GB_A_MILLION_CELLS * self._sizes.get("cells", 0) / 1e6
