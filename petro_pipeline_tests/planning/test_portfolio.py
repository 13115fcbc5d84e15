from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from petro_pipeline.planning.portfolio import choose
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.settings import Portfolio
from petro_pipeline_tests.support import at

FAR = pd.DataFrame([at(0, 90_000)], columns=["lon", "lat"])


def sites(metres, demand, **more):
    rows = pd.DataFrame([at(east) for east in metres], columns=["lon", "lat"])
    return rows.assign(**{"candidate_id": rows.index, "demand": demand, "evidence": "ok", "excluded": False, **more})


def chosen(rated, stations=FAR, **settings):
    return choose(rated, stations, Portfolio(**settings))["candidate_id"].tolist()


def test_two_good_sites_beat_the_best_one_between_them():
    assert chosen(sites([0, 800, 1600], [90.0, 100, 89]), sites=2) == [0, 2]


def test_what_a_site_takes_from_an_existing_station_counts_against_it():
    rated = sites([0, 30_000], [100.0, 80])
    plan = choose(rated, rated[:1], Portfolio(sites=2))
    # Beside a station the overlap is 1, so half of its demand was already the network's.
    assert plan[["candidate_id", "demand_added"]].to_numpy().tolist() == [[1, 80], [0, 50]]


def test_a_budget_is_spent_best_and_payback_follows():
    rated = sites([0, 20_000, 40_000], [70.0, 50, 49], cost=[60_000, 50_000, 50_000])
    plan = choose(rated, FAR, Portfolio(budget=100_000, margin=0.2))
    assert plan["candidate_id"].tolist() == [1, 2]
    assert plan["payback_years"][0] == pytest.approx(50_000 / (50 * 0.2 * 365))
    with pytest.raises(PetroError, match="site_cost"):
        chosen(rated.drop(columns="cost"), budget=1)


def test_excluded_and_unsupported_sites_are_never_chosen():
    rated = sites([0, 9000, 18_000], [3.0, 2, 1], excluded=[True, False, False], evidence=["ok", "unlike", "ok"])
    assert chosen(rated) == [2]


@pytest.mark.parametrize("seed", range(3))
def test_the_choice_is_the_best_of_all_that_keep_their_distance(seed):
    random = np.random.default_rng(seed)
    metres, demand = random.uniform(0, 4400, 12), random.uniform(50, 100, 12)

    def worth(members):
        pairs = [(abs(metres[a] - metres[b]), demand[a] + demand[b]) for a, b in combinations(members, 2)]
        loss = sum(both / (1 + np.exp(apart / 1500)) if apart >= 1000 else np.inf for apart, both in pairs)
        return demand[list(members)].sum() - loss

    plan = choose(sites(metres, demand), FAR, Portfolio(sites=3))
    best = max(worth(members) for size in (1, 2, 3) for members in combinations(range(12), size))
    assert plan["demand_added"].sum() == pytest.approx(best, rel=0.01)
