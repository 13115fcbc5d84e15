"""DPCNN: a pyramid of residual blocks, each with its own weights, that halve the length (Johnson and Zhang)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from petro_pipeline.models.architectures.layers import Dropout
from petro_pipeline.models.architectures.words import PADDING, WordModel


class Block(nn.Module):
    def __init__(self, filters: int) -> None:
        super().__init__()
        self.first = nn.Conv1d(filters, filters, 3, padding=1)
        self.second = nn.Conv1d(filters, filters, 3, padding=1)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """[batch, filters, length], with a mask of [batch, 1, length]. Padding is zeroed before each convolution."""
        return states + self.second(self.first(states.relu() * mask).relu() * mask)


class Network(nn.Module):
    def __init__(self, words: int, embedding: int, filters: int, halvings: int, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, embedding, PADDING)
        self.region = nn.Conv1d(embedding, filters, 3, padding=1)
        self.blocks = nn.ModuleList(Block(filters) for _ in range(halvings + 1))
        self.dropout = Dropout(0.5)
        self.output = nn.Linear(filters, classes)

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, tokens] -> [batch, classes]."""
        mask = (tokens != PADDING)[:, None]
        states = self.region(self.embedding(tokens).transpose(1, 2))
        for n, block in enumerate(self.blocks):
            if n:
                states = functional.max_pool1d(states.masked_fill(~mask, -torch.inf), 3, stride=2, padding=1)
                mask = mask[..., ::2]
                states = states.masked_fill(~mask, 0)
            states = block(states, mask)
        return self.output(self.dropout(states.masked_fill(~mask, -torch.inf).max(2).values))


class Dpcnn(WordModel):
    def build_network(self) -> nn.Module:
        halvings = max(1, math.ceil(math.log2(self.fitted["longest"])) - 2)
        return Network(self.vocabulary_size, self.size(512), self.size(250), halvings, self.setup.classes)
