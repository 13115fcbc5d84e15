"""Tables of a row for each day, which store a run of equal days as one row."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from petro_pipeline.lake.database import connect
from petro_pipeline.lake.schema import SPAN


def day_by_day(stored: str) -> str:
    """A query for the documented rows, from one for the stored ones. Files of format 1 have no such column."""
    return (
        f'SELECT * EXCLUDE ("{SPAN}") REPLACE (day + unnest(range(coalesce("{SPAN}", 1)))::INTEGER AS day) '
        f'FROM (({stored}) UNION ALL BY NAME SELECT NULL::BIGINT AS "{SPAN}" WHERE false)'
    )


@contextmanager
def rows_by_day(stored: Path) -> Iterator[duckdb.DuckDBPyRelation]:
    with connect(stored.parent, {"stored": stored}) as database:
        yield database.sql(day_by_day("FROM stored"))
