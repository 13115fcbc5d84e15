"""TextRNN-Attention: TextRNN, pooled by attention over its states (Zhou et al., 2016)."""

import torch
from torch import Tensor, nn

from petro_pipeline.models.architectures import text_rnn
from petro_pipeline.models.architectures.words import WordModel


class Network(text_rnn.Network):
    def __init__(self, words: int, embedding: int, hidden: int, classes: int) -> None:
        super().__init__(words, embedding, hidden, classes)
        self.attention = nn.Linear(2 * hidden, 1, bias=False)

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        scores = self.attention(states.tanh()).masked_fill(~mask[..., None], -torch.inf)
        return (scores.softmax(1) * states).sum(1).tanh()


class TextRnnAttention(WordModel):
    def build_network(self) -> nn.Module:
        return Network(self.vocabulary_size, self.size(512), self.size(256), self.setup.classes)
