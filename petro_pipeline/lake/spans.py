"""Tables of a row for each day, which store a run of equal days as one row."""

from pathlib import Path

from petro_pipeline.lake.database import connect
from petro_pipeline.lake.schema import SPAN
from petro_pipeline.runtime import disk


def day_by_day(stored: str) -> str:
    """A query for the documented rows, from one for the stored ones. Files of format 1 have no such column."""
    return (
        f'SELECT * EXCLUDE ("{SPAN}") REPLACE (day + unnest(range(coalesce("{SPAN}", 1)))::INTEGER AS day) '
        f'FROM (({stored}) UNION ALL BY NAME SELECT NULL::BIGINT AS "{SPAN}" WHERE false)'
    )


def write_day_by_day(stored: Path, target: Path) -> Path:
    with disk.whole(target, durable=False) as draft, connect(target.parent, {"stored": stored}) as database:
        database.sql(day_by_day("FROM stored")).write_parquet(str(draft))
    return target
