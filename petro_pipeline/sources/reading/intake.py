"""What a source is read with, and how its rows are accounted for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from petro_pipeline.lake.database import connect, run_script
from petro_pipeline.lake.side_files import LEDGER, NOTES, SET_ASIDE
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.sources.quality.notes import Note
from petro_pipeline.sources.reading import faults
from petro_pipeline.sources.reading.reader import Reader
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.settings import Limits
from petro_pipeline.study.source_settings import Source
from petro_pipeline.study.study_file import Study

HERE = Path(__file__).parent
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
    problems: list[str] | None = None
    """For `petro check`: too many faulty rows are listed here and stop nothing, and notes quote the files."""
    notes: list[Note] = field(default_factory=list)

    def reader(self, section: str, source: Source, more: dict[str, str] | None = None) -> Reader:
        return Reader.of(self.study, section, source, self.quarter, more)

    @property
    def bounds(self) -> dict[str, Any]:
        since, until = self.quarter.bounds(self.study.timezone) if self.quarter else (None, None)
        return {"since": since, "until": until}

    def save(self, name: str, rows: pa.Table | pd.DataFrame) -> None:
        table = pa.Table.from_pandas(rows, preserve_index=False) if isinstance(rows, pd.DataFrame) else rows
        pq.write_table(table.replace_schema_metadata(), self.folder / name)

    def note(self, *notes: Note) -> None:
        """Keep these for the findings."""
        self.notes.extend(notes)
        if self.notes:
            quotes = self.problems is not None
            rows = [(*note[:2], f"{note.message} {note.quoted * quotes}".rstrip()) for note in self.notes]
            self.save(NOTES, pd.DataFrame(rows, columns=["level", "topic", "message"]).drop_duplicates())

    def account(self, database: duckdb.DuckDBPyConnection, readers: Sequence[Reader], **counted: int) -> None:
        """Write the ledger and the rows set aside, from a relation named `judged`.

        Its `file` numbers run through all the readers. `counted` adds outcomes whose rows are too many to be in it.
        """
        section = readers[0].section
        origins = [(reader, n) for reader in readers for n in range(len(reader.origins))]
        labels = pa.array([reader.origins[n].label for reader, n in origins], "string")
        tallies: list[tuple[str, int, float | None]] = [(outcome, rows, None) for outcome, rows in counted.items()]
        tallies += [("filtered", *each) for reader in readers for each in reader.filtered]
        schema = pa.schema({"outcome": pa.string(), "rows": pa.int64(), "energy_kwh": pa.float64()})
        database.register("labels", pa.table({"file": np.arange(len(labels)), "label": labels}))
        database.register("counted", pa.Table.from_pandas(pd.DataFrame(tallies, columns=schema.names), schema))
        database.execute(
            "CREATE TEMP VIEW outcomes AS FROM judged UNION ALL BY NAME "
            "SELECT NULL::BIGINT AS item, NULL::VARCHAR AS station_id, NULL::DOUBLE AS energy_kwh WHERE false"
        )
        ledger = run_script(database, HERE / "ledger.sql", source=section, faults=[*faults.EXPECTED]).to_arrow_table()
        self.save(LEDGER, ledger)
        self.save(SET_ASIDE, run_script(database, HERE / "set_aside.sql", source=section).to_arrow_table())
        self.note(*(note for reader in readers for note in reader.notes()))
        if not len(ledger):
            self.note(Note("warning", "rows", f"[{section}] has no rows."))
        excess = _too_faulty(self.study.limits, section, ledger.to_pandas())
        if self.problems is None and not excess:
            return
        first = run_script(database, HERE / "first_faults.sql", faults=[*faults.EXPECTED]).fetchall()
        found = [
            f"{rows:,} {outcome} ({faults.describe(origins[file], line, station_id, outcome)})"
            for outcome, rows, (file, line, station_id) in first
        ]
        if self.problems is None:
            raise PetroError(f"{excess}: {'; '.join(found)}. `petro check STUDY --set-aside rows.csv` lists them all.")
        if excess:
            self.problems.append(f"{excess}: {'; '.join(found)}.")
        else:
            self.note(*(Note("warning", "rows", f"[{section}] has {each}.") for each in found))
        self.note(*_encodings(section, readers))

    def kept(self, readers: Sequence[Reader], rows: pd.DataFrame) -> pd.DataFrame:
        """Account for a small source whose rows have an `outcome`, and return those that are kept."""
        columns = rows.columns.intersection(["file", "line", "item", "outcome", "station_id", "energy_kwh"])
        with connect(self.scratch, {"judged": pa.Table.from_pandas(rows[columns])}) as database:
            self.account(database, readers)
        return rows[rows["outcome"] == "kept"].reset_index(drop=True)


def judge(rows: pd.DataFrame, **tests: pd.Series) -> pd.Series:
    """Each row's outcome: the first reason whose test it meets, or else kept."""
    tests = {"malformed_row": rows["malformed"], **tests}
    return pd.Series(np.select(list(tests.values()), list(tests), "kept"), rows.index, dtype="str")


def _encodings(section: str, readers: Sequence[Reader]) -> Iterator[Note]:
    by_encoding = defaultdict(list)
    for origin in (origin for reader in readers for origin in reader.origins if origin.encoding):
        by_encoding[origin.encoding].append(origin)
    for encoding, origins in by_encoding.items():
        shown = next((origin for origin in origins if origin.sample), origins[0])
        others = f" and {len(origins) - 1:,} more" * (len(origins) > 1)
        sample = f", as in {shown.sample[:60]!r}. If that is garbled, set encoding" if shown.sample else ""
        yield Note("note", "encoding", f"[{section}] reads {shown.label}{others} as {encoding}{sample}.")


def _too_faulty(limits: Limits, section: str, ledger: pd.DataFrame) -> str | None:
    """Says so if a source has too many faulty rows to go on."""
    faulty = ledger[ledger["fault"]]
    ledger = ledger[~ledger["outcome"].isin(["empty", "filtered"])]
    # A row with no readable date could belong to any quarter, so it counts against all the rows.
    undated = faulty["rows"][faulty["outcome"].isin(UNDATED)].sum()
    in_quarter = ledger["rows"][ledger["outcome"] != "other_quarter"].sum()
    share = undated / max(ledger["rows"].sum(), 1) + (faulty["rows"].sum() - undated) / max(in_quarter, 1)
    nothing_left = len(faulty) and len(faulty) == len(ledger)
    if not nothing_left and (share <= limits.max_fault_share or faulty["rows"].sum() <= limits.max_fault_rows):
        return None
    limit = "" if nothing_left else f", over the limit of {limits.max_fault_share:.0%} ([limits] max_fault_share)"
    return f"{share:.1%} of the rows of [{section}] are faulty{limit}"


def gathered(folders: Iterable[Path], name: str) -> pa.Table | None:
    """The ledgers, the notes or the rows set aside of several sources together."""
    tables = [pq.ParquetFile(folder / name).read() for folder in folders if (folder / name).exists()]
    return pa.concat_tables(tables) if tables else None
