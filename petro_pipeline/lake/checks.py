"""The checks that a table must pass before it is stored, made from its declaration."""

from pathlib import Path

import pyarrow.parquet as pq

from petro_pipeline.lake.database import connect, literal
from petro_pipeline.lake.fingerprints import fingerprint
from petro_pipeline.lake.schema import CHECKS, TYPES, Column, Table
from petro_pipeline.runtime import disk


def _out_of_range(column: Column) -> str:
    name = f'"{column.name}"'
    tests = [f"NOT isfinite({name})"] if column.type == "number" else []
    tests += [f"{name} < {column.low} - 1e-9"] if column.low is not None else []
    tests += [f"{name} > {column.high} + 1e-9"] if column.high is not None else []
    tests += [f"{name} NOT IN ({', '.join(map(literal, column.values))})"] if column.values else []
    return " OR ".join(tests)


def rules_of(table: Table) -> str:
    """Changes whenever a table that passed its checks might no longer."""
    bounds = [(each.name, each.low, each.high, each.values, each.required) for each in table.columns]
    return disk.digest([bounds, fingerprint(check_table).code])[:16]


def check_table(table: Table, path: Path) -> dict[str, list[str]]:
    """What is wrong under each check; empty lists when all pass."""
    schema = pq.read_schema(path)
    problems: dict[str, list[str]] = {check: [] for check in CHECKS}
    for column in table.columns:
        found = schema.field(column.name).type if column.name in schema.names else "missing"
        if found != TYPES[column.type]:
            problems["types"].append(f"{column.name} should be {column.type} and is {found}")
    if problems["types"] or not pq.read_metadata(path).num_rows:
        return problems

    # Rows are stored in key order, so comparing neighbours finds repeats in constant memory.
    in_order = "false"
    for n, name in reversed(list(enumerate(table.key))):
        in_order = f'("{name}" > before_{n} OR "{name}" = before_{n} AND {in_order})'
    tests = [("keys", "repeat a key or are out of key order", f"NOT {in_order}")]
    for column in table.own_columns:
        if column.required:
            check = "keys" if column.name in table.key else "types"
            tests.append((check, f"have no {column.name}", f'"{column.name}" IS NULL'))
        if test := _out_of_range(column):
            tests.append(("ranges", f"have {column.name} out of range", test))
    before = ", ".join(f'lag("{name}") OVER () AS before_{n}' for n, name in enumerate(table.key))
    counts = ", ".join(f"count_if({test})" for _, _, test in tests)
    with connect(path.parent, {"stored": path}, threads=1) as database:
        failures = database.execute(f"SELECT {counts} FROM (SELECT *, {before} FROM stored)").fetchall()[0]
    for (check, what, _), rows in zip(tests, failures, strict=True):
        if rows:
            problems[check].append(f"{rows:,} rows {what}")
    return problems
