"""Runs every quarter of Scotland, and holds each opening against what the reports before it gave."""

import argparse
from pathlib import Path

import pandas as pd

from benchmarks.common import SHARED, print_table, query, run
from petro_pipeline.siting.backtest import summarize


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lake", type=Path, default=Path("data_lake"))
    lake = parser.parse_args().lake
    run(SHARED / "studies/scotland.toml", lake, "--until", "backtest")
    tested = query(lake / "scotland", "FROM backtest")
    groups = dict(list(tested.groupby("quarter"))) | {"all": tested}
    print_table(pd.DataFrame({"Opened by": name, **summarize(rows)} for name, rows in groups.items()))


if __name__ == "__main__":
    main()
