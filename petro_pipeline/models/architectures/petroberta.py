"""PETRoberta: the prompt through the encoder, the numbers through an MLP, and the two fused."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from petro_pipeline.models.architectures.neural import NeuralModel
from petro_pipeline.models.encoder.readers import TextReader, text_reader
from petro_pipeline.models.scaling import fit_scaling, scaled
from petro_pipeline.models.training.loop import Inputs
from petro_pipeline.prompts.writer import PromptWriter

TEXT_SIZE = 256
NUMERIC_SIZES = (512, 128, 64)


class NumericBranch(nn.Module):
    def __init__(self, features: int, conditional: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise((features, *NUMERIC_SIZES)))
        self.conditions = nn.ModuleList(nn.Linear(TEXT_SIZE, 2 * size) for size in NUMERIC_SIZES if conditional)
        # Starting from no scale and no shift, the text has to earn its influence.
        for parameter in self.conditions.parameters():
            nn.init.zeros_(parameter)

    def forward(self, values: Tensor, text: Tensor | None) -> Tensor:
        """[batch, features] and [batch, 256] -> [batch, 64]."""
        for n, layer in enumerate(self.layers):
            values = layer(values)
            if self.conditions:
                scale, shift = self.conditions[n](text).chunk(2, dim=1)
                values = values * (1 + scale.tanh()) + shift
            values = values.relu()
        return values


class Network(nn.Module):
    scaling: Tensor

    def __init__(
        self, reader: TextReader | None, features: int, numbers: bool, conditional: bool, classes: int
    ) -> None:
        super().__init__()
        self.register_buffer("scaling", torch.zeros(2, features, dtype=torch.float64))
        self.conditional = conditional and numbers and reader is not None
        self.reader = reader
        self.text = nn.Linear(reader.width, TEXT_SIZE) if reader else None
        self.numeric = NumericBranch(features, self.conditional) if numbers else None
        fused = NUMERIC_SIZES[-1] * numbers + TEXT_SIZE * (reader is not None and not self.conditional)
        self.output = nn.Linear(fused, classes)

    def forward(self, numbers: Tensor, text: Any = None) -> Tensor:
        """[batch, features] and what the reader prepared -> [batch, classes]."""
        h = self.text(self.reader(text)).relu() if self.text and self.reader else None
        branches = [self.numeric(numbers, h)] if self.numeric else []
        branches += [h] if h is not None and not self.conditional else []
        return self.output(torch.cat(branches, dim=1))


class Petroberta(NeuralModel):
    def _texts(self, writer: PromptWriter, rows: pd.DataFrame) -> np.ndarray:
        return writer.clauses(rows) if self.setup.settings.text == "clauses" else writer.prompts(rows)[:, None]

    def build_network(self) -> nn.Module:
        settings, features, reader = self.setup.settings, len(self.setup.features), None
        if settings.inputs != "numbers":
            parts = features + len(self.setup.texts) if settings.text == "clauses" else 1
            reader = text_reader(self.setup.encoder, parts, settings.train_layers, settings.frozen_dims)
        numbers = settings.inputs != "text" and features > 0
        return Network(reader, features, numbers, settings.fusion == "conditional", self.setup.classes)

    def calibrate(self, train: pd.DataFrame) -> None:
        self.network.scaling[:] = torch.from_numpy(fit_scaling(train[list(self.setup.features)]))
        if self.network.reader:
            self.network.reader.calibrate(self._texts(self.writer, train))

    def inputs(self, rows: pd.DataFrame) -> Inputs:
        numbers = scaled(rows[list(self.setup.features)], self.network.scaling.cpu().numpy())
        text = [self.network.reader.prepare(self._texts(self.writer, rows))] if self.network.reader else []
        return [torch.tensor(numbers, dtype=torch.float32), *text]

    def frozen_texts(self, train: pd.DataFrame, rows: pd.DataFrame) -> set[str]:
        if self.setup.fine_tunes or self.setup.settings.inputs == "numbers":
            return set()
        return set(self._texts(self.fit_writer(train), rows).ravel())
