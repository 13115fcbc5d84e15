"""FastText: the mean embeddings of words, hashed bigrams and hashed trigrams, through one hidden layer.

Only the buckets that occur in training are given weights; the others would never be updated.
"""

from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from petro_pipeline.models.architectures.words import PADDING, WordModel
from petro_pipeline.models.training.loop import Inputs

BUCKETS = 250_499
MULTIPLIER = 1_000_003


def buckets(tokens: Tensor, n: int) -> Tensor:
    """[rows, tokens] -> [rows, tokens - n + 1]: the bucket of each n-gram, or -1 where it runs into padding."""
    grams = tokens.unfold(1, n, 1)
    hashed = torch.zeros(grams.shape[:2], dtype=torch.long)
    for token in grams.unbind(2):
        hashed = (hashed * MULTIPLIER + token) % BUCKETS
    return hashed.masked_fill(grams[..., -1] == PADDING, -1)


class Network(nn.Module):
    def __init__(self, tables: list[int], embedding: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.tables = nn.ModuleList(nn.EmbeddingBag(n, embedding, mode="mean", padding_idx=PADDING) for n in tables)
        self.layers = nn.Sequential(nn.Linear(len(tables) * embedding, hidden), nn.ReLU(), nn.Linear(hidden, classes))

    def forward(self, *grams: Tensor) -> Tensor:
        """Words, bigrams and trigrams, each [batch, positions] -> [batch, classes]."""
        return self.layers(torch.cat([table(ids) for table, ids in zip(self.tables, grams, strict=True)], dim=1))


class FastText(WordModel):
    def study_inputs(self, train: pd.DataFrame) -> dict[str, Any]:
        fitted = super().study_inputs(train)
        tokens = self.token_ids(train, fitted["vocabulary"])
        return fitted | {"buckets": [[b for b in buckets(tokens, n).unique().tolist() if b >= 0] for n in (2, 3)]}

    def build_network(self) -> nn.Module:
        tables = [self.vocabulary_size, *(len(seen) + 1 for seen in self.fitted["buckets"])]
        return Network(tables, self.size(512), self.size(256), self.setup.classes)

    def inputs(self, rows: pd.DataFrame) -> Inputs:
        grams = list(super().inputs(rows))
        for n, seen in zip((2, 3), self.fitted["buckets"], strict=True):
            row_of = torch.full((BUCKETS + 1,), PADDING)
            row_of[seen] = torch.arange(1, len(seen) + 1)
            grams.append(row_of[buckets(grams[0], n)])
        return grams
