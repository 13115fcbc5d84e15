"""Runs the whole study on the five networks that have a regional feature, and prints the results."""

import argparse
from pathlib import Path

import pandas as pd

from benchmarks.common import SHARED, print_table, query, run
from petro_pipeline.models.registry import MODELS

QUARTERS = {
    "simulated": "2023-Q3",
    "johannesburg": "2023-Q3",
    "hamburg": "2020-Q1",
    "shenzhen": "2023-Q3",
    "scotland": "2023-Q3",
}
DIFFERENCE = "format('{:+.1f} ({:+.1f} to {:+.1f})', 100 * difference, 100 * difference_low, 100 * difference_high)"
FACTS = {
    "K that the curves favour": "SELECT k FROM cluster_diagnostics WHERE best",
    "PETRoberta less trees, new sites": f"SELECT {DIFFERENCE} FROM model_scores WHERE model = 'petroberta' AND NEW",
    "Numbers only less PETRoberta": f"SELECT {DIFFERENCE} FROM variants WHERE variant = 'numbers_only' AND NEW",
    "With the station's clauses, and trees on the same, new sites": """
        SELECT string_agg(format('{:.0f}', 100 * accuracy), ', ' ORDER BY variant)
        FROM variants WHERE variant LIKE 'with_station%' AND NEW""",
    "Each feature alone, new sites": """
        SELECT string_agg(format('{} {:.0f}', features, 100 * accuracy), ', ' ORDER BY accuracy DESC)
        FROM ablation WHERE features NOT LIKE '%+%' AND NEW""",
    "A random number alone, shuffled": """
        SELECT format('{:.0f}', 100 * accuracy) FROM variants WHERE variant = 'random_number' AND NOT NEW""",
    "Verdict and rank correlation": """
        SELECT format('{}, {:.2f} ({:.2f} to {:.2f})', skill, rank_correlation, rank_correlation_low,
            rank_correlation_high) FROM verdict WHERE true""",
}


def fact(folder: Path, sql: str, quarter: str) -> object:
    return query(folder, sql.replace("NEW", "protocol = 'new_sites'") + f" AND quarter = '{quarter}'").iloc[0, 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lake", type=Path, default=Path("data_lake"))
    lake = parser.parse_args().lake
    accuracy, facts = {}, {}
    for city, quarter in QUARTERS.items():
        run(None if city == "simulated" else SHARED / "studies" / f"{city}.toml", lake, "--quarter", quarter)
        scores = query(lake / city, f"FROM model_scores WHERE quarter = '{quarter}'")
        both = 100 * scores.pivot(index="model", columns="protocol", values="accuracy")
        accuracy[city] = both["new_sites"].map("{:.0f}".format) + " / " + both["shuffled"].map("{:.0f}".format)
        facts[city] = {name: fact(lake / city, sql, quarter) for name, sql in FACTS.items()}
    print_table(pd.DataFrame(accuracy).loc[list(MODELS)].reset_index(names="New sites / shuffled"))
    print_table(pd.DataFrame(facts).reset_index(names=""))


if __name__ == "__main__":
    main()
