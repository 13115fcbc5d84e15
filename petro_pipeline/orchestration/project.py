"""The assets as they are for one study: partitioned by its quarters, and versioned by its settings."""

import os
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from functools import cache, cached_property, partial
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import dagster as dg

from petro_pipeline.lake.fingerprints import reached
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import slot
from petro_pipeline.orchestration.ingredients import settings_of
from petro_pipeline.orchestration.instance import JOB, last_materialization
from petro_pipeline.orchestration.recipes import RECIPES
from petro_pipeline.orchestration.resources import resources
from petro_pipeline.orchestration.session import PHASE, lane_of
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError, suggestion
from petro_pipeline.simulation import files as simulated
from petro_pipeline.sources.quality.coverage import covered_quarters
from petro_pipeline.study import files
from petro_pipeline.study.quarters import Quarter, known_quarters
from petro_pipeline.study.study_file import DEMAND_SOURCES, Study, load_study


def quarters_in_files(study: Study, *, parse: bool) -> set[str]:
    """Those that they are named for or cover. Without `parse`, or if they cannot be read, as they were last found."""
    found: set[str] = set()
    for section in DEMAND_SOURCES:
        with suppress(files.NoFiles):
            named = files.files_of(study, section, None) * files.is_by_quarter(study, section)
            found |= {str(quarter) for quarter in map(files.quarter_in, named) if quarter}
    for reread in (True, False) if parse else (False,):
        with suppress(PetroError):
            return found | {*map(str, covered_quarters(study, reread=reread))}
    return found


def quarters_of(study_file: str, lake: Path, *, parse: bool) -> list[str]:
    """Those in the files or the lake. There is always one, so that a source's own step can say what is wrong."""
    with suppress(PetroError):
        study = load_study(study_file)
        if found := {*Store(lake / study.name).quarters(), *quarters_in_files(study, parse=parse)}:
            return sorted(found)
    # Dagster's own command may name any quarter; the UI should not offer them all.
    return [*map(str, known_quarters() if parse else [Quarter.of(date.today()).shifted(-1)])]


class _Quarterly(dg.AssetSelection):
    """Every asset that can run in a quarter's run, a user's own included."""

    def resolve_inner(self, asset_graph: Any, allow_missing: bool) -> set[dg.AssetKey]:
        fitting = (None, asset_graph.get(dg.AssetKey("stations")).partitions_def)
        return {key for key in asset_graph.materializable_asset_keys if asset_graph.get(key).partitions_def in fitting}


class Project:
    def __init__(
        self, assets: Sequence[dg.AssetsDefinition], study_file: str, lake: Path, quarters: Iterable[str]
    ) -> None:
        self.plain, self.study_file, self.lake, self.quarters = assets, study_file, lake, sorted(set(quarters))
        self.specs = {spec.key.to_user_string(): spec for asset in assets for spec in asset.specs}
        self.parents = {
            name: {dep.asset_key.to_user_string() for dep in spec.deps} for name, spec in self.specs.items()
        }
        self.partitions = dg.StaticPartitionsDefinition(self.quarters)
        self.code_versions: dict[str, str] = {}
        """Dagster shows a table as unsynced when this changes. It takes in the settings, and all that is upstream."""
        with suppress(PetroError):
            study = load_study(study_file)
            for name in TopologicalSorter(self.parents).static_order():
                recipe = RECIPES[name]
                own = [
                    recipe.fingerprint,
                    recipe.rules,
                    settings_of(study, recipe.settings + ("encoder",) * recipe.encoder),
                ]
                city = simulated.supplies(study, name) and simulated.identity(study)
                self.code_versions[name] = disk.digest(
                    [own, city, [self.code_versions[each] for each in recipe.inputs]]
                )[:16]

    def shifted(self, *by: int) -> dg.StaticPartitionMapping:
        """`shifted(-1)` has a quarter depend on the one before."""
        later = {key: {str(Quarter.parse(key).shifted(-n)) for n in by} & {*self.quarters} for key in self.quarters}
        return dg.StaticPartitionMapping({key: sorted(keys) for key, keys in later.items() if keys})

    def _back(self, name: str) -> range:
        """By how many quarters an asset may look back."""
        first, last = Quarter.parse(self.quarters[0]), Quarter.parse(self.quarters[-1])
        return range(-1, -2 if RECIPES[name].reach == "before" else -4 * (last.year - first.year + 1), -1)

    def _for_the_study(self, asset: dg.AssetsDefinition) -> dg.AssetsDefinition:
        def bound(spec: dg.AssetSpec) -> dg.AssetSpec:
            recipe = RECIPES[name := spec.key.to_user_string()]
            mappings = {
                each: self.shifted(*self._back(name), *[0] * (each in recipe.inputs)) for each in recipe.previous
            }
            deps = [dg.AssetDep(each, partition_mapping=mappings.get(each)) for each in sorted(self.parents[name])]
            return spec.replace_attributes(
                deps=deps, partitions_def=self.partitions, code_version=self.code_versions.get(name)
            )

        # Only this constructor can give checks their partitions after the fact.
        parts = asset.get_attributes_dict()
        checks = {
            name: spec._replace(partitions_def=self.partitions)
            for name, spec in parts["check_specs_by_output_name"].items()
        }
        parts |= {"specs": [*map(bound, asset.specs)], "check_specs_by_output_name": checks}
        with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
            return type(asset)(**parts)

    @cached_property
    def definitions(self) -> dg.Definitions:
        return dg.Definitions(
            assets=[*map(self._for_the_study, self.plain)],
            jobs=[dg.define_asset_job(JOB, _Quarterly(), description="Everything, for one quarter")],
            resources=resources(self.study_file, self.lake, os.environ.get("PETRO_SCHEDULER", "")),
            # One process holds the lake's lane and loads the encoder once; the work inside uses every core.
            executor=dg.in_process_executor,
        )

    def needed_for(self, names: Iterable[str]) -> set[str]:
        for name in set(names) - self.specs.keys():
            raise PetroError(f"There is no asset '{name}'. {suggestion(name, self.specs)}")
        return reached(names, self.parents.__getitem__)

    def following(self, names: Iterable[str]) -> set[str]:
        return reached(names, lambda parent: (name for name in self.parents if parent in self.parents[name]))

    def in_lane(self, lane: str) -> set[str]:
        return {name for name, spec in self.specs.items() if lane_of(spec.tags[PHASE]) == lane}

    def only_lags(self, store: Store, quarter: str) -> set[str]:
        """A quarter's stale tables, if they are all so through earlier quarters alone."""
        stale = {name.partition("/")[0] for name in store.stale() if name.endswith(quarter)} & self.specs.keys()
        comparing = self.following(name for name, recipe in RECIPES.items() if recipe.previous)
        own = any(name.endswith(quarter) for name in store.manifest["outdated"])
        return stale if stale <= comparing and not own else set()

    def behind(self, store: Store, instance: dg.DagsterInstance, quarter: str, goals: Iterable[str]) -> set[str]:
        """What must run for the goals to be up to date, both in the lake and in what Dagster shows of it."""

        record = cache(partial(last_materialization, instance))

        def is_synced(name: str) -> bool:
            current = store.manifest["current"].get(slot(name, quarter))
            if not (current and (last := record(name, quarter)) and last.asset_materialization):
                return False
            tags = last.asset_materialization.tags or {}
            earlier = {str(Quarter.parse(quarter).shifted(n)) for n in self._back(name)} & {*self.quarters}
            versions = tags.get("dagster/data_version"), tags.get("dagster/code_version")
            parents = [record(each, quarter) for each in self.parents[name]]
            parents += [record(each, at) for each in RECIPES[name].previous for at in earlier]
            # A later attempt that failed leaves the partition red.
            tried = instance.get_latest_planned_materialization_info(dg.AssetKey(name), quarter)
            is_later = all(event.storage_id < last.storage_id for event in (tried, *parents) if event)
            return is_later and versions == (current, self.code_versions[name])

        needed, stale = self.needed_for(goals), store.stale()
        due = {name for name in needed if slot(name, quarter) in stale}
        if quarter in store.manifest["archived"]:
            return due
        return needed & self.following(due | {name for name in needed - due if not is_synced(name)})
