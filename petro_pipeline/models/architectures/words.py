"""The baselines that read a prompt word by word, with embeddings of their own."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from petro_pipeline.models.architectures.neural import NeuralModel
from petro_pipeline.models.training.loop import Inputs
from petro_pipeline.prompts.writer import QUARTILE_WORDS

PADDING, UNKNOWN = 0, 1
PLACES = range(-6, 10)
ALWAYS_KNOWN = ["-", *QUARTILE_WORDS, *(f"{digit}e{place}" for place in PLACES for digit in range(10))]
NARROWEST = 16


@lru_cache(100_000)
def split(text: str) -> tuple[str, ...]:
    """Words, and each digit with its place: 120 is 1e2 2e1 0e0, so an unseen number still has a size."""
    tokens = []
    for sign, whole, fraction, word in re.findall(r"(-?)(\d+)(?:\.(\d+))?|([^\W\d]+)", text.lower()):
        tokens += [word or sign] * bool(word or sign)
        for n, digit in enumerate(whole + fraction):
            tokens.append(f"{digit}e{min(max(len(whole) - 1 - n, PLACES[0]), PLACES[-1])}")
    return tuple(tokens)


class WordModel(NeuralModel):
    def size(self, papers: int) -> int:
        """A layer's size at this study's width."""
        return max(NARROWEST, round(papers * self.setup.settings.width))

    @property
    def vocabulary_size(self) -> int:
        return len(self.fitted["vocabulary"]) + 2

    def study_inputs(self, train: pd.DataFrame) -> dict[str, Any]:
        prompts = [split(prompt) for prompt in set(self.writer.prompts(train))]
        words = {token for prompt in prompts for token in prompt} - set(ALWAYS_KNOWN)
        return {"vocabulary": ALWAYS_KNOWN + sorted(words), "longest": max(map(len, prompts))}

    def token_ids(self, rows: pd.DataFrame, vocabulary: list[str]) -> Tensor:
        """[rows, tokens], padded to the longest. Nothing is cut, and every network masks the padding."""
        number = {token: n for n, token in enumerate(vocabulary, 2)}
        prompts = [split(prompt) for prompt in self.writer.prompts(rows)]
        ids = np.full((len(prompts), max(map(len, prompts))), PADDING)
        for row, prompt in zip(ids, prompts, strict=True):
            row[: len(prompt)] = [number.get(token, UNKNOWN) for token in prompt]
        return torch.from_numpy(ids)

    def inputs(self, rows: pd.DataFrame) -> Inputs:
        return [self.token_ids(rows, self.fitted["vocabulary"])]
