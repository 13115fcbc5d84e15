"""Steps as Dagster assets, with the IO manager and the resource that tie them to the lake."""

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dagster as dg

from petro_pipeline.assets import STEPS
from petro_pipeline.assets.metadata import column_schema, describe
from petro_pipeline.assets.run import Run, explaining_a_full_disk
from petro_pipeline.assets.step import Step
from petro_pipeline.lake.schema import CHECKS
from petro_pipeline.lake.version import Version
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.quarters import Quarter, known_quarters
from petro_pipeline.study.study_file import Study, load_study

QUARTERS = dg.StaticPartitionsDefinition([str(quarter) for quarter in known_quarters()])
DRIFT_CHECK = "classes_keep_their_meaning"


def configured_study() -> Study:
    return load_study(os.environ.get("PETRO_STUDY"))


def configured_lake() -> Path:
    return Path(os.environ.get("PETRO_LAKE") or "data_lake")


@contextmanager
def _as_failure(run: Run | None = None) -> Iterator[None]:
    try:
        with explaining_a_full_disk():
            yield
    except Exception as error:
        if run:
            run.failures.append(error)
        if isinstance(error, PetroError):
            raise dg.Failure(str(error), allow_retries=False) from None
        raise


class _LogListener(progress.Listener):
    def __init__(self, log: Any) -> None:
        self.log = log

    def say(self, message: str) -> None:
        self.log.info(message)


@dg.resource(description="The study in PETRO_STUDY and its lake in PETRO_LAKE, locked for the length of a run")
def run_resource(context: dg.InitResourceContext) -> Iterator[Run]:
    launched = context.run
    with ExitStack() as stack:
        with _as_failure():
            if launched is None or "dagster/partition" not in launched.tags:
                raise PetroError("Choose a quarter, with --partition 2023-Q3 for instance.")
            stack.enter_context(progress.listening(_LogListener(context.log)))
            quarter = Quarter.parse(launched.tags["dagster/partition"])
            run = stack.enter_context(Run(configured_study(), configured_lake(), quarter).open())
            chosen = [key.to_user_string() for key in launched.asset_selection or ()]
            run.prepare(chosen or launched.step_keys_to_execute or STEPS)
        yield run


class LakeIOManager(dg.IOManager):
    """Stores a version whole and makes it current, and hands current versions to the assets downstream."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def handle_output(self, context: dg.OutputContext, obj: Version) -> None:
        with _as_failure(self.run):
            self.run.commit(obj)

    def load_input(self, context: dg.InputContext) -> Version:
        with _as_failure(self.run):
            return self.run.load(context.asset_key.to_user_string())


@dg.io_manager(required_resource_keys={"run"})
def lake_io_manager(context: dg.InitResourceContext) -> LakeIOManager:
    return LakeIOManager(context.resources.run)


def _drift(version: Version) -> dg.AssetCheckResult:
    found = version.frame()
    sentence = " ".join(found["sentence"]) or "There is no earlier quarter to compare with."
    severity = dg.AssetCheckSeverity.WARN
    return dg.AssetCheckResult(
        check_name=DRIFT_CHECK, passed=not found["drifted"].any(), description=sentence, severity=severity
    )


def as_asset(step: Step) -> dg.AssetsDefinition:
    checks = [
        dg.AssetCheckSpec(name, asset=step.name, description=text, blocking=True) for name, text in CHECKS.items()
    ]
    if step.name == "class_drift":
        checks.append(
            dg.AssetCheckSpec(DRIFT_CHECK, asset=step.name, description="The classes' boundaries have not moved far")
        )

    @dg.asset(
        name=step.name,
        description=f"One row for each {step.table.row}.",
        group_name=step.group,
        ins={name: dg.AssetIn() for name in step.inputs},
        deps=[name for name in step.after if name not in step.inputs],
        partitions_def=QUARTERS,
        check_specs=checks,
        metadata={"dagster/column_schema": column_schema(step.table)},
        required_resource_keys={"run"},
        op_tags={"dagster/priority": str(-100 * step.late - list(STEPS).index(step.name))},
    )
    def compute(context: dg.AssetExecutionContext, **inputs: Version) -> Iterator[Any]:
        run: Run = context.resources.run
        with _as_failure(run):
            version = run.produce(step, inputs)
        problems = version.record["problems"]
        if not any(problems.values()):
            metadata = describe(step.table, version, run.store, rebuilt=step.name in run.built)
            with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
                output = dg.Output(version, metadata=metadata, data_version=dg.DataVersion(version.id))
            yield output
        for name, found in problems.items():
            yield dg.AssetCheckResult(check_name=name, passed=not found, description="; ".join(found) or None)
        with _as_failure(run):
            version.refuse_if_unsound()
        if step.name == "class_drift":
            yield _drift(run.load(step.name))

    return compute


ASSETS = [as_asset(step) for step in STEPS.values()]
