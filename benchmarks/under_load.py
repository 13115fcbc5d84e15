"""The demo's `roberta` baseline while another process keeps a core busy. The baseline lets waiting threads spin."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.common import print_table, query, run

TOOK = "SELECT seconds FROM versions WHERE table_name = 'model_roberta'"
SPINNING = {"GOMP_SPINCOUNT": "300000"}
"""What GNU OpenMP, which torch uses on Linux, does when left to itself."""


def seconds(ready: Path, **env: str) -> float:
    with TemporaryDirectory() as name:
        run(None, lake := shutil.copytree(ready, Path(name, "lake")), "--until", "model_roberta", env=os.environ | env)
        return query(lake / "simulated", TOOK)["seconds"].item()


def main() -> None:
    with TemporaryDirectory() as name:
        run(None, ready := Path(name), "--until", "records")
        rows = {"Alone": seconds(ready)}
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                rows |= {"Under load": seconds(ready), "Under load, spinning": seconds(ready, **SPINNING)}
            finally:
                busy.kill()
    print_table(pd.Series(rows, name="Seconds").rename_axis("").reset_index())


if __name__ == "__main__":
    main()
