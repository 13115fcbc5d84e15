"""Fixes to cell_days, beside pandas, Polars and TransBigData; with --large, ten times the data."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import Took, measure, print_times, query, run

FIXES = 20_000_000
IN_STEPS = "SELECT sum(seconds) AS seconds FROM versions WHERE table_name IN ('traces', 'visits', 'cell_days')"


def ours(folder: Path, fixes: int, sessions: int, days: int = 28) -> Took:
    # Written by another process, as a child's peak memory starts at its parent's.
    code = f"from benchmarks.fleet import *; write_fleet(Path({str(folder)!r}), {fixes}, {sessions}, {days})"
    measure([sys.executable, "-c", code])
    return run(folder / "study.toml", folder / "lake", "--until", "cell_days")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--large", action="store_true", help="200 million fixes and 10 million sessions; needs 25 GB of disk"
    )
    parser.add_argument("--transbigdata", metavar="PYTHON", help="an interpreter that has it, and this package's path")
    given = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        if given.large:
            rows = {
                f"{scale * FIXES:,} fixes": ours(folder / str(scale), scale * FIXES, scale * 1_000_000, 84)
                for scale in (1, 10)
            }
        else:
            rows = {"petro run": ours(folder, FIXES, 0)}
            print(f"The three assets alone: {query(folder / 'lake/fleet', IN_STEPS)['seconds'].item():.1f} s")
            rows["plain pandas"] = measure([sys.executable, "-m", "benchmarks.plain_traces", folder])
            rows["Polars"] = measure([sys.executable, "-m", "benchmarks.polars_traces", folder])
            if given.transbigdata:
                rows["TransBigData"] = measure(
                    [given.transbigdata, "-m", "benchmarks.plain_traces", folder, "--transbigdata"]
                )
    print_times(rows)


if __name__ == "__main__":
    main()
