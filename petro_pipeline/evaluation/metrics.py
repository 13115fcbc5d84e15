"""Scores as the mean of the folds, with intervals from resampling cells.

Days of one station are not independent, so the cell is what is resampled. Every model meets the same
resamples, which makes differences between models paired.
"""

import numpy as np
import pandas as pd

METRICS = ("accuracy", "precision", "recall", "f1")
RESAMPLES = 1000


def resampling_weights(units: int, seed: int) -> np.ndarray:
    """[1 + resamples, units]: how often each unit is drawn. The first row is the data as it is."""
    drawn = np.random.default_rng(seed).multinomial(units, np.full(units, 1 / units), RESAMPLES)
    return np.vstack([np.ones(units), drawn])


def interval(name: str, values: np.ndarray) -> dict[str, float]:
    """From a value followed by its resampled values."""
    known = values[1:][np.isfinite(values[1:])]
    low, high = np.quantile(known, [0.025, 0.975]) if len(known) else (np.nan, np.nan)
    return {name: values[0], f"{name}_low": low, f"{name}_high": high}


def _per_class(confusion: np.ndarray) -> np.ndarray:
    """[..., true, predicted] -> [..., class, 3]: precision, recall and F1; 0 where one is undefined."""
    right, true, given = np.einsum("...ii->...i", confusion), confusion.sum(-1), confusion.sum(-2)
    return np.stack(
        [right / np.maximum(given, 1), right / np.maximum(true, 1), 2 * right / np.maximum(true + given, 1)],
        -1,
    )


def _metrics(confusion: np.ndarray) -> np.ndarray:
    """[..., true, predicted] -> [..., 4]. The macro means are over classes that occur or are predicted."""
    present = (confusion.sum(-1) + confusion.sum(-2) > 0).sum(-1)
    with np.errstate(invalid="ignore"):
        accuracy = np.einsum("...ii->...", confusion) / confusion.sum((-1, -2))
        return np.concatenate([accuracy[..., None], _per_class(confusion).sum(-2) / present[..., None]], -1)


def _confusions(predictions: pd.DataFrame) -> np.ndarray:
    """[cells, folds, true, predicted]."""
    cell = pd.factorize(predictions["cell_id"], sort=True)[0]
    fold, true, given = (predictions[name].to_numpy(int) - 1 for name in ("fold", "class", "predicted"))
    classes = max(true.max(), given.max()) + 1
    counts = np.zeros((cell.max() + 1, fold.max() + 1, classes, classes))
    np.add.at(counts, (cell, fold, true, given), 1)
    return counts


def resampled_scores(predictions: pd.DataFrame, seed: int) -> dict[tuple[str, str], np.ndarray]:
    """[1 + resamples, 4] for each model and protocol."""
    weights = resampling_weights(predictions["cell_id"].nunique(), seed)
    return {
        (str(model), str(protocol)): np.nanmean(_metrics(np.tensordot(weights, _confusions(rows), 1)), axis=1)
        for (model, protocol), rows in predictions.groupby(["model", "protocol"])
    }


def model_scores(predictions: pd.DataFrame, reference: str, seed: int) -> pd.DataFrame:
    """`difference` is each model's accuracy less that of `reference`."""
    scores, rows = resampled_scores(predictions, seed), []
    for (model, protocol), values in scores.items():
        row = {
            "model": model,
            "protocol": protocol,
            **interval("difference", values[:, 0] - scores[reference, protocol][:, 0]),
        }
        for n, metric in enumerate(METRICS):
            row |= interval(metric, values[:, n])
        rows.append(row)
    return pd.DataFrame(rows)


def fold_scores(predictions: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"model": model, "protocol": protocol, "fold": fold, **dict(zip(METRICS, values, strict=True))}
        for (model, protocol), rows in predictions.groupby(["model", "protocol"])
        for fold, values in enumerate(_metrics(_confusions(rows).sum(0)), 1)
    )


def class_scores(predictions: pd.DataFrame) -> pd.DataFrame:
    """Over all folds together."""
    found = []
    for (model, protocol), rows in predictions.groupby(["model", "protocol"]):
        confusion = _confusions(rows).sum((0, 1))
        scores = pd.DataFrame(_per_class(confusion), columns=METRICS[1:]).assign(records=confusion.sum(1))
        found.append(scores.assign(model=model, protocol=protocol, **{"class": scores.index + 1}))
    return pd.concat(found)
