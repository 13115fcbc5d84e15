"""What all the neural models share: prompts fitted on training rows, merged rows, saving and loading."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from petro_pipeline.lake.frames import in_blocks
from petro_pipeline.models.contract import History, Model
from petro_pipeline.models.training import hardware, loop
from petro_pipeline.prompts.writer import PromptWriter

PREDICTED_AT_ONCE = 4096


class NeuralModel(Model):
    network: Any
    writer: PromptWriter
    fitted: dict[str, Any]

    def study_inputs(self, train: pd.DataFrame) -> dict[str, Any]:
        """What must be learned from the training rows before the network can be built, as JSON."""
        return {}

    @abstractmethod
    def build_network(self) -> nn.Module: ...

    def calibrate(self, train: pd.DataFrame) -> None:
        """Set the network's buffers from the training rows."""

    @abstractmethod
    def inputs(self, rows: pd.DataFrame) -> loop.Inputs: ...

    def fit_writer(self, train: pd.DataFrame) -> PromptWriter:
        words = getattr(self.setup.settings, "quartile_words", True)
        return PromptWriter.fit(train, self.setup.features, self.setup.texts, words=words)

    def _build(self) -> None:
        with hardware.BUILDING:
            torch.manual_seed(self.setup.seed)
            self.network = self.build_network()

    def _distinct(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        values = self.setup.read(rows)
        position = values.groupby(list(values.columns), dropna=False).ngroup().to_numpy()
        return values.iloc[np.unique(position, return_index=True)[1]], position

    def _examples(self, rows: pd.DataFrame) -> loop.Examples:
        distinct, position = self._distinct(rows) if self.setup.settings.merge_rows else (rows, np.arange(len(rows)))
        counts = np.zeros((len(distinct), self.setup.classes), np.float32)
        np.add.at(counts, (position, rows["class"].to_numpy(int) - 1), 1)
        return loop.Examples(self.inputs(distinct), torch.from_numpy(counts))

    def fit(self, train: pd.DataFrame, stop: pd.DataFrame, epochs: int | None = None) -> History:
        settings, large = self.setup.settings, self.setup.fine_tunes
        settings = settings.model_copy(update={"epochs": epochs or settings.epochs})
        with hardware.threads(every_core=large):
            self.writer = self.fit_writer(train)
            self.fitted = self.study_inputs(train)
            self._build()
            self.calibrate(train)
            self.network.to(hardware.device())
            held_out = self._examples(stop) if len(stop) else None
            # In narrow layers, converting to bfloat16 costs more than it saves.
            bf16 = large or getattr(settings, "width", 0) > 0.25
            return loop.train(self.network, self._examples(train), held_out, settings, self.setup.seed, bf16)

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        (distinct, position), large = self._distinct(rows), self.setup.fine_tunes
        logits = [torch.zeros(0, self.setup.classes)]
        with hardware.threads(every_core=large):
            for part in in_blocks(distinct, PREDICTED_AT_ONCE):
                logits.append(loop.logits_of(self.network, self.inputs(part), len(part), 64 if large else 512, large))
            return torch.cat(logits).double().softmax(1).numpy()[position]

    def state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return arrays, {
            **self.fitted,
            "quartiles": list(self.writer.cuts.items()),
            "words": self.writer.words,
        }

    def restore(self, arrays: dict[str, np.ndarray], fitted: dict[str, Any]) -> None:
        self.fitted, self.writer = fitted, PromptWriter(dict(fitted["quartiles"]), fitted["words"], self.setup.texts)
        self._build()
        self.network.load_state_dict({name: torch.from_numpy(value) for name, value in arrays.items()})
        self.network.to(hardware.device())
