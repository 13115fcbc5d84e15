"""The pretrained encoder: whole, or split into frozen lower layers and trainable upper ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from petro_pipeline.lake.frames import in_blocks
from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.models.training import hardware
from petro_pipeline.runtime import progress
from petro_pipeline.runtime.errors import PetroError

BATCH_TOKENS = 2048


def _load(files: EncoderFiles, kind: str) -> Any:
    import transformers
    from safetensors import SafetensorError

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options = {"use_safetensors": True, "dtype": torch.float32} if kind == "AutoModel" else {}
    try:
        with hardware.BUILDING:
            loader = getattr(transformers, kind)
            return loader.from_pretrained(files.folder, local_files_only=True, trust_remote_code=False, **options)
    except (OSError, ValueError, SafetensorError) as error:
        raise PetroError(f"The encoder at {files.folder} cannot be loaded: {str(error).splitlines()[0]}") from None


@lru_cache(4)
def _tokenizer(files: EncoderFiles) -> Any:
    return _load(files, "AutoTokenizer")


def tokenize(files: EncoderFiles, texts: Sequence[str]) -> list[Tensor]:
    with hardware.BUILDING:
        ids = _tokenizer(files)(list(texts), truncation=False, verbose=False)["input_ids"]
    if (longest := max(map(len, ids))) > files.most_tokens:
        raise PetroError(
            f"A prompt has {longest} tokens and the encoder takes {files.most_tokens}; no prompt is ever cut short. "
            "Give the prompts fewer features, with prompts = false on some [[layers]]."
        )
    return [torch.tensor(row) for row in ids]


class _AlreadyEmbedded(nn.Module):
    def forward(self, inputs_embeds: Tensor, **_: Any) -> Tensor:
        return inputs_embeds


def load_layers(files: EncoderFiles, first: int, beyond: int) -> nn.Module:
    """A fresh copy of some of the layers. From above layer 0, it takes hidden states as `inputs_embeds`."""
    model = _load(files, "AutoModel")
    model.pooler = None
    if (first, beyond) != (0, files.layers):
        if not hasattr(getattr(model, "encoder", None), "layer"):
            raise PetroError(f"The encoder at {files.folder} cannot be split. Set train_layers to 0 or {files.layers}.")
        model.encoder.layer = model.encoder.layer[first:beyond]
    if first:
        model.embeddings = _AlreadyEmbedded()
    return model


@lru_cache(2)
def _frozen(files: EncoderFiles, layers: int) -> nn.Module:
    model = load_layers(files, 0, layers).requires_grad_(False).to(hardware.device()).eval()
    if hardware.has_bf16():
        # Autocast would convert these weights again for every batch.
        for module in model.modules():
            if isinstance(module, nn.Linear):
                module.bfloat16()
    return model


def hidden_states(files: EncoderFiles, layers: int, texts: Sequence[str]) -> Iterator[tuple[str, Tensor]]:
    """Each text with its [tokens, width] states after the frozen layers. A batch holds texts of one length."""
    ids, by_length, done = tokenize(files, texts), defaultdict(list), 0
    for n, row in enumerate(ids):
        by_length[len(row)].append(n)
    model = _frozen(files, layers)
    progress.listener().count("encoding text", 0, len(texts))
    for length, members in sorted(by_length.items()):
        for batch in in_blocks(members, max(1, BATCH_TOKENS // length)):
            with torch.no_grad(), hardware.threads(every_core=True), hardware.fast_math():
                states = model(input_ids=torch.stack([ids[n] for n in batch]).to(hardware.device())).last_hidden_state
            yield from zip([texts[n] for n in batch], states.float().cpu(), strict=True)
            progress.listener().count("encoding text", done := done + len(batch), len(texts))
