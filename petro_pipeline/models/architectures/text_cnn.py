"""TextCNN: convolutions of widths 2, 3 and 4, each max-pooled."""

import torch
from torch import Tensor, nn

from petro_pipeline.models.architectures.layers import masked_max
from petro_pipeline.models.architectures.words import PADDING, WordModel

WIDTHS = (2, 3, 4)


class Network(nn.Module):
    def __init__(self, words: int, embedding: int, filters: int, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, embedding, PADDING)
        self.convolutions = nn.ModuleList(nn.Conv1d(embedding, filters, width) for width in WIDTHS)
        self.output = nn.Linear(len(WIDTHS) * filters, classes)

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, tokens] -> [batch, classes]. A window counts only if its last token is real."""
        embedded, mask = self.embedding(tokens).transpose(1, 2), tokens != PADDING
        pooled = [
            masked_max(convolution(embedded).relu().transpose(1, 2), mask[:, width - 1 :])
            for width, convolution in zip(WIDTHS, self.convolutions, strict=True)
        ]
        return self.output(torch.cat(pooled, dim=1))


class TextCnn(WordModel):
    def build_network(self) -> nn.Module:
        return Network(self.vocabulary_size, self.size(512), self.size(256), self.setup.classes)
