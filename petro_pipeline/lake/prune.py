"""The only code that deletes a stored version."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from petro_pipeline.lake import catalog
from petro_pipeline.lake.publishing import PAGES
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import Version
from petro_pipeline.runtime import disk, progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.passing import clear_abandoned


@contextmanager
def alone(store: Store) -> Iterator[None]:
    """Research first, so that no report waits while this does."""
    with store.lane("research"), store.lane("planning"), store.editing():
        yield


def prunable(store: Store, keep: int, without: str | None = None) -> list[Version]:
    """Versions that are not current, not among a table's `keep` newest, and not needed by those that are.

    Of the quarter `without`, only what another quarter's tables were made from is kept.
    """
    if without and without not in store.manifest["archived"]:
        gone = ", ".join(store.manifest["archived"]) or "none"
        raise PetroError(f"Only a quarter that a run has found gone from the files can be deleted. Those are: {gone}.")
    by_slot = defaultdict(list)
    for version in store.versions():
        by_slot[version.slot].append(version)
    waiting = [*store.currents().values(), *(each for versions in by_slot.values() for each in versions[::-1][:keep])]
    waiting = [version for version in waiting if version.quarter != without]
    stored = {version.folder: version for version in store.versions()}
    while waiting:
        kept = stored.pop(waiting.pop().folder, None)
        for name, needed in kept.record["input_versions"].items() if kept else ():
            if needed and (folder := store.folder / "tables" / name / needed) in stored:
                waiting.append(stored[folder])
    return list(stored.values())


def _forget(store: Store, quarter: str) -> None:
    for name in [name for name in store.manifest["current"] if name.endswith(f"/{quarter}")]:
        del store.manifest["current"][name]
    store.manifest["archived"].remove(quarter)
    for path in [*store.folder.glob(f"current/*/{quarter}.parquet"), store.reports / quarter]:
        disk.remove(path)
    for page in PAGES.values():
        disk.remove(store.folder / page)
    store.save_manifest()


def prune(store: Store, versions: list[Version], without: str | None = None) -> None:
    """Newest first, each in one move, so that an interrupted prune leaves no version without its inputs.

    What failed and killed runs left goes too. Nothing is written until then, as the disk may be full.
    """
    disk.remove(store.scratch)
    disk.remove(store.staged)
    clear_abandoned(store.work)
    store.remove_leftovers(older_than=0)
    if without:
        _forget(store, without)
    for version in reversed(versions):
        disk.remove(version.folder.rename(store.folder / f".{version.id}{disk.UNFINISHED}"))
    try:
        catalog.refresh(store)
    except OSError as error:
        if not disk.is_full(error):
            raise
        progress.say("The disk is still full, so the view versions keeps its old list until the next run.")
