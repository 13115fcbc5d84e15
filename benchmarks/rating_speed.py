"""`petro rate` and `open_study(...).rate` on a lake that has been run, against loading torch and the encoder."""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

import numpy as np
import pandas as pd

from petro_pipeline import open_study

LOADING = (
    "import torch, transformers\n"
    "for kind in (transformers.AutoTokenizer, transformers.AutoModel):\n"
    "    kind.from_pretrained('FacebookAI/roberta-base', local_files_only=True)"
)


def seconds(*command: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def scattered(cells: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """Within about a hundred metres of some cells' centres."""
    random = np.random.default_rng(seed)
    places = cells[["lon", "lat"]].sample(count, replace=True, random_state=random, ignore_index=True)
    return places + random.uniform(-0.001, 0.001, places.shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="A study's folder in a lake.")
    folder = parser.parse_args().folder
    study = open_study(lake=folder)
    cells, design = study.sql("SELECT lon, lat FROM site_scores WHERE evidence = 'ok'"), study.designs()[-1]
    lon, lat = scattered(cells, 1, 0).iloc[0]
    rate = Path(sys.executable).with_name("petro"), "rate", "--lake", folder
    (named := Path(mkdtemp(), "named.csv")).write_text(f"lon,lat,name\n{lon},{lat},A name never seen before\n")
    commands = {
        "torch and the encoder": (sys.executable, "-c", LOADING),
        "one place, and each design there": (*rate, f"--lon={lon}", f"--lat={lat}"),
        "one named place": (*rate, named),
    }
    runs = [{name: seconds(*command) for name, command in commands.items()} for _ in range(3)]
    shutil.rmtree(named.parent)
    times = {name: median(run[name] for run in runs) for name in commands}
    for name, took in times.items():
        print(f"{name}: {took:.1f} s, {took / times['torch and the encoder']:.2f} times the first")
    study.rate(scattered(cells, 500, 1))
    for count in (1, 2000, 20_000):
        for asked in (None, design):
            places, started = scattered(cells, count, count), time.perf_counter()
            study.rate(places, asked)
            took = time.perf_counter() - started
            print(f"{count:,} places, {asked or 'typical'}: {took:.2f} s, {count / took:,.0f} a second")


if __name__ == "__main__":
    main()
