from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import shapely

from petro_pipeline.planning import solver
from petro_pipeline.planning.coverage import Unreached
from petro_pipeline.runtime.errors import Lacking, PetroError
from petro_pipeline_tests.planning.made_up import actions, assumed, places, planner
from petro_pipeline_tests.support import at

SHARES = {"demand": "demand_added", "npv": "npv", "coverage": "people_reached"}


def strip(west, east):
    return shapely.box(*at(west, -9000), *at(east, 9000)).wkb


def districts(*edges):
    names = ["West", "East", "Far east"][: len(edges) - 1]
    return pd.DataFrame({"district": names, "geometry": [*map(strip, edges, edges[1:], strict=False)]})


def substations(metres, spare_kw, **more):
    return places(metres, **{"substation": [f"#{n}" for n in metres], "spare_kw": spare_kw, "geometry": None} | more)


def chosen(rows, **settings):
    return planner(rows, **settings).plan()[0]["site"].tolist()


def test_two_good_sites_beat_the_best_one_between_them():
    assert chosen(actions([0, 800, 1600], [90.0, 100, 89]), sites=2) == ["C0", "C2"]


def test_a_budget_is_spent_best():
    rows = actions([0, 20_000, 40_000], [70.0, 50, 49], cost=[60_000, 50_000, 50_000])
    assert chosen(rows, budget=100_000) == ["C1", "C2"]


def test_excluded_and_unsupported_sites_are_never_chosen():
    rows = actions([0, 9000, 18_000], [3.0, 2, 1], excluded=[True, False, False], evidence=["ok", "unlike", "ok"])
    assert chosen(rows) == ["C2"]


def test_sites_of_a_plan_both_bear_what_they_share():
    plan, _ = planner(actions([0, 1500], [100.0, 80]), given=assumed(diversion=0.5)).plan()
    assert plan["demand_added"].tolist() == pytest.approx(np.array([100, 80]) * (1 - 0.5 / (1 + np.e)), rel=0.002)


def test_a_crowded_city_still_gets_all_its_sites():
    rows = actions(np.arange(30) * 260, 20.0, crowding=300.0, shared=300 / 301)
    assert len(chosen(rows, sites=30, min_spacing_m=250)) == 30


def test_the_objective_decides_between_a_large_design_and_a_cheap_one():
    rows = actions([0, 0], [100.0, 60], design=["large", "small"], cost=[15_000, 2000])
    designs = [planner(rows, objective=each).plan()[0]["design"].tolist() for each in ("demand", "npv")]
    assert designs == [["large"], ["small"]]


@pytest.mark.parametrize(
    ("demand", "settings", "said"),
    [
        (1.0, {}, "No site is expected to earn its cost"),
        (50.0, {"budget": 500}, "budget of 500 is below the cheapest action worth taking, at 1,000"),
        (50.0, {"supply": substations([0], 5)}, "too little spare power"),
    ],
)
def test_an_empty_plan_gives_the_true_reason(demand, settings, said):
    with pytest.raises(Lacking, match=said):
        chosen(actions([0], demand), objective="npv", **settings)


@pytest.mark.parametrize(
    ("limit", "settings"),
    [
        ("budget", {"budget": 1500}),
        ("sites", {"sites": 1}),
        ("supply", {"supply": substations([0], 30)}),
        ("worth", {}),
    ],
)
def test_a_plan_says_what_limits_it(limit, settings):
    assert planner(actions([0, 9000], 50.0), **settings).plan()[1]["limited_by"] == limit


def test_an_npv_needs_an_income_for_every_site():
    with pytest.raises(PetroError, match="1 of the 2 possible actions have no income, such as 'plain' at C1"):
        chosen(actions([0, 9000], 50.0, unit_price=[1, np.nan]), objective="npv")


def test_sites_share_the_spare_power_of_their_nearest_point_and_of_every_polygon():
    rows = actions([0, 3000, 20_000, 23_000, 50_000], [90.0, 80, 70, 60, 50])
    points = substations([1000, 21_000], [43, 44])
    assert chosen(rows, supply=points) == ["C0", "C2", "C4"]
    assert chosen(rows, supply=points, within_m=5000) == ["C0", "C2", "C4", "C3"]
    zone = substations([10_000], 22, geometry=strip(-500, 22_000))
    assert sorted(chosen(rows, supply=pd.concat([points, zone]), within_m=5000)) == ["C0", "C3", "C4"]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"budget": 1999}, "min_per_district = 1 in 2 districts together with budget = 1999. Relax"),
        ({"budget": 9000, "sites": 1}, "together with sites = 1. Relax"),
        ({"budget": 9000, "min_spacing_m": 9000}, "together with min_spacing_m = 9000. Relax"),
        ({"budget": 9000, "supply": substations([0], 30)}, r"together with the spare power in \[supply\]. Relax"),
        ({"districts": districts(-1000, 4000, 9000, 12_000)}, "cannot hold: Far east has too few places"),
    ],
)
def test_limits_that_cannot_all_hold_are_named(settings, named):
    with pytest.raises(PetroError, match=named):
        chosen(
            actions([0, 2000, 6000], 50.0),
            **{"districts": districts(-1000, 4000, 9000), "min_per_district": 1} | settings,
        )


def test_alternatives_show_other_budgets_and_the_cost_of_fairness():
    rows, areas = actions([0, 10_000, 20_000, 40_000], [90.0, 80, 70, 10]), districts(-1000, 30_000, 50_000)
    fair = planner(rows, districts=areas, budget=2000, min_per_district=1)
    table = fair.alternatives(fair.plan()[0], 0)
    assert table["why_not"].notna().tolist() == [True] * 3 + [False] * 4
    assert table.dropna(subset="cost")[["kind", "budget", "demand_added"]].values.tolist() == [
        ["the plan", 2000, 100],
        ["larger", 3000, 180],
        ["larger", 4000, 250],
        ["without the fairness rule", 2000, 170],
    ]


def random_problem(seed, count):
    """Two designs at each site, and two stations to expand."""
    random = np.random.default_rng(seed)
    metres = np.vstack([random.uniform(0, 5000, (count, 2)).repeat(2, axis=0), random.uniform(0, 5000, (2, 2))])
    large = np.append(np.tile([0, 1], count), [0, 0])
    rows = actions(metres, random.uniform(20, 60, len(large)) * (1 + large), power_kw=11.0 + 14 * large)
    rows = rows.assign(
        design=np.where(large, "large", "small"), cost=random.uniform(2000, 5000, len(rows)) * (1 + large)
    )
    rows = rows.assign(action=["build"] * 2 * count + ["expand"] * 2, east=metres[:, 0], north=metres[:, 1])
    crowding = rows["site"].map(dict(zip(rows["site"], random.uniform(0, 1, len(rows)), strict=True)))
    people = places(homes := random.uniform(0, 5000, (80, 2)), people=random.integers(1, 99, 80) * 1.0)
    return rows.assign(crowding=crowding, shared=crowding / (1 + crowding)), people.assign(
        east=homes[:, 0], north=homes[:, 1]
    )


def best_of_all(rows, people, objective, least):
    """With a budget of 15,000, four sites, 700 m between new ones and 75 kW on each side of the town."""
    at, homes = (each[["east", "north"]].to_numpy() for each in (rows, people))
    metres, reaches = np.linalg.norm(at[:, None] - at, axis=2), np.linalg.norm(at[:, None] - homes, axis=2) <= 1000
    cost, demand, crowding, kw = rows[["cost", "demand_mean", "crowding", "power_kw"]].to_numpy().T
    new, east, best = (rows["action"] == "build").to_numpy(), at[:, 0] > 2500, -np.inf
    near = np.exp(-metres / 1500) * (np.exp(-metres / 1500) > 0.05)
    for plan in (list(each) for size in range(1, 5) for each in combinations(range(len(rows)), size)):
        crowded = any(metres[a, b] < (700 if new[a] and new[b] else 1e-6) for a, b in combinations(plan, 2))
        sides = [east[plan], ~east[plan]]
        if (
            crowded
            or cost[plan].sum() > 15_000
            or any(2 * kw[plan] @ side > 75 or sum(new[plan] & side) < least for side in sides)
        ):
            continue
        overlap = crowding[plan] + near[np.ix_(plan, plan)].sum(axis=1) - 1
        added = demand[plan] @ (1 - 0.8 * overlap / (1 + overlap))
        values = {
            "demand": added,
            "npv": 73 * added * (1 / 1.1 + 1 / 1.21 + 1 / 1.331) - cost[plan].sum(),
            "coverage": people["people"].to_numpy() @ reaches[plan][new[plan]].any(axis=0),
        }
        best = max(best, values[objective])
    return best


def solved(rows, people, objective, least):
    halves = districts(-1000, 2500, 6000)
    supply = substations([0, 5000], 75.0, geometry=halves["geometry"])
    limits = {"budget": 15_000, "sites": 4, "min_spacing_m": 700, "min_per_district": least, "objective": objective}
    plan, quality = planner(
        rows, assumed(diversion=0.8), halves, supply, None, Unreached(people, 1000), **limits
    ).plan()
    return plan[SHARES[objective]].sum(), quality


@pytest.mark.parametrize("objective", SHARES)
@pytest.mark.parametrize("seed", range(4))
def test_the_plan_is_the_best_of_all(seed, objective):
    problem = *random_problem(seed, 8), objective, seed % 2
    value, quality = solved(*problem)
    assert value == pytest.approx(best_of_all(*problem), rel=0.002) and quality["gap"] < 1e-5


def test_the_gap_still_holds_where_the_shortlist_misses_the_best(monkeypatch):
    for name, value in {"ALL_OF": 0, "BEST_ALONE": 0, "WIDER": 0.1, "FOR_A_CEILING": (6, 6)}.items():
        monkeypatch.setattr(solver, name, value)
    problems = [(*random_problem(seed, 8), objective, 0) for seed in range(6) for objective in SHARES]
    found = [(*solved(*each), best_of_all(*each)) for each in problems]
    assert any(value < 0.995 * best for value, _, best in found)
    assert all(0.998 * best <= value * (1 + quality["gap"]) < 2.5 * best for value, quality, best in found)


def test_a_cost_that_is_one_pound_over_hides_no_plan():
    rows = actions(np.arange(5) * 20_000, [100.0, 100, 110, 95, 95], cost=[1e6, 1e6 + 1, 1.05e6, 1e6, 1e6])
    assert planner(rows, budget=2e6).plan()[0]["demand_added"].sum() == 195


def test_a_fair_plan_is_found_though_the_best_sites_would_take_anothers_power():
    rows = actions([*np.arange(250) * -1100, 5000], [*np.linspace(90, 10, 250), 5])
    supply, areas = substations([0, -110_500], [22, 900]), districts(-300_000, 2000, 9000)
    assert chosen(rows, supply=supply, districts=areas, sites=2, min_per_district=1) == ["C51", "C250"]


def test_no_station_is_bought_that_reaches_nobody_new():
    people = Unreached(places([-900, -500, 500, 900], people=[2.0, 10, 10, 2]), 600)
    assert chosen(actions([0, -1000, 1000], 1.0), unreached=people, objective="coverage", min_spacing_m=0) == [
        "C1",
        "C2",
    ]
