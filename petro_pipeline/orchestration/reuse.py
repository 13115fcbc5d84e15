"""`unless_stored`, which skips an asset's work when the lake has its result."""

import inspect
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg
import pyarrow as pa

from petro_pipeline.lake.fingerprints import library_versions
from petro_pipeline.lake.schema import Table
from petro_pipeline.lake.tables import TABLES
from petro_pipeline.lake.version import DATA, DamagedFile, Version, version_id
from petro_pipeline.lake.writing import Rows, write_rows
from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.orchestration.checks import refuse_if_unsound, results_of
from petro_pipeline.orchestration.ingredients import only
from petro_pipeline.orchestration.inputs import Needs
from petro_pipeline.orchestration.metadata import describe
from petro_pipeline.orchestration.recipes import RECIPES, Recipe
from petro_pipeline.orchestration.session import Session
from petro_pipeline.orchestration.step_log import failing_plainly, logging_to
from petro_pipeline.runtime import disk, progress
from petro_pipeline.runtime.errors import Lacking
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.simulation import files as simulated
from petro_pipeline.sources.values.pseudonyms import PSEUDONYMIZED
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import SOURCES, Study


@dataclass(frozen=True)
class Work:
    """What an asset is given beside its input tables."""

    study: Study
    """Only the settings that the asset declares; asking for another is an error."""
    quarter: Quarter
    folder: Path
    """Files put here are stored with the table."""
    scratch: Path
    checkpoints: Path
    """Outlives an interrupted run, for the same inputs and settings."""
    workers: Workers
    encoder: EncoderFiles | None
    previous: dict[str, Version]
    """An earlier quarter's tables: all that the asset declares, or none."""
    earlier: list[Version]
    """Those of every earlier quarter, oldest first, for an asset whose reach is all of them."""


def _build(
    session: Session, recipe: Recipe, filled: dict[str, Any], needs: Needs, inputs: dict[str, Version]
) -> Version:
    ingredients, store, name = session.inputs.ingredients, session.inputs.store, recipe.table.name
    started, quarter, label = time.perf_counter(), Quarter.parse(session.quarter), f"{name}-{version_id(filled)}"
    folder, scratch = store.scratch / session.lane / label, store.scratch / session.lane / f"{label}-scratch"
    folder.mkdir(parents=True)
    scratch.mkdir()
    study = simulated.with_files(ingredients.study, quarter) if name in SOURCES else ingredients.study
    earlier = [each for each in needs.values() if each and each.quarter != session.quarter]
    previous = {each.table: each for each in earlier}
    work = Work(
        study=only(study, recipe.settings),
        quarter=quarter,
        folder=folder,
        scratch=scratch,
        checkpoints=store.checkpoints / label,
        workers=session.workers,
        encoder=ingredients.encoder if recipe.encoder else None,
        previous=previous if len(previous) == len(recipe.previous) else {},
        earlier=earlier,
    )
    lacks = next((each.lacks for each in inputs.values() if each.lacks and recipe.needs_all), None)
    try:
        with ingredients.watching(name, session.quarter):
            rows = write_rows(
                recipe.table, None if lacks else recipe.build(work, **inputs), session.quarter, folder / DATA
            )
    except Lacking as reason:
        rows, lacks = write_rows(recipe.table, None, session.quarter, folder / DATA), str(reason)
    finally:
        disk.remove(scratch)
        pa.default_memory_pool().release_unused()
    made_from = {each: version and version.id for each, version in needs.items()}
    seconds = round(time.perf_counter() - started, 2)
    return Version.seal(
        folder, filled, rows=rows, input_versions=made_from, libraries=library_versions(), seconds=seconds, lacks=lacks
    )


def _stored_or_built(session: Session, recipe: Recipe, inputs: dict[str, Version], run_id: str) -> tuple[Version, bool]:
    if recipe.table.name in PSEUDONYMIZED:
        session.settle_key()
    filled, needs = session.inputs.plan(recipe, session.quarter, inputs)
    if session.rebuild:
        # A version never changes, so building one again makes another, which the lake takes for it from then on.
        filled.pop("rebuilt_by", None)
        filled |= session.rebuilt.setdefault(version_id(filled), {"rebuilt_by": run_id})
    try:
        if version := session.inputs.stored(filled):
            return version, session.inputs.store.is_staged(version)
    except DamagedFile as error:
        session.inputs.store.set_aside(error)
    with progress.step(name := recipe.table.name, session.cost(name).seconds([name])):
        return session.inputs.just_sealed(_build(session, recipe, filled, needs, inputs)), True


def _materialize(context: dg.AssetExecutionContext, recipe: Recipe, inputs: dict[str, Version]) -> Iterator[Any]:
    session: Session = context.resources.lake
    session.quarter = context.partition_key
    with failing_plainly(), logging_to(context.log):
        session.begin(context.run, context.job_def)
        if not session.enter(recipe.table.name):
            context.log.info("Not run, as an earlier step has failed.")
            # Dagster lets an asset go without its output, but not without those of its checks.
            yield from (dg.Output(None, name) for name in context.assets_def.check_specs_by_output_name)
            return
        version, rebuilt = _stored_or_built(session, recipe, inputs, context.run.run_id)
        context.log.info(f"{'Built' if rebuilt else 'Nothing has changed since'} version {version.id}.")
        if version.lacks:
            context.log.warning(version.lacks)
        problems = session.inputs.problems(version)
        if sound := not any(problems.values()):
            metadata = describe(session, version, inputs, context.instance) | {"rebuilt": rebuilt}
            session.keep(version)
            progress.listener().finished(version.table, version.quarter, version.rows)
    if sound:
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            output = dg.Output(version, metadata=metadata, data_version=dg.DataVersion(version.id))
        yield output
    yield from results_of(problems)
    with failing_plainly():
        refuse_if_unsound(version.table, problems)


def unless_stored(*settings: str, inputs: tuple[str, ...] = (), table: Table | None = None, **recipe: Any) -> Any:
    """Call the function only if the lake has no version made from the same settings, files, code and inputs.

    Its name is its table's. It is given a `Work`, the tables that its other parameters name, and `inputs` as **kwargs.
    """

    def decorate(build: Callable[..., Rows]) -> Callable[..., Iterator[Any]]:
        _, *parameters = inspect.signature(build).parameters.values()
        names = (*(each.name for each in parameters if each.kind is not each.VAR_KEYWORD), *inputs)
        declared = table or TABLES[build.__name__]
        RECIPES[declared.name] = Recipe(declared, build, settings, names, **recipe)

        def compute(context: dg.AssetExecutionContext, **given: Version) -> Iterator[Any]:
            yield from _materialize(context, RECIPES[declared.name], given)

        context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        signature = inspect.Signature([context, *(context.replace(name=name, annotation=Version) for name in names)])
        compute.__name__, compute.__doc__, vars(compute)["__signature__"] = declared.name, build.__doc__, signature
        return compute

    return decorate
