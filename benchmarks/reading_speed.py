"""The `traces` table from fixes as fleets export them: with quoted ids against without, and a file for each vehicle."""

import argparse
import csv
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import print_table, query, run

STUDY = 'name = "fleet"\ntimezone = "UTC"\n[traces]\npath = "fixes"\n'


def fixes(vehicles: int, each: int) -> pd.DataFrame:
    random, step = np.random.default_rng(0), np.tile(np.arange(each), vehicles)
    start = np.repeat(random.uniform(0, 0.3, (vehicles, 2)), each, axis=0) + [114, 30]
    return pd.DataFrame(
        {
            "vehicle_id": np.repeat([f"car {n}" for n in range(vehicles)], each),
            "time": (pd.Timestamp("2023-07-05") + pd.to_timedelta(30 * step, "s")).astype(str),
            "lon": (start[:, 0] + step * 1e-4).round(6),
            "lat": start[:, 1].round(6),
        }
    )


def seconds(files: dict[str, str]) -> tuple[float, float]:
    """Of the whole command, and of the table alone."""
    with TemporaryDirectory() as name:
        (folder := Path(name, "fixes")).mkdir()
        for file, text in files.items():
            (folder / file).write_text(text)
        (study := Path(name, "study.toml")).write_text(STUDY)
        whole = run(study, lake := Path(name, "lake"), "--quarter", "2023-Q3", "--until", "traces").seconds
        return whole, query(lake / "fleet", "SELECT seconds FROM versions WHERE table_name = 'traces'")[
            "seconds"
        ].item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="*", default=[10_000, 100_000])
    rows, table = {}, fixes(5000, 1000)
    for said, quoting in {"bare": csv.QUOTE_MINIMAL, "with quoted ids and times": csv.QUOTE_NONNUMERIC}.items():
        rows[f"5 million fixes, {said}"] = seconds({"all.csv": table.to_csv(index=False, quoting=quoting)})
    for count in parser.parse_args().files:
        header, *lines = fixes(count, 20).drop(columns="vehicle_id").to_csv(index=False).splitlines(True)
        files = {f"car {n}.csv": "".join([header, *lines[20 * n : 20 * n + 20]]) for n in range(count)}
        rows[f"{count:,} files of 20 fixes"] = seconds(files)
    print_table(pd.DataFrame(rows, ["The command", "The table alone"]).T.reset_index(names="Seconds"))


if __name__ == "__main__":
    main()
