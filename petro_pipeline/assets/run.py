"""One run of one quarter: holds the lake, builds what is out of date, and stores it."""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from petro_pipeline.assets import STEPS, identity
from petro_pipeline.assets.code import library_versions
from petro_pipeline.assets.preflight import preflight
from petro_pipeline.assets.recipe import Recipes, only
from petro_pipeline.assets.step import Step, Task
from petro_pipeline.lake.store import Store, slot
from petro_pipeline.lake.version import DATA, DamagedFile, Version, version_id
from petro_pipeline.models.encoder.files import EncoderFiles, find_encoder
from petro_pipeline.runtime import disk, progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.workers import Cluster, Workers
from petro_pipeline.simulation import files as simulated
from petro_pipeline.study.files import NoFiles
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import DEMAND_SOURCES, Study

OWN_PARTS = {
    "settings": "a setting changed",
    "files": "its files changed",
    "code": "its code changed",
    "libraries": "a library changed",
}


@cache
def needed_for(name: str) -> frozenset[str]:
    step = STEPS[name]
    return frozenset([name]).union(*map(needed_for, (*step.inputs, *step.after)))


@contextmanager
def explaining_a_full_disk() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if disk.is_full(error):
            raise PetroError(
                "The disk is full. Everything stored earlier is intact: free some space, with `petro prune` "
                "for instance, and run again."
            ) from None
        raise


class Run:
    def __init__(self, study: Study, lake: Path, quarter: Quarter) -> None:
        self.study, self.quarter, self.store = study, quarter, Store(lake / study.name)
        self.recipes = Recipes(study)
        self.failures: list[Exception] = []
        self.built: set[str] = set()
        self._made: dict[str, Version] = {}
        self._verified: set[Path] = set()
        self._stale: dict[str, str] = {}

    @contextmanager
    def open(self) -> Iterator["Run"]:
        with explaining_a_full_disk(), self.store.writing():
            try:
                yield self
            finally:
                if "workers" in vars(self):
                    self.workers.close()

    @cached_property
    def workers(self) -> Workers:
        address = os.environ.get("PETRO_SCHEDULER") or self.study.compute.scheduler
        return Cluster(address, self.store.scratch) if address else Workers()

    @cached_property
    def encoder(self) -> EncoderFiles | None:
        return find_encoder(self.study.encoder, self.study.folder, self.store.embeddings)

    def verified(self, version: Version) -> Version:
        if version.folder not in self._verified:
            version.verify()
            self._verified.add(version.folder)
        return version

    def _as_reported(self, name: str, quarter: str, stations: Version) -> Version | None:
        """The newest version that was made before some of today's stations were known."""
        known = set(stations.frame()["station_id"])
        for version in reversed(self.store.versions()):
            if (version.table, version.quarter) == (name, quarter):
                listed = version.record["input_versions"][slot("stations", quarter)]
                with suppress(DamagedFile):
                    then = self.verified(self.store.read(self.store.folder_of("stations", quarter, listed)))
                    if known - set(then.frame()["station_id"]):
                        return version
        return None

    def _previous(self, step: Step, inputs: dict[str, Version]) -> dict[str, Version | None]:
        before, found = str(self.quarter.shifted(-1)), dict[str, Version | None]()
        for name in step.previous:
            try:
                reported = self._as_reported(name, before, inputs["stations"]) if name == step.as_reported else None
                version = reported or self.store.current(name, before)
                found[slot(name, before)] = version and self.verified(version)
            except DamagedFile as error:
                progress.say(f"{error.path} is damaged. It is moved to damaged/, and {step.name} goes without it.")
                self.store.set_aside(self.store.folder.joinpath(*error.path.relative_to(self.store.folder).parts[:4]))
                return self._previous(step, inputs)
        return found

    def _needs(self, step: Step, inputs: dict[str, Version]) -> dict[str, Version | None]:
        return {slot(name, str(self.quarter)): inputs[name] for name in step.inputs} | self._previous(step, inputs)

    def _recipe(self, step: Step, inputs: dict[str, Version]) -> dict[str, Any]:
        # Inputs count by content, so a table that comes out the same stops the change from spreading.
        contents = {name: version and version.content for name, version in self._needs(step, inputs).items()}
        if step.as_reported:
            # It need not be the current version, so it is named in a way that does not make this one stale.
            contents["as_reported"] = contents.pop(slot(step.as_reported, str(self.quarter.shifted(-1))))
        encoder = self.encoder.revision if step.encoder and self.encoder else None
        return {**self.recipes.own(step, self.quarter), "inputs": contents, "encoder": encoder}

    def _stored(self, step: Step, recipe: dict[str, Any]) -> Version | None:
        folder = self.store.folder_of(step.name, str(self.quarter), version_id(recipe))
        try:
            return self.verified(self.store.read(folder)) if folder.exists() else None
        except DamagedFile as error:
            progress.say(f"{error.path} is damaged. It is moved to damaged/, and {step.name} is built again.")
            self.store.set_aside(folder)
            return None

    def _build(self, step: Step, recipe: dict[str, Any], inputs: dict[str, Version]) -> Version:
        from petro_pipeline.lake.checks import check_table
        from petro_pipeline.lake.writing import write_rows

        started, name = time.perf_counter(), f"{step.name}-{version_id(recipe)}"
        progress.listener().count(step.name, 0, 0)
        folder, scratch = self.store.scratch / name, self.store.scratch / f"{name}-scratch"
        folder.mkdir()
        scratch.mkdir()
        study = simulated.with_files(self.study, self.quarter) if step.source else self.study
        previous = {version.table: version for version in self._previous(step, inputs).values() if version}
        task = Task(
            study=only(study, step.settings),
            quarter=self.quarter,
            folder=folder,
            scratch=scratch,
            checkpoints=self.store.checkpoints / name,
            workers=self.workers,
            encoder=self.encoder if step.encoder else None,
            previous=previous if len(previous) == len(step.previous) else {},
        )
        with self.recipes.watching(step.source, self.quarter):
            rows = write_rows(step.table, step.build(task, **inputs), str(self.quarter), folder / DATA)
        disk.remove(scratch)
        self.built.add(step.name)
        return Version.seal(
            folder,
            recipe,
            rows=rows,
            problems=check_table(step.table, folder / DATA),
            input_versions={name: version and version.id for name, version in self._needs(step, inputs).items()},
            libraries=library_versions(),
            seconds=round(time.perf_counter() - started, 2),
        )

    def produce(self, step: Step, inputs: dict[str, Version]) -> Version:
        """The stored version of this recipe if there is one, or else a new one, which is not yet stored."""
        recipe = self._recipe(step, inputs)
        made = self._made.get(step.name)
        if made is None or made.id != version_id(recipe):
            made = self._made[step.name] = self._stored(step, recipe) or self._build(step, recipe, inputs)
        return made

    def load(self, name: str) -> Version:
        """A current table as an input. One that is absent, stale or damaged is refused."""
        version = self.store.current(name, str(self.quarter))
        reason = self._stale.get(slot(name, str(self.quarter)))
        if version is None or reason:
            state = f"is stale ({reason})" if version else "has not been built"
            raise PetroError(f"{name} for {self.quarter} {state}. Materialize it too, or use `petro run`.")
        return self.verified(version)

    def commit(self, version: Version) -> None:
        from petro_pipeline.lake import catalog

        self._made[version.table] = stored = self.store.commit(version)
        self._verified.add(stored.folder)
        disk.remove(self.store.checkpoints / f"{version.table}-{version.id}")
        self._stale = catalog.list_versions(self.store)
        progress.listener().finished(version.table, version.quarter, version.table in self.built)

    def _outdated(self) -> dict[str, str]:
        """Current versions, of any quarter, whose settings, files, code or encoder are no longer the study's."""
        outdated, encoder = {}, None
        with suppress(PetroError):
            encoder = find_encoder(self.study.encoder, self.study.folder, self.store.embeddings, download=False)
        for name, version in self.store.currents().items():
            # An old quarter's files may have been archived, which does not make its tables wrong.
            with suppress(NoFiles, KeyError):
                own = self.recipes.own(STEPS[version.table], Quarter.parse(version.quarter))
                if changed := [why for part, why in OWN_PARTS.items() if own[part] != version.recipe[part]]:
                    outdated[name] = changed[0]
            if encoder and version.recipe["encoder"] not in (None, encoder.revision):
                outdated[name] = "the encoder changed"
        return outdated

    def _survey(self, steps: list[Step]) -> tuple[dict[str, Version], list[Step]]:
        """Build the early steps. Returns the versions that are now known, and the steps with work to do."""
        known: dict[str, Version] = {}
        pending, chosen = [], {step.name for step in steps}
        for step in steps:
            outside = {name: self.store.current(name, str(self.quarter)) for name in step.inputs if name not in chosen}
            inputs = {name: version for name in step.inputs if (version := known.get(name) or outside.get(name))}
            version = None
            if len(inputs) == len(step.inputs):
                for name in outside:
                    self.verified(inputs[name])
                version = self.produce(step, inputs) if step.early else self._stored(step, self._recipe(step, inputs))
            if version and not any(version.record["problems"].values()):
                known[step.name] = version
            current = self.store.manifest["current"].get(slot(step.name, str(self.quarter)))
            if version is None or version.id != current or step.name in self.built:
                pending.append(step)
        return known, pending

    def rehearse(self, names: Collection[str]) -> None:
        """Take what comes before training in this process, to see whether it can be done, and store nothing."""
        self.workers = Workers()
        encoder = find_encoder(self.study.encoder, self.study.folder, self.store.embeddings, download=False)
        known, _ = self._survey([step for step in STEPS.values() if step.early and step.name in names])
        for version in self._made.values():
            version.refuse_if_unsound()
        preflight(self.study, names, known, encoder)

    def prepare(self, names: Iterable[str], *, adopt: bool = False, new_key: bool = False) -> list[str]:
        """Find whatever would stop the run while the lake is still untouched. Returns the steps with work to do."""
        from petro_pipeline.assets.pseudonym_key import confirm_key, settle_key
        from petro_pipeline.lake import catalog

        steps = [step for step in STEPS.values() if step.name in set(names)]
        settle_key(self.store, accept_new=new_key)
        for step in steps:
            self.recipes.own(step, self.quarter)
        encoder = self.encoder if any(step.encoder for step in steps) else None
        known, pending = self._survey(steps)
        preflight(self.study, [step.name for step in pending], known, encoder)
        key = confirm_key(self.store, known, accept_new=new_key)
        if not adopt:
            sources = {name: known[name] for name in ("stations", *DEMAND_SOURCES) if name in known}
            identity.refuse_another_study(self.study, self.store, sources)
        if pending:
            _ = self.workers
        if "records" in known:
            self._say_how_long(known["records"], {step.name for step in pending if step.name not in known})

        self.store.manifest |= {
            "study": identity.describe(self.study, self.store),
            "outdated": self._outdated(),
            "key": key,
        }
        self.store.save_manifest()
        catalog.declare(self.store, [step.table for step in STEPS.values()])
        catalog.refresh(self.store, STEPS)
        self._stale = self.store.stale()
        return [step.name for step in pending]

    def _say_how_long(self, records: Version, steps: set[str]) -> None:
        if not any(STEPS[name].encoder or name.startswith("model_") for name in steps):
            return
        from petro_pipeline.evaluation.cross_validation import features_of
        from petro_pipeline.evaluation.duration import expected_seconds, in_words

        rows = records.frame()
        seconds = expected_seconds(self.study, steps, int(rows["compared"].sum()), len(features_of(rows)))
        if seconds > 60:
            progress.say(
                f"Training for {self.quarter} will take roughly {in_words(seconds)} on this machine. "
                "Each finished fold is kept, so an interrupted run resumes."
            )
