"""RoBERTa: the encoder reads the whole prompt, and one linear layer classifies it."""

from typing import Any

import pandas as pd
from torch import Tensor, nn

from petro_pipeline.models.architectures.neural import NeuralModel
from petro_pipeline.models.encoder.readers import TextReader, text_reader
from petro_pipeline.models.training.loop import Inputs


class Network(nn.Module):
    def __init__(self, reader: TextReader, classes: int) -> None:
        super().__init__()
        self.reader = reader
        self.output = nn.Linear(reader.width, classes)

    def forward(self, text: Any) -> Tensor:
        """What the reader prepared -> [batch, classes]."""
        return self.output(self.reader(text))


class Roberta(NeuralModel):
    def build_network(self) -> nn.Module:
        return Network(text_reader(self.setup.encoder, 1, self.setup.settings.train_layers, 0), self.setup.classes)

    def calibrate(self, train: pd.DataFrame) -> None:
        self.network.reader.calibrate(self.writer.prompts(train)[:, None])

    def inputs(self, rows: pd.DataFrame) -> Inputs:
        return [self.network.reader.prepare(self.writer.prompts(rows)[:, None])]

    def frozen_texts(self, train: pd.DataFrame, rows: pd.DataFrame) -> set[str]:
        return set() if self.setup.fine_tunes else set(self.fit_writer(train).prompts(rows))
