"""What Dagster is told of an asset by its table's declaration: its columns, its checks and its turn."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from petro_pipeline.lake.schema import CHECKS, Table
from petro_pipeline.lake.tables import TABLES
from petro_pipeline.orchestration.metadata import column_schema
from petro_pipeline.orchestration.session import EARLY, PHASE, PHASES, PLANNING, RESEARCH
from petro_pipeline.runtime.errors import PetroError

UP_TO_DATE = "up_to_date"
# A user's own assets have Dagster's default of 0.
PRIORITIES = {EARLY: 2000, PLANNING: 1000, RESEARCH: -1}


def declared(table: str | Table, phase: str, *, waits: bool = False) -> dict[str, Any]:
    """Arguments for `dg.asset`. Early tables become current together, and research never holds up a report.

    One that `waits` comes after those of its phase that do not, which is how candidates are rated before the cells.
    """
    table = TABLES[table] if isinstance(table, str) else table
    PHASES[table.name] = phase
    checks = [
        dg.AssetCheckSpec(name, asset=table.name, description=text, blocking=True) for name, text in CHECKS.items()
    ]
    fresh = "Nothing that it was made from has changed. If it has, the job bring_up_to_date reruns what is needed"
    return {
        "check_specs": [*checks, dg.AssetCheckSpec(UP_TO_DATE, asset=table.name, description=fresh)],
        "metadata": {"dagster/column_schema": column_schema(table), "one row for each": table.row},
        "tags": {PHASE: phase},
        # Always in one order, as an embedding's last digits depend on the batch that first asked for it.
        "op_tags": {"dagster/priority": str(PRIORITIES[phase] - 500 * waits - len(PHASES))},
        "required_resource_keys": {"lake"},
        "output_required": False,
    }


def results_of(problems: dict[str, list[str]]) -> Iterator[dg.AssetCheckResult]:
    for name in CHECKS:
        found = problems.get(name, [])
        yield dg.AssetCheckResult(check_name=name, passed=not found, description="; ".join(found) or None)
    if not any(problems.values()):
        yield dg.AssetCheckResult(check_name=UP_TO_DATE, passed=True, severity=dg.AssetCheckSeverity.WARN)


def refuse_if_unsound(table: str, problems: dict[str, list[str]]) -> None:
    if found := [problem for each in problems.values() for problem in each]:
        raise PetroError(f"{table} failed its checks, so nothing was made from it: {'; '.join(found)}.")
