"""Stops a run from going on under another pseudonym key than the lake's without being told to."""

import os
from contextlib import suppress

import pyarrow.parquet as pq

from petro_pipeline import progress
from petro_pipeline.assets.recipe import PSEUDONYMIZED
from petro_pipeline.errors import PetroError
from petro_pipeline.lake.store import Store
from petro_pipeline.lake.version import Version
from petro_pipeline.sources import pseudonyms


def _has_pseudonyms(version: Version) -> bool:
    if version.table not in PSEUDONYMIZED or not version.rows:
        return False
    # A damaged table is built again anyway.
    with suppress(OSError, ValueError), pq.ParquetFile(version.path) as file:
        return any(batch[0].null_count < len(batch) for batch in file.iter_batches(columns=["vehicle_id"]))
    return False


def settle_key(store: Store, *, accept_new: bool) -> str:
    """Make the key on first use. Returns a mark by which the lake can know it again."""
    missing, known = pseudonyms.existing_key() is None, store.manifest.get("key")
    if (missing or known not in (None, pseudonyms.signed("key"))) and any(
        map(_has_pseudonyms, store.currents().values())
    ):
        named = bool(os.environ.get("PETRO_KEY"))
        if not (accept_new or named):
            raise PetroError(
                f"The pseudonyms in {store.folder} were made with a key that is "
                f"{'missing from' if missing else 'not the one in'} {pseudonyms.key_file()}. Put that key back, or "
                "give it in PETRO_KEY. If it is lost, run `petro run --new-key` once: vehicles then get new "
                "pseudonyms, which do not match the stored ones."
            )
        progress.say(
            f"{'PETRO_KEY' if named else 'The pseudonym key'} is not the key that this lake was made with. Sessions "
            "and traces are read again, and their pseudonyms do not match those of earlier versions."
        )
    if missing:
        pseudonyms.make_key()
    return pseudonyms.signed("key")
