"""Splits the traces table, which is sorted by vehicle, into pieces that can be worked on apart."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet as pq

from petro_pipeline.geo.distance import sql_macros
from petro_pipeline.lake.database import connect, literal, parquet
from petro_pipeline.runtime import machine

SHARD_FIXES = 1_500_000


@dataclass(frozen=True)
class Shard:
    traces: Path
    scratch: Path
    first: str
    beyond: str

    @contextmanager
    def connect(self, by_vehicle: Mapping[str, Path], **others: Any) -> Iterator[duckdb.DuckDBPyConnection]:
        """One thread, on which `traces` is scanned in stored order, so windows stream without sorting."""
        with connect(self.scratch, others, threads=1) as database:
            for name, path in {"traces": self.traces, **by_vehicle}.items():
                database.execute(
                    f"CREATE VIEW {name} AS FROM {parquet(path)} "
                    f"WHERE vehicle_id >= {literal(self.first)} AND vehicle_id < {literal(self.beyond)}"
                )
            database.execute(sql_macros())
            yield database


def shards_of(traces: Path, scratch: Path) -> list[Shard]:
    fixes = pq.read_metadata(traces).num_rows
    if not fixes:
        return []
    count = max(-(-fixes // SHARD_FIXES), machine.cores() if fixes > SHARD_FIXES / 10 else 1)
    # Pseudonyms are evenly spread hex digits, and "g" sorts after all of them.
    edges = [f"{n * 2**32 // count:08x}" for n in range(count)] + ["g"]
    return [Shard(traces, scratch, first, beyond) for first, beyond in zip(edges, edges[1:], strict=False)]
