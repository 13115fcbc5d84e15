"""Finds the versions that an asset is made from, and the version that they would make. It takes no lock."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from petro_pipeline.lake.checks import check_table
from petro_pipeline.lake.version import DamagedFile, Version, slot, version_id
from petro_pipeline.orchestration.ingredients import Ingredients, settings_of
from petro_pipeline.orchestration.recipes import RECIPES, Recipe
from petro_pipeline.orchestration.staleness import mark_stale
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.quarters import Quarter

Needs = dict[str, Version | None]
"""By table/quarter."""


class Inputs:
    def __init__(self, ingredients: Ingredients) -> None:
        self.ingredients, self.store = ingredients, ingredients.store
        self.resumes = False
        """Whether to take up what a failed run staged."""
        self.sound: dict[str, Version] = {}
        """What this run has made or found, by table/quarter. It need not be current yet."""
        self._verified: set[str] = set()

    @cached_property
    def stale(self) -> dict[str, str]:
        """As the run found things."""
        mark_stale(self.ingredients, RECIPES)
        return self.store.stale()

    def verified(self, version: Version) -> Version:
        if version.id not in self._verified:
            version.verify()
            self._verified.add(version.id)
        return version

    def just_sealed(self, version: Version) -> Version:
        """Sealing took its files' digests, so this run need not take them again."""
        self._verified.add(version.id)
        return version

    def problems(self, version: Version) -> dict[str, list[str]]:
        """Under each check. A current table is checked again only when its rules have changed."""
        recipe, manifest = RECIPES[version.table], self.store.manifest
        passed = (manifest["current"].get(version.slot), manifest["checked"].get(version.slot))
        return {} if passed == (version.id, recipe.rules) else check_table(recipe.table, version.path)

    def _earlier(self, recipe: Recipe, quarter: str) -> list[str]:
        if recipe.reach == "before":
            return [str(Quarter.parse(quarter).shifted(-1))]
        current = self.store.manifest["current"]
        held = [each for each in self.store.quarters() if each < quarter and slot(recipe.previous[0], each) in current]
        return held if recipe.reach == "all" else held[-1:]

    def plan(self, recipe: Recipe, quarter: str, inputs: dict[str, Version]) -> tuple[dict[str, Any], Needs]:
        """The recipe filled in, whose digest is the version, and all that it needs."""
        name, earlier = recipe.table.name, self._earlier(recipe, quarter)
        needs: Needs = {version.slot: version for version in inputs.values()}
        try:
            needs |= {slot(each, at): self.store.current(each, at) for at in earlier for each in recipe.previous}
            # Inputs count by content, so a table that comes out the same stops the change from spreading.
            contents = {
                each: version and (version.with_accounts if recipe.accounts else version.substance)
                for each, version in needs.items()
            }
            for version in filter(None, needs.values()):
                self.verified(version)
        except DamagedFile as error:
            if any(error.path.is_relative_to(version.folder) for version in inputs.values()):
                raise
            self.store.set_aside(error)
            return self.plan(recipe, quarter, inputs)
        encoder = self.ingredients.encoder if recipe.encoder else None
        filled = {
            "table": name,
            "quarter": quarter,
            "settings": settings_of(self.ingredients.study, recipe.settings),
            "files": self.ingredients.files(name, quarter),
            **recipe.fingerprint._asdict(),
            "inputs": contents,
            "encoder": encoder and encoder.revision,
        }
        if recipe.reach != "before":
            filled["follows"] = [recipe.previous[0], "".join(earlier) if recipe.reach == "latest" else ""]
        return filled | self.store.manifest["rebuilt"].get(version_id(filled), {}), needs

    def stored(self, filled: dict[str, Any]) -> Version | None:
        folder = self.store.find(filled["table"], filled["quarter"], version_id(filled))
        return self.verified(Version.read(folder)) if folder else None

    def _up_to_date(self, name: str, quarter: str) -> Version | None:
        if version := self.sound.get(slot(name, quarter)):
            return version
        if slot(name, quarter) not in self.stale and (version := self.store.current(name, quarter)):
            return self.verified(version)
        if not (recipe := RECIPES.get(name)):
            return None
        # A failed run may have staged it, or an earlier one stored it under the same settings.
        inputs = {}
        for each in recipe.inputs:
            if not (version := self._up_to_date(each, quarter)):
                return None
            inputs[each] = version
        version = self.stored(self.plan(recipe, quarter, inputs)[0])
        if version and self.store.is_staged(version) and not self.resumes:
            return None
        if version and not any(self.problems(version).values()):
            return self.sound.setdefault(version.slot, version)
        return None

    def load(self, name: str, quarter: str) -> Version:
        """One that is absent, stale or damaged is refused."""
        if version := self._up_to_date(name, quarter):
            return version
        reason = self.stale.get(slot(name, quarter))
        state = f"is stale ({reason})" if reason else "has not been built"
        raise PetroError(f"{name} for {quarter} {state}. Materialize it too, or use `petro run`.")

    def at_hand(self, quarter: str, *names: str) -> dict[str, Version]:
        found = {}
        for name in names:
            with suppress(PetroError):
                found[name] = self.load(name, quarter)
        return found
