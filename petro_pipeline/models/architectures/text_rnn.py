"""TextRNN: a two-layer bidirectional LSTM, read at the end of each direction."""

import torch
from torch import Tensor, nn

from petro_pipeline.models.architectures.layers import BiLstm
from petro_pipeline.models.architectures.words import PADDING, WordModel


class Network(nn.Module):
    def __init__(self, words: int, embedding: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, embedding, PADDING)
        self.lstm = BiLstm(embedding, hidden, layers=2)
        self.output = nn.Linear(2 * hidden, classes)

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        """[batch, tokens, 2 * hidden] -> [batch, 2 * hidden]."""
        forwards, backwards = states.chunk(2, dim=2)
        rows = torch.arange(len(states), device=states.device)
        return torch.cat([forwards[rows, mask.sum(1) - 1], backwards[:, 0]], dim=1)

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, tokens] -> [batch, classes]."""
        mask = tokens != PADDING
        return self.output(self.pool(self.lstm(self.embedding(tokens), mask), mask))


class TextRnn(WordModel):
    def build_network(self) -> nn.Module:
        return Network(self.vocabulary_size, self.size(512), self.size(256), self.setup.classes)
