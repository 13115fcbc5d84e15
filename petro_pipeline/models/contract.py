"""What every model does, and how it is stored: as numbers and JSON, so loading one runs no code."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy

from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.models.encoder.used import encoder_used
from petro_pipeline.models.registry import MODELS
from petro_pipeline.prompts.station import telling
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.study_file import Study

WEIGHTS, CARD = "weights.safetensors", "card.json"


@dataclass(frozen=True)
class Setup:
    name: str
    features: tuple[str, ...]
    classes: int
    seed: int
    settings: Any = None
    encoder: EncoderFiles | None = None
    texts: tuple[str, ...] = ()
    """Columns of words, which PETRoberta and the trees can read."""

    @classmethod
    def of(cls, name: str, study: Study, features: list[str], classes: int, encoder: EncoderFiles | None) -> "Setup":
        section = MODELS[name].section
        return cls(name, tuple(features), classes, study.seed, getattr(study, section) if section else None, encoder)

    def with_station(self, facts: pd.DataFrame) -> "Setup":
        """Also reading whichever of the stations' facts differ."""
        numbers, texts = telling(facts)
        return replace(self, features=(*self.features, *numbers), texts=texts)

    @property
    def fine_tunes(self) -> bool:
        return bool(getattr(self.settings, "train_layers", 0)) and getattr(self.settings, "inputs", "") != "numbers"

    def read(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The columns that the model takes."""
        if lacking := [name for name in (*self.features, *self.texts) if name not in rows]:
            raise PetroError(f"{self.name} reads columns that these rows lack: {', '.join(lacking)}.")
        return rows[[*self.features, *self.texts]]

    def build(self) -> "Model":
        entry = MODELS[self.name]
        return getattr(import_module(entry.module), entry.kind)(self)


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    """The mean training loss of each epoch."""
    best_epoch: int = 0


class Model(ABC):
    """A constructor only stores its setup, and each fit starts afresh.

    Rows have the setup's features, `lon` and `lat`, and for fitting `class`, from 1.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def fit(self, train: pd.DataFrame, stop: pd.DataFrame, epochs: int | None = None) -> History:
        """`stop` is for early stopping; a model that has none trains on it too."""

    @abstractmethod
    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        """[rows, classes]."""

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """Each row's likeliest class, from 1."""
        return self.predict_proba(rows).argmax(axis=1) + 1

    @abstractmethod
    def state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """All that was fitted: arrays, and what else fits in JSON."""

    @abstractmethod
    def restore(self, arrays: dict[str, np.ndarray], fitted: dict[str, Any]) -> None: ...

    def frozen_texts(self, train: pd.DataFrame, rows: pd.DataFrame) -> set[str]:
        """What the frozen encoder will be asked for, so that it can be done in one go beforehand."""
        return set()


def save_model(model: Model, folder: Path) -> None:
    setup, (arrays, fitted) = model.setup, model.state()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS).write_bytes(safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in arrays.items()}))
    card = {
        "model": setup.name,
        "features": setup.features,
        "texts": setup.texts,
        "classes": setup.classes,
        "seed": setup.seed,
        "settings": setup.settings.model_dump() if setup.settings else None,
        "encoder": setup.encoder.revision if setup.encoder else None,
        "libraries": {name: version(name) for name in ("numpy", "scikit-learn", "torch", "transformers")},
        "fitted": fitted,
    }
    disk.write_json(folder / CARD, card)


def load_model(folder: Path | str, encoder: EncoderFiles | None = None) -> Model:
    """PETRoberta and RoBERTa find the encoder that they were trained with, unless it is given."""
    if not (folder := Path(folder)).joinpath(CARD).is_file():
        raise PetroError(f"{folder} holds no model. A path in fold_models.weights starts from the study's folder.")
    card = disk.read_json(folder / CARD)
    section = MODELS[card["model"]].section
    if MODELS[card["model"]].needs_encoder and card["encoder"]:
        encoder = encoder or encoder_used(card["encoder"], folder)
        if encoder.revision != card["encoder"]:
            raise ValueError(
                f"{folder} was trained with the encoder {card['encoder']}, and was given {encoder.revision}"
            )
    kind: Any = Study.model_fields[section].annotation if section else None
    settings = kind(**card["settings"]) if kind else None
    features, texts = tuple(card["features"]), tuple(card.get("texts", ()))
    model = Setup(card["model"], features, card["classes"], card["seed"], settings, encoder, texts).build()
    model.restore(safetensors.numpy.load_file(folder / WEIGHTS), card["fitted"])
    return model
