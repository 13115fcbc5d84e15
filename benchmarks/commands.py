"""How long the everyday commands take, from an empty lake and an empty cache of simulated files."""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.common import PETRO, SHARED, measure, print_table, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lake", type=Path, help="a new folder, to keep the lake in")
    given = parser.parse_args()
    with TemporaryDirectory() as name:
        lake = given.lake or Path(name, "lake")
        os.environ.setdefault(
            "HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "huggingface"))
        )
        os.environ["XDG_CACHE_HOME"] = name
        load = "from petro_pipeline.definitions import defs; defs.get_repository_def().load_all_definitions()"
        rows = {
            "petro --help": min(measure([PETRO, "--help"]) for _ in range(3)),
            "loading the definitions": min(measure([sys.executable, "-c", load]) for _ in range(3)),
            "the demo": run(None, lake),
            "the demo again, unchanged": run(None, lake),
            "Shenzhen to its report": run(SHARED / "studies/shenzhen.toml", lake, "--until", "report"),
            "Scotland's 2023-Q3 to its report": run(
                SHARED / "studies/scotland.toml", lake, "--quarter", "2023-Q3", "--until", "report"
            ),
        }
    print_table(pd.DataFrame(rows, ["Seconds", "Peak GB"]).T.reset_index(names=""))


if __name__ == "__main__":
    main()
