"""A sheet whose columns have been matched to ours, and what is learned about it while it is read."""

from dataclasses import dataclass, field
from pathlib import Path

from petro_pipeline.sources.formats.sheet import Sheet


@dataclass
class Opened:
    sheet: Sheet
    path: Path
    label: str
    columns: dict[str, list[int]]
    settled: dict[str, str | None] = field(default_factory=dict)
    wide: bool = False

    def heading(self, name: str, part: int = 0) -> str:
        """Where a column's unit may be written. A wide file's columns of values are named after stations."""
        return self.path.name if self.wide and name != "time" else self.sheet.header[self.columns[name][part]]


@dataclass
class Origin:
    """What is remembered of a sheet once it has been read."""

    path: Path
    label: str
    headings: dict[str, str]
    encoding: str | None
    sample: str | None = None
    """Some of its text that is not ASCII, by which a person can tell whether the encoding is right."""
    ends_at_24: bool = False
    in_local_time: bool = False
