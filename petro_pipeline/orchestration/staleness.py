"""Which current tables are no longer what the study would give."""

from collections.abc import Collection, Mapping

from petro_pipeline.lake import catalog
from petro_pipeline.lake.origin import study_of
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import Version
from petro_pipeline.orchestration.ingredients import Ingredients, settings_of
from petro_pipeline.orchestration.pseudonym_key import is_another_key
from petro_pipeline.orchestration.recipes import RECIPES, Recipe
from petro_pipeline.orchestration.same_study import is_known
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.values.pseudonyms import PSEUDONYMIZED
from petro_pipeline.study import files
from petro_pipeline.study.study_file import Study

CHANGED, GONE, MISSING = "its files changed", "its quarter's files are gone", "its files cannot be read"
SETTING, ENCODER, CODE = "a setting changed", "the encoder changed", "its code changed"


def _by_files(version: Version, ingredients: Ingredients) -> str | None:
    store = ingredients.store
    if version.table in PSEUDONYMIZED and is_another_key(store):
        return CHANGED if store.manifest["outdated"].get(version.slot) == CHANGED else None
    try:
        return CHANGED if ingredients.files(version.table, version.quarter) != version.recipe["files"] else None
    except files.NoFiles:
        return GONE if files.is_by_quarter(ingredients.study, version.table) else MISSING
    except PetroError:
        return MISSING


def _by_code(version: Version, recipe: Recipe, ingredients: Ingredients) -> str | None:
    if recipe.fingerprint.code != version.recipe["code"]:
        return CODE
    if recipe.fingerprint.libraries != version.recipe["libraries"]:
        return "a library changed"
    is_checked = recipe.rules == ingredients.store.manifest["checked"].get(version.slot)
    return _by_encoder(version, ingredients) or (None if is_checked else "its checks changed")


def _by_encoder(version: Version, ingredients: Ingredients) -> str | None:
    if used := version.recipe["encoder"]:
        named, found = ingredients.study.encoder, ingredients.encoder
        # One that is not at hand is judged by its name.
        if not used.startswith(found.revision if found else f"{named.name}@{named.revision.removeprefix('main')}"):
            return ENCODER
    return None


def mark_stale(ingredients: Ingredients, recipes: Mapping[str, Recipe], covered: Collection[str] | None = None) -> None:
    """Note in the store's manifest, unsaved, the tables whose own ingredients have changed, and the quarters that
    have left the files. Without `recipes`, the code is taken as it was last judged; without `covered`, the quarters.
    """
    study, manifest = ingredients.study, ingredients.store.manifest
    reasons, left = dict[str, str | None](), set()
    for version in ingredients.store.currents().values():
        recipe, earlier = recipes.get(version.table), manifest["outdated"].get(version.slot)
        if version.is_users_own or (recipes and not recipe):
            continue
        by_files = _by_files(version, ingredients)
        uncovered = version.quarter in manifest["archived"] if covered is None else version.quarter not in covered
        if by_files == GONE or (by_files and uncovered):
            left.add(version.quarter)
        if recipe:
            by_code = _by_code(version, recipe, ingredients)
        else:
            by_code = (
                _by_encoder(version, ingredients) if earlier in (None, CHANGED, MISSING, SETTING, ENCODER) else earlier
            )
            # Raw data is often kept from those who only query, which is no sign of a change.
            by_files = None if MISSING == by_files != earlier else by_files
        if by_code == CODE:
            # Other code may have noted its files and settings in another way.
            reasons[version.slot] = by_files if by_files and version.slot in manifest["checked"] else by_code
        else:
            settled = settings_of(study, version.recipe["settings"]) == version.recipe["settings"]
            reasons[version.slot] = by_files or (by_code if settled else SETTING)
    manifest["archived"] = sorted(left)
    manifest["outdated"] = {name: why for name, why in reasons.items() if why and name.split("/")[1] not in left}
    manifest["surveyed"] = ingredients.state


def save_marks(ingredients: Ingredients, recipes: Mapping[str, Recipe], covered: Collection[str] | None = None) -> None:
    """The same, written down wherever a reader looks. Where the lake takes no writing, the store still knows."""
    store = ingredients.store
    try:
        with store.editing():
            mark_stale(ingredients, recipes, covered)
            catalog.refresh(store)
    except OSError:
        mark_stale(ingredients, recipes, covered)


def survey(study: Study, store: Store) -> tuple[list[str], PetroError | None]:
    """Look at everything, parsing files that have changed. Returns the quarters that they cover, or why not.

    Another study of the same name leaves no marks in the lake.
    """
    # A query has no need of the readers, which are slow to import.
    from petro_pipeline.sources.quality.coverage import covered_quarters, first_days

    covered, unreadable = [], None
    try:
        covered = [str(quarter) for quarter in covered_quarters(study)]
    except PetroError as error:
        unreadable = error
    # An export of the last so many months cuts into its oldest quarter, whose whole tables must not be replaced.
    began = store.manifest["began"].get(covered[0]) if len(covered) > 1 else None
    if began and began < first_days(study).get(covered[0], ""):
        covered = covered[1:]
    (save_marks if is_known(study, store) else mark_stale)(Ingredients(study, store), RECIPES, covered or None)
    return covered, unreadable


def notice_changes(store: Store, *, save: bool = True) -> None:
    """For a query: changes to the files and settings count at once, though no run has yet seen them."""
    try:
        study = study_of(store) if "surveyed" in store.manifest else None
    except PetroError as error:
        progress.say(f"The tables may be out of date, as the study cannot be read. {error}")
        return
    if not study and "surveyed" in store.manifest:
        progress.say("The study file has gone, so it is not known whether the tables are up to date.")
    if study and store.manifest["surveyed"] != (ingredients := Ingredients(study, store)).state:
        (save_marks if save else mark_stale)(ingredients, {})
