"""Files that are stored beside a source's table, for later stages."""

ACTIVITY = "activity.parquet"
"""Each station's days with data, in every quarter that was read, from which its working life follows."""
CARRIED = "carried.parquet"
"""Sessions that started before the quarter and reach into it."""
LANDMARKS = "landmarks.parquet"
"""Roads, and the charging stations among the POIs, as points of a kind."""
