"""Runs many fits, keeping each one as it finishes so that an interrupted run resumes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from petro_pipeline.models.contract import Setup, save_model
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.workers import Workers

STOP_SHARE = 0.15
RESULT, PROBABILITIES, MODEL = "result.json", "probabilities.npy", "model"


@dataclass(frozen=True)
class Fit:
    name: str
    setup: Setup
    rows: pd.DataFrame
    """The training rows."""
    test: pd.DataFrame
    """Rows to predict. Their class, if they have one, is never read."""
    by_cell: bool
    """Whether early stopping holds out whole cells."""
    keep: bool = False
    """Whether to save the model."""
    refit: bool = False
    """Whether to train again on all the rows, for as many epochs as were best."""

    def split(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        units = pd.factorize(self.rows["cell_id"], sort=True)[0] if self.by_cell else np.arange(len(self.rows))
        count = units.max() + 1
        held = np.random.default_rng(self.setup.seed).permutation(count)[
            : min(count - 1, int(np.ceil(STOP_SHARE * count)))
        ]
        stopping = np.isin(units, held)
        return self.rows[~stopping], self.rows[stopping]


@dataclass(frozen=True)
class Fitted:
    probabilities: np.ndarray
    facts: dict[str, Any]
    """epochs, seconds, first_loss and last_loss."""
    model: Path


def _is_finished(folder: Path) -> bool:
    try:
        files = disk.read_json(folder / RESULT)["files"]
        return all(disk.file_digest(folder / name) == expected for name, expected in files.items())
    except (OSError, ValueError):
        return False


def _run(fit: Fit, folder: Path) -> None:
    model, started = fit.setup.build(), time.perf_counter()
    history = model.fit(*fit.split())
    if fit.refit:
        history = model.fit(fit.rows, fit.rows.iloc[:0], history.best_epoch)
    facts: dict[str, Any] = {"epochs": len(history.losses), "seconds": time.perf_counter() - started}
    facts |= {"first_loss": history.losses[0], "last_loss": history.losses[-1]} if history.losses else {}
    with disk.whole(folder) as draft:
        draft.mkdir()
        np.save(draft / PROBABILITIES, model.predict_proba(fit.test.drop(columns="class", errors="ignore")))
        if fit.keep:
            save_model(model, draft / MODEL)
        disk.write_json(draft / RESULT, {"facts": facts, "files": disk.digests_in(draft)})


def _embed_ahead(fits: Sequence[Fit]) -> None:
    """One pass over every text that the fits will need, on all cores."""
    texts: set[str] = set()
    for fit in fits:
        model = fit.setup.build()
        if fit.setup.encoder:
            texts |= model.frozen_texts(fit.split()[0], pd.concat([fit.rows, fit.test]))
            texts |= model.frozen_texts(fit.rows, pd.concat([fit.rows, fit.test])) if fit.refit else set()
    if texts and fits[0].setup.encoder:
        from petro_pipeline.models.encoder.embeddings import embed

        embed(fits[0].setup.encoder, sorted(texts))


def run_fits(label: str, fits: Sequence[Fit], checkpoints: Path, workers: Workers) -> list[Fitted]:
    """`checkpoints` must be a folder for these inputs and settings alone."""
    waiting = [fit for fit in fits if not _is_finished(checkpoints / fit.name)]
    for fit in waiting:
        disk.remove(checkpoints / fit.name)
    _embed_ahead(waiting)
    pieces = [partial(_run, fit, checkpoints / fit.name) for fit in waiting]
    workers.map(label, pieces, alone=any(fit.setup.fine_tunes for fit in waiting))
    folders = [checkpoints / fit.name for fit in fits]
    return [Fitted(np.load(at / PROBABILITIES), disk.read_json(at / RESULT)["facts"], at / MODEL) for at in folders]
