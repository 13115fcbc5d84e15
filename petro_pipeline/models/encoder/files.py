"""Finds the encoder's files, and fetches them the first time. After that nothing touches the network."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from petro_pipeline.runtime import disk, progress
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.settings import Encoder

# Pickled weights and Python files are never fetched, and so never run.
NEEDED = [
    "config.json",
    "model*.safetensors*",
    "tokenizer*.json",
    "special_tokens_map.json",
    "vocab.*",
    "merges.txt",
]


@dataclass(frozen=True)
class EncoderFiles:
    folder: Path
    revision: str
    """The hub's commit, or a digest of a local folder's files."""
    embeddings: Path
    """Where the embeddings that it has computed are kept."""
    keeps_embeddings: bool = True
    """False reads those that are there, and holds new ones in memory alone."""

    @property
    def width(self) -> int:
        return disk.read_json(self.folder / "config.json")["hidden_size"]

    @property
    def most_tokens(self) -> int:
        # RoBERTa's first two positions are reserved.
        return disk.read_json(self.folder / "config.json").get("max_position_embeddings", 514) - 2

    @property
    def layers(self) -> int:
        return disk.read_json(self.folder / "config.json")["num_hidden_layers"]


def _lacking(folder: Path) -> list[str]:
    """The files that a download which stopped part-way has left out."""
    index = folder / "model.safetensors.index.json"
    weights = sorted(set(disk.read_json(index)["weight_map"].values())) if index.exists() else ["model.safetensors"]
    vocabularies = [["tokenizer.json"], ["vocab.txt"], ["vocab.json", "merges.txt"]]
    words = next((names for names in vocabularies if (folder / names[0]).exists()), vocabularies[0])
    return [name for name in ("config.json", *weights, *words) if not (folder / name).exists()]


def _from_hub(settings: Encoder, *, download: bool) -> Path | None:
    import huggingface_hub

    fetch = partial(huggingface_hub.snapshot_download, settings.name, revision=settings.revision, allow_patterns=NEEDED)
    # The hub's client refuses a snapshot that it knows to be incomplete, but older ones kept no list.
    with suppress(ValueError, OSError):
        if not _lacking(folder := Path(str(fetch(local_files_only=True)))):
            return folder
    if not download:
        return None
    progress.say(f"Fetching the encoder {settings.name}. This happens once.")
    try:
        return Path(str(fetch()))
    except Exception as error:  # The hub's client raises many unrelated kinds, and all mean the same here.
        raise PetroError(
            f"The encoder '{settings.name}' is not a folder, and could not be downloaded ({type(error).__name__}). "
            "Check the name and the network, or copy its files to a folder and set [encoder] name to that."
        ) from None


def find_encoder(settings: Encoder, base: Path, embeddings: Path, *, download: bool = True) -> EncoderFiles | None:
    """`base` is the folder that a local name is relative to. None only if it would have to be downloaded."""
    local = base / Path(settings.name).expanduser()
    folder = local if local.is_dir() else _from_hub(settings, download=download)
    if folder is None:
        return None
    if lacking := _lacking(folder):
        raise PetroError(f"The encoder at {folder} lacks {' and '.join(lacking)}.")
    if folder == local:
        files = sorted({path for pattern in NEEDED for path in folder.glob(pattern)})
        revision = "folder@" + disk.digest([disk.remembered_digest(path) for path in files])[:16]
    else:
        revision = f"{settings.name}@{folder.name}"
    return EncoderFiles(folder.absolute(), revision, embeddings)
