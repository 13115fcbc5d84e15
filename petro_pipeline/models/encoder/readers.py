"""Text to vectors, through an encoder that is frozen or partly fine-tuned.

A reader is given [rows, parts] of text: one part for a whole prompt, or one for each clause.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from petro_pipeline.models.encoder.embeddings import embed
from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.models.encoder.network import hidden_states, load_layers, tokenize
from petro_pipeline.models.training import hardware

CACHED_STATE_BYTES = 2**31


class FrozenReader(nn.Module):
    """Cached embeddings, centred and scaled on the training texts, and with `dims` reduced as well.

    A frozen encoder's vectors differ by a few percent around a large common part, which a linear
    layer would otherwise spend its epochs learning to subtract.
    """

    mean: Tensor
    basis: Tensor

    def __init__(self, files: EncoderFiles, parts: int, dims: int) -> None:
        super().__init__()
        self.files, self.dims = files, min(dims, files.width)
        self.width = parts * (self.dims or files.width)
        self.register_buffer("mean", torch.zeros(parts, files.width))
        self.register_buffer("basis", torch.zeros(parts, files.width, self.dims or 1))

    def calibrate(self, texts: np.ndarray) -> None:
        for part, column in enumerate(texts.T):
            vectors = embed(self.files, sorted(set(column)))
            centred = vectors - vectors.mean(axis=0)
            self.mean[part] = torch.from_numpy(vectors.mean(axis=0))
            if len(vectors) == 1:
                continue
            if self.dims:
                _, _, axes = randomized_svd(centred, min(self.dims, len(vectors) - 1), n_iter=2, random_state=0)
                spread = np.sqrt(((centred @ axes.T) ** 2).sum(axis=1).mean() / self.dims)
                self.basis[part, :, : len(axes)] = torch.from_numpy(axes.T / max(spread, 1e-9))
            else:
                self.basis[part] = 1 / max(float(centred.std()), 1e-9)

    def prepare(self, texts: np.ndarray) -> Tensor:
        """[rows, width]."""
        parts = []
        for column, mean, basis in zip(texts.T, self.mean.cpu(), self.basis.cpu(), strict=True):
            position, distinct = pd.factorize(column)
            centred = torch.from_numpy(embed(self.files, distinct.tolist())) - mean
            parts.append((centred @ basis if self.dims else centred * basis[:, 0])[position])
        return torch.cat(parts, dim=1)

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors


@dataclass(frozen=True)
class Sequences:
    """Rows of texts for the trainable layers: token ids, or the frozen layers' output."""

    distinct: list[Tensor]
    position: Tensor
    """[rows, parts], into `distinct`."""

    def __getitem__(self, rows: Tensor) -> "Sequences":
        used, position = self.position[rows].unique(return_inverse=True)
        return Sequences([self.distinct[n] for n in used.tolist()], position)

    def to(self, device: torch.device) -> "Sequences":
        return Sequences(self.distinct, self.position.to(device))


@lru_cache(1)
def _known_states(files: EncoderFiles, layers: int) -> dict[str, Tensor]:
    return {}


class TunedReader(nn.Module):
    """The top layers train. Those below never change, so each text passes through them only once."""

    def __init__(self, files: EncoderFiles, parts: int, train_layers: int) -> None:
        super().__init__()
        self.files, self.frozen_layers = files, max(0, files.layers - train_layers)
        self.width = parts * files.width
        self.encoder = load_layers(files, self.frozen_layers, files.layers)
        self.padding_id = getattr(self.encoder.config, "pad_token_id", None) or 0

    def calibrate(self, texts: np.ndarray) -> None:
        pass

    def _states(self, texts: list[str]) -> list[Tensor]:
        with hardware.BUILDING:
            known = _known_states(self.files, self.frozen_layers)
            if sum(states.nbytes for states in known.values()) > CACHED_STATE_BYTES:
                known.clear()
            if missing := sorted(set(texts) - set(known)):
                known.update(hidden_states(self.files, self.frozen_layers, missing))
            return [known[text] for text in texts]

    def prepare(self, texts: np.ndarray) -> Sequences:
        position, distinct = pd.factorize(texts.ravel())
        sequences = self._states(distinct.tolist()) if self.frozen_layers else tokenize(self.files, distinct)
        return Sequences(sequences, torch.from_numpy(position).reshape(texts.shape))

    def forward(self, batch: Sequences) -> Tensor:
        """[rows, width]. Texts are padded only to the batch's longest, and a repeated one is encoded once."""
        device = batch.position.device
        padded = pad_sequence(batch.distinct, True, 0 if self.frozen_layers else self.padding_id).to(device)
        lengths = torch.tensor([len(sequence) for sequence in batch.distinct], device=device)
        mask = torch.arange(padded.shape[1], device=device) < lengths[:, None]
        given = {"inputs_embeds" if self.frozen_layers else "input_ids": padded}
        states = self.encoder(**given, attention_mask=mask.long()).last_hidden_state
        pooled = (states.float() * mask[..., None]).sum(1) / lengths[:, None]
        return pooled.index_select(0, batch.position.flatten()).reshape(len(batch.position), -1)


TextReader = FrozenReader | TunedReader


def text_reader(files: EncoderFiles | None, parts: int, train_layers: int, frozen_dims: int) -> TextReader:
    if files is None:
        raise ValueError("this model reads text, and its setup has no encoder")
    return TunedReader(files, parts, train_layers) if train_layers else FrozenReader(files, parts, frozen_dims)
