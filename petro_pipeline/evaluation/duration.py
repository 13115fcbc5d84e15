"""Roughly how long a study's training will take on this machine."""

import time
from functools import cache

from petro_pipeline.evaluation.ablation import subsets
from petro_pipeline.models.registry import MODELS
from petro_pipeline.study.study_file import Study

TOKENS_A_CLAUSE = 9
ENCODER_LAYER_FLOPS = 14e6
"""For one token through one layer of a base-sized encoder. Training costs three times a forward pass."""
PAPER_BASELINE_FLOPS = 3e6
SMALL_STEP_SECONDS = 0.002


@cache
def _flops_a_second() -> float:
    import torch

    from petro_pipeline.models.training import hardware

    values, weights = (torch.ones(rows, 768, device=hardware.device()) for rows in (1024, 3072))
    best = float("inf")
    with hardware.threads(every_core=True), hardware.fast_math():
        for _ in range(4):
            started = time.perf_counter()
            float(torch.nn.functional.linear(values, weights)[0, 0])
            best = min(best, time.perf_counter() - started)
    # A whole network reaches a little over half the speed of one large product.
    return 0.6 * 2 * 1024 * 768 * 3072 / best


def training_seconds(study: Study, step: str, records: int, features: int) -> float:
    """Of the networks that an asset trains, if any."""
    folds, model = study.evaluation.folds, MODELS.get(step.removeprefix("model_"))
    smaller = len(subsets(tuple(map(str, range(features))))) - 1
    petrobertas = {
        "ablation": 2 * folds * smaller,
        "variants": 12 * folds,
        "holdout": folds * (folds + 1),
        "rating_model": 2,
    }
    section, fits = (model.section, 2 * folds) if model else ("petroberta", petrobertas.get(step, 0))
    if not (section and fits > 0):
        return 0
    settings, tokens = getattr(study, section), TOKENS_A_CLAUSE * (features + 1)
    rows = 0.7 * records * min(settings.epochs, 2 * settings.patience + 2) * fits
    trained = ENCODER_LAYER_FLOPS * getattr(settings, "train_layers", 0)
    flops = 3 * rows * tokens * (trained + PAPER_BASELINE_FLOPS * getattr(settings, "width", 0) ** 2)
    if step == "model_roberta" and not trained:
        flops += 1.5 * records * tokens * 12 * ENCODER_LAYER_FLOPS
    return rows * SMALL_STEP_SECONDS / settings.batch_size + (flops and flops / _flops_a_second())
