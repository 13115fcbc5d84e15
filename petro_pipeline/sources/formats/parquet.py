"""Parquet."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from petro_pipeline.sources.formats.sheet import BATCH_CELLS, Batch, Sheet, numbered


def open_parquet(path: Path) -> list[Sheet]:
    header = pq.read_schema(path).names

    def read(take: Sequence[int]) -> Iterator[Batch]:
        names = [header[n] for n in take]
        with pq.ParquetFile(path, pre_buffer=False) as file:
            batches = file.iter_batches(max(1, BATCH_CELLS // len(names)), columns=list(dict.fromkeys(names)))
            yield from numbered([batch[name] for name in names] for batch in batches)

    return [Sheet(header, read)]
