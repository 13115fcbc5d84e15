"""The checks that a table must pass before it is stored, made from its declaration."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from petro_pipeline.lake.database import BATCH_ROWS
from petro_pipeline.lake.fingerprints import fingerprint
from petro_pipeline.lake.schema import CHECKS, SPAN, TYPES, Column, Table
from petro_pipeline.runtime import disk


def _out_of_range(column: Column, values: pa.Array) -> Iterator[pa.Array]:
    if column.type == "number":
        yield pc.invert(pc.is_finite(values))
    if column.low is not None:
        yield pc.less(values, column.low - 1e-9 if column.type == "number" else column.low)
    if column.high is not None:
        yield pc.greater(values, column.high + 1e-9 if column.type == "number" else column.high)
    if column.values:
        yield pc.and_(values.is_valid(), pc.invert(pc.is_in(values, pa.array(column.values))))


def _out_of_order(keys: pa.Table, table: Table) -> int:
    """Rows are stored in key order, so comparing neighbours finds repeats in constant memory."""
    before, after, in_order = keys[:-1], keys[1:], False
    for name in reversed(table.key):
        earlier = before[name]
        if table.in_spans and name == "day":
            earlier = pc.add(earlier.cast(pa.int32()), pc.subtract(before[SPAN], 1)).cast(pa.int32()).cast(pa.date32())
        in_order = pc.or_(pc.greater(after[name], earlier), pc.and_(pc.equal(after[name], earlier), in_order))
    return pc.sum(pc.invert(in_order), min_count=0).as_py()


def _faults(table: Table, path: Path) -> Iterator[tuple[str, str, int]]:
    """A check, what is wrong, and in how many rows of a batch."""
    keys, last = [*table.key, *[SPAN] * table.in_spans], list[pa.RecordBatch]()
    with pq.ParquetFile(path, pre_buffer=False) as file:
        for batch in file.iter_batches(BATCH_ROWS, columns=table.schema().names[1:]):
            disorder = _out_of_order(pa.Table.from_batches([*last, batch]).select(keys), table)
            yield "keys", "repeat a key or are out of key order", disorder
            last = [batch[-1:]]
            for column in table.own_columns:
                check, values = "keys" if column.name in table.key else "types", batch[column.name]
                yield check, f"have no {column.name}", values.null_count * column.required
                if tests := list(_out_of_range(column, values)):
                    yield "ranges", f"have {column.name} out of range", reduce(pc.or_, tests).true_count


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
    failures = Counter[tuple[str, str]]()
    for check, what, rows in () if problems["types"] else _faults(table, path):
        failures[check, what] += rows
    for (check, what), rows in (+failures).items():
        problems[check].append(f"{rows:,} rows {what}")
    return problems
