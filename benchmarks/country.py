"""A made-up country to its report, at a tenth of its size and whole; and how soon its forty candidates are rated."""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import PETRO, measure, print_times, run


def until_candidates_are_ready(study: Path, lake: Path) -> tuple[float, float]:
    """Seconds until the run says so, and seconds that it then takes to stop on SIGTERM."""
    command, started = [PETRO, "run", study, "--lake", lake], time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr or () if "ratings are ready" in line)
        ready = time.perf_counter()
        process.terminate()
        process.communicate()
    return ready - started, time.perf_counter() - ready


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="a new folder, to keep the files and lakes in")
    with TemporaryDirectory() as name:
        folder, rows = parser.parse_args().folder or Path(name), {}
        for said, size in {"tenth": 0.1, "whole": 1}.items():
            measure([sys.executable, "-m", "benchmarks.made_up_country", files := folder / said, size])
            rows[said] = run(files / "study.toml", files / "lake", "--until", "report")
        print_times(rows)
        ready, stopped = until_candidates_are_ready(files / "candidates.toml", files / "another lake")
    print(f"Forty candidates were ready after {ready:.0f} s, and the run stopped {stopped:.1f} s after SIGTERM.")


if __name__ == "__main__":
    main()
