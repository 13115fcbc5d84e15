"""Local days and hours as a table, which is far quicker to join than a time zone is to convert."""

import numpy as np
import pandas as pd
import pyarrow as pa

from petro_pipeline.study.quarters import Quarter

SLOT_SECONDS = 900


def clock(quarter: Quarter, timezone: str) -> pa.Table:
    """Each quarter of an hour with its local day and hour. Every zone's offset is a multiple of one."""
    since, until = (int(bound.timestamp()) // SLOT_SECONDS for bound in quarter.bounds(timezone))
    slot = np.arange(since, until)
    local = pd.to_datetime(slot * SLOT_SECONDS, unit="s", utc=True).tz_convert(timezone)
    day = local.tz_localize(None).to_numpy().astype("datetime64[D]")
    day_number = (day - np.datetime64(quarter.first_day)).astype(np.int16)
    return pa.table({"slot": slot, "day": day, "day_number": day_number, "hour_slot": slot - local.minute // 15})
