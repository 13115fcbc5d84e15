"""Each station's sums over one period, or many."""

import numpy as np
import pandas as pd

from petro_pipeline.lake.side_files import ACTIVITY
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.sources.quality.plausibility import no_data_codes, refuse_impossible_unit, sizes_in
from petro_pipeline.sources.reading.hardware import OVER_RATING
from petro_pipeline.sources.reading.intake import Intake, judge
from petro_pipeline.sources.reading.parsed import as_table
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.reading.station_ids import stations_meant
from petro_pipeline.study.source_settings import Totals

SUMS = ("energy_kwh", "charging_hours", "sessions")
PERIOD = ["first_day", "last_day"]
UNIT = ["listed", "charger_id"]
LOST = ("bad_value", "impossible_energy")


def dated(reader: Reader, totals: Totals, rows: pd.DataFrame) -> pd.DataFrame:
    """With each row's first_day and last_day, which are empty where they make no period."""
    if totals.first_day:
        return rows.assign(first_day=pd.Timestamp(totals.first_day), last_day=pd.Timestamp(totals.last_day))
    if reader.origins and "month" not in reader.present and not {*PERIOD} <= reader.present:
        raise PetroError(
            f"[totals] does not say what period {reader.origins[0].label} covers. Set first_day and last_day, or name "
            'a column with columns = { month = "..." }.'
        )
    first, last = rows["first_day"].fillna(rows["month"]), rows["last_day_by"].fillna(rows["month_by"])
    # A period that ends on the day on which its station's next begins, or from a 1st to a 1st, excludes that day.
    ends, starts = (pd.MultiIndex.from_arrays([rows["station_id"], days]) for days in (last, first))
    excluded = (first < last) & (ends.isin(starts) | ((first.dt.day == 1) & (last.dt.day == 1)))
    last = last.mask(excluded, last - pd.Timedelta(days=1))
    return rows.assign(first_day=first.where(first <= last), last_day=last.where(first <= last))


def _repeated(rows: pd.DataFrame, measures: list[str], *, by_period: bool) -> pd.Series:
    """A file that mostly repeats an earlier one's figures for a period is a correction of it, and replaces its rows."""
    used, keys = (rows[measures] > 0).any(axis=1), [*UNIT, *PERIOD]
    in_file = rows.duplicated([*keys, *measures, "file"])
    again = (rows.duplicated([*keys, *measures]) & ~in_file).astype(float).where(used)
    corrects = (again.groupby([rows["file"], rows["last_day"]]).transform("mean") >= 0.5) & by_period
    newest = rows["file"].where(corrects).groupby([rows[name] for name in keys], dropna=False).transform("max")
    replaced = rows["file"] < newest
    return replaced | (rows.assign(replaced=replaced).duplicated([*keys, *measures, "replaced"]) & used)


def _holds_a_shorter(rows: pd.DataFrame) -> pd.Series:
    """Such as a year's total among its months."""
    periods = rows[[*UNIT, *PERIOD, "days"]].drop_duplicates()
    distinct = periods[[*PERIOD, "days"]].drop_duplicates()
    pairs = distinct.merge(distinct, how="cross", suffixes=("", "_other"))
    shorter = "days_other < days or (days_other == days and first_day_other < first_day)"
    pairs = pairs.query(f"first_day_other <= last_day and first_day <= last_day_other and ({shorter})")
    clashes = periods.merge(pairs).merge(periods.rename(columns=lambda name: name if name in UNIT else f"{name}_other"))
    found = rows[[*UNIT, *PERIOD]].merge(clashes[[*UNIT, *PERIOD]].drop_duplicates(), how="left", indicator=True)
    return pd.Series(found["_merge"].eq("both").to_numpy(), rows.index)


def _summed(rows: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """A station's chargers add up. Its period is partial if a reading is lost, or one is absent that others have."""
    rows = rows.sort_values(["station_id", *PERIOD, *measures])
    reached = rows.groupby("station_id")["last_day"].cummax().groupby(rows["station_id"]).shift()
    rows = rows.assign(period=(~(rows["first_day"] <= reached)).cumsum(), lost=rows["outcome"] != "kept")
    kept = rows[~rows["lost"]].groupby(["station_id", "period"])
    sums = kept.agg({"first_day": "min", "last_day": "max"}).join(kept[measures].sum(min_count=1))
    sums = sums.assign(uptime=kept["uptime"].mean() / 100).reset_index()
    due = sums[["station_id", "period", *PERIOD]].merge(
        rows[["station_id", *UNIT, "opened", "closed"]].drop_duplicates()
    )
    due = due[~(due["opened"] > due["last_day"]) & ~(due["closed"] < due["last_day"])]
    due = due.merge(rows[["period", *UNIT]].drop_duplicates(), how="left", indicator=True)
    short = sums["period"].isin(due.loc[due["_merge"] == "left_only", "period"])
    # Where no period has them all, one charger has taken another's place.
    short &= ~short.groupby(sums["station_id"]).transform("all")
    return sums.assign(partial=short | sums["period"].isin(rows.loc[rows["lost"], "period"]))


def read_totals(intake: Intake, stations: pd.DataFrame | None) -> pd.DataFrame | None:
    totals, quarter = intake.study.totals, intake.quarter
    if totals is None:
        return None
    reader, table = as_table(intake.reader("totals", totals))
    rows = dated(reader, totals, table.to_pandas(date_as_object=False))
    # In pandas an empty value and nonsense are both NaN.
    unread = np.any([np.asarray(table[name].is_valid()) & rows[name].isna() for name in SUMS], axis=0)
    measures = [name for name in SUMS if rows[name].notna().any()]
    if len(rows) and not {"energy_kwh", "charging_hours"} & set(measures):
        raise PetroError(
            f"{reader.origins[0].label} has no values for energy_kwh or charging_hours, and [totals] needs one. "
            'Name the column with columns = { energy_kwh = "..." }.'
        )
    rows["days"] = (rows["last_day"] - rows["first_day"]).dt.days + 1
    sizes = sizes_in(rows.assign(energy_kwh=rows["energy_kwh"] / rows["days"]), "energy_kwh")
    refuse_impossible_unit(reader, "energy_kwh", sizes, least=0.5, most=15_000, each="a day")
    known, values = stations_meant("totals", rows, stations), rows[measures]
    facts = pd.DataFrame() if stations is None else stations.set_index("station_id")
    facts = facts.reindex(known, columns=["site", "ports", "power_kw", "opened", "closed"]).set_axis(rows.index)
    rows = rows.assign(listed=known, station_id=facts["site"].astype("str").fillna(known).fillna(rows["station_id"]))
    rows = rows.join(facts[["opened", "closed"]].astype("datetime64[ms]"))
    impossible = (values < 0) | np.isinf(values) | values.apply(lambda column: column.isin(no_data_codes(column)))
    outcome = judge(
        rows,
        unknown_station=known.isna() & (rows["station_id"].notna() | (values > 0).any(axis=1)),
        empty=(values.isna().all(axis=1) & ~unread) | known.isna(),
        bad_time=rows["days"].isna(),
        bad_value=values[measures[:1]].isna().any(axis=1) | impossible.any(axis=1) | unread,
        impossible_energy=rows["energy_kwh"] > OVER_RATING * facts["ports"] * facts["power_kw"] * 24 * rows["days"],
        duplicate=_repeated(rows, measures, by_period=not totals.first_day),
    )
    valid = rows[outcome == "kept"]
    outcome[valid.index[_holds_a_shorter(valid)]] = "overlapping_period"
    activity = rows[outcome == "kept"].groupby(["station_id", *PERIOD]).size().reset_index(name="rows")
    middle = activity["first_day"] + (activity["last_day"] - activity["first_day"]) / 2
    intake.save(ACTIVITY, activity[["station_id", "rows"]].assign(day=middle.dt.date, active=True))
    if quarter:
        inside = rows["last_day"].between(pd.Timestamp(quarter.first_day), pd.Timestamp(quarter.last_day))
        outcome = outcome.where(inside | rows["last_day"].isna(), "other_quarter")
    intake.kept([reader], rows := rows.assign(outcome=outcome))
    return _summed(rows[outcome.isin(["kept", *LOST])], measures)
