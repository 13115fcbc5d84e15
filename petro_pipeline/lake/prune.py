"""The only code that deletes a stored version."""

from collections import defaultdict

from petro_pipeline.lake import catalog
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import Version
from petro_pipeline.runtime import disk, progress


def prunable(store: Store, keep: int) -> list[Version]:
    """Versions that are not current, not among a table's `keep` newest, and not needed by those that are."""
    by_slot = defaultdict(list)
    for version in store.versions():
        by_slot[version.table, version.quarter].append(version)
    waiting = [*store.currents().values()]
    waiting += [version for versions in by_slot.values() for version in versions[::-1][:keep]]
    stored = {version.folder: version for version in store.versions()}
    while waiting:
        kept = stored.pop(waiting.pop().folder, None)
        for name, needed in kept.record["input_versions"].items() if kept else ():
            if needed and (folder := store.folder / "tables" / name / needed) in stored:
                waiting.append(stored[folder])
    return list(stored.values())


def prune(store: Store, versions: list[Version]) -> None:
    """Newest first, each in one move, so that an interrupted prune leaves no version without its inputs.

    Nothing is written until they are gone, as the disk may be full.
    """
    for version in reversed(versions):
        disk.remove(version.folder.rename(store.folder / f".{version.id}{disk.UNFINISHED}"))
    try:
        catalog.list_versions(store)
    except OSError as error:
        if not disk.is_full(error):
            raise
        progress.say("The disk is still full, so the view versions keeps its old list until the next run.")
