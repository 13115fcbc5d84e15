"""GPS fixes. They are dealt into shards by vehicle, so that memory does not grow with the fleet."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from petro_pipeline import disk, machine
from petro_pipeline.lake.database import BATCH_ROWS, connect, run_script
from petro_pipeline.sources import pseudonyms
from petro_pipeline.sources.intake import Intake
from petro_pipeline.sources.reader import Reader

HERE = Path(__file__).parent
SHARD_BYTES = 40 * 2**20
MOST_SHARD_BITS = 7
FAULTS = pa.schema({"file": pa.int32(), "line": pa.int64(), "outcome": pa.string()})
REASONS = ["malformed_row", "bad_time", "other_quarter", "missing_id", "bad_position"]


def _write(path: Path, batches: pa.RecordBatchReader) -> None:
    with disk.whole(path, durable=False) as draft, pa.ipc.new_file(draft, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _read(path: Path) -> Iterator[pa.RecordBatch]:
    with pa.OSFile(str(path)) as source:
        file = pa.ipc.open_file(source)
        yield from (file.get_batch(n) for n in range(file.num_record_batches))


def clean_shard(shard: Path) -> tuple[int, pa.Table]:
    """Write a shard's good fixes in order. Returns their number, and the fixes that were dropped."""
    with pa.OSFile(str(shard)) as source:
        fixes = pa.RecordBatchReader.from_batches(pa.ipc.open_file(source).schema, _read(shard))
    with connect(shard.parent, {"fixes": fixes}, threads=1) as database:
        run_script(database, HERE.parent / "geo" / "distance.sql")
        _write(shard.with_suffix(".clean"), run_script(database, HERE / "traces.sql").to_arrow_reader(BATCH_ROWS))
        kept = database.sql("SELECT count(*) FROM ordered").fetchall()[0][0]
        dropped = database.sql("FROM dropped").to_arrow_table().cast(FAULTS)
    return kept, dropped


def _deal(intake: Intake, reader: Reader, shards: list[Path]) -> tuple[list[pa.Table], int]:
    """Deal the usable fixes to the shards. Returns the faulty rows, and how many were of other quarters."""
    faults, elsewhen = [FAULTS.empty_table()], 0
    since, until = intake.bounds.values()
    schema = reader.schema.remove(reader.schema.get_field_index("malformed"))
    shift = np.uint64(64 - (len(shards) - 1).bit_length())
    with ExitStack() as stack:
        writers = [stack.enter_context(pa.ipc.new_file(path, schema)) for path in shards]
        for batch in reader.batches():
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
            shard = (batch["vehicle_id"].to_numpy() >> shift).astype(np.uint8)
            dealt = batch.drop_columns("malformed").take(np.argsort(shard, kind="stable"))
            sizes = np.bincount(shard, minlength=len(shards))
            for writer, start, size in zip(writers, sizes.cumsum() - sizes, sizes, strict=True):
                if size:
                    writer.write_batch(dealt.slice(start, size))
    return faults, elsewhen


def read_traces(intake: Intake) -> Iterator[pa.RecordBatch]:
    if intake.study.traces is None:
        return
    reader = intake.reader("traces", intake.study.traces)
    size = sum(path.stat().st_size for path in reader.paths)
    bits = min(MOST_SHARD_BITS, max(size // SHARD_BYTES, 2 * machine.cores() - 1).bit_length())
    shards = [intake.scratch / f"shard-{n}.arrow" for n in range(2**bits)]
    faults, elsewhen = _deal(intake, reader, shards)
    cleaned = intake.workers.map("cleaning traces", [partial(clean_shard, shard) for shard in shards])
    judged = pa.concat_tables([*faults, *(dropped for _, dropped in cleaned)])
    with connect(intake.scratch, {"judged": judged}) as database:
        kept = sum(count for count, _ in cleaned)
        intake.account(database, "traces", reader.labels, kept=kept, other_quarter=elsewhen)
    for shard in shards:
        shard.unlink()
        for batch in _read(shard.with_suffix(".clean")):
            yield batch.set_column(0, "vehicle_id", pseudonyms.as_text(batch["vehicle_id"]))
        shard.with_suffix(".clean").unlink()
