"""The records that models read: a station's class on a day, with its cell's features, and their folds."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from petro_pipeline.evaluation.cross_validation import features_of
from petro_pipeline.features.base_features import NO_FEATURE
from petro_pipeline.lake.database import connect, run_script
from petro_pipeline.runtime.errors import Lacking
from petro_pipeline.study.settings import Evaluation


def _folds(stratified: Any, plain: Any, rows: pd.DataFrame, groups: pd.Series | None) -> np.ndarray:
    """Fold numbers from 1. Stratified, unless the classes are too small for that to fill every fold."""
    fold = np.zeros(len(rows), int)
    for splitter in (stratified, plain):
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                tests = [test for _, test in splitter.split(rows, rows["class"], groups)]
        except ValueError:
            continue
        if all(map(len, tests)):
            for number, test in enumerate(tests, 1):
                fold[test] = number
            break
    return fold


def sampled(records: pd.DataFrame, settings: Evaluation, seed: int) -> pd.DataFrame:
    """`compared` marks about so many records: some days of every station."""
    turn = (
        pd.Series(np.random.default_rng(seed).random(len(records))).groupby(records["station_id"]).rank(method="first")
    )
    days = max(1, round(settings.records / records["station_id"].nunique()))
    return records.assign(compared=(turn <= days) | (not 0 < settings.records < len(records)))


def with_folds(records: pd.DataFrame, settings: Evaluation, seed: int) -> pd.DataFrame:
    """Those that have a regional feature."""
    if not (features := features_of(records)):
        raise Lacking(NO_FEATURE)
    records = records.dropna(subset=features, how="all").reset_index(drop=True)
    if (cells := records["cell_id"].nunique()) < settings.folds:
        raise Lacking(
            f"The paper's study has too few stations for {settings.folds} folds: {records['station_id'].nunique()} "
            f"have both records and regional features, in {cells} cells, and each fold needs a cell of its own. Add "
            "stations or a fuller layer, or lower [evaluation] folds or [grid] cell_m."
        )
    compared = (records := sampled(records, settings, seed))["compared"]
    options = {"n_splits": settings.folds, "shuffle": True, "random_state": seed}
    records = records.assign(shuffled=np.nan)
    records.loc[compared, "shuffled"] = _folds(StratifiedKFold(**options), KFold(**options), records[compared], None)
    new_sites = _folds(StratifiedGroupKFold(**options), GroupKFold(**options), records, records["cell_id"])
    return records.assign(new_sites=new_sites)


def join_records(tables: dict[str, Path], features: list[str], scratch: Path) -> pd.DataFrame:
    """`tables` are the files of stations, station_days, station_labels and cell_days."""
    with connect(scratch, tables, threads=1) as database:
        joined = run_script(database, Path(__file__).with_name("station_records.sql")).to_arrow_table()
    return joined.to_pandas()[["station_id", "cell_id", "day", "lon", "lat", "class", *features]]
