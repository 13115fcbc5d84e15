"""Runs the whole study on the four cities, and prints the results table. A lake that has it already is reused."""

import argparse
from pathlib import Path

import pandas as pd

from benchmarks.common import SHARED, print_table, query, run
from petro_pipeline.models.registry import MODELS

QUARTERS = {"simulated": "2023-Q3", "johannesburg": "2023-Q3", "hamburg": "2020-Q1", "shenzhen": "2023-Q3"}
FACTS = """
SELECT
    (SELECT k FROM cluster_diagnostics WHERE best AND quarter = $q) AS "K favoured",
    (SELECT string_agg(format('{} {:.0f}', features, 100 * accuracy), ', ' ORDER BY accuracy DESC) FROM ablation
        WHERE protocol = 'new_sites' AND features NOT LIKE '%+%' AND quarter = $q) AS "Single features, new sites",
    (SELECT format('{:+.1f} ({:+.1f} to {:+.1f})', 100 * difference, 100 * difference_low, 100 * difference_high) FROM model_scores
        WHERE model = 'petroberta' AND protocol = 'new_sites' AND quarter = $q) AS "PETRoberta less trees, new sites",
    (SELECT format('{:+.1f} ({:+.1f} to {:+.1f})', 100 * difference, 100 * difference_low, 100 * difference_high) FROM variants
        WHERE variant = 'numbers_only' AND protocol = 'new_sites' AND quarter = $q) AS "Numbers only less PETRoberta, new sites",
    (SELECT format('{:.0f}', 100 * accuracy) FROM variants
        WHERE variant = 'random_number' AND protocol = 'shuffled' AND quarter = $q) AS "Random number, shuffled",
    (SELECT format('{}, {:.2f} ({:.2f} to {:.2f})', skill, rank_correlation, rank_correlation_low, rank_correlation_high)
        FROM verdict WHERE quarter = $q) AS "Verdict"
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lake", type=Path, default=Path("data_lake"))
    lake = parser.parse_args().lake
    accuracy, facts = {}, []
    for city, quarter in QUARTERS.items():
        run(None if city == "simulated" else SHARED / "studies" / f"{city}.toml", lake, "--quarter", quarter)
        scores = query(lake / city, f"FROM model_scores WHERE quarter = '{quarter}'")
        both = 100 * scores.pivot(index="model", columns="protocol", values="accuracy")
        accuracy[city] = both["new_sites"].map("{:.0f}".format) + " / " + both["shuffled"].map("{:.0f}".format)
        facts.append(query(lake / city, FACTS.replace("$q", f"'{quarter}'")).assign(City=city))
    print_table(pd.DataFrame(accuracy).loc[list(MODELS)].reset_index(names="New sites / shuffled"))
    print_table(pd.concat(facts).set_index("City").T.reset_index(names=""))


if __name__ == "__main__":
    main()
