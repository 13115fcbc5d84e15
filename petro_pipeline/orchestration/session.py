"""One Dagster run's hold on the lake: it stages the early tables, and makes them current only if all are good."""

from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import dagster as dg

from petro_pipeline.lake import catalog
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import Version, slot
from petro_pipeline.orchestration import same_study
from petro_pipeline.orchestration.cost import Cost
from petro_pipeline.orchestration.ingredients import Ingredients
from petro_pipeline.orchestration.inputs import Inputs
from petro_pipeline.orchestration.preflight import preflight
from petro_pipeline.orchestration.pseudonym_key import confirm_key, settle_key
from petro_pipeline.orchestration.recipes import RECIPES
from petro_pipeline.orchestration.staleness import mark_stale, save_marks
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.passing import passing_folder
from petro_pipeline.runtime.workers import Cluster, Workers
from petro_pipeline.sources.quality.coverage import first_days
from petro_pipeline.sources.values.pseudonyms import PSEUDONYMIZED
from petro_pipeline.study.study_file import DEMAND_SOURCES, load_study

EARLY, PLANNING, RESEARCH = "early", "planning", "research"
PHASE = "petro/phase"
PHASES: dict[str, str] = {}
"""Each asset's, filled as they are imported."""


def lane_of(phase: str) -> str:
    return PLANNING if phase == EARLY else phase


@dataclass
class Session:
    """Nothing is opened until a step asks for it, so that whatever goes wrong does so in a step."""

    study_file: str
    lake: Path
    scheduler: str
    rebuild: bool
    adopt: bool
    new_key: bool
    trial: bool

    quarter: str = ""
    phases: Mapping[str, str] = field(default_factory=dict)
    """Of our assets that the run is to execute."""
    lane: str = ""
    admitted: bool | None = None
    _key: str | None = None
    promoted: set[str] = field(default_factory=set)
    rebuilt: dict[str, dict[str, str]] = field(default_factory=dict)
    _key_is_settled: bool = False
    _no_cluster: PetroError | None = None
    _held: ExitStack = field(default_factory=ExitStack)
    _until_the_end: ExitStack = field(default_factory=ExitStack)

    @cached_property
    def inputs(self) -> Inputs:
        study = load_study(self.study_file)
        return Inputs(Ingredients(study, Store(self.lake / study.name)))

    def begin(self, run: dg.DagsterRun, job: dg.JobDefinition) -> None:
        """An asset's step has its name. Unless only some steps are to run, the job says which there are."""
        names = run.step_keys_to_execute or [key.to_user_string() for key in job.asset_layer.executable_asset_keys]
        self.phases = {name: PHASES[name] for name in names if name in PHASES}
        # What a failed run staged may be the very input that it refused, so only a retry of that run takes it up.
        is_retry = "dagster/parent_run_id" in run.tags or bool(run.parent_run_id)
        self.inputs.resumes = is_retry and EARLY in self.phases.values()

    @cached_property
    def workers(self) -> Workers:
        address = self.scheduler or self.inputs.ingredients.study.compute.scheduler
        # Each of the run's first steps would otherwise wait out the same silence.
        if self._no_cluster:
            raise self._no_cluster
        try:
            if address and not self.trial:
                return self._until_the_end.enter_context(closing(Cluster(address, self.inputs.store.folder)))
            return Workers()
        except PetroError as error:
            self._no_cluster = error
            raise

    @cached_property
    def copies(self) -> Path:
        return self._until_the_end.enter_context(passing_folder(self.inputs.store.work))

    def cost(self, *sources: str) -> Cost:
        ingredients, held = self.inputs.ingredients, self.inputs.store.currents() | self.inputs.sound
        tables = {version.table: version for version in held.values() if version.quarter == self.quarter}
        return Cost(ingredients.study, tables, {name: ingredients.file_sizes(name, self.quarter) for name in sources})

    def settle_key(self) -> None:
        if not (self.trial or self._key_is_settled):
            settle_key(self.inputs.store, accept_new=self.new_key)
            self._key_is_settled = True

    def close(self) -> None:
        with self._held:
            self._until_the_end.close()
            if self.promoted and not self.trial:
                # On a full disk, the next run sees to it.
                with suppress(OSError), self.inputs.store.editing():
                    catalog.refresh_views(self.inputs.store)

    def _early_tables_are_made(self) -> bool:
        early = (name for name, phase in self.phases.items() if phase == EARLY)
        return all(slot(name, self.quarter) in self.inputs.sound for name in early)

    def enter(self, name: str) -> bool:
        """Take the asset's lane. False if it should not run, as the run has already failed on its input."""
        ingredients, store, phase = self.inputs.ingredients, self.inputs.store, self.phases[name]
        if phase != EARLY and (self.admitted is False or not self._early_tables_are_made()):
            return False
        if self.lane != lane_of(phase):
            self._held.close()
            self._held.enter_context(store.lane(lane_of(phase)))
            # First of all, so that the marks stand however the run ends.
            if not self.lane and same_study.is_known(ingredients.study, store):
                save_marks(ingredients, RECIPES)
            self.lane = lane_of(phase)
        if phase != EARLY:
            self._admit()
        return True

    def _admit(self) -> None:
        """Find whatever would stop the rest of the run, while the current tables are still as they were."""
        if self.admitted:
            return
        self.admitted, inputs = False, self.inputs
        study, store, stale = inputs.ingredients.study, inputs.store, inputs.stale
        slots = {name: slot(name, self.quarter) for name, phase in self.phases.items() if phase != EARLY}
        work = {
            name for name, at in slots.items() if self.rebuild or at in stale or at not in store.manifest["current"]
        }
        encoder = (
            inputs.ingredients.find_encoder(download=True) if any(RECIPES[name].encoder for name in slots) else None
        )
        early = inputs.at_hand(self.quarter, *("candidates", "districts", "records") * bool(work))
        preflight(study, work, early, encoder)
        self.settle_key()
        self._key = confirm_key(store, inputs.at_hand(self.quarter, *PSEUDONYMIZED), accept_new=self.new_key)
        if not self.adopt:
            same_study.refuse_another_study(study, store, inputs.at_hand(self.quarter, "stations", *DEMAND_SOURCES))
        if inputs.resumes:
            staged = (path.parent.name for path in store.staged.glob(f"*/{self.quarter}"))
            inputs.at_hand(self.quarter, *staged)
        _ = self.workers
        if (seconds := self.cost().seconds(work)) > 60:
            progress.say(
                f"The rest of {self.quarter} will take roughly {progress.in_words(seconds)}. "
                "Each finished table and fold is kept, so an interrupted run resumes."
            )
        self.admitted = True

    def keep(self, version: Version) -> None:
        """Stage a version that has passed its checks, and promote all that waits if nothing early is still to come."""
        self.inputs.sound[version.slot] = self.inputs.store.stage(version)
        if self._early_tables_are_made():
            try:
                self._admit()
                self._promote()
            except BaseException:
                self.admitted = self.admitted and bool(self.promoted)
                raise

    def _promote(self) -> None:
        ingredients, store, sound = self.inputs.ingredients, self.inputs.store, self.inputs.sound
        first = not self.promoted
        waiting = [version for name, version in sound.items() if name not in self.promoted]
        with store.editing():
            if first:
                store.manifest |= {"study": same_study.describe(ingredients.study, store), "key": self._key}
                for name, recipe in RECIPES.items():
                    catalog.declare(store, name, recipe.table.schema())
                store.remove_leftovers()
                if any(version.table in DEMAND_SOURCES for version in waiting):
                    store.manifest["began"][self.quarter] = first_days(ingredients.study).get(self.quarter)
            elif store.manifest["surveyed"] != ingredients.state:
                # The study was changed during this run, so the next to look must judge these tables afresh.
                store.manifest["surveyed"] = None
            store.manifest["checked"] |= {version.slot: RECIPES[version.table].rules for version in waiting}
            store.manifest["rebuilt"] |= self.rebuilt
            for version in store.promote(waiting):
                sound[version.slot] = version
            self.promoted |= sound.keys()
            if first:
                mark_stale(ingredients, RECIPES)
            catalog.refresh(store, None if first else [sound[version.slot] for version in waiting])
