"""The jobs that look at the study's files, and tell Dagster's UI what is out of date."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as Target,
)

from petro_pipeline.orchestration.checks import UP_TO_DATE
from petro_pipeline.orchestration.instance import last_materialization
from petro_pipeline.orchestration.project import quarters_in_files
from petro_pipeline.orchestration.recipes import RECIPES
from petro_pipeline.orchestration.staleness import survey
from petro_pipeline.orchestration.step_log import failing_plainly, logging_to
from petro_pipeline.runtime import disk, machine
from petro_pipeline.study.files import NoFiles

SHOWN = "shown_as_stale.json"


def shown_as_stale(instance: dg.DagsterInstance) -> list[str]:
    with suppress(OSError, ValueError):
        return disk.read_json(Path(instance.root_directory, SHOWN))
    return []


def _results(instance: dg.DagsterInstance, stale: dict[str, str]) -> Iterator[dg.AssetCheckEvaluation]:
    """Of each table's check. A sensor cannot give them: outside a run, Dagster takes only one for a partition."""
    # The graph shows a check's last result, whatever its quarter, so those that fail come last.
    for at in sorted({*stale, *shown_as_stale(instance)}, key=lambda at: (at in stale, at)):
        name, quarter = at.split("/")
        if name in RECIPES and (last := last_materialization(instance, name, quarter)):
            yield dg.AssetCheckEvaluation(
                dg.AssetKey(name),
                UP_TO_DATE,
                passed=at not in stale,
                target_materialization_data=Target(
                    storage_id=last.storage_id, run_id=last.run_id, timestamp=last.timestamp
                ),
                severity=dg.AssetCheckSeverity.WARN,
                description=stale.get(at),
                partition=quarter,
            )
    disk.write_json(Path(instance.root_directory, SHOWN), sorted(stale))


@dg.op(required_resource_keys={"lake"}, out={})
def look_at_the_files(context: dg.OpExecutionContext) -> Iterator[dg.AssetCheckEvaluation]:
    """Finds the quarters that the files cover, and marks the tables that are out of date."""
    with failing_plainly(), logging_to(context.log):
        inputs = context.resources.lake.inputs
        covered, unreadable = survey(inputs.ingredients.study, inputs.store)
    stale = inputs.store.stale()
    context.log.info(f"The files cover {', '.join(covered) or 'no quarter'}. {len(stale)} tables are stale.")
    yield from _results(context.instance, stale)
    if isinstance(unreadable, NoFiles):
        context.log.warning(str(unreadable))
    elif unreadable:
        raise dg.Failure(str(unreadable))
    elif not {*covered} <= quarters_in_files(inputs.ingredients.study, parse=False):
        raise dg.Failure(
            f"The quarters cannot be noted in {machine.cache_folder()}. Set XDG_CACHE_HOME to a writable folder."
        )


@dg.job(name="survey")
def survey_job() -> None:
    """Finds the quarters that the files cover, and what is out of date. The sensor runs it after any change."""
    look_at_the_files()


@dg.job
def bring_up_to_date() -> None:
    """Has the sensor rerun just what is out of date, in every quarter, reports first."""
    look_at_the_files()
