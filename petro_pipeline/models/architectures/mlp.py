"""MLP: the mean of the word embeddings, through three layers."""

from itertools import pairwise

from torch import Tensor, nn

from petro_pipeline.models.architectures.words import PADDING, WordModel


class Network(nn.Module):
    def __init__(self, words: int, sizes: list[int], classes: int) -> None:
        super().__init__()
        self.embedding = nn.EmbeddingBag(words, sizes[0], mode="mean", padding_idx=PADDING)
        hidden = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
        self.layers = nn.Sequential(*hidden, nn.Linear(sizes[-1], classes))

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, tokens] -> [batch, classes]."""
        return self.layers(self.embedding(tokens))


class Mlp(WordModel):
    def build_network(self) -> nn.Module:
        return Network(self.vocabulary_size, [self.size(n) for n in (512, 512, 128, 64)], self.setup.classes)
