"""The study that a lake was made from."""

from pathlib import Path

from petro_pipeline.lake.store import Store
from petro_pipeline.study.study_file import Study, load_study


def study_of(store: Store) -> Study | None:
    """The one that it was last run from, if its file is still there."""
    known = store.manifest["study"]
    if not known["file"]:
        return load_study(None)
    found = [path for path in (store.folder / known["file_from_lake"], Path(known["file"])) if path.is_file()]
    return study if found and (study := load_study(found[0])).name == known["name"] else None
