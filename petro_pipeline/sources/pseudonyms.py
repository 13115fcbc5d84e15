"""Vehicle ids to keyed pseudonyms. The key lives outside the lake, so the lake alone cannot undo them."""

import hmac
import os
import secrets
from contextlib import suppress

import pyarrow as pa

from petro_pipeline import disk, machine
from petro_pipeline.errors import PetroError

SHORTEST_KEY = 16


def load_key() -> bytes:
    """PETRO_KEY, or else this user's key file, which is made on first use."""
    path = machine.config_folder() / "pseudonym.key"
    key = os.environ.get("PETRO_KEY")
    if not key and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        draft = path.with_suffix(f".{secrets.token_hex(4)}")
        draft.touch(mode=0o600)
        draft.write_text(secrets.token_hex(32))
        disk.flush(draft)
        with suppress(FileExistsError):
            os.link(draft, path)
        draft.unlink()
    key = key or path.read_text().strip()
    if len(key) < SHORTEST_KEY:
        raise PetroError(f"The key in PETRO_KEY or {path} needs at least {SHORTEST_KEY} characters.")
    return key.encode()


def pseudonymize(ids: pa.Array, key: bytes) -> pa.Array:
    """64 bits of HMAC-SHA-256 for each id, whatever its letter case."""
    coded = ids.dictionary_encode()
    digests = [hmac.digest(key, raw.upper().encode(), "sha256") for raw in coded.dictionary.to_pylist()]
    return pa.array([int.from_bytes(digest[:8]) for digest in digests], pa.uint64()).take(coded.indices)


def as_text(pseudonyms: pa.Array) -> pa.Array:
    """Sixteen hex digits each, which sort as the numbers do."""
    coded = pseudonyms.dictionary_encode()
    return pa.array([f"{value:016x}" for value in coded.dictionary.to_pylist()], pa.string()).take(coded.indices)
