"""TextRCNN: each word's embedding joined with its context from an LSTM, then max-pooled."""

import torch
from torch import Tensor, nn

from petro_pipeline.models.architectures.layers import BiLstm, masked_max
from petro_pipeline.models.architectures.words import PADDING, WordModel


class Network(nn.Module):
    def __init__(self, words: int, embedding: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, embedding, PADDING)
        self.lstm = BiLstm(embedding, hidden, layers=1)
        self.output = nn.Linear(embedding + 2 * hidden, classes)

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, tokens] -> [batch, classes]."""
        embedded, mask = self.embedding(tokens), tokens != PADDING
        joined = torch.cat([embedded, self.lstm(embedded, mask)], dim=2)
        return self.output(masked_max(joined.relu(), mask))


class TextRcnn(WordModel):
    def build_network(self) -> nn.Module:
        return Network(self.vocabulary_size, self.size(512), self.size(512), self.setup.classes)
