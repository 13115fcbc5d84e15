"""What is asked of a lake that has been run to its report, through each interface. The baseline is DuckDB alone."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.common import PETRO, measure, print_times, query, run

BEST = "SELECT rank, place_name, demand FROM site_scores WHERE evidence = 'ok' ORDER BY rank LIMIT 10"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, help="The study file.")
    parser.add_argument("folder", type=Path, help="Its folder in a lake.")
    study, folder = vars(parser.parse_args()).values()
    quarter, cell, lon, lat = query(folder, "SELECT quarter, cell_id, lon, lat FROM site_scores WHERE rank = 1").iloc[
        -1
    ]
    env, python = os.environ | {"PETRO_STUDY": str(study), "PETRO_LAKE": str(folder.parent)}, (sys.executable, "-c")
    plain = f"import duckdb; duckdb.connect({str(folder / 'petro.duckdb')!r}, read_only=True).sql({BEST!r}).fetchall()"
    materialize = f"asset materialize -m petro_pipeline.definitions --select verdict --partition {quarter}"
    commands = {
        "DuckDB alone: the ten best cells": [*python, plain],
        "petro sql: the same": [PETRO, "sql", BEST],
        "petro sql: one cell's days": [PETRO, "sql", f"FROM cell_days WHERE cell_id = '{cell}'"],
        "petro sql: a sum over cell_days": [PETRO, "sql", "SELECT day, sum(poi_count) FROM cell_days GROUP BY day"],
        "Python: site_scores as a frame": [
            *python,
            f"import petro_pipeline as p; p.open_study({str(folder)!r}).table('site_scores')",
        ],
        "petro rate": [PETRO, "rate", f"--lon={lon}", f"--lat={lat}"],
        "petro status": [PETRO, "status"],
        "petro prune": [PETRO, "prune"],
        "petro check": [PETRO, "check"],
        "Dagster's CLI: an unchanged asset": [PETRO.with_name("dagster"), *materialize.split()],
    }
    rows = {said: measure(command, env=env) for said, command in commands.items()}
    again = [run(study, folder.parent, "--quarter", quarter, "--until", "report") for _ in range(2)]
    print_times(rows | {"petro run, unchanged": again[-1]})


if __name__ == "__main__":
    main()
