"""How a new station's demand grows to that of an established one."""

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import median_abs_deviation
from sklearn.isotonic import isotonic_regression

from petro_pipeline.features.demand import demand_column
from petro_pipeline.siting.ranges import ENDS
from petro_pipeline.siting.schemes import hidden_by_cell

YEAR, MONTH_DAYS = 12, 365.25 / 12
MONTHS = np.arange(YEAR)
ASSUMED = 0.5 + 0.5 * MONTHS / YEAR
"""Where no opening says otherwise: half at first, rising evenly to the whole in a year."""
DOUBT = 0.4
"""The standard deviation of the assumption's logarithm. Months that are near each other are wrong together."""
TOGETHER_MONTHS = 8
ASSUMED_SCATTER = 0.35
"""How much more widely, in logarithms, a new station's demand scatters than an established one's."""
PRIOR_STATIONS = 10
FEWEST_MEASURED = 5
FEWEST_ESTABLISHED = 5
"""With fewer on a day, there is nothing to hold a young station against."""
Z = ndtri(ENDS[1])


def aged(station_days: pd.DataFrame, stations: pd.DataFrame) -> pd.DataFrame:
    """The whole records, with `months_open` at their middle. It is 12 for a station that is established."""
    records = station_days[~station_days["partial"]].merge(stations[["station_id", "since"]], how="left")
    days = (records["day"].astype("datetime64[ms]") - records["since"].astype("datetime64[ms]")).dt.days
    months = ((days - (records["days"] - 1) / 2) // MONTH_DAYS).clip(0, YEAR).fillna(YEAR)
    return records.assign(months_open=months.astype(int))


def time_at_each_age(records: pd.DataFrame) -> pd.DataFrame:
    """[stations, 13]: the share of each station's days."""
    days = records.groupby(["station_id", "months_open"])["days"].sum().unstack(fill_value=0)
    return days.div(days.sum(axis=1), axis=0).reindex(columns=range(YEAR + 1), fill_value=0.0)


def youth(records: pd.DataFrame) -> pd.Series:
    """From 1 in a station's first month to 0 after a year."""
    return time_at_each_age(records) @ (1 - np.arange(YEAR + 1) / YEAR)


def young_stations(records: pd.DataFrame, holdout: pd.DataFrame) -> pd.DataFrame:
    """Each beside what an established station of its design and place sold on the same days."""
    hidden = hidden_by_cell(holdout).set_index("station_id")
    records = records.assign(sold=records[demand_column(records)]).dropna(subset="sold")
    records = records.join(hidden[["actual", "established"]], on="station_id", how="inner")
    old, young = records[records["months_open"] == YEAR], records[records["months_open"] < YEAR]
    # Each established station counts alike, so that no giant decides how the network did on a day.
    levels = (old["sold"] / old["actual"].where(old["actual"] > 0)).groupby(old["day"]).agg(["mean", "count"])
    level = levels.loc[levels["count"] >= FEWEST_ESTABLISHED, "mean"]
    young = young[young["day"].isin(level.index)]
    expected = young["established"] * level.reindex(young["day"]).to_numpy()
    sums = pd.DataFrame({"days": 1, "actual": young["sold"], "expected": expected}).mul(young["days"], axis=0)
    sums = sums.groupby([young["station_id"], young["months_open"]]).sum()
    return sums[["actual", "expected"]].div(sums["days"], axis=0).assign(days=sums["days"]).reset_index()


def _log_ratios(actual: pd.Series, expected: pd.Series) -> pd.Series:
    return np.log((actual / expected).clip(0.02, 50))


def learn_ramp(young: pd.DataFrame, holdout: pd.DataFrame) -> pd.DataFrame:
    """The assumption, moved by each opening as far as its evidence warrants. A station's months share one error."""
    hidden = hidden_by_cell(holdout).query("demand > 0")
    usual = median_abs_deviation(_log_ratios(hidden["actual"], hidden["demand"]), scale="normal") if len(hidden) else 1
    young = young[young["expected"] > 0]
    young = young.assign(
        excess=_log_ratios(young["actual"], young["expected"]) - np.log(ASSUMED[young["months_open"].to_numpy(int)])
    )
    count, scatter = young["station_id"].nunique(), ASSUMED_SCATTER**2
    precision = np.linalg.inv(DOUBT**2 * np.exp(-np.abs(MONTHS[:, None] - MONTHS) / TOGETHER_MONTHS))
    pull = np.zeros(YEAR)
    if count:
        seen = median_abs_deviation(young["excess"], scale="normal")
        scatter = (count * max(seen**2 - usual**2, 0) + PRIOR_STATIONS * scatter) / (count + PRIOR_STATIONS)
        # The share is to multiply a median, so a station that sold next to nothing counts as merely poor.
        by_age, reach = young.groupby("months_open")["excess"], np.sqrt(usual**2 + scatter)
        own = by_age.transform("size") / (by_age.transform("size") + PRIOR_STATIONS)
        middle = own * by_age.transform("median") + (1 - own) * young["excess"].median()
        for _, rows in young.assign(excess=young["excess"].clip(middle - reach, middle + reach)).groupby("station_id"):
            ages = np.eye(YEAR)[rows["months_open"].to_numpy(int)]
            noise = usual**2 + np.diag((scatter + 0.01) * (MONTH_DAYS / rows["days"].to_numpy()).clip(1))
            weighted = np.linalg.solve(noise, ages).T
            precision, pull = precision + weighted @ ages, pull + weighted @ rows["excess"].to_numpy()
    doubt = np.sqrt(np.diag(covariance := np.linalg.inv(precision)))
    logs = isotonic_regression(np.log(ASSUMED) + covariance @ pull, sample_weight=doubt**-2, y_max=0)
    stations = young.groupby("months_open")["station_id"].nunique().reindex(MONTHS, fill_value=0).to_numpy()
    return pd.DataFrame(
        {
            "months_open": MONTHS,
            "share": np.exp(logs),
            "share_low": np.exp(logs - Z * doubt),
            "share_high": np.exp(logs + Z * doubt).clip(max=1),
            "stations": stations,
            "measured": stations >= FEWEST_MEASURED,
            "scatter": np.sqrt(scatter + doubt**2),
        }
    )


def at_age(established: pd.DataFrame, ramp: pd.DataFrame, times: np.ndarray) -> pd.DataFrame:
    """`times` is [places or 1, 12]: the share of the time that is spent at each age. The rest is after the year."""
    share = times @ ramp["share"].to_numpy() + 1 - times.sum(axis=1)
    more, demand = Z * times @ ramp["scatter"].to_numpy(), established["demand"]
    down, up = (np.log((established[end] + 1e-9) / (demand + 1e-9)) for end in ("demand_low", "demand_high"))
    ends = {"demand": 1.0, "demand_low": np.exp(-np.hypot(down, more)), "demand_high": np.exp(np.hypot(up, more))}
    young = pd.DataFrame({name: demand * share * factor for name, factor in ends.items()})
    return young.clip(upper=established["demand_high"], axis=0)
