"""Holds the simulated city's ratings against what a station would really earn. All simulated."""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from benchmarks.common import print_table, query, run
from petro_pipeline.evaluation.metrics import model_scores
from petro_pipeline.simulation.files import with_files
from petro_pipeline.simulation.truth import Truth
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import load_study

QUARTER = Quarter(2023, 3)
CELLS = "FROM site_scores JOIN (SELECT cell_id, stations FROM cells) USING (cell_id) ORDER BY cell_id"


def without_a_link(folder: Path) -> pd.DataFrame:
    """The same city with its stations' positions shuffled, so that demand owes nothing to the features."""
    study = with_files(load_study(None), QUARTER)
    shutil.copytree(Path(study.stations.path).parent, folder)
    stations = pd.read_csv(folder / "stations.csv")
    stations[["lon", "lat"]] = np.random.default_rng(0).permutation(stations[["lon", "lat"]].to_numpy())
    stations.to_csv(folder / "stations.csv", index=False)
    sections = "".join(f'[{name}]\npath = "{name}.*"\n' for name in ("stations", "sessions", "traces", "pois"))
    (folder / "study.toml").write_text(
        f'name = "unlinked"\ntimezone = "{study.timezone}"\nsimulated = true\n{sections}'
    )
    run(folder / "study.toml", folder / "lake", "--until", "report")
    models = " UNION ALL ".join(f"FROM model_{name}" for name in ("majority", "logistic", "trees", "petroberta"))
    scores = model_scores(query(folder / "lake/unlinked", models), "majority", 0).query("protocol == 'new_sites'")
    return scores[["model", "accuracy", "difference", "difference_low", "difference_high"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lake", type=Path, default=Path("data_lake"))
    lake = parser.parse_args().lake
    run(None, lake, "--until", "site_scores")
    truth, cells = Truth(load_study(None).simulation, QUARTER), query(lake / "simulated", CELLS)
    empty = cells[cells["stations"] == 0].assign(real=lambda rows: truth.demand(rows))
    agreement = [
        {
            "Cells with no station": name,
            "Cells": len(rows),
            "Rank correlation of demand": spearmanr(rows["demand"], rows["real"]).statistic,
            "Of class": spearmanr(-rows["class"], rows["real"]).statistic,
            "Inside the 80% range": rows["real"].between(rows["demand_low"], rows["demand_high"]).mean(),
        }
        for name, rows in {"all": empty, "evidence ok": empty.query("evidence == 'ok'")}.items()
    ]
    print_table(pd.DataFrame(agreement))
    with TemporaryDirectory() as folder:
        print_table(without_a_link(Path(folder, "city")))


if __name__ == "__main__":
    main()
