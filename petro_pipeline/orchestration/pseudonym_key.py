"""Stops a run from going on under another pseudonym key than the lake's without being told to."""

import os
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import Version
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.values import pseudonyms


def _pseudonyms_in(version: Version | None) -> Iterator[str]:
    if version and version.table in pseudonyms.PSEUDONYMIZED:
        # A damaged table is built again anyway.
        with suppress(OSError, pa.ArrowInvalid), pq.ParquetFile(version.path) as file:
            for batch in file.iter_batches(columns=["vehicle_id"]):
                yield from batch[0].unique().drop_null().to_pylist()


def _go_on_with_another(store: Store, accepted: bool) -> None:
    named = bool(os.environ.get("PETRO_KEY"))
    if not (accepted or named):
        state = "not the one in" if pseudonyms.existing_key() else "missing from"
        raise PetroError(
            f"The pseudonyms in {store.folder} were made with a key that is {state} {pseudonyms.key_file()}. Put that "
            "key back, or give it in PETRO_KEY. If it is lost, run `petro run --new-key` once: vehicles then get new "
            "pseudonyms, which do not match the stored ones."
        )
    progress.say(
        f"{'PETRO_KEY' if named else 'The pseudonym key'} is not the key that this lake was made with. Sessions and "
        "traces are read again, and their pseudonyms do not match those of earlier versions."
    )


def _has_pseudonyms(store: Store) -> bool:
    return any(any(_pseudonyms_in(version)) for version in store.currents().values())


def is_another_key(store: Store) -> bool:
    return store.manifest.get("key") not in (None, pseudonyms.signed("key"))


def settle_key(store: Store, *, accept_new: bool) -> None:
    """Before anything is read. Makes the key on first use."""
    missing = pseudonyms.existing_key() is None
    if (missing or is_another_key(store)) and _has_pseudonyms(store):
        _go_on_with_another(store, accept_new)
    if missing:
        pseudonyms.make_key()


def confirm_key(store: Store, read: dict[str, Version], *, accept_new: bool) -> str | None:
    """The mark by which the lake knows its key. One that has none yet gets it once its pseudonyms have come again."""
    if store.manifest.get("key") or accept_new or not _has_pseudonyms(store):
        return pseudonyms.signed("key")
    for name in read.keys() & pseudonyms.PSEUDONYMIZED:
        earlier = store.currents().get(read[name].slot)
        stored, fresh = set(_pseudonyms_in(earlier)), set(_pseudonyms_in(read[name]))
        if stored and fresh:
            if stored.isdisjoint(fresh):
                _go_on_with_another(store, accept_new)
            return pseudonyms.signed("key")
    return None
