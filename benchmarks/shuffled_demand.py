"""Shuffles real demand among all stations or among like ones, and counts how often the verdict is rightly `none`."""

import argparse
import contextlib
import io
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import analyst, cities
from benchmarks.common import print_table, query
from petro_pipeline.cli.commands import app


def _among_all(name: str, folder: Path) -> Iterator[Path]:
    city = getattr(cities, name)()
    study = city.write_study(folder, city.stations, city.stations.iloc[:0])
    use, ids = pd.read_csv(folder / "use.csv"), city.stations["station_id"]
    for seed in count():
        shuffled = dict(zip(ids, np.random.default_rng(seed).permutation(ids), strict=True))
        use.assign(station_id=use["station_id"].map(shuffled)).to_csv(folder / "use.csv", index=False)
        yield study


def _among_like(name: str, folder: Path) -> Iterator[Path]:
    """Hardware still tells, and the place does not. A third of the stations are left aside, as in `analyst`."""
    stations = analyst.stations_of(name)
    for seed in count():
        demand = stations.groupby("like")["demand"].transform(np.random.default_rng(seed).permutation)
        yield analyst.write_study(name, stations.assign(demand=demand), seed % 3, folder)


def verdicts(name: str, times: int, folder: Path) -> pd.DataFrame:
    found = []
    for study in islice((_among_like if name in analyst.NETWORKS else _among_all)(name, folder), times):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            failed = app(
                ["run", str(study), "--lake", str(folder / "lake"), "--until", "verdict"],
                standalone_mode=False,
            )
        if failed:
            raise SystemExit(f"petro run {study} failed")
        found.append(query(folder / "lake" / name, "FROM verdict"))
    return pd.concat(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=20)
    parser.add_argument("cities", nargs="*", default=["johannesburg", "hamburg", "scotland"])
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        for name in given.cities:
            found = verdicts(name, given.times, Path(folder, name))
            counts = {skill: (found["skill"] == skill).sum() for skill in ("none", "weak", "useful")}
            means = found[["rank_correlation", "overall_rank_correlation"]].mean()
            print_table(pd.DataFrame([{"City": name, **counts, **means}]))


if __name__ == "__main__":
    main()
