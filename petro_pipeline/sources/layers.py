"""The user's own features, on points or polygons."""

import numpy as np
import pandas as pd

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.quality.plausibility import doubtful_codes, no_data_codes
from petro_pipeline.sources.reading.intake import Intake, judge
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.study.source_settings import Layer


def _without_codes(intake: Intake, layer: Layer, values: pd.Series, where: str) -> pd.Series:
    if layer.no_data is not None:
        return values.mask(values.isin(layer.no_data))
    codes = no_data_codes(values)
    real = values.mask(values.isin(codes))
    if doubtful := [int(code) for code in doubtful_codes(real)]:
        raise PetroError(
            f"In {where} is never negative but for {doubtful}, which often stands for no data. Under [[layers]], "
            f"set no_data = {[*map(int, codes), *doubtful]} if it does, or {[*map(int, codes)]} if it is real."
        )
    if codes:
        message = (
            f"In {where} has {values.isin(codes).sum():,} values of {' or '.join(f'{code:.12g}' for code in codes)}, "
            "which are taken as no data. no_data under [[layers]] overrides that."
        )
        intake.note(Note("note", "values", message))
    return real


def _judged(intake: Intake, layer: Layer, reader: Reader) -> pd.DataFrame:
    rows, features = reader.table().to_pandas(), list(layer.features)
    for name, column in layer.features.items() if len(rows) else ():
        where = f"{reader.origins[0].label}, the layer's column '{column}'"
        rows[name] = _without_codes(intake, layer, rows[name], where)
        if rows[name].isna().all():
            raise PetroError(f"In {where} has no numbers.")
    # Two households of one size in one building are no repeat, so counts repeat only in another file.
    same = ["lon", "lat", "geometry", *features]
    counted = rows["geometry"].isna() & (layer.points == "sum")
    rows["which one"] = rows.groupby([*same, "file"], dropna=False).cumcount() * counted
    tests = {"empty": rows[features].isna().all(axis=1), "duplicate": rows.duplicated([*same, "which one"])}
    return rows.assign(outcome=judge(rows, bad_position=rows["lon"].isna(), **tests))


def read_layers(intake: Intake) -> pd.DataFrame | None:
    readers: list[Reader] = []
    judged, values = [], []
    for layer in intake.study.layers:
        features, files_before = list(layer.features), sum(len(reader.origins) for reader in readers)
        readers.append(intake.reader("layers", layer, {**dict.fromkeys(features, "number"), "geometry": "geometry"}))
        rows = _judged(intake, layer, readers[-1])
        judged.append(rows[["line", "outcome"]].assign(file=rows["file"] + files_before))
        kept = rows[rows["outcome"] == "kept"].sort_values(["lon", "lat", *features])
        place = kept[["lon", "lat", "geometry"]].assign(item=np.arange(1, len(kept) + 1))
        values += [place.assign(feature=name, value=kept[name]).dropna(subset="value") for name in features]
    if not judged:
        return None
    intake.kept(readers, pd.concat(judged, ignore_index=True))
    return pd.concat(values)
