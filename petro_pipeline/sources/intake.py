"""What a source is read with, and how its rows are accounted for."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.errors import PetroError
from petro_pipeline.lake.database import connect, run_script
from petro_pipeline.quarters import Quarter
from petro_pipeline.source_settings import Source
from petro_pipeline.sources import files
from petro_pipeline.sources.reader import Reader
from petro_pipeline.study import Study
from petro_pipeline.workers import Workers

HERE = Path(__file__).parent
LEDGER, SET_ASIDE = "ledger.parquet", "set_aside.parquet"
NOT_FAULTS = [
    "kept",
    "other_quarter",
    "duplicate",
    "failed_attempt",
    "credit",
    "credited",
    "charging_station",
    "empty",
]
UNDATED = ("bad_time", "malformed_row")


@dataclass(frozen=True)
class Intake:
    study: Study
    quarter: Quarter | None
    """None reads every row, whatever its date."""
    folder: Path
    """Where the source's ledger and other by-products go."""
    scratch: Path
    workers: Workers
    strict: bool = True
    """Whether too many faulty rows stop the reading. `petro check` reports them instead."""

    def reader(self, section: str, source: Source, more: dict[str, str] | None = None) -> Reader:
        paths = files.find(self.study, section, source.path, self.quarter)
        return Reader(section, source, self.study.timezone, paths, more)

    @property
    def bounds(self) -> dict[str, Any]:
        since, until = self.quarter.bounds(self.study.timezone) if self.quarter else (None, None)
        return {"since": since, "until": until}

    def spool(self, batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Path:
        path = self.scratch / "spool.parquet"
        with pq.ParquetWriter(path, schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
        return path

    def save(self, name: str, rows: pa.Table | pd.DataFrame) -> None:
        table = pa.Table.from_pandas(rows, preserve_index=False) if isinstance(rows, pd.DataFrame) else rows
        pq.write_table(table.replace_schema_metadata(), self.folder / name)

    def account(self, database: duckdb.DuckDBPyConnection, section: str, labels: list[str], **counted: int) -> None:
        """Write the ledger and the rows set aside, from a relation named `judged`.

        `counted` adds outcomes whose rows are too many to be in it.
        """
        database.register("labels", pa.table({"file": np.arange(len(labels)), "label": pa.array(labels, "string")}))
        database.register(
            "counted",
            pa.table({"outcome": pa.array(counted, "string"), "rows": pa.array(counted.values(), "int64")}),
        )
        database.execute(
            "CREATE TEMP VIEW outcomes AS FROM judged UNION ALL BY NAME "
            "SELECT NULL::BIGINT AS item, NULL::VARCHAR AS station_id, NULL::DOUBLE AS energy_kwh WHERE false"
        )
        ledger = run_script(database, HERE / "ledger.sql", source=section, not_faults=NOT_FAULTS)
        self.save(LEDGER, ledger.to_arrow_table())
        self.save(SET_ASIDE, run_script(database, HERE / "set_aside.sql", source=section).to_arrow_table())
        if self.strict and (reason := too_faulty(self.study, section, self.folder)):
            raise PetroError(f"{reason} `petro check STUDY --set-aside rows.csv` lists them all.")

    def kept(self, section: str, labels: list[str], rows: pd.DataFrame) -> pd.DataFrame:
        """Account for a small source whose rows have an `outcome`, and return those that are kept."""
        columns = rows.columns.intersection(["file", "line", "item", "outcome", "station_id", "energy_kwh"])
        with connect(self.scratch, {"judged": pa.Table.from_pandas(rows[columns])}) as database:
            self.account(database, section, labels)
        return rows[rows["outcome"] == "kept"].reset_index(drop=True)


def judge(rows: pd.DataFrame, **tests: pd.Series) -> pd.Series:
    """Each row's outcome: the first reason whose test it meets, or else kept."""
    tests = {"malformed_row": rows["malformed"], **tests}
    return pd.Series(np.select(list(tests.values()), list(tests), "kept"), rows.index, dtype="str")


def too_faulty(study: Study, section: str, folder: Path) -> str | None:
    """Why a source has too many faulty rows to go on, if it has."""
    if not (folder / LEDGER).exists():
        return None
    ledger = pd.read_parquet(folder / LEDGER)
    faults = ledger[ledger["fault"]].sort_values("rows", ascending=False)
    # A row with no readable date could belong to any quarter, so it counts against all the rows.
    undated = faults["rows"][faults["outcome"].isin(UNDATED)].sum()
    in_quarter = ledger["rows"][~ledger["outcome"].isin(["other_quarter", "empty"])].sum()
    share = undated / max(ledger["rows"].sum(), 1) + (faults["rows"].sum() - undated) / max(in_quarter, 1)
    nothing_left = len(faults) and len(faults) == len(ledger)
    limits = study.limits
    if not nothing_left and (share <= limits.max_fault_share or faults["rows"].sum() <= limits.max_fault_rows):
        return None
    first = pd.read_parquet(folder / SET_ASIDE).drop_duplicates("reason").set_index("reason")
    reasons = "; ".join(
        f"{rows:,} {reason} (first in {first.at[reason, 'file']}, line {first.at[reason, 'line']})"
        for reason, rows in zip(faults["outcome"], faults["rows"], strict=True)
    )
    limit = "" if nothing_left else f", over the limit of {limits.max_fault_share:.0%} ([limits] max_fault_share)"
    return f"{share:.1%} of the rows of [{section}] are faulty{limit}: {reasons}."


def gathered(folders: Iterable[Path], name: str) -> pa.Table | None:
    """The ledgers, or the rows set aside, of several sources together."""
    tables = [pq.ParquetFile(folder / name).read() for folder in folders if (folder / name).exists()]
    return pa.concat_tables(tables) if tables else None
