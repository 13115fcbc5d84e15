"""Shuffles real demand among a city's stations, and counts how often the verdict is rightly `none`."""

import argparse
import contextlib
import io
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import cities
from benchmarks.common import print_table, query
from petro_pipeline.cli.commands import app


def verdicts(city: cities.City, times: int, folder: Path) -> pd.DataFrame:
    study, found = city.write_study(folder, city.stations, city.stations.iloc[:0]), []
    use, ids = pd.read_csv(folder / "use.csv"), city.stations["station_id"]
    for seed in range(times):
        shuffled = dict(zip(ids, np.random.default_rng(seed).permutation(ids), strict=True))
        use.assign(station_id=use["station_id"].map(shuffled)).to_csv(folder / "use.csv", index=False)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            failed = app(
                ["run", str(study), "--lake", str(folder / "lake"), "--until", "verdict"],
                standalone_mode=False,
            )
        if failed:
            raise SystemExit(f"petro run {study} failed")
        found.append(query(folder / "lake" / city.name, "FROM verdict"))
    return pd.concat(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=20)
    parser.add_argument("cities", nargs="*", default=["johannesburg", "hamburg"])
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        for name in given.cities:
            found = verdicts(getattr(cities, name)(), given.times, Path(folder, name))
            counts = {skill: (found["skill"] == skill).sum() for skill in ("none", "weak", "useful")}
            print_table(
                pd.DataFrame([{"City": name, **counts, "Mean rank correlation": found["rank_correlation"].mean()}])
            )


if __name__ == "__main__":
    main()
