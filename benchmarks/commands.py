"""How long the everyday commands take, from an empty lake and an empty cache of simulated files."""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import PETRO, SHARED, measure, print_times, released, run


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
        shenzhen, scotland = (SHARED / "studies" / f"{each}.toml" for each in ("shenzhen", "scotland"))
        first, to_report = released(Path(name, "release")), ("--until", "report")
        rows = {
            "petro --help": min(measure([PETRO, "--help"]) for _ in range(3)),
            "loading the definitions": min(measure([sys.executable, "-c", load]) for _ in range(3)),
            "the demo": run(None, lake),
            "the demo again, unchanged": run(None, lake),
            "Shenzhen to its report, in 0.1.0": run(shenzhen, Path(name, "first"), *to_report, env=first),
            "Shenzhen to its report": run(shenzhen, lake, *to_report),
            "Scotland's 2023-Q3 to its report": run(scotland, lake, "--quarter", "2023-Q3", *to_report),
        }
    print_times(rows)


if __name__ == "__main__":
    main()
