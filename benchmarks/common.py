"""Runs the public commands, and prints what the docs quote."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

SHARED = Path(__file__).resolve().parent.parent.parent / "shared"
PETRO = Path(sys.executable).parent / "petro"
RELEASE = "9eb2aa2"


class Took(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float


def measure(command: Sequence[Any], **options: Any) -> Took:
    started = time.perf_counter()
    process = subprocess.Popen(
        [str(part) for part in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options
    )
    said = process.stderr.read().decode() if process.stderr else ""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(said)
    return Took(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20)


def run(study: Path | None, lake: Path, *options: str, env: dict[str, str] | None = None) -> Took:
    return measure([PETRO, "run", *([study] if study else []), "--lake", lake, *options], env=env)


def released(folder: Path) -> dict[str, str]:
    """An environment in which `petro` is the first release, which is unpacked into this folder."""
    archive = subprocess.run(["git", "archive", RELEASE, "petro_pipeline"], capture_output=True, check=True).stdout
    folder.mkdir()
    subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
    return os.environ | {"PYTHONPATH": str(folder)}


def print_times(rows: dict[str, Took]) -> None:
    print_table(pd.DataFrame(rows, ["Seconds", "CPU seconds", "Peak GB"]).T.reset_index(names=""))


def query(folder: Path, sql: str) -> pd.DataFrame:
    import duckdb  # Here, so that training_speed runs without it.

    with duckdb.connect(folder / "petro.duckdb", read_only=True) as database:
        return database.sql(sql).df()


def print_table(rows: pd.DataFrame) -> None:
    cells = [list(rows.columns), ["---"] * rows.shape[1], *rows.to_numpy(object)]
    for row in cells:
        print(
            "| "
            + " | ".join(
                f"{cell:.3g}"
                if isinstance(cell, float) and abs(cell) < 100
                else f"{cell:,.0f}"
                if isinstance(cell, float)
                else str(cell)
                for cell in row
            )
            + " |",
            flush=True,
        )
    print()
