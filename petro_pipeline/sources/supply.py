"""What the grid can give."""

import numpy as np
import pandas as pd

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.quality.plausibility import no_data_codes
from petro_pipeline.sources.reading.intake import Intake, judge


def read_supply(intake: Intake) -> pd.DataFrame | None:
    """Rows that share a name are one substation, with the least that they give. An overloaded one has nothing spare."""
    if not (source := intake.study.supply):
        return None
    reader = intake.reader("supply", source, {"geometry": "geometry"})
    rows, said = reader.table().to_pandas(), ["lon", "lat", "geometry", "spare_kw", "name"]
    unknown = ~np.isfinite(rows["spare_kw"]) | rows["spare_kw"].isin(no_data_codes(rows["spare_kw"]))
    rows["outcome"] = judge(rows, bad_position=rows["lon"].isna(), bad_value=unknown, duplicate=rows.duplicated(said))
    # A limit that is set aside would let the plan draw on power that is not there.
    if len(lost := rows[~rows["outcome"].isin(["kept", "duplicate"])]):
        first = lost.iloc[0]
        raise PetroError(
            f"[supply] needs a point or a polygon and a spare_kw on every row, and {len(lost):,} cannot be read: the "
            f"first is {reader.origins[first['file']].label}, line {first['line']} ({first['outcome']}). Correct or "
            "remove them; 0 means that nothing is spare."
        )
    kept = intake.kept([reader], rows).sort_values(said, ignore_index=True)
    names = kept["name"].fillna(pd.Series([f"#{n + 1}" for n in kept.index], dtype="str"))
    same = names.str.normalize("NFKC").str.casefold().str.replace(r"\s", "", regex=True)
    if len(differing := names[kept["spare_kw"].groupby(same).transform("nunique") > 1]):
        message = (
            f"Rows of [supply] that share a name, such as '{differing.min()}', differ in spare_kw. The least is taken."
        )
        intake.note(Note("warning", "values", message))
    return kept.assign(
        item=kept.index + 1,
        substation=names.groupby(same).transform("min"),
        spare_kw=kept["spare_kw"].groupby(same).transform("min").clip(lower=0),
    )
