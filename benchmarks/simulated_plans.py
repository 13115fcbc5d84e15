"""Holds the demo's plan, in ten simulated cities, against what it would really earn. All simulated."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import tomlkit

from benchmarks.common import print_table, query, run
from petro_pipeline.geo.distance import in_space
from petro_pipeline.simulation.city import renown
from petro_pipeline.simulation.truth import Truth
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import DEMO, Study, load_study

DRAWS = 10
OPTIONS = (
    "FROM business_cases JOIN (SELECT cell_id, max(poi_count) AS pois FROM cell_days GROUP BY 1) USING (cell_id) "
    "WHERE action = 'build' AND evidence = 'ok' ORDER BY design, site"
)


def true_npv(truth: Truth, study: Study, actions: pd.DataFrame) -> float:
    """On what the network gains, with the city's own ramp and the study's growth, prices and costs."""
    finance, designs = study.finance, {design.name: design for design in study.designs}
    margin = np.array([designs[name].price - finance.energy_cost for name in actions["design"]])
    first = np.mean([truth.added(actions, known) for known in renown((np.arange(6) + 0.5) * 365 / 6)], axis=0)
    established, npv = truth.added(actions), -actions["cost"].sum()
    for year in range(finance.years):
        daily = established * (1 + finance.growth) ** year if year else first
        npv += (365 * daily @ margin - actions["running_cost"].sum()) / (1 + finance.discount_rate) ** (year + 1)
    return npv


def from_the_top(options: pd.DataFrame, study: Study) -> pd.DataFrame:
    """As many as the budget buys, at the study's spacing."""
    at, chosen = in_space(options), list[int]()
    for n in range(len(options)):
        if len(chosen) == study.portfolio.budget // options["cost"].iloc[0]:
            break
        if (np.linalg.norm(at[chosen] - at[n], axis=1) >= study.portfolio.min_spacing_m).all():
            chosen.append(n)
    return options.iloc[chosen]


def rivals(truth: Truth, study: Study, options: pd.DataFrame) -> dict[str, float]:
    """Each with the single design that turns out best for it."""
    orders = {
        "Ranking": lambda rows: [rows.sort_values("demand", ascending=False)],
        "Most POIs": lambda rows: [rows.sort_values("pois", ascending=False)],
        "Chance": lambda rows: [rows.sample(frac=1, random_state=n) for n in range(DRAWS)],
    }
    return {
        name: max(
            np.mean([true_npv(truth, study, from_the_top(each, study)) for each in order(rows)])
            for _, rows in options.groupby("design")
        )
        for name, order in orders.items()
    }


def one_city(seed: int, lake: Path) -> dict[str, float]:
    """The simulated market never moves, so the range is also given without the allowance for that."""
    file, ranges = lake / f"city-{seed}.toml", {}
    for market, finance in {"a still market": {"market_swing": 0}, "the default": {}}.items():
        settings = tomlkit.parse(DEMO.read_text())
        settings["name"], settings["simulation"]["seed"] = file.stem, seed
        settings["finance"].update(finance)
        file.write_text(tomlkit.dumps(settings))
        run(file, lake, "--until", "plan_totals")
        ranges[market] = query(lake / file.stem, "FROM plan_totals").iloc[0]
    study, plan = load_study(file), query(lake / file.stem, "FROM portfolio")
    truth = Truth(study.simulation, Quarter.parse(study.simulation.quarter))
    npv = true_npv(truth, study, plan)
    return {
        "Seed": seed,
        "Promised NPV": plan["npv"].sum(),
        "True NPV": npv,
        **rivals(truth, study, query(lake / file.stem, OPTIONS)),
        "Promised demand over true": plan["demand_added"].sum() / truth.added(plan).sum(),
        **{f"In range, {name}": float(each["npv_low"] <= npv <= each["npv_high"]) for name, each in ranges.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lake", type=Path, default=Path("data_lake"))
    lake = parser.parse_args().lake
    lake.mkdir(parents=True, exist_ok=True)
    cities = pd.DataFrame([one_city(seed, lake) for seed in range(10)])
    print_table(pd.concat([cities, cities.mean().to_frame().T.assign(Seed="Mean")]))


if __name__ == "__main__":
    main()
