"""A query's result, as a table or as CSV."""

import csv
import sys

import duckdb

from petro_pipeline.cli.output import show, show_table
from petro_pipeline.report.exports import inert

MOST_ROWS = 1000


def _shown(value: object) -> object:
    return "NULL" if value is None else f"{value:.10g}" if isinstance(value, float) else value


def print_rows(result: duckdb.DuckDBPyConnection) -> None:
    header, rows = [column[0] for column in result.description], result.fetchmany(MOST_ROWS + 1)
    numeric = {n for row in rows for n, value in enumerate(row) if isinstance(value, int | float)}
    show_table(header, ([_shown(value) for value in row] for row in rows[:MOST_ROWS]), numeric)
    if len(rows) > MOST_ROWS:
        show(f"Only the first {MOST_ROWS:,} rows are shown. --csv prints them all.")


def print_csv(result: duckdb.DuckDBPyConnection) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(column[0] for column in result.description)
    while rows := result.fetchmany(10_000):
        writer.writerows(map(inert, row) for row in rows)
