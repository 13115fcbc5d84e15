"""Vehicle ids to keyed pseudonyms. The key lives outside the lake, so the lake alone cannot undo them."""

import hmac
import os
import secrets
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from petro_pipeline.runtime import disk, machine
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.formats.names import as_seen

PSEUDONYMIZED = ("sessions", "traces")
SHORTEST_KEY = 16
PASSING_KEY = secrets.token_bytes(32)


def key_file() -> Path:
    return machine.config_folder() / "pseudonym.key"


def existing_key() -> bytes | None:
    """PETRO_KEY, or else what this user's key file holds."""
    if not (key := os.environ.get("PETRO_KEY")):
        if not key_file().exists():
            return None
        key = key_file().read_text().strip()
    if len(key) < SHORTEST_KEY:
        raise PetroError(f"The key in PETRO_KEY or {key_file()} needs at least {SHORTEST_KEY} characters.")
    return key.encode()


def key_in_use() -> bytes:
    """Only a run that stores pseudonyms makes a key, so that a mere look at the files never hides a lost one."""
    return existing_key() or PASSING_KEY


def make_key() -> None:
    path = key_file()
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    draft = path.with_suffix(f".{secrets.token_hex(4)}")
    draft.touch(mode=0o600)
    draft.write_text(secrets.token_hex(32))
    disk.flush(draft)
    with suppress(FileExistsError):
        os.link(draft, path)
    draft.unlink()


def signed(text: str) -> str:
    """A digest that changes with the key and does not give it away."""
    return hmac.new(key_in_use(), text.encode(), "sha256").hexdigest()[:16]


def pseudonym_of(raw: str, key: bytes) -> int:
    """64 bits of the id's HMAC-SHA-256, whatever its letter case and Unicode form."""
    return int.from_bytes(hmac.digest(key, as_seen(raw).upper().encode(), "sha256")[:8])


def pseudonymize(ids: pa.Array, key: bytes) -> pa.Array:
    coded = ids.dictionary_encode()
    return pa.array([pseudonym_of(raw, key) for raw in coded.dictionary.to_pylist()], pa.uint64()).take(coded.indices)


def as_text(pseudonyms: pa.Array) -> pa.Array:
    """Sixteen hex digits each, which sort as the numbers do."""
    coded = pseudonyms.dictionary_encode()
    return pa.array([f"{value:016x}" for value in coded.dictionary.to_pylist()], pa.string()).take(coded.indices)
