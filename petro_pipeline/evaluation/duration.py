"""Roughly how long a study's training will take on this machine."""

import time

from petro_pipeline.models.registry import MODELS
from petro_pipeline.study.study_file import Study

TOKENS_A_CLAUSE = 9
ENCODER_LAYER_FLOPS = 14e6
"""For one token through one layer of a base-sized encoder. Training costs three times a forward pass."""
PAPER_BASELINE_FLOPS = 3e6
SMALL_STEP_SECONDS = 0.004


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


def expected_seconds(study: Study, steps: set[str], records: int, features: int) -> float:
    """`steps` are the names of the assets that have work to do."""
    folds, rate = study.evaluation.folds, _flops_a_second()
    subsets = 2**features - 2 if features <= 4 else 2 * features
    petrobertas = {
        "ablation": 2 * folds * subsets,
        "variants": 12 * folds,
        "holdout": folds * (folds + 1),
        "rating_model": 2,
    }
    work = [("petroberta", fits) for name, fits in petrobertas.items() if name in steps]
    work += [(entry.section, 2 * folds) for name, entry in MODELS.items() if entry.section and f"model_{name}" in steps]
    tokens, seconds = TOKENS_A_CLAUSE * (features + 1), 0.0
    for section, fits in work:
        settings = getattr(study, section)
        rows = 0.7 * records * min(settings.epochs, 2 * settings.patience + 2) * fits
        flops = (
            ENCODER_LAYER_FLOPS * getattr(settings, "train_layers", 0)
            + PAPER_BASELINE_FLOPS * getattr(settings, "width", 0) ** 2
        )
        seconds += rows * (3 * tokens * flops / rate + SMALL_STEP_SECONDS / settings.batch_size)
    if "model_roberta" in steps and not study.roberta.train_layers:
        seconds += 1.5 * records * tokens * 12 * ENCODER_LAYER_FLOPS / rate
    return seconds


def in_words(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.0f} {unit}"
    return "a minute"
