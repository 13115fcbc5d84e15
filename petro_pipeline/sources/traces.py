"""GPS fixes. They are dealt into shards by vehicle, so that memory does not grow with the fleet."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline.lake.database import BATCH_ROWS, connect
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.workers import read_ahead
from petro_pipeline.sources.reading.intake import Intake
from petro_pipeline.sources.reading.parsed import as_batches
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.sources.trace_cleaning import clean
from petro_pipeline.sources.values import pseudonyms

SHARD_BYTES = 30 * 2**20
MOST_SHARD_BITS = 9
FAULTS = pa.schema({"file": pa.int32(), "line": pa.int64(), "outcome": pa.string()})
REASONS = ["malformed_row", "bad_time", "other_quarter", "missing_id", "bad_position"]


def _read(path: Path) -> pa.Table:
    with pa.OSFile(str(path)) as source:
        return pa.ipc.open_file(source).read_all()


def clean_shard(shard: Path) -> tuple[int, pa.Table]:
    """Write a shard's good fixes in order. Returns their number, and the fixes that were dropped."""
    kept, dropped = clean(_read(shard))
    with disk.whole(shard.with_suffix(".clean"), durable=False) as draft, pa.ipc.new_file(draft, kept.schema) as file:
        file.write_table(kept, BATCH_ROWS)
    return len(kept), dropped


def _deal(
    intake: Intake, reader: Reader, batches: Iterable[pa.RecordBatch], shards: list[Path]
) -> tuple[list[pa.Table], int]:
    """Deal the usable fixes to the shards. Returns the faulty rows, and how many were of other quarters."""
    faults, elsewhen = [FAULTS.empty_table()], 0
    since, until = intake.bounds.values()
    schema = reader.schema.remove(reader.schema.get_field_index("malformed"))
    shift = np.uint64(64 - (len(shards) - 1).bit_length())
    with ExitStack() as stack:
        writers = [stack.enter_context(pa.ipc.new_file(path, schema)) for path in shards]
        for batch in read_ahead(iter(batches)):
            time = batch["time"]
            outside = pc.or_(pc.less(time, since), pc.greater_equal(time, until)) if since else time.is_null()
            tests = [batch["malformed"], time.is_null(), outside.fill_null(False)]
            tests += [batch["vehicle_id"].is_null(), batch["lon"].is_null()]
            if any(test.true_count for test in tests):
                reason = np.select([np.asarray(test) for test in tests], range(len(tests)), -1)
                other = reason == REASONS.index("other_quarter")
                elsewhen += int(other.sum())
                faulty = (reason >= 0) & ~other
                where = batch.select(["file", "line"]).filter(faulty).columns
                faults.append(pa.table([*where, pa.array(REASONS).take(reason[faulty])], schema=FAULTS))
                batch = batch.filter(reason < 0)
            shard = (batch["vehicle_id"].to_numpy() >> shift).astype(np.uint16)
            dealt = batch.drop_columns("malformed").take(np.argsort(shard, kind="stable"))
            sizes = np.bincount(shard, minlength=len(shards))
            for writer, start, size in zip(writers, sizes.cumsum() - sizes, sizes, strict=True):
                if size:
                    writer.write_batch(dealt.slice(start, size))
    return faults, elsewhen


def read_traces(intake: Intake) -> Iterator[pa.RecordBatch]:
    if intake.study.traces is None:
        return
    reader, batches = as_batches(intake.reader("traces", intake.study.traces))
    size = sum(path.stat().st_size for path in reader.paths)
    bits = min(MOST_SHARD_BITS, max(size // SHARD_BYTES, min(size // 2**20, 31), 1).bit_length())
    shards = [intake.scratch / f"shard-{n}.arrow" for n in range(2**bits)]
    faults, elsewhen = _deal(intake, reader, batches, shards)
    cleaned = intake.workers.map("cleaning traces", [partial(clean_shard, shard) for shard in shards])
    judged = pa.concat_tables([*faults, *(dropped for _, dropped in cleaned)])
    with connect(intake.scratch, {"judged": judged}) as database:
        kept = sum(count for count, _ in cleaned)
        intake.account(database, [reader], kept=kept, other_quarter=elsewhen)
    yield from read_ahead(_cleaned(shards))


def _cleaned(shards: list[Path]) -> Iterator[pa.RecordBatch]:
    for shard in shards:
        shard.unlink()
        for batch in _read(shard.with_suffix(".clean")).to_batches():
            yield batch.set_column(0, "vehicle_id", pseudonyms.as_text(batch["vehicle_id"]))
        shard.with_suffix(".clean").unlink()
