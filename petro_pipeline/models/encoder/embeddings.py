"""Frozen embeddings, computed once for each distinct text and kept by content."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from petro_pipeline.lake.frames import in_blocks
from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.models.encoder.network import hidden_states
from petro_pipeline.models.training import hardware
from petro_pipeline.runtime import disk, progress

TEXTS_A_FILE = 4096


class EmbeddingStore:
    """A folder of files, each named by its own digest, that several processes can add to at once."""

    def __init__(self, files: EncoderFiles) -> None:
        self.files = files
        self.folder = files.embeddings / disk.digest([files.revision, hardware.has_bf16(), "mean"])[:16]
        self.vectors: dict[bytes, np.ndarray] = {}
        self.read: set[Path] = set()

    def _read_new_files(self) -> None:
        for path in sorted(set(self.folder.glob("*.safetensors")) - self.read):
            content = path.read_bytes()
            if hashlib.sha256(content).hexdigest() == path.stem:
                arrays = safetensors.numpy.load(content)
                self.vectors.update(zip(map(bytes, arrays["keys"]), arrays["vectors"], strict=True))
                self.read.add(path)
            elif self.files.keeps_embeddings:
                progress.say(f"{path} is damaged. Its embeddings will be computed again.")
                path.unlink(missing_ok=True)

    def _compute(self, texts: Sequence[str]) -> None:
        pooled = {
            _key(text): states.mean(0).numpy() for text, states in hidden_states(self.files, self.files.layers, texts)
        }
        if not self.files.keeps_embeddings:
            self.vectors |= pooled
            return
        keys = np.frombuffer(b"".join(pooled), np.uint8).reshape(len(pooled), -1)
        content = safetensors.numpy.save({"keys": keys, "vectors": np.stack(list(pooled.values()))})
        with disk.whole(self.folder / f"{hashlib.sha256(content).hexdigest()}.safetensors") as draft:
            draft.write_bytes(content)

    def get(self, texts: Sequence[str]) -> np.ndarray:
        keys = [_key(text) for text in texts]
        with hardware.BUILDING:
            if any(key not in self.vectors for key in keys):
                self._read_new_files()
                missing = sorted({text for text, key in zip(texts, keys, strict=True) if key not in self.vectors})
                for block in in_blocks(missing, TEXTS_A_FILE):
                    self._compute(block)
                self._read_new_files()
        return np.stack([self.vectors[key] for key in keys])


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]


_store = lru_cache(2)(EmbeddingStore)


def embed(files: EncoderFiles, texts: Sequence[str]) -> np.ndarray:
    """[texts, width]: the mean of each text's last hidden states."""
    return _store(files).get(texts)
