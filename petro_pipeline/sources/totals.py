"""Each station's sums over one period."""

import numpy as np
import pandas as pd

from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.quality.plausibility import no_data_codes, refuse_impossible_unit, sizes_in
from petro_pipeline.sources.reading.intake import Intake, judge
from petro_pipeline.sources.reading.station_ids import stations_meant
from petro_pipeline.study.quarters import Quarter

SUMS = ("energy_kwh", "charging_hours", "sessions")


def read_totals(intake: Intake, stations: pd.DataFrame | None) -> pd.DataFrame | None:
    totals = intake.study.totals
    if totals is None:
        return None
    reader = intake.reader("totals", totals)
    rows = (table := reader.table()).to_pandas()
    # In pandas an empty value and nonsense are both NaN.
    unread = np.any([np.asarray(table[name].is_valid()) & rows[name].isna() for name in SUMS], axis=0)
    measures = [name for name in SUMS if rows[name].notna().any()]
    if len(rows) and not {"energy_kwh", "charging_hours"} & set(measures):
        raise PetroError(
            f"{reader.origins[0].label} has no values for energy_kwh or charging_hours, and [totals] needs one. "
            'Name the column with columns = { energy_kwh = "..." }.'
        )
    sizes = sizes_in(rows, "energy_kwh", per=(totals.last_day - totals.first_day).days + 1)
    refuse_impossible_unit(reader, "energy_kwh", sizes, least=0.5, most=15_000, each="a day")
    known, values = stations_meant("totals", rows, stations), rows[measures]
    impossible = (values < 0) | np.isinf(values) | values.apply(lambda column: column.isin(no_data_codes(column)))
    rows = rows.assign(station_id=known.fillna(rows["station_id"]))
    rows["outcome"] = judge(
        rows,
        other_quarter=pd.Series(intake.quarter not in (None, Quarter.of(totals.last_day)), rows.index),
        unknown_station=known.isna(),
        empty=values.isna().all(axis=1) & ~unread,
        bad_value=values[measures[:1]].isna().any(axis=1) | impossible.any(axis=1) | unread,
        duplicate=rows.duplicated(["station_id", "charger_id", *measures]) & (values > 0).any(axis=1),
    )
    # A station on several different rows is one row for each of its chargers.
    kept = intake.kept([reader], rows).sort_values(["station_id", *measures])
    summed = kept.groupby("station_id", as_index=False)[measures].sum(min_count=1)
    return summed.assign(first_day=totals.first_day, last_day=totals.last_day)
