"""Finds the encoder's files, and fetches them the first time. After that nothing touches the network."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from petro_pipeline import disk, progress
from petro_pipeline.errors import PetroError
from petro_pipeline.settings import Encoder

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


def _complete(folder: Path) -> bool:
    has_tokenizer = any(folder.glob("tokenizer.json")) or any(folder.glob("vocab.*"))
    return (folder / "config.json").exists() and any(folder.glob("model*.safetensors")) and has_tokenizer


def _from_hub(settings: Encoder, *, download: bool) -> Path | None:
    import huggingface_hub

    with suppress(ValueError):
        config = huggingface_hub.try_to_load_from_cache(settings.name, "config.json", revision=settings.revision)
        if isinstance(config, str) and _complete(Path(config).parent):
            return Path(config).parent
    if not download:
        return None
    progress.say(f"Fetching the encoder {settings.name}. This happens once.")
    try:
        return Path(huggingface_hub.snapshot_download(settings.name, revision=settings.revision, allow_patterns=NEEDED))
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
    if not _complete(folder):
        raise PetroError(f"The encoder at {folder} needs config.json, model.safetensors and its tokenizer's files.")
    if folder == local:
        files = sorted({path for pattern in NEEDED for path in folder.glob(pattern)})
        revision = "folder@" + disk.digest([disk.remembered_digest(path) for path in files])[:16]
    else:
        revision = f"{settings.name}@{folder.name}"
    return EncoderFiles(folder.absolute(), revision, embeddings)
