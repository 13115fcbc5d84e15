"""PETRoberta as it rates: it reads a place's base features, and the design and words of the station there."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from petro_pipeline.lake.frames import is_among, to_figures
from petro_pipeline.models.contract import Model, Setup
from petro_pipeline.models.training.fitting import Fit, run_fits
from petro_pipeline.prompts.station import station_facts
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.siting.designs import HARDWARE, TRADE, completed, word_columns

UNTOLD = 4
"""One training station in so many gives its hardware alone, so that the model knows what to make of the unknown."""


def _as_text(column: pd.Series) -> pd.Series:
    """pandas would spell out each NaN of a column that no place gives."""
    return column.dropna().astype("str").reindex(column.index)


def facts_of(places: pd.DataFrame, stations: pd.DataFrame) -> pd.DataFrame:
    """In the columns and types of the stations."""
    told = places.reindex(columns=[*TRADE, *word_columns(stations)])
    figures = stations[told.columns].select_dtypes("number").columns
    told = told.apply(lambda column: pd.to_numeric(column, "coerce") if column.name in figures else _as_text(column))
    return station_facts(completed(places, stations).join(told))


def rounded(rows: pd.DataFrame, features: Iterable[str]) -> pd.DataFrame:
    """To two figures. The encoder reads each distinct clause, and a country's cells would have many thousands."""
    return rows.assign(**{name: to_figures(rows[name].to_numpy(float), 2) for name in features})


def prepared(setup: Setup, records: pd.DataFrame, stations: pd.DataFrame) -> tuple[Setup, pd.DataFrame]:
    """The setup, and these stations' records as training rows. With nothing to read, the largest class stands in."""
    facts = facts_of(stations, stations).set_axis(stations["station_id"])
    records, setup = rounded(records, setup.features), setup.with_station(facts)
    untold = np.random.default_rng(setup.seed).permutation(len(facts)) % UNTOLD == UNTOLD - 1
    facts.loc[untold, facts.columns[len(HARDWARE) :]] = None
    if not (setup.features or setup.texts and setup.settings.inputs != "numbers"):
        setup = replace(setup, name="majority", settings=None, encoder=None, texts=())
    return setup, records.join(facts, on="station_id", how="inner")


def fit_on_all(
    setup: Setup, records: pd.DataFrame, stations: pd.DataFrame, folder: Path, checkpoints: Path, workers: Workers
) -> pd.DataFrame:
    """Train the model that classes every place, and save it in `folder`. Held-out cells choose its epochs."""
    setup, rows = prepared(setup, records, stations[is_among(stations["station_id"], records["station_id"])])
    fit = Fit("all", setup, rows, rows.iloc[:0], by_cell=True, keep=True, refit=True)
    (fitted,) = run_fits("rating model", [fit], checkpoints, workers)
    shutil.copytree(fitted.model, folder, dirs_exist_ok=True)
    return pd.DataFrame([{"model": setup.name, **fitted.facts}])


def class_shares(model: Model, days: pd.DataFrame, places: pd.DataFrame, stations: pd.DataFrame) -> np.ndarray:
    """[places, classes]: the mean over each place's days. The `place` of `days` is in the index of `places`."""
    rows = rounded(days, days.columns.drop(["place", "cell_id"])).join(
        facts_of(places, stations), on="place", how="inner"
    )
    shares = model.predict_proba(rows.reindex(columns=[*model.setup.features, *model.setup.texts]))
    return pd.DataFrame(shares).groupby(rows["place"].to_numpy()).mean().loc[places.index].to_numpy()


def class_worth(records: pd.DataFrame, station_scores: pd.Series, classes: int) -> np.ndarray:
    """The mean score of the stations whose days are in each class."""
    scores = records["station_id"].map(station_scores)
    return scores.groupby(records["class"]).mean().reindex(range(1, classes + 1)).fillna(0).to_numpy()
