"""One version of one table for one quarter: a folder that never changes once it is sealed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from petro_pipeline.lake.side_files import ACCOUNTS
from petro_pipeline.runtime import disk
from petro_pipeline.runtime.errors import PetroError

if TYPE_CHECKING:
    import pandas as pd

DATA = "data.parquet"
RECORD = "version.json"


class DamagedFile(PetroError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is missing or damaged, so it was not read. Restore it from a backup; "
            "`petro run` rebuilds it if it belongs to a current table."
        )
        self.path = path


def slot(table: str, quarter: str) -> str:
    return f"{table}/{quarter}"


def version_id(recipe: dict[str, Any]) -> str:
    return disk.digest(recipe)[:16]


@dataclass(frozen=True)
class Version:
    folder: Path
    record: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "Version":
        try:
            record = disk.read_json(folder / RECORD)
            intact = record.pop("seal") == disk.digest(record)
        except (FileNotFoundError, ValueError, KeyError):
            intact = False
        if not intact:
            raise DamagedFile(folder / RECORD)
        return cls(folder, record)

    @classmethod
    def seal(cls, folder: Path, recipe: dict[str, Any], **facts: Any) -> "Version":
        """Describe a finished folder. The recipe is all that decides its content, and so gives its id."""
        files = disk.digests_in(folder)
        record = {
            "id": version_id(recipe),
            "recipe": recipe,
            "files": files,
            "content": disk.digest(files)[:16],
            "created": datetime.now(UTC).isoformat(),
            **facts,
        }
        disk.write_json(folder / RECORD, {**record, "seal": disk.digest(record)})
        return cls.read(folder)

    @property
    def id(self) -> str:
        return self.record["id"]

    @property
    def recipe(self) -> dict[str, Any]:
        return self.record["recipe"]

    @property
    def table(self) -> str:
        return self.recipe["table"]

    @property
    def quarter(self) -> str:
        return self.recipe["quarter"]

    @property
    def slot(self) -> str:
        return slot(self.table, self.quarter)

    @property
    def is_users_own(self) -> bool:
        """Whether an asset that a user added made it."""
        return "users_own" in self.recipe

    @property
    def content(self) -> str:
        """Equal for two versions whose files are equal, however they were made."""
        return self.record["content"]

    @cached_property
    def substance(self) -> str:
        """The same, but for a source's accounts, which few tables are made from."""
        return disk.digest({name: each for name, each in self.record["files"].items() if name not in ACCOUNTS})[:16]

    @property
    def with_accounts(self) -> str:
        """Its content, for a table that is made from those too. It is never another version's substance."""
        return f"{self.content} whole"

    def is_as_taken(self, digest: str | None) -> bool:
        """Whether it is the input that a recipe noted so."""
        return digest in (self.content, self.substance, self.with_accounts)

    @property
    def lacks(self) -> str | None:
        """Why it is empty, if the study could not supply it."""
        return self.record.get("lacks")

    @property
    def rows(self) -> int:
        return self.record["rows"]

    @property
    def place(self) -> str:
        """Where it is stored, from the study's folder."""
        return f"tables/{self.table}/{self.quarter}/{self.id}"

    @property
    def path(self) -> Path:
        return self.folder / DATA

    def verify(self, *, data_only: bool = False) -> None:
        for name in [DATA] if data_only else self.record["files"]:
            path = self.folder / name
            if not path.is_file() or disk.file_digest(path) != self.record["files"][name]:
                raise DamagedFile(path)

    def frame(self, name: str = DATA, columns: Sequence[str] = ()) -> "pd.DataFrame":
        """The table, or another Parquet file kept with it; by default with all its columns but the quarter."""
        import pyarrow.parquet as pq

        with pq.ParquetFile(self.folder / name, pre_buffer=False) as file:
            wanted = list(columns) or [column for column in file.schema_arrow.names if column != "quarter"]
            return file.read(wanted).to_pandas(self_destruct=True)


def data_files(versions: dict[str, Version]) -> dict[str, Path]:
    return {name: version.path for name, version in versions.items()}
